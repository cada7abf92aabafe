package audit

import (
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

var indexBuckets = [][]byte{byTimeBucket, byIDBucket, lateBucket}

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

func timeKey(at time.Time) []byte { return seqKey(uint64(max(at.UnixMilli(), 0))) }

func idPrefix(id policy.ID) []byte { return []byte(id + "\x00") }

func idKey(id policy.ID, seq uint64) []byte { return append(idPrefix(id), seqKey(seq)...) }
