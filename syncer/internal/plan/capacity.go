package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

var errNotCounted = errors.New("they have not been counted yet")

// holdCapacity keeps us from shedding what runs, unless a commit asks for that.
func holdCapacity(p proposal, field Field) string {
	kind := p.Input.Kind
	// A write that got no answer may have been applied, and undone by a person.
	guarded := field.isDrift() || hasField(kind, p.Next.Unconfirmed, field.Field)
	if guarded && p.action == policy.Update && kind.Destroys != nil && kind.Destroys(p.want) != "" {
		return fmt.Sprintf("a revert %s. %s", kind.Destroys(p.want), p.wayOut())
	}
	takesOver := p.takesOver(field.Field)
	guarded = guarded || p.bound(field.Path).takesBackRaise()
	for _, r := range p.rangesInForce(p.want) {
		if !takesOver && !p.lowersMaximum(field.Path, r) || !guarded && !p.outgrewPredecessor(r) {
			continue
		}
		maximum := kind.Max(p.want, r)
		running, err := p.inUseForGuard(r)
		switch {
		case err != nil:
			return p.wordUnknownUse(r, err)
		case p.presses(running, r) && (!takesOver || running > maximum):
			return p.wordUse(r, running, takesOver || !p.presses(maximum, r))
		}
	}
	return ""
}

// holdPinned keeps a resource that is put back, or renamed, from pinning what runs at a
// lower count. Only one that is new to Git is a commit's decision to do that.
func holdPinned(p proposal, field Field) string {
	count, by := p.pin()
	if by == "" || !field.isDrift() && p.Input.Declared.Predecessor == nil {
		return ""
	}
	return p.wordCut(count, fmt.Sprintf("%s would keep them at %d", by, count), "Remove that from Git, or sync --force.")
}

// pin returns what Kind.Pins says of a creation.
func (p proposal) pin() (count int, by string) {
	if p.action != policy.Create || p.Input.Kind.Pins == nil {
		return 0, ""
	}
	return p.Input.Kind.Pins(p.Input.Declared.Declaration)
}

// holdRestore keeps a rename from shedding what runs, where the old resource puts an
// earlier count back as it goes.
func holdRestore(p proposal, _ Field) string {
	restored := p.Input.Live.RestoresTo
	if p.action != policy.Delete || p.want == nil || restored == nil {
		return ""
	}
	return p.wordCut(*restored, fmt.Sprintf("deleting it restores the original count of %d", *restored), "Turn that off in a commit of its own first, or sync --force.")
}

// wordCut words a hold on something that sets what runs to a count, or is "" where no
// more than that run.
func (p proposal) wordCut(count int, cut, wayOut string) string {
	for _, r := range p.rangesInForce(p.want) {
		running, err := p.inUseForGuard(r)
		switch {
		case err != nil:
			return fmt.Sprintf("the number of running %s is unknown (%v), and %s. %s", p.unit(r), err, cut, wayOut)
		case running > float64(count):
			return fmt.Sprintf("%s %s are running, and %s. %s", policy.Show(running), p.unit(r), cut, wayOut)
		}
	}
	return ""
}

// holdStall keeps a workload that is scaled to zero from passing to a successor that
// would leave it there.
func holdStall(p proposal, _ Field) string {
	in := &p.Input
	if p.action != policy.Delete || p.want == nil || in.Kind.StallsAtZero || !in.Orphan.SuccessorKind.StallsAtZero {
		return ""
	}
	if restored := in.Live.RestoresTo; restored != nil && *restored > 0 {
		return ""
	}
	for _, r := range in.Kind.RangesOf(p.want) {
		running, err := p.inUseForGuard(r)
		if err == nil && running == 0 && in.Kind.Min(p.want, r) > 0 && (in.Count == nil || !in.Count.NoTarget) {
			return fmt.Sprintf("no %s run, and %s would never scale up from there. It is held until some do; sync --force does not wait.",
				p.unit(r), in.Orphan.Successor.Ref.In(in.ID.Target()))
		}
	}
	return ""
}

func (p proposal) wordUnknownUse(r policy.Range, err error) string {
	maximum := showAmount(r, p.Input.Kind.Max(p.want, r))
	switch {
	case errors.Is(err, errNotCounted):
		return fmt.Sprintf("the running %s are being counted, as Git's maximum of %s could shed some.", p.unit(r), maximum)
	case r.Show != nil:
		return fmt.Sprintf("the use of %s is unknown, so Git's maximum of %s could be below it: %v. %s", p.unit(r), maximum, err, p.wayOut())
	}
	return fmt.Sprintf("the number of running %s is unknown, so Git's maximum of %s could shed some: %v. %s", p.unit(r), maximum, err, p.wayOut())
}

// wordUse words a hold that ends once the use is below the maximum or, if inclusive, at it.
func (p proposal) wordUse(r policy.Range, running float64, inclusive bool) string {
	maximum := showAmount(r, p.Input.Kind.Max(p.want, r))
	if r.Show != nil {
		return fmt.Sprintf("the use of %s is %s, and Git's maximum is %s. It is held until the use is below that. %s", p.unit(r), r.Show(running), maximum, p.wayOut())
	}
	limit := "fewer than"
	if inclusive {
		limit = "at most"
	}
	return fmt.Sprintf("%s %s are running, and Git's maximum is %s. It is held until %s %[3]s run. %[5]s", policy.Show(running), p.unit(r), maximum, limit, p.wayOut())
}

func (p proposal) unit(r policy.Range) string { return cmp.Or(p.Input.Live.Unit, r.Unit) }

func showAmount(r policy.Range, amount float64) string {
	if r.Show != nil {
		return r.Show(amount)
	}
	return policy.Show(amount)
}

// presses reports whether the wanted maximum would cut or cap what runs. At the
// maximum the load may want more, unless the minimum holds it there.
func (p proposal) presses(running float64, r policy.Range) bool {
	maximum := p.Input.Kind.Max(p.want, r)
	minimum := p.Input.Kind.Min(p.want, r)
	if p.action == policy.Update && p.bound(r.Max).takesBackRaise() { // a higher minimum may be held
		minimum = min(minimum, p.Input.Kind.Min(p.have, r))
	}
	return running > maximum || running == maximum && minimum < maximum
}

// wayOut says how to end a hold on drift now. Only a resource that is both
// declared and live can be adopted.
func (p proposal) wayOut() string {
	if slices.ContainsFunc(p.windowed, (*windowedBound).isLowered) {
		return "That maximum is a window's; sync --force writes it now."
	}
	if p.action == policy.Update && !slices.ContainsFunc(p.windowed, (*windowedBound).takesBackRaise) {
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
	// A reference is one: its new apiVersion alone would point at nothing.
	whole := field.Path[:min(len(field.Path), 1)]
	return p.retargets() && whole != nil && kind.ExclusiveKeyOf(kind.Set(p.have, whole, kind.Get(p.want, whole))) != kind.ExclusiveKeyOf(p.have)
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

// inUseForGuard is inUse where a guard rests on the answer, so that even the daemon
// asks for a count.
func (p proposal) inUseForGuard(r policy.Range) (float64, error) {
	amount, err := p.inUse(r)
	p.Result.CountGuards = p.Result.CountOf != nil
	return amount, err
}

func (p proposal) setsBound(path policy.Path) bool {
	ranges := slices.Concat(p.Input.Kind.RangesOf(p.have), p.Input.Kind.RangesOf(p.want))
	return slices.ContainsFunc(ranges, func(r policy.Range) bool { return path.Contains(r.Min) || path.Contains(r.Max) })
}

// rangesInForce returns the ranges of a spec that bound what runs now.
func (p proposal) rangesInForce(spec policy.Spec) []policy.Range {
	if kind := p.Input.Kind; kind.InForce != nil && spec != nil {
		return kind.InForce(spec, p.Input.Now)
	}
	return p.Input.Kind.RangesOf(spec)
}

// lowersMaximum reports whether writing a field lowers the maximum of one of the wanted ranges.
func (p proposal) lowersMaximum(path policy.Path, r policy.Range) bool {
	kind := p.Input.Kind
	if kind.InForce != nil {
		return p.lowersInForce(path, kind.Max)
	}
	return path.Contains(r.Max) && kind.Max(p.want, r) < kind.Max(p.have, r)
}

// lowersInForce reports whether writing a field lowers the bound that is in force, where
// ranges take turns. Any field may: alone, or together with the others.
func (p proposal) lowersInForce(path policy.Path, bound func(policy.Spec, policy.Range) float64) bool {
	kind := p.Input.Kind
	if kind.InForce == nil || path == nil || p.have == nil {
		return false
	}
	// extremes returns the lowest and the highest bound that may be in force.
	extremes := func(spec policy.Spec) (lowest, highest float64) {
		var bounds []float64
		for _, r := range p.rangesInForce(spec) {
			bounds = append(bounds, bound(spec, r))
		}
		if len(bounds) == 0 {
			return math.Inf(1), math.Inf(1)
		}
		return slices.Min(bounds), slices.Max(bounds)
	}
	isLower := func(spec, than policy.Spec) bool {
		lowest, highest := extremes(spec)
		otherLowest, otherHighest := extremes(than)
		return lowest < otherLowest || highest < otherHighest
	}
	alone, others := kind.Set(p.have, path, kind.Get(p.want, path)), kind.Set(p.want, path, kind.Get(p.have, path))
	return isLower(alone, p.have) || isLower(p.want, others)
}

func (p proposal) lowersMinimum(path policy.Path) bool {
	kind := p.Input.Kind
	return p.lowersInForce(path, kind.Min) || slices.ContainsFunc(kind.RangesOf(p.have), func(r policy.Range) bool {
		return path.Contains(r.Min) && kind.Min(p.want, r) < kind.Min(p.have, r)
	})
}
