package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// LogSummary is one of the logs that were merged.
type LogSummary struct {
	Name    string   `json:"name"`
	Targets []string `json:"targets"`
	Head    Head     `json:"head"`
	// Gaps and GapSeconds are as in Totals, for this log alone.
	Gaps       int     `json:"gaps"`
	GapSeconds float64 `json:"gap_seconds"`
	// SecondsBefore is the part of that before the log's oldest record. All logs share one
	// period, so an older log adds to it.
	SecondsBefore float64 `json:"seconds_before_log,omitempty"`
}

// Coverage words the log's targets and gaps.
func (l LogSummary) Coverage() string {
	targets, gaps := "no targets", "no gaps"
	if len(l.Targets) > 0 {
		targets = "targets " + strings.Join(l.Targets, ", ")
	}
	if l.Gaps > 0 {
		gaps = plural(l.Gaps, "gap") + " of " + showSeconds(l.GapSeconds) + " in all"
	}
	if l.SecondsBefore > 0 {
		gaps += ", counting the period's " + showSeconds(l.SecondsBefore) + " before this log begins"
	}
	return targets + "; " + gaps
}

func (l LogSummary) String() string {
	return fmt.Sprintf("%s: %s; head is record %d, with hash %s", l.Name, l.Coverage(), l.Head.Seq, l.Head.Hash)
}

// Report is like a Store's, over one period for all logs. Its lists are by time, and it has
// Logs in place of Head.
func (m *Merged) Report(ctx context.Context, q Query) (*Report, error) {
	return m.report(q, func(l *logFiles, b *builder) error { return l.feed(ctx, b) })
}

// Summaries returns the Logs of a report, without the memory that its lists would take.
func (m *Merged) Summaries(ctx context.Context, q Query) ([]LogSummary, error) {
	report, err := m.report(q, func(l *logFiles, b *builder) error {
		b.onlyCoverage = true
		return l.feed(ctx, b)
	})
	if err != nil {
		return nil, err
	}
	return report.Logs, nil
}

func (m *Merged) report(q Query, feed func(*logFiles, *builder) error) (*Report, error) {
	if err := q.checkPeriod(); err != nil {
		return nil, err
	}
	whole, builders := newBuilder(q).report, make([]*builder, len(m.logs))
	whole.Logs = make([]LogSummary, len(m.logs))
	var now time.Time
	for i, l := range m.logs {
		builders[i] = newBuilder(q)
		summary, err := l.build(builders[i], feed)
		if err != nil {
			return nil, err
		}
		whole.Logs[i] = summary
		now = policy.Latest(now, l.newest().Store.now())
	}
	for _, b := range builders {
		since, until := b.period(now)
		whole.Since, whole.Until = earliest(whole.Since, since), policy.Latest(whole.Until, until)
	}

	notes := slices.Concat(m.Notes, sharedTargetNotes(whole.Logs))
	for i, b := range builders {
		if err := b.finish(whole.Since, whole.Until, now); err != nil {
			return nil, err
		}
		whole.include(b.report, &whole.Logs[i], m.logs[i])
		notes = append(notes, linesOf(b.fileNotes(), func(note string) string { return whole.Logs[i].Name + ": " + note })...)
	}
	for _, episodes := range []*[]Episode{&whole.Drifts, &whole.Holds, &whole.Pauses} {
		slices.SortStableFunc(*episodes, func(a, b Episode) int { return a.Time.Compare(b.Time) })
	}
	for _, records := range whole.recordLists() {
		slices.SortStableFunc(*records, func(a, b Record) int { return a.Time.Compare(b.Time) })
	}
	whole.summarise()
	whole.Notes = append(whole.Notes, notes...)
	return whole, nil
}

// build reads one log into a builder of its own, so that nothing is joined across logs.
func (l *logFiles) build(b *builder, feed func(*logFiles, *builder) error) (LogSummary, error) {
	newest := l.newest()
	stored, err := newest.Store.State(Targets, "")
	if err != nil {
		return LogSummary{}, err
	}
	if _, err := newest.Store.prepare(b); err != nil {
		return LogSummary{}, err
	}
	b.trimmed = l.parts[0].first - 1
	if err := feed(l, b); err != nil {
		return LogSummary{}, err
	}
	for name := range stored {
		b.targets[name] = true
	}
	return LogSummary{Name: newest.Name, Targets: append([]string{}, slices.Sorted(maps.Keys(b.targets))...), Head: b.report.Head}, nil
}

// include adds what one log's report has, and gives that log's summary its gaps.
func (r *Report) include(one *Report, summary *LogSummary, l *logFiles) {
	own := func(episodes []Episode) []Episode {
		return slices.DeleteFunc(episodes, func(e Episode) bool { return !l.owns(e.Seq) })
	}
	r.Drifts, r.Holds, r.Pauses = append(r.Drifts, own(one.Drifts)...), append(r.Holds, own(one.Holds)...), append(r.Pauses, own(one.Pauses)...)
	for i, records := range r.recordLists() {
		*records = append(*records, *one.recordLists()[i]...)
	}
	for _, gap := range one.Gaps {
		if gap.Reason == gapLog {
			summary.SecondsBefore = gap.Seconds
		}
		gap.Log = summary.Name
		if l.owns(gap.Seq) {
			r.Gaps = append(r.Gaps, gap)
		}
	}
	summary.Gaps, summary.GapSeconds = one.Totals.Gaps, one.Totals.GapSeconds

	t, more := &r.Totals, one.Totals
	t.Writes, t.Applied, t.Failed, t.Unknown = t.Writes+more.Writes, t.Applied+more.Applied, t.Failed+more.Failed, t.Unknown+more.Unknown
	t.GitChanges, t.Revisions = t.GitChanges+more.GitChanges, t.Revisions+more.Revisions
}

// logsWith returns the names of the logs that have a target.
func logsWith(logs []LogSummary, target string) (names []string) {
	for _, log := range logs {
		if slices.Contains(log.Targets, target) {
			names = append(names, log.Name)
		}
	}
	return names
}

func sharedTargetNotes(logs []LogSummary) (notes []string) {
	for _, log := range logs {
		for _, target := range log.Targets {
			if names := logsWith(logs, target); len(names) > 1 && names[0] == log.Name {
				notes = append(notes, fmt.Sprintf("%s each have a target named %s. It need not be the same one, so their resources are counted apart.", strings.Join(names, " and "), target))
			}
		}
	}
	return notes
}

// resourceName is a resource's ID, with its log if that alone would not tell which is meant.
func (r *Report) resourceName(log string, id policy.ID) string {
	if len(logsWith(r.Logs, id.Target())) > 1 {
		return fmt.Sprintf("%s in %s", id, log)
	}
	return string(id)
}
