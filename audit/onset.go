package audit

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// catchUp is how long after a gap the daemon may still be finding what changed in it.
const catchUp = 30 * time.Second

// markAfterGaps gives each drift the length of a gap in which it may have begun.
func (b *builder) markAfterGaps(gaps []CoverageGap) error {
	blind := slices.DeleteFunc(slices.Clone(gaps), func(gap CoverageGap) bool {
		return gap.Reason != GapDaemon && gap.Reason != GapTarget || gap.Seq == 0 || gap.Until.Sub(gap.Since) < time.Second
	})
	for i := range b.report.Drifts {
		drift := &b.report.Drifts[i]
		if !slices.ContainsFunc(blind, drift.mayBeginIn) {
			continue
		}
		compared, err := b.comparedBefore(&drift.Record)
		if err != nil {
			return err
		}
		for _, gap := range blind {
			if drift.mayBeginIn(gap) && compared.Before(gap.Until) {
				drift.GapSeconds = max(drift.GapSeconds, secondsBetween(gap.Since, earliest(gap.Until, drift.Time)))
			}
		}
	}
	return nil
}

func (e *Episode) mayBeginIn(gap CoverageGap) bool {
	switch {
	case e.Unseen || e.Trimmed || e.Time.Before(gap.Since):
		return false
	case gap.ID != "" && !e.ID.Under(gap.ID):
		return false
	case !e.Since.IsZero():
		return e.Since.Before(gap.Until)
	}
	return e.Time.Before(gap.Until.Add(catchUp))
}

// comparedBefore returns when the log last shows a drift's resource compared with Git, before
// the comparison that found the drift. It is zero if there is no such time.
func (l *logFiles) comparedBefore(ctx context.Context, drift *Record) (compared time.Time, err error) {
	if !drift.isComparedDrift() {
		return compared, nil
	}
	for _, p := range slices.Backward(l.parts) {
		err := p.Store.view(func(tx *bolt.Tx) error {
			records := newReader(tx, p.head)
			for seq := range p.recordsBefore(tx, drift.ID, drift.Seq) {
				record, err := records.read(seq)
				if err != nil {
					return err
				}
				// The records of one comparison share their time.
				if record == nil || record.Time.Equal(drift.Time) {
					continue
				}
				isComparison, err := l.showsComparison(records, &record.Record)
				if err != nil || isComparison {
					compared = record.Time
					return err
				}
			}
			return ctx.Err()
		})
		if err != nil || !compared.IsZero() {
			return compared, p.explain(err)
		}
	}
	return compared, nil
}

// isComparedDrift is false for a drift that comes from a trail of calls.
func (r *Record) isComparedDrift() bool { return r.Event == Drift && r.Reason == "" }

// showsComparison takes a record and the reader that gave it. It is false for the end of a
// revert, which may have been read back long before: there the write's own time counts.
func (l *logFiles) showsComparison(records reader, r *Record) (bool, error) {
	switch r.Event {
	case Write:
		return r.Outcome == Applied && l.owns(r.Seq), nil
	case Hold:
		return r.Reason != "settling" && len(r.Fields) > 0, nil
	case DriftEnd:
		if r.Reason == Reverted || r.Reason == Released {
			return false, nil
		}
		began, err := records.read(r.Of)
		if began == nil && err == nil {
			began, err = l.readTrimmed(r.Of)
		}
		return began != nil && began.isComparedDrift(), err
	}
	return r.isComparedDrift(), nil
}

// readTrimmed returns a record from one of the earlier copies, or nil if none has it.
func (l *logFiles) readTrimmed(seq uint64) (record *Concluded, err error) {
	for _, p := range l.parts[:len(l.parts)-1] {
		if p.first <= seq && seq <= p.last {
			err = p.Store.view(func(tx *bolt.Tx) (err error) {
				record, err = newReader(tx, p.head).read(seq)
				return err
			})
		}
	}
	return record, err
}

// recordsBefore yields the places of an ID's records in a part, from just before seq backwards.
func (p part) recordsBefore(tx *bolt.Tx, id policy.ID, seq uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		cursor := tx.Bucket(byIDBucket).Cursor()
		key, _ := cursor.Seek(idKey(id, min(seq, p.last+1)))
		if key == nil {
			key, _ = cursor.Last()
		} else {
			key, _ = cursor.Prev()
		}
		for bytes.Equal(key, idKey(id, seqOf(key))) && seqOf(key) >= p.first && yield(seqOf(key)) {
			key, _ = cursor.Prev()
		}
	}
}
