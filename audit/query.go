package audit

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// Query selects records. Its zero value selects all.
type Query struct {
	// Since is included and Until is not.
	Since time.Time     `json:"since,omitzero"`
	Until time.Time     `json:"until,omitzero"`
	IDs   policy.Filter `json:"ids,omitempty"`
	// Actor is any part of a name, in any letter case.
	Actor  string  `json:"actor,omitempty"`
	Events []Event `json:"events,omitempty"`
	// Limit keeps only the newest records.
	Limit int `json:"limit,omitempty"`
	// Follow goes on with new records until the context ends. A fact that arrives
	// after its record was given is then given as a record of its own.
	Follow bool `json:"follow,omitempty"`
}

func (q Query) covers(at time.Time) bool {
	return !at.Before(q.Since) && (q.Until.IsZero() || at.Before(q.Until))
}

func (q Query) selects(r *Record) bool {
	return q.covers(r.Time) && q.IDs.Selects(r.ID) &&
		(len(q.Events) == 0 || slices.Contains(q.Events, r.Event)) &&
		(q.Actor == "" || r.involves(q.Actor))
}

// reaches reports whether an ID is among a report's resources. A whole target, or the
// daemon, stands for each resource under it.
func (q Query) reaches(id policy.ID) bool {
	isAbove := id == "" || slices.ContainsFunc(q.IDs, func(selected policy.ID) bool { return selected.Under(id) })
	return isAbove || q.IDs.Selects(id)
}

// names reports whether a record is about the query's actor. A gap may have hidden anyone.
func (q Query) names(r *Record) bool { return q.Actor == "" || r.Event == Gap || r.involves(q.Actor) }

func (q Query) checkPeriod() error {
	if !q.Until.IsZero() && q.Until.Before(q.Since) {
		return errors.New("the period ends before it begins")
	}
	return nil
}

// Records gives each selected record to each, oldest first, with its late facts
// joined. It stops at the first error.
func (s *Store) Records(ctx context.Context, q Query, each func(Record) error) error {
	head, err := s.recordsWithin(ctx, q, 0, math.MaxInt64, each)
	if err != nil || !q.Follow {
		return err
	}
	return s.follow(ctx, q, head, each)
}

// recordsWithin gives the selected records from first to last, and returns the head that it saw.
func (s *Store) recordsWithin(ctx context.Context, q Query, first, last uint64, each func(Record) error) (head uint64, err error) {
	var selected span
	err = s.view(func(tx *bolt.Tx) error {
		selected = q.span(tx).within(first, last)
		return nil
	})
	if err != nil {
		return 0, err
	}
	if q.Limit > 0 {
		start, err := s.startOfNewest(ctx, q, selected)
		if err != nil {
			return 0, err
		}
		selected = selected.from(start)
	}
	return selected.head, s.scan(ctx, q, selected, each)
}

// startOfNewest returns where in a span the query's newest Limit records begin.
func (s *Store) startOfNewest(ctx context.Context, q Query, selected span) (int, error) {
	i, wanted := selected.len(), q.Limit
	for i > 0 && wanted > 0 && ctx.Err() == nil {
		err := s.view(func(tx *bolt.Tx) error {
			records := newReader(tx, selected.head)
			for end := max(i-pageSize, 0); i > end && wanted > 0; {
				i--
				record, err := records.read(selected.at(i))
				if err != nil {
					return err
				}
				if record != nil && !record.Event.isLate() && q.selects(&record.Record) {
					wanted--
				}
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return i, ctx.Err()
}

// follow gives the selected records after one, as they come, until ctx ends.
func (s *Store) follow(ctx context.Context, q Query, after uint64, each func(Record) error) error {
	// An outcome follows its intent within moments, and reads better joined.
	const gather = 250 * time.Millisecond
	for {
		s.mu.Lock()
		appended := s.appended
		s.mu.Unlock()
		head, err := s.Head()
		if err != nil {
			return err
		}
		if err := s.scan(ctx, q, span{first: after + 1, last: head.Seq, head: head.Seq, withLate: true}, each); err != nil {
			return err
		}
		after = head.Seq
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-appended:
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(gather):
		}
	}
}
