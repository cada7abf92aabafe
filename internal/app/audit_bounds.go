package app

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/rewind"
)

// These keep a report's charts small, and quick to make.
const (
	maxCharts = 48
	maxTurns  = 1000
)

// addBounds gives a report the history of each range that moved in its period.
func addBounds(ctx context.Context, report *Report, logs logSnapshots) error {
	defer policy.StartTask(ctx, "drawing the charts", 0).End()
	rewound := map[string]*rewind.Log{}
	for _, subject := range report.Changed() {
		if len(report.Bounds) >= maxCharts {
			report.Notes = append(report.Notes, fmt.Sprintf("Only the %d ranges that changed most have a chart. Use --id for others.", len(report.Bounds)))
			break
		}
		if rewound[subject.Log] == nil {
			i := slices.IndexFunc(logs, func(log logSnapshot) bool { return subject.Log == "" || log.Name == subject.Log })
			var err error
			if rewound[subject.Log], err = logs[i].rewind(ctx); err != nil {
				return err
			}
		}
		if log := rewound[subject.Log]; log.Has(subject.ID) {
			resource, err := log.Resource(ctx, subject.ID)
			if err != nil {
				return err
			}
			report.Bounds = append(report.Bounds, boundsOf(report, subject, resource)...)
		}
	}
	return nil
}

func boundsOf(report *Report, subject audit.Subject, resource *rewind.Resource) (histories []audit.BoundsHistory) {
	kind := resource.Kind()
	if kind.Ranges == nil {
		return nil
	}
	turns := slices.DeleteFunc(resource.Turns(), func(at time.Time) bool { return !at.After(report.Since) || !at.Before(report.Until) })
	turns = slices.Insert(turns, 0, report.Since)
	if len(turns) > maxTurns {
		turns = turns[len(turns)-maxTurns:]
		report.Notes = append(report.Notes, fmt.Sprintf("%s changed too often to chart it all, so its chart begins at %s.", subject.ID, policy.ShowTime(turns[0])))
	}
	answers := make([]rewind.Answer, len(turns))
	var ranges []policy.Range
	for i, at := range turns {
		answers[i] = resource.At(at)
		for _, r := range kind.RangesOf(answers[i].Spec) {
			if !hasRange(ranges, r) {
				ranges = append(ranges, r)
			}
		}
	}
	for _, r := range ranges {
		history := audit.BoundsHistory{Subject: subject, Range: r.Unit, Show: r.Show}
		if r.Show == nil {
			history.Show = func(count float64) string { return strconv.FormatFloat(count, 'f', -1, 64) }
		}
		if len(ranges) > 1 {
			history.Range += " (" + r.Max.String() + ")"
		}
		for i, answer := range answers {
			point := audit.BoundsPoint{Time: turns[i], Min: boundIn(kind, answer, r, r.Min), Max: boundIn(kind, answer, r, r.Max), Unsure: len(answer.Unsure) > 0}
			if i == 0 {
				history.Points = append(history.Points, point)
				continue
			}
			// Compare, unlike ==, takes NaN to equal itself.
			last := history.Points[len(history.Points)-1]
			moves := cmp.Compare(point.Min, last.Min) != 0 || cmp.Compare(point.Max, last.Max) != 0
			if moves || point.Unsure != last.Unsure {
				history.Points = append(history.Points, point)
			}
		}
		if hasMoved(kind, answers, r, r.Min) || hasMoved(kind, answers, r, r.Max) {
			histories = append(histories, history)
		}
	}
	return histories
}

// hasMoved reports whether a bound had two values. To be created or deleted is no move, but
// to be set or unset is.
func hasMoved(kind *policy.Kind, answers []rewind.Answer, r policy.Range, bound policy.Path) bool {
	var values []float64
	for _, answer := range answers {
		if value := boundIn(kind, answer, r, bound); answer.Spec != nil && (!answer.Partial || !math.IsNaN(value)) {
			values = append(values, value)
		}
	}
	return slices.ContainsFunc(values, func(value float64) bool { return cmp.Compare(value, values[0]) != 0 })
}

func hasRange(ranges []policy.Range, r policy.Range) bool {
	return slices.ContainsFunc(ranges, func(other policy.Range) bool { return other.Min.Equal(r.Min) && other.Max.Equal(r.Max) })
}

// boundIn returns one bound of a range, or NaN if it was not set or is not known.
func boundIn(kind *policy.Kind, answer rewind.Answer, r policy.Range, bound policy.Path) float64 {
	if answer.Partial {
		kind = withoutDefaults(kind)
	}
	if bound == nil || answer.Spec == nil || !hasRange(kind.RangesOf(answer.Spec), r) {
		return math.NaN()
	}
	if amount := kind.Max(answer.Spec, policy.Range{Max: bound}); !math.IsInf(amount, 0) {
		return amount
	}
	return math.NaN()
}
