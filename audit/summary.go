package audit

import (
	"cmp"
	"slices"
)

// summarise works out all that follows from the lists.
func (r *Report) summarise() {
	r.Gaps, r.Totals.GapSeconds = clip(r.Gaps, r.Since, r.Until)
	r.count()
	r.Repair = repairOf(r.Drifts)
	r.ByResource = tally(r.Drifts, r.resourceOf)
	r.ByActor = tally(r.Drifts, blamed)
	r.Notes = r.notes()
}

func (r *Report) count() {
	t := &r.Totals
	t.Drifts, t.Holds, t.Pauses, t.Gaps = len(r.Drifts), len(r.Holds), len(r.Pauses), len(r.Gaps)
	t.OtherChanges, t.Rejected = len(r.OtherChanges), len(r.Rejected)
	endings := map[string]int{}
	for _, drift := range r.Drifts {
		endings[drift.Ending]++
	}
	t.Reverted, t.Adopted, t.Undone = endings[Reverted], endings[Adopted], endings[Undone]
	t.Superseded, t.Released, t.Open = endings[Superseded], endings[Released], endings[stillOpen]
}

func repairOf(drifts []Episode) Repair {
	var times []float64
	for _, drift := range drifts {
		if drift.Ending == Reverted && !drift.Trimmed {
			times = append(times, drift.Seconds)
		}
	}
	n := len(times)
	if n == 0 {
		return Repair{}
	}
	slices.Sort(times)
	// The percentile is by nearest rank, so it is a time that a repair really took.
	return Repair{Count: n, Median: (times[(n-1)/2] + times[n/2]) / 2, P95: times[(95*n+99)/100-1], Worst: times[n-1]}
}

// tally groups drifts by a name, the most frequent first.
func tally(drifts []Episode, nameOf func(*Episode) string) []Tally {
	tallies, places := []Tally{}, map[string]int{}
	for i := range drifts {
		drift := &drifts[i]
		name := nameOf(drift)
		if _, seen := places[name]; !seen {
			places[name] = len(tallies)
			tallies = append(tallies, Tally{Name: name})
		}
		t := &tallies[places[name]]
		t.Drifts++
		t.Seconds = toMillisecond(t.Seconds + drift.Seconds)
		switch drift.Ending {
		case Reverted:
			t.Reverted++
		case stillOpen:
			t.Open++
		}
	}
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(b.Drifts-a.Drifts, cmp.Compare(a.Name, b.Name)) })
	return tallies
}

func (r *Report) resourceOf(drift *Episode) string { return r.resourceName(drift.Log, drift.ID) }

// blamed names a drift's actor, however they came in. A candidate is never blamed.
func blamed(drift *Episode) string {
	switch {
	case drift.Actor != nil:
		actor := *drift.Actor
		actor.Via = ""
		return actor.String()
	case len(drift.Candidates) > 0:
		return "(one of several)"
	}
	return "(unknown)"
}
