package audit

import (
	"context"
	"errors"
	"iter"
	"slices"
)

// Records gives each selected record to each, by time, and keeps each log's own order.
// It holds a page of each log at most. It cannot follow.
func (m *Merged) Records(ctx context.Context, q Query, each func(Record) error) error {
	if q.Follow {
		return errors.New("several logs cannot be followed")
	}
	// The newest of all are among the newest of each. A first pass counts how many of those to skip.
	surplus := 0
	if q.Limit > 0 {
		surplus = -q.Limit
		if err := m.interleave(ctx, q, func(Record) error { surplus++; return nil }); err != nil {
			return err
		}
	}
	return m.interleave(ctx, q, func(record Record) error {
		surplus--
		if surplus >= 0 {
			return nil
		}
		return each(record)
	})
}

// reading is a log's next record, and what gives the one after it.
type reading struct {
	record Record
	next   func() (Record, error, bool)
}

func (m *Merged) interleave(ctx context.Context, q Query, each func(Record) error) error {
	var open []reading
	advance := func(i int) (err error) {
		var more bool
		open[i].record, err, more = open[i].next()
		if !more {
			open = slices.Delete(open, i, i+1)
		}
		return err
	}
	for _, l := range m.logs {
		next, stop := iter.Pull2(l.records(ctx, q))
		defer stop()
		open = append(open, reading{next: next})
		if err := advance(len(open) - 1); err != nil {
			return err
		}
	}
	for len(open) > 0 {
		oldest := 0
		for i := range open {
			if open[i].record.Time.Before(open[oldest].record.Time) {
				oldest = i
			}
		}
		if err := each(open[oldest].record); err != nil {
			return err
		}
		if err := advance(oldest); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("no more records are wanted")

// records yields those that the log owns. A limit applies to each of its parts.
func (l *logFiles) records(ctx context.Context, q Query) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for _, p := range l.ownParts() {
			_, err := p.Store.recordsWithin(ctx, q, p.first, p.last, func(record Record) error {
				record.Log = l.newest().Name
				if !yield(record, nil) {
					return errEnough
				}
				return nil
			})
			if err != nil && !errors.Is(err, errEnough) {
				yield(Record{}, p.explain(err))
			}
			if err != nil {
				return
			}
		}
	}
}
