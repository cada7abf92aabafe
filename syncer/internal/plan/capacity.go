package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

var errNotCounted = errors.New("they have not been counted yet")

// holdCapacity keeps us from shedding what runs, unless a commit asks for that.
func holdCapacity(p proposal, field Field) string {
	kind := p.Input.Kind
	// A write that got no answer may have been applied, and undone by a person.
	guarded := field.isDrift() || hasField(kind, p.Next.Unconfirmed, field.Field)
	takesOver := p.takesOver(field.Field)
	for _, r := range kind.RangesOf(p.want) {
		if !takesOver && !p.lowersMaximum(field.Path, r) || !guarded && !p.outgrewPredecessor(r) {
			continue
		}
		maximum := kind.Max(p.want, r)
		running, err := p.inUse(r)
		p.Result.CountGuards = p.Result.CountOf != nil
		switch shown := policy.Show(maximum); {
		case errors.Is(err, errNotCounted):
			return fmt.Sprintf("the running %s are being counted, as Git's maximum of %s could shed some.", r.Unit, shown)
		case err != nil:
			return fmt.Sprintf("the number of running %s is unknown, so Git's maximum of %s could shed some: %v. %s",
				r.Unit, shown, err, p.wayOut())
		case !p.presses(running, r), takesOver && running == maximum:
		default:
			limit := "fewer than"
			if takesOver || !p.presses(maximum, r) {
				limit = "at most"
			}
			return fmt.Sprintf("%s %s are running, and Git's maximum is %s. It is held until %s %[3]s run. %[5]s",
				policy.Show(running), r.Unit, shown, limit, p.wayOut())
		}
	}
	return ""
}

// presses reports whether the wanted maximum would cut or cap what runs. At the
// maximum the load may want more, unless the minimum holds it there.
func (p proposal) presses(running float64, r policy.Range) bool {
	maximum := p.Input.Kind.Max(p.want, r)
	return running > maximum || running == maximum && p.Input.Kind.Min(p.want, r) < maximum
}

// wayOut says how to end a hold on drift now. Only a resource that is both
// declared and live can be adopted.
func (p proposal) wayOut() string {
	if p.action == policy.Update {
		return "Adopt the change, or sync --force."
	}
	return "Raise it in Git, or sync --force."
}

// takesOver reports whether a field puts the resource's bounds on something that
// they do not limit now: it is a creation, or changes what is scaled.
func (p proposal) takesOver(field policy.Field) bool {
	kind := p.Input.Kind
	if p.action != policy.Update {
		return p.action == policy.Create
	}
	return p.retargets() && kind.ExclusiveKeyOf(kind.Set(p.have, field.Path, field.To)) != kind.ExclusiveKeyOf(p.have)
}

func (p proposal) retargets() bool {
	return p.action == policy.Update && p.Input.Kind.ExclusiveKeyOf(p.have) != p.Input.Kind.ExclusiveKeyOf(p.want)
}

// inUse returns how much of a range runs, or why that is unknown. Where the object
// does not say, it asks for a count.
func (p proposal) inUse(r policy.Range) (float64, error) {
	if amount, known := p.Input.Live.InUse(r); known && !p.retargets() {
		return amount, nil
	}
	p.Result.CountOf = p.want
	if p.Input.Count == nil {
		return 0, errNotCounted
	}
	return float64(p.Input.Count.Running), p.Input.Count.Err
}

func (p proposal) setsBound(path policy.Path) bool {
	ranges := slices.Concat(p.Input.Kind.RangesOf(p.have), p.Input.Kind.RangesOf(p.want))
	return slices.ContainsFunc(ranges, func(r policy.Range) bool { return path.Contains(r.Min) || path.Contains(r.Max) })
}

func (p proposal) lowersMaximum(path policy.Path, r policy.Range) bool {
	return path.Contains(r.Max) && p.Input.Kind.Max(p.want, r) < p.Input.Kind.Max(p.have, r)
}

func (p proposal) lowersMinimum(path policy.Path) bool {
	kind := p.Input.Kind
	return slices.ContainsFunc(kind.RangesOf(p.have), func(r policy.Range) bool {
		return path.Contains(r.Min) && kind.Min(p.want, r) < kind.Min(p.have, r)
	})
}

// effects says what writing some fields does to what is running.
func (p proposal) effects(fields []policy.Field) []string {
	kind := p.Input.Kind
	lowered := slices.DeleteFunc(slices.Clone(kind.RangesOf(p.want)), func(r policy.Range) bool {
		return !slices.ContainsFunc(fields, func(field policy.Field) bool { return p.lowersMaximum(field.Path, r) || p.takesOver(field) })
	})
	lines := append(p.shedding(lowered), p.nextMoves(fields)...)
	if kind.Restarts {
		lines = append(lines, fmt.Sprintf("restarts the workload's %s (%d running)", kind.Unit, p.Input.Live.Running))
	}
	return lines
}

// shedding says what the wanted maximums of some ranges cut.
func (p proposal) shedding(ranges []policy.Range) (lines []string) {
	for _, r := range ranges {
		running, err := p.inUse(r)
		switch excess := running - p.Input.Kind.Max(p.want, r); {
		case errors.Is(err, errNotCounted):
		case err != nil:
			lines = append(lines, fmt.Sprintf("may shed %s, since the number that run is unknown: %v", r.Unit, err))
		case excess > 0:
			lines = append(lines, fmt.Sprintf("sheds %s of the %s running %s", policy.Show(excess), policy.Show(running), r.Unit))
		}
	}
	return lines
}
