package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// BoundsHistory is how one range of a resource moved in a report's period.
type BoundsHistory struct {
	Subject
	// Range says what is bounded, and Show words an amount of it.
	Range string
	Show  func(float64) string
	// Points are in order. Each holds until the next, and the last until the period ends.
	Points []BoundsPoint
}

// Subject is a resource, with its log in a report of several.
type Subject struct {
	Log string
	ID  policy.ID
}

// BoundsPoint is a range from some time on. A bound is NaN where there is none to draw.
type BoundsPoint struct {
	Time     time.Time
	Min, Max float64
	Unsure   bool
}

// Changed returns the resources that the report has changes of, those with the most first.
func (r *Report) Changed() (subjects []Subject) {
	counts := map[Subject]int{}
	for _, record := range slices.Concat(linesOf(r.Drifts, func(e Episode) Record { return e.Record }), r.GitChanges, r.WindowWrites, r.ManualReverts, r.OtherChanges) {
		subject := Subject{record.Log, record.ID}
		counts[subject]++
		if counts[subject] == 1 {
			subjects = append(subjects, subject)
		}
	}
	slices.SortStableFunc(subjects, func(a, b Subject) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a.ID, b.ID)) })
	return subjects
}
