package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// former returns the count from which a bound changes: the live one, or for a creation the
// one that the resource or its predecessor last had. A schedule that did not set the bound
// left it at its parent's.
func (p proposal) former(r policy.Range, bound policy.Path) (count float64, known bool) {
	in := &p.Input
	switch {
	case p.action == policy.Create && p.history() != nil:
		count, known = in.Kind.Count(p.history(), bound)
	case p.action == policy.Create && (in.Declared.Predecessor == nil || in.Declared.Predecessor.Counts == nil):
		return 0, false
	case p.action == policy.Create:
		count, known = countIn(in.Declared.Predecessor.Counts, r, bound)
	case p.isNew(r):
		return p.nearest(r, bound)
	default:
		count, known = in.Kind.Count(p.have, bound)
	}
	if !known {
		return countIn(in.ParentCounts, r, bound)
	}
	return count, true
}

// nearest returns the bound that is most like a new range's, among the ranges that it may
// be a new name for, or else among those that it takes turns with.
func (p proposal) nearest(r policy.Range, bound policy.Path) (count float64, known bool) {
	kind, others := p.Input.Kind, p.removedRanges()
	if len(others) == 0 {
		others = kind.Counts(p.have)
	}
	var counts []float64
	for _, other := range others {
		if count, known := countIn([]Counts{countsOf(kind, p.have, other)}, r, bound); known {
			counts = append(counts, count)
		}
	}
	if counts == nil {
		return 0, false
	}
	wanted, _ := kind.Count(p.want, bound)
	distance := func(count float64) float64 { return math.Abs(math.Log(max(count, 1) / max(wanted, 1))) }
	return slices.MinFunc(counts, func(a, b float64) int { return cmp.Compare(distance(a), distance(b)) }), true
}

// scheduleEffects says where a new schedule takes its parent's maximum to zero, or a bound
// further than the rules allow one change. It is no update, so it is not held.
func (p proposal) scheduleEffects() (lines []string) {
	in := &p.Input
	for _, r := range in.Kind.Schedules {
		for _, bound := range []policy.Path{r.Min, r.Max} {
			to, set := in.Kind.Count(p.want, bound)
			from, known := countIn(in.ParentCounts, r, bound)
			objects := func(rule policy.Rule) bool {
				return !rule.AllowsChange(from, to) || bound.Equal(r.Max) && !rule.AllowsShedding(from, to)
			}
			switch {
			case set && known && slices.ContainsFunc(in.Rules, objects):
				lines = append(lines, fmt.Sprintf("takes %s from %s to %s at each run, which is more than the rules allow one change; a new schedule is not held for that",
					bound, policy.Show(from), policy.Show(to)))
			case set && to == 0 && bound.Equal(r.Max):
				lines = append(lines, fmt.Sprintf("takes %s to 0 at each run, which sheds all that runs then", bound))
			}
		}
	}
	return lines
}
