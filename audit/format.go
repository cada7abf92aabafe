package audit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// format is the version of the file's layout, which docs/audit-format.md gives.
const format = 1

var (
	metaBucket    = []byte("meta")
	recordsBucket = []byte("records")
	byTimeBucket  = []byte("by-time")
	byIDBucket    = []byte("by-id")
	lateBucket    = []byte("late")

	formatKey = []byte("format")
	// headKey and baseKey hold the links at the chain's two ends: its last record,
	// and the one before its first.
	headKey  = []byte("head")
	baseKey  = []byte("base")
	aliveKey = []byte("alive")
)

var allBuckets = [][]byte{
	metaBucket, recordsBucket, byTimeBucket, byIDBucket, lateBucket,
	[]byte(Resources), []byte(Declarations), []byte(Targets), []byte(Cursors),
}

var indexBuckets = [][]byte{byTimeBucket, byIDBucket, lateBucket}

func checkFormat(tx *bolt.Tx) error {
	var version int
	if meta := tx.Bucket(metaBucket); meta != nil {
		version, _ = strconv.Atoi(string(meta.Get(formatKey)))
	}
	if version > format {
		return fmt.Errorf("it has format %d, and this release reads up to %d. It was left as it is; upgrade scalesync", version, format)
	}
	for _, name := range allBuckets {
		if tx.Bucket(name) == nil || version < 1 {
			return damaged("its format number or its %s section is missing", name)
		}
	}
	return nil
}

// withPrefix yields the entries whose keys start with prefix, in order.
func withPrefix(bucket *bolt.Bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := bucket.Cursor()
		for key, value := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
			if !yield(key, value) {
				return
			}
		}
	}
}

func seqKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

// seqOf returns the sequence number that ends a key of the log or an index, or
// zero if the key is too short to have one.
func seqOf(key []byte) uint64 {
	if len(key) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(key[len(key)-8:])
}

// indexEntry is a key that leads to a record. Its value is empty.
type indexEntry struct{ bucket, key []byte }

func (r *Record) indexEntries() []indexEntry {
	if r.Event.isLate() {
		return []indexEntry{{lateBucket, append(seqKey(r.Of), seqKey(r.Seq)...)}}
	}
	entries := []indexEntry{{byTimeBucket, append(timeKey(r.Time), seqKey(r.Seq)...)}}
	if r.ID != "" {
		entries = append(entries, indexEntry{byIDBucket, idKey(r.ID, r.Seq)})
	}
	return entries
}

// timeKey sorts by time, to the millisecond.
func timeKey(at time.Time) []byte { return seqKey(uint64(max(at.UnixMilli(), 0))) }

func idPrefix(id policy.ID) []byte { return []byte(id + "\x00") }

func idKey(id policy.ID, seq uint64) []byte { return append(idPrefix(id), seqKey(seq)...) }
