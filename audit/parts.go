package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// part is a run of one file's records.
type part struct {
	File
	first, last uint64
	// head is the file's last record, up to which late facts are joined.
	head uint64
}

// whole returns all of the store's records, as a part with no name.
func (s *Store) whole() (p part, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		p = s.wholeIn(tx)
		return nil
	})
	return p, err
}

func (s *Store) wholeIn(tx *bolt.Tx) part {
	head := linkAt(tx, headKey).seq
	return part{File{Store: s}, linkAt(tx, baseKey).seq + 1, head, head}
}

// within returns the records of a part from first to last. There may be none.
func (p part) within(first, last uint64) part {
	p.first, p.last = max(p.first, first), min(p.last, last)
	return p
}

func (p part) span() span { return span{first: p.first, last: p.last, head: p.head} }

// explain adds the file's name to an error, where it has one.
func (p part) explain(err error) error {
	if err == nil || p.Name == "" {
		return err
	}
	return fmt.Errorf("read %s: %w", p.Name, err)
}

// logFiles is one log. Its last part is the file that goes furthest, and any before that are
// earlier copies, which still have records that it has trimmed.
type logFiles struct {
	parts []part
	// The records from sharedFrom to sharedTo are another log's too, and are left to it.
	sharedFrom, sharedTo uint64
}

func (l *logFiles) newest() part { return l.parts[len(l.parts)-1] }

func (l *logFiles) owns(seq uint64) bool { return seq < l.sharedFrom || seq > l.sharedTo || seq == 0 }

// ownParts returns what lies on either side of the shared records. Some may be empty.
func (l *logFiles) ownParts() (own []part) {
	if l.sharedTo == 0 {
		return l.parts
	}
	for _, p := range l.parts {
		own = append(own, p.within(0, l.sharedFrom-1), p.within(l.sharedTo+1, p.last))
	}
	return own
}

// feed gives a builder the records that bear on its report. Of the others, it reads only
// the headers.
func (l *logFiles) feed(ctx context.Context, b *builder) error {
	sieve := newSieve(b)
	for _, p := range l.parts {
		if err := p.skim(ctx, sieve.add); err != nil {
			return p.explain(err)
		}
	}
	b.coverage.last, b.targets = sieve.last, sieve.targets
	b.comparedBefore = func(drift *Record) (time.Time, error) { return l.comparedBefore(ctx, drift) }

	picked := sieve.finish()
	for _, p := range l.parts {
		n, _ := slices.BinarySearch(picked, p.last+1)
		err := p.Store.scan(ctx, Query{}, span{listed: picked[:n], isListed: true, head: p.head}, func(record Record) error {
			record.Log = l.newest().Name
			// Shared episodes are dropped later: a gap among them bears on the drift after it.
			if l.owns(record.Seq) || record.Event.isOfEpisode() {
				b.add(record)
			} else {
				b.coverage.add(&record)
			}
			return nil
		})
		if err != nil {
			return p.explain(err)
		}
		picked = picked[n:]
	}
	return nil
}
