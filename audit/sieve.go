package audit

import (
	"bytes"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// sieve picks, by their headers, the records that can bear on a report.
//
// The index by time cannot: what was open in the period may have begun at any time before
// it, and a gap may be recorded at any time after it. A builder makes the same report of
// the picked records as of all, so whatever it comes to need must be picked here.
type sieve struct {
	query        Query
	trimmed      uint64
	onlyCoverage bool

	picked []uint64
	// open has the drifts and holds that have not ended so far.
	open map[uint64]opening
	// first and last are the extremes of all records' times.
	first, last time.Time
	targets     map[string]bool
}

type opening struct {
	event Event
	time  time.Time
	// isOldest is set if no record before it is as old.
	isOldest bool
}

func newSieve(b *builder) *sieve {
	return &sieve{query: b.query, trimmed: b.trimmed, onlyCoverage: b.onlyCoverage, open: map[uint64]opening{}, targets: map[string]bool{}}
}

func (s *sieve) add(h *header) {
	// A builder must know at each record where the log begins so far.
	isOldest := s.first.IsZero() || h.time.Before(s.first)
	if isOldest {
		s.first = h.time
	}
	if h.time.After(s.last) {
		s.last = h.time
	}
	target, _, _ := bytes.Cut(h.id, []byte("/"))
	if len(h.id) > 0 && !s.targets[string(target)] {
		s.targets[string(target)] = true
	}

	isPicked := true
	switch h.event {
	case Start, Stop, Checkpoint, Gap, GapEnd, Pause, Resume:
		// These are few, and their headers do not tell which times they bear on.
	case Drift, Hold:
		if isOldest || s.selects(h) {
			s.open[h.seq] = opening{h.event, h.time, isOldest}
		}
		isPicked = false // until its end is known
	case DriftEnd, HoldEnd:
		isPicked = s.end(h) || isOldest
	default:
		isPicked = isOldest || s.query.covers(h.time) && s.selects(h)
	}
	if isPicked {
		s.picked = append(s.picked, h.seq)
	}
}

func (s *sieve) selects(h *header) bool {
	return !s.onlyCoverage && (len(s.query.IDs) == 0 || s.query.reaches(policy.ID(h.id)))
}

// end reports whether the end of a drift or hold is needed, and if so picks its beginning.
func (s *sieve) end(h *header) bool {
	began, isOpen := s.open[h.of]
	if !isOpen || began.event != beginningOf(h.event) {
		return h.of > 0 && h.of <= s.trimmed
	}
	delete(s.open, h.of)
	q := s.query
	overlaps := (q.Until.IsZero() || began.time.Before(q.Until)) && (!began.time.Before(q.Since) || !h.time.Before(q.Since))
	// An unseen drift takes the time of its call, which may be any.
	if !overlaps && !began.isOldest && (h.time.Sub(began.time) >= unseenWithin || !bytes.Contains(h.body, []byte(Undone))) {
		return false
	}
	s.picked = append(s.picked, h.of)
	return true
}

// finish returns the picked records in order, with all that is still open.
func (s *sieve) finish() []uint64 {
	for seq := range s.open {
		s.picked = append(s.picked, seq)
	}
	slices.Sort(s.picked)
	return s.picked
}
