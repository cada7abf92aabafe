package audit

import (
	"context"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// Report is what happened in a period. Its lists of records are in the log's order.
type Report struct {
	Since time.Time     `json:"since"`
	Until time.Time     `json:"until"`
	IDs   policy.Filter `json:"ids"`
	Actor string        `json:"actor,omitempty"`
	Head  Head          `json:"head"`
	// File names the one log that was read, if that is not the state folder's own.
	File string `json:"-"`
	// Logs takes the place of Head in a report of several.
	Logs []LogSummary `json:"logs,omitempty"`

	Totals     Totals  `json:"totals"`
	Repair     Repair  `json:"time_to_repair"`
	ByResource []Tally `json:"drift_by_resource"`
	ByActor    []Tally `json:"drift_by_actor"`

	Drifts []Episode `json:"drifts"`
	Holds  []Episode `json:"holds"`
	Pauses []Episode `json:"pauses"`

	GitChanges []Record `json:"git_changes"`
	// ManualReverts are the writes against drift that a person ran.
	ManualReverts []Record `json:"manual_reverts"`
	// WindowWrites opened or closed capacity windows.
	WindowWrites []Record `json:"window_writes"`
	// Overrides are the writes that passed a hold, as they were confirmed or forced.
	Overrides    []Record `json:"overrides"`
	OtherChanges []Record `json:"other_changes"`
	// FailedWrites includes those whose outcome is unknown.
	FailedWrites []Record `json:"failed_writes"`
	Rejected     []Record `json:"rejected_revisions"`
	Releases     []Record `json:"releases"`

	Gaps  []CoverageGap `json:"gaps"`
	Notes []string      `json:"notes"`

	// Bounds are what the HTML charts. It takes the kinds to find them, so a caller adds them.
	Bounds []BoundsHistory `json:"-"`
}

// Totals count a report's period.
type Totals struct {
	Drifts     int `json:"drifts"`
	Reverted   int `json:"reverted"`
	Adopted    int `json:"adopted"`
	Undone     int `json:"undone"`
	Superseded int `json:"superseded"`
	Released   int `json:"released"`
	Open       int `json:"open"`

	Writes  int `json:"writes"`
	Applied int `json:"applied"`
	Failed  int `json:"failed"`
	Unknown int `json:"unknown"`

	// GitChanges counts only the writes that were applied.
	GitChanges   int `json:"git_changes"`
	OtherChanges int `json:"other_changes"`
	Revisions    int `json:"revisions"`
	Rejected     int `json:"rejected_revisions"`
	Holds        int `json:"holds"`
	Pauses       int `json:"pauses"`
	Gaps         int `json:"gaps"`
	// GapSeconds counts the time in which gaps overlap once.
	GapSeconds float64 `json:"gap_seconds"`
}

// Repair is the time from a drift's first sight to its revert, over the drifts
// that were reverted in the period.
type Repair struct {
	Count  int     `json:"count"`
	Median float64 `json:"median_seconds"`
	P95    float64 `json:"p95_seconds"`
	Worst  float64 `json:"worst_seconds"`
}

// Tally is the drift of one resource or actor.
type Tally struct {
	Name     string  `json:"name"`
	Drifts   int     `json:"drifts"`
	Reverted int     `json:"reverted"`
	Open     int     `json:"open"`
	Seconds  float64 `json:"seconds"`
}

// Report covers the period, resources and actor that a query selects. Without
// Since it begins with the log, and without Until it ends now.
func (s *Store) Report(ctx context.Context, q Query) (*Report, error) {
	if err := q.checkPeriod(); err != nil {
		return nil, err
	}
	for {
		b := newBuilder(q)
		whole, err := s.prepare(b)
		if err != nil {
			return nil, err
		}
		log := &logFiles{parts: []part{whole}}
		if err := log.feed(ctx, b); err != nil {
			return nil, err
		}
		now := s.now()
		since, until := b.period(now)
		if err := b.finish(since, until, now); err != nil {
			return nil, err
		}
		b.report.Notes = append(b.report.Notes, b.fileNotes()...)

		// If retention has run meanwhile, it may have taken records that were counted on.
		after, err := s.whole()
		if err != nil {
			return nil, err
		}
		if after.first == whole.first {
			return b.report, nil
		}
	}
}

// prepare tells a builder where the log begins and ends, and returns all its records.
func (s *Store) prepare(b *builder) (whole part, err error) {
	err = s.view(func(tx *bolt.Tx) (err error) {
		whole, b.report.Head = s.wholeIn(tx), linkAt(tx, headKey).head()
		b.trimmed = whole.first - 1
		b.coverage.alive, err = aliveAt(tx)
		return err
	})
	return whole, err
}

func (r *Report) recordLists() []*[]Record {
	return []*[]Record{&r.GitChanges, &r.ManualReverts, &r.WindowWrites, &r.Overrides, &r.OtherChanges, &r.FailedWrites, &r.Rejected, &r.Releases}
}
