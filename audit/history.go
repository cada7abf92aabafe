package audit

import (
	"bytes"
	"context"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// Concluded is a record with its late facts joined.
type Concluded struct {
	Record
	// At is when a write's latest outcome was recorded, or zero.
	At time.Time
}

// RecordsOf returns the records of exactly one ID, oldest first.
func (s *Store) RecordsOf(ctx context.Context, id policy.ID) (records []Concluded, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		reader := newReader(tx, linkAt(tx, headKey).seq)
		for key := range withPrefix(tx.Bucket(byIDBucket), idPrefix(id)) {
			record, err := reader.read(seqOf(key))
			if err != nil {
				return err
			}
			if record != nil {
				records = append(records, *record)
			}
		}
		return ctx.Err()
	})
	return records, err
}

// TrimmedWrites returns, by resource, the latest outcome's time of any write whose own record
// has been trimmed. It was still under way where the log now begins.
func (s *Store) TrimmedWrites() (concluded map[policy.ID]time.Time, err error) {
	concluded = map[policy.ID]time.Time{}
	err = s.view(func(tx *bolt.Tx) error {
		firstKept := seqKey(linkAt(tx, baseKey).seq + 1)
		for key := range withPrefix(tx.Bucket(lateBucket), nil) {
			if bytes.Compare(key, firstKept) >= 0 {
				break
			}
			late, err := decode(seqOf(key), tx.Bucket(recordsBucket).Get(seqKey(seqOf(key))))
			if err != nil {
				return err
			}
			if late.Event == LateOutcome {
				concluded[late.ID] = late.Time
			}
		}
		return nil
	})
	return concluded, err
}
