package audit

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// pageSize is how many records one read transaction covers. None stays open
// while the caller works.
const pageSize = 512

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

// span is the records that a query might select: a range, or those listed.
type span struct {
	first, last uint64
	listed      []uint64
	isListed    bool
	// head is the last record whose facts are joined.
	head uint64
}

func (s span) len() int {
	if s.isListed {
		return len(s.listed)
	}
	return int(max(s.last+1, s.first) - s.first)
}

func (s span) at(i int) uint64 {
	if s.isListed {
		return s.listed[i]
	}
	return s.first + uint64(i)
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
	if err := s.view(func(tx *bolt.Tx) error { selected = q.span(tx).within(first, last); return nil }); err != nil {
		return 0, err
	}
	start := 0
	if q.Limit > 0 {
		if start, err = s.startOfNewest(ctx, q, selected); err != nil {
			return 0, err
		}
	}
	return selected.head, s.scan(ctx, q, selected, start, false, each)
}

// span narrows a query down through the indexes.
func (q Query) span(tx *bolt.Tx) span {
	head := linkAt(tx, headKey).seq
	s := span{first: linkAt(tx, baseKey).seq + 1, last: head, head: head, isListed: len(q.IDs) > 0}
	if s.isListed {
		for _, prefix := range q.IDs {
			for _, end := range []string{"\x00", "/"} {
				for key := range withPrefix(tx.Bucket(byIDBucket), []byte(strings.TrimSuffix(string(prefix), "/")+end)) {
					s.listed = append(s.listed, seqOf(key))
				}
			}
		}
		slices.Sort(s.listed)
		s.listed = slices.Compact(s.listed)
	}
	if q.Since.IsZero() && q.Until.IsZero() {
		return s
	}
	// A stepped clock can put times out of order, so take the period's extremes.
	s.first, s.last = math.MaxInt64, 0
	end := timeKey(q.Until.Add(time.Millisecond))
	cursor := tx.Bucket(byTimeBucket).Cursor()
	for key, _ := cursor.Seek(timeKey(q.Since)); key != nil && (q.Until.IsZero() || bytes.Compare(key, end) < 0); key, _ = cursor.Next() {
		s.first, s.last = min(s.first, seqOf(key)), max(s.last, seqOf(key))
	}
	return s
}

// within narrows a span to a range, and drops what it lists outside its own.
func (s span) within(first, last uint64) span {
	s.first, s.last = max(s.first, first), min(s.last, last)
	s.listed = slices.DeleteFunc(s.listed, func(seq uint64) bool { return seq < s.first || seq > s.last })
	return s
}

// startOfNewest returns where in a span the query's newest Limit records begin.
func (s *Store) startOfNewest(ctx context.Context, q Query, selected span) (int, error) {
	i, wanted := selected.len(), q.Limit
	for i > 0 && wanted > 0 && ctx.Err() == nil {
		err := s.view(func(tx *bolt.Tx) error {
			for end := max(i-pageSize, 0); i > end && wanted > 0; {
				i--
				record, err := read(tx, selected.at(i), selected.head)
				if err != nil {
					return err
				}
				if record != nil && !record.Event.isLate() && q.selects(record) {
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

// scan reads a span a page at a time. With withLate, it also gives the late facts
// of selected records that lie before the span.
func (s *Store) scan(ctx context.Context, q Query, selected span, start int, withLate bool, each func(Record) error) error {
	task := policy.StartTask(ctx, "reading records", selected.len()-start)
	defer task.End()
	for ; start < selected.len(); start += pageSize {
		var page []Record
		err := s.view(func(tx *bolt.Tx) error {
			for i := start; i < min(start+pageSize, selected.len()); i++ {
				record, err := read(tx, selected.at(i), selected.head)
				subject := record
				if record != nil && record.Event.isLate() {
					subject = nil
					if withLate && record.Of < selected.first {
						subject, err = read(tx, record.Of, selected.head)
					}
				}
				if err != nil {
					return err
				}
				if subject != nil && q.selects(subject) {
					page = append(page, *record)
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		for _, record := range page {
			if err := each(record); err != nil {
				return err
			}
		}
		task.Add(pageSize)
	}
	return nil
}

// read returns a record with the late facts up to head joined, or nil if it has
// been trimmed.
func read(tx *bolt.Tx, seq, head uint64) (*Record, error) {
	records := tx.Bucket(recordsBucket)
	value := records.Get(seqKey(seq))
	if value == nil {
		return nil, nil
	}
	record, err := decode(seq, value)
	if err != nil {
		return nil, err
	}
	switch record.Event {
	case Write, Handover:
		record.Outcome = Unknown
	case Drift, Change, Pause, Resume:
	default:
		return &record, nil
	}
	for key := range withPrefix(tx.Bucket(lateBucket), seqKey(seq)) {
		if seqOf(key) > head {
			break
		}
		late, err := decode(seqOf(key), records.Get(seqKey(seqOf(key))))
		if err != nil {
			return nil, err
		}
		record.join(late)
	}
	return &record, nil
}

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
		if err := s.scan(ctx, q, span{first: after + 1, last: head.Seq, head: head.Seq}, 0, true, each); err != nil {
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
