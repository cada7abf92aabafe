package audit

import (
	"bytes"
	"context"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// checkIndexes looks for a surplus in indexes that should have about so many entries.
func (s *Store) checkIndexes(ctx context.Context, entries int) error {
	task := policy.StartTask(ctx, "verifying index entries", entries)
	defer task.End()
	for _, index := range indexBuckets {
		if err := s.findSurplus(ctx, index, task); err != nil {
			return err
		}
	}
	return nil
}

// findSurplus checks that each key of an index is one that its record would make.
func (s *Store) findSurplus(ctx context.Context, index []byte, task *policy.Task) error {
	for from := []byte{}; from != nil; {
		err := s.view(func(tx *bolt.Tx) error {
			records, cursor := tx.Bucket(recordsBucket), tx.Bucket(index).Cursor()
			key, _ := cursor.Seek(from)
			n := 0
			for ; key != nil && n < pageSize; n++ {
				seq := seqOf(key)
				record, err := decode(seq, records.Get(seqKey(seq)))
				isThis := func(entry indexEntry) bool { return bytes.Equal(entry.bucket, index) && bytes.Equal(entry.key, key) }
				if err != nil || !slices.ContainsFunc(record.indexEntries(), isThis) {
					return flawAt(seq, "the %s index has a surplus entry for record %d, which can mislead queries", index, seq)
				}
				key, _ = cursor.Next()
			}
			task.Add(n)
			from = bytes.Clone(key)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// countEntries finds a surplus without reading the records again, as all due entries are there.
func (v *verifier) countEntries(tx *bolt.Tx) error {
	found := 0
	for _, index := range indexBuckets {
		for range withPrefix(tx.Bucket(index), nil) {
			found++
		}
	}
	if found != v.entries {
		return flawAt(0, "an index has a surplus entry, which can mislead queries")
	}
	return nil
}
