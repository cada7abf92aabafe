package audit

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
)

// span is the records that a query might select: a range, or those listed.
type span struct {
	first, last uint64
	listed      []uint64
	isListed    bool
	// head is the last record whose facts are joined.
	head uint64
	// withLate also takes in the late facts of selected records that lie before the span.
	withLate bool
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

// from returns a span without its first n records.
func (s span) from(n int) span {
	if s.isListed {
		s.listed = s.listed[n:]
	} else {
		s.first += uint64(n)
	}
	return s
}
