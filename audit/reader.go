package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// pageSize is how many records one read transaction covers. None stays open
// while the caller works.
const pageSize = 512

// reader reads records within one transaction, and joins their late facts up to head.
type reader struct {
	records, late *bolt.Cursor
	head          uint64
}

func newReader(tx *bolt.Tx, head uint64) reader {
	return reader{tx.Bucket(recordsBucket).Cursor(), tx.Bucket(lateBucket).Cursor(), head}
}

// stored returns a record's hash and JSON, or nil.
func (r reader) stored(seq uint64) []byte {
	want := seqKey(seq)
	if key, value := r.records.Seek(want); bytes.Equal(key, want) {
		return value
	}
	return nil
}

// read returns a record with its late facts joined, or nil if it has been trimmed.
func (r reader) read(seq uint64) (*Concluded, error) {
	value := r.stored(seq)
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
		return record, nil
	}
	prefix := seqKey(seq)
	for key, _ := r.late.Seek(prefix); bytes.HasPrefix(key, prefix) && seqOf(key) <= r.head; key, _ = r.late.Next() {
		late, err := decode(seqOf(key), r.stored(seqOf(key)))
		if err != nil {
			return nil, err
		}
		record.join(&late.Record)
		if late.Event == LateOutcome {
			record.At = late.Time
		}
	}
	return record, nil
}

// scan gives each the records of a span that a query selects, a page at a time.
func (s *Store) scan(ctx context.Context, q Query, selected span, each func(Record) error) error {
	task := policy.StartTask(ctx, "reading records", selected.len())
	defer task.End()
	for start := 0; start < selected.len(); start += pageSize {
		var page []*Concluded
		err := s.view(func(tx *bolt.Tx) error {
			records := newReader(tx, selected.head)
			for i := start; i < min(start+pageSize, selected.len()); i++ {
				record, err := records.read(selected.at(i))
				subject := record
				if record != nil && record.Event.isLate() {
					subject = nil
					if selected.withLate && record.Of < selected.first {
						subject, err = records.read(record.Of)
					}
				}
				if err != nil {
					return err
				}
				if subject != nil && q.selects(&subject.Record) {
					page = append(page, record)
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		for _, record := range page {
			if err := each(record.Record); err != nil {
				return err
			}
		}
		task.Add(pageSize)
	}
	return nil
}

// decode reads a stored value: a record's hash, then its JSON.
func decode(seq uint64, value []byte) (*Concluded, error) {
	record := &Concluded{}
	if len(value) < sha256.Size || json.Unmarshal(value[sha256.Size:], &record.Record) != nil {
		return nil, fmt.Errorf("record %d cannot be read; run scalesync audit verify", seq)
	}
	return record, nil
}
