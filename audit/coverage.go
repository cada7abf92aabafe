package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// gapLog is the reason for time that the log does not reach back to.
const gapLog = "log"

// CoverageGap is a part of the period in which something could not be seen.
type CoverageGap struct {
	// Seq is zero where the gap follows from where the log begins or ends.
	Seq     uint64    `json:"seq,omitempty"`
	ID      policy.ID `json:"id,omitempty"`
	Reason  string    `json:"reason"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	Seconds float64   `json:"seconds"`
	// Open is set where no end was recorded within the period.
	Open    bool   `json:"open,omitempty"`
	Message string `json:"message,omitempty"`
	// Log is as in a Record.
	Log string `json:"log,omitempty"`
}

// coverage is how far the log, and a daemon's watch, reach.
type coverage struct {
	// first and last are the extremes of the records' times.
	first, last time.Time
	// watched is the first daemon's start, and alive the latest one's last sign of life.
	watched, alive time.Time
	stopped        bool
}

// watchedSince returns the time of a daemon's start that a record tells of, or zero.
func (r *Record) watchedSince() time.Time {
	switch r.Event {
	case Start:
		return r.Time
	case Checkpoint:
		return r.Since
	}
	return time.Time{}
}

func (c *coverage) add(r *Record) {
	c.first, c.last = earliest(c.first, r.Time), policy.Latest(c.last, r.Time)
	c.watched = earliest(c.watched, r.watchedSince())
	if r.Event == Start || r.Event == Stop {
		c.alive, c.stopped = policy.Latest(c.alive, r.Time), r.Event == Stop
	}
}

// knownUntil is the last time of which the file says anything.
func (c *coverage) knownUntil() time.Time { return policy.Latest(c.last, c.alive) }

// implied returns the gaps that no record can tell of, as nothing ran to write one.
func (c *coverage) implied(since, until, now time.Time, isTrimmed bool) []CoverageGap {
	before := CoverageGap{Reason: gapLog, Since: since, Until: earliest(c.first, until), Message: "Before the log's first record."}
	if isTrimmed {
		before.Message = "Before the oldest record that retention has kept."
	}
	if c.watched.IsZero() {
		return []CoverageGap{before, {Reason: GapDaemon, Since: before.Until, Until: until, Open: true, Message: "No daemon has run on this log."}}
	}
	gaps := []CoverageGap{before, {Reason: GapDaemon, Since: before.Until, Until: c.watched, Message: "Before the daemon first started."}}
	after := CoverageGap{Reason: GapDaemon, Since: policy.Latest(c.alive, before.Until), Until: until, Open: true, Message: "After the daemon stopped."}
	if !c.stopped {
		if now.Sub(after.Since) <= 2*Heartbeat {
			return gaps
		}
		after.Message = "After the daemon's last heartbeat in this file."
	}
	return append(gaps, after)
}

func recordedGap(e *Episode, known time.Time) CoverageGap {
	gap := CoverageGap{Seq: e.Seq, ID: e.ID, Reason: e.Reason, Since: e.began(), Until: e.Ended, Message: e.Message}
	if e.Ending == stillOpen {
		gap.Open, gap.Until = true, known
	}
	return gap
}

// clip cuts gaps to the period and orders them. It also returns the length of
// their union.
func clip(gaps []CoverageGap, since, until time.Time) (clipped []CoverageGap, seconds float64) {
	clipped = []CoverageGap{}
	for _, gap := range gaps {
		gap.Since, gap.Until = policy.Latest(gap.Since, since), earliest(gap.Until, until)
		// A recorded gap is worth a row even if it has only just begun.
		gap.Seconds = secondsBetween(gap.Since, gap.Until)
		if gap.Seconds > 0 || gap.Seconds == 0 && gap.Seq > 0 && gap.Open {
			clipped = append(clipped, gap)
		}
	}
	slices.SortStableFunc(clipped, func(a, b CoverageGap) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Seq, b.Seq)) })
	reached := since
	for _, gap := range clipped {
		seconds += max(secondsBetween(policy.Latest(gap.Since, reached), gap.Until), 0)
		reached = policy.Latest(reached, gap.Until)
	}
	return clipped, toMillisecond(seconds)
}
