package audit

import (
	"context"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// feedAll is the plain way to feed a builder: it decodes every record, and skips none.
func feedAll(l *logFiles, b *builder) error {
	compared := comparisons{last: map[policy.ID]twoTimes{}, before: map[uint64]time.Time{}}
	b.targets = map[string]bool{}
	b.comparedBefore = func(drift *Record) (time.Time, error) { return compared.before[drift.Seq], nil }
	for _, p := range l.parts {
		_, err := p.Store.recordsWithin(context.Background(), Query{}, p.first, p.last, func(record Record) error {
			record.Log = l.newest().Name
			if record.ID != "" {
				b.targets[record.ID.Target()] = true
			}
			if !l.owns(record.Seq) && !record.Event.isOfEpisode() {
				b.coverage.add(&record)
				return nil
			}
			compared.add(&record)
			b.add(record)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reportOfAll is Report by feedAll.
func (s *Store) reportOfAll(q Query) (*Report, error) {
	b := newBuilder(q)
	whole, err := s.prepare(b)
	if err != nil {
		return nil, err
	}
	if err := feedAll(&logFiles{parts: []part{whole}}, b); err != nil {
		return nil, err
	}
	since, until := b.period(s.now())
	err = b.finish(since, until, s.now())
	b.report.Notes = append(b.report.Notes, b.fileNotes()...)
	return b.report, err
}

// comparisons follows forwards what comparedBefore looks up backwards.
type comparisons struct {
	last   map[policy.ID]twoTimes
	before map[uint64]time.Time
}

type twoTimes struct{ earlier, latest time.Time }

func (c comparisons) add(r *Record) {
	if !c.areShownBy(r) {
		return
	}
	times := c.last[r.ID]
	if !r.Time.Equal(times.latest) {
		times.earlier, times.latest = times.latest, r.Time
	}
	c.last[r.ID] = times
	if r.Event == Drift {
		c.before[r.Seq] = times.earlier
	}
}

func (c comparisons) areShownBy(r *Record) bool {
	switch r.Event {
	case Drift:
		return r.Reason == ""
	case DriftEnd:
		_, wasCompared := c.before[r.Of]
		return wasCompared && r.Reason != Reverted && r.Reason != Released
	case Write:
		return r.Outcome == Applied
	case Hold:
		return r.Reason != "settling" && len(r.Fields) > 0
	}
	return false
}
