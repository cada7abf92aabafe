package audit

import (
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// builder makes a report of one log, from its records in order.
type builder struct {
	query   Query
	report  *Report
	trimmed uint64
	// onlyCoverage is set if nothing of the report is wanted but its period and gaps.
	onlyCoverage bool

	episodes episodes
	coverage coverage
	// targets are those that any record names.
	targets map[string]bool
	// comparedBefore is as the method of logFiles.
	comparedBefore func(drift *Record) (time.Time, error)
}

func newBuilder(q Query) *builder {
	q = Query{Since: q.Since.UTC(), Until: q.Until.UTC(), IDs: q.IDs, Actor: q.Actor}
	return &builder{
		query:    q,
		episodes: episodes{query: q, open: map[uint64]*Episode{}, pauses: map[policy.ID]uint64{}},
		report: &Report{
			IDs: append(policy.Filter{}, q.IDs...), Actor: q.Actor,
			Drifts: []Episode{}, Holds: []Episode{}, Pauses: []Episode{},
			GitChanges: []Record{}, ManualReverts: []Record{}, WindowWrites: []Record{}, Overrides: []Record{}, OtherChanges: []Record{},
			FailedWrites: []Record{}, Rejected: []Record{}, Releases: []Record{},
		},
	}
}

func (b *builder) add(record Record) {
	b.coverage.add(&record)
	switch record.Event {
	case Drift, Hold, Pause, Gap:
		b.episodes.begin(Episode{Record: record})
	case DriftEnd, HoldEnd, Resume, GapEnd:
		if record.Of > 0 && record.Of <= b.trimmed {
			b.episodes.begin(trimmedBeginning(record, b.coverage.first))
		}
		b.episodes.end(record)
	default:
		if b.query.covers(record.Time) && b.query.reaches(record.ID) && b.query.names(&record) {
			b.report.list(record)
		}
	}
}

// list takes in a record that stands by itself.
func (r *Report) list(record Record) {
	switch record.Event {
	case Revision:
		r.Totals.Revisions++
	case Rejected:
		r.Rejected = append(r.Rejected, record)
	case Release:
		r.Releases = append(r.Releases, record)
	case Change:
		r.OtherChanges = append(r.OtherChanges, record)
	case Write:
		r.listWrite(record)
	}
}

func (r *Report) listWrite(write Record) {
	isFromGit := write.Cause == CauseGit || len(write.Commits) > 0
	if write.Cause == CauseWindow {
		r.WindowWrites = append(r.WindowWrites, write)
	} else if isFromGit {
		r.GitChanges = append(r.GitChanges, write)
	} else if write.Caller != "" {
		r.ManualReverts = append(r.ManualReverts, write)
	}
	if len(write.Overrides) > 0 {
		r.Overrides = append(r.Overrides, write)
	}
	r.Totals.Writes++
	switch write.Outcome {
	case Applied:
		r.Totals.Applied++
		if isFromGit {
			r.Totals.GitChanges++
		}
		return
	case Failed:
		r.Totals.Failed++
	default:
		r.Totals.Unknown++
	}
	r.FailedWrites = append(r.FailedWrites, write)
}

// period returns the query's, with the log's own start and the present for its open ends.
func (b *builder) period(now time.Time) (since, until time.Time) {
	until = b.query.Until
	if until.IsZero() {
		until = policy.Latest(now, b.coverage.knownUntil().Add(time.Millisecond), b.query.Since)
	}
	since = b.query.Since
	if since.IsZero() {
		since = earliest(b.coverage.first, until)
	}
	return since, until
}

func (b *builder) finish(since, until, now time.Time) error {
	r, known := b.report, b.coverage.knownUntil()
	r.Since, r.Until = since, until
	gaps := b.coverage.implied(r.Since, r.Until, now, b.trimmed > 0)
	episodes := b.episodes.finish(earliest(known, r.Until))
	r.Drifts = slices.Grow(r.Drifts, len(episodes))
	for _, episode := range episodes {
		switch episode.Event {
		case Drift:
			r.Drifts = append(r.Drifts, *episode)
		case Hold:
			r.Holds = append(r.Holds, *episode)
		case Pause:
			r.Pauses = append(r.Pauses, *episode)
		default:
			gaps = append(gaps, recordedGap(episode, known))
		}
	}
	if err := b.markAfterGaps(gaps); err != nil {
		return err
	}
	r.Gaps = gaps
	r.summarise()
	return nil
}
