package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// effects says what writing some fields, which leads to next, does to what is running.
func (p proposal) effects(fields []policy.Field, next policy.Spec) []string {
	kind := p.Input.Kind
	lowered := slices.DeleteFunc(slices.Clone(p.rangesInForce(next)), func(r policy.Range) bool {
		return !kind.Clamps && !slices.ContainsFunc(fields, func(field policy.Field) bool { return p.lowersMaximum(field.Path, r) || p.takesOver(field) })
	})
	lines := append(p.shedding(lowered, next), p.nextMoves(fields)...)
	if count := p.Input.Count; p.retargets() && count != nil && count.NoTarget {
		lines = append(lines, fmt.Sprintf("scales nothing until %s exists", kind.ExclusiveKeyOf(p.want)))
	}
	if kind.Restarts && p.Input.Live.Uncounted {
		lines = append(lines, "restarts the workload's "+kind.Unit)
	} else if kind.Restarts {
		lines = append(lines, fmt.Sprintf("restarts the workload's %s (%d running)", kind.Unit, p.Input.Live.Running))
	}
	if kind.Disrupts != nil {
		lines = append(lines, kind.Disrupts(p.Input.Declared.Declaration, p.Input.Live, fields)...)
	}
	return lines
}

// shedding says what some ranges of the spec next cut, or otherwise clamp.
func (p proposal) shedding(ranges []policy.Range, next policy.Spec) (lines []string) {
	kind := p.Input.Kind
	for _, r := range ranges {
		running, err := p.inUse(r)
		minimum, maximum := kind.Min(next, r), kind.Max(next, r)
		switch excess := running - maximum; {
		case errors.Is(err, errNotCounted):
		case kind.Clamps && err != nil:
			lines = append(lines, fmt.Sprintf("clamps the %s to between %s and %s, which may shed some, since the number that run is unknown: %v",
				p.unit(r), policy.Show(minimum), policy.Show(maximum), err))
		case kind.Clamps && p.Input.Count != nil && p.Input.Count.NoTarget:
			lines = append(lines, "what it scales does not exist, so the write may be refused")
		case kind.Clamps && running < minimum:
			lines = append(lines, fmt.Sprintf("raises the running %s from %s to %s", p.unit(r), policy.Show(running), policy.Show(minimum)))
		case r.Caps != "" && err != nil:
			lines = append(lines, fmt.Sprintf("may cap %s below the use, which is unknown: %v", p.unit(r), err))
		case r.Caps != "" && excess > 0:
			lines = append(lines, fmt.Sprintf("caps %s at %s, below the use of %s: %s", p.unit(r), showAmount(r, maximum), showAmount(r, running), r.Caps))
		case err != nil:
			lines = append(lines, fmt.Sprintf("may shed %s, since the number that run is unknown: %v", p.unit(r), err))
		case excess > 0:
			lines = append(lines, fmt.Sprintf("sheds %s of the %s running %s", policy.Show(excess), policy.Show(running), p.unit(r)))
		}
	}
	return lines
}

// pinning says at what count a creation keeps what runs, if it does.
func (p proposal) pinning() (lines []string) {
	if count, by := p.pin(); by != "" {
		for _, r := range p.Input.Kind.RangesOf(p.want) {
			lines = append(lines, fmt.Sprintf("keeps the %s at %d, by %s", p.unit(r), count, by))
		}
	}
	return lines
}

// kindEffects returns what only the kind knows of a write that leads to a spec,
// which is nil for a deletion.
func (p *Plan) kindEffects(next policy.Spec) (lines []string) {
	kind, live := p.Input.Kind, p.Input.Live
	if kind.Destroys != nil && live.Spec != nil && next != nil && kind.Destroys(next) != "" {
		lines = append(lines, kind.Destroys(next))
	}
	if kind.Effects != nil {
		lines = append(lines, kind.Effects(live, next)...)
	}
	return lines
}
