package policy

import (
	"sync/atomic"
	"time"
	_ "time/tzdata" // zones are checked offline, on hosts that may have no database
)

// Span is a stretch of time that has From in it, and not Until. The zero Span is none.
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Has reports whether a time lies in the span.
func (s Span) Has(at time.Time) bool { return !at.Before(s.From) && at.Before(s.Until) }

// mostMerged bounds the work on a schedule whose runs overlap for good.
const mostMerged = 400

// Period is when something is in force: once, or for a length of time from each run of a
// schedule. It is safe for concurrent use.
type Period struct {
	once   Span
	cron   Cron
	zone   *time.Location
	length time.Duration
	last   atomic.Pointer[cachedSpan]
}

// cachedSpan is the latest answer of Next, with the times for which it is given again.
type cachedSpan struct{ answer, validFor Span }

// Recurs reports whether it has a schedule.
func (p *Period) Recurs() bool { return p.zone != nil }

// HasBegun reports whether it may have been in force by a time.
func (p *Period) HasBegun(at time.Time) bool { return p.Recurs() || !at.Before(p.once.From) }

// Next returns the span that has a time in it, or else the first after it, or the zero Span.
// Runs that overlap make one span.
func (p *Period) Next(at time.Time) Span {
	if !p.Recurs() {
		if at.Before(p.once.Until) {
			return p.once
		}
		return Span{}
	}
	if last := p.last.Load(); last != nil && last.validFor.Has(at) {
		return last.answer
	}
	start := p.runAfter(at.Add(-p.length))
	span := Span{start, start.Add(p.length)}
	for range mostMerged {
		start = p.runAfter(start)
		if start.After(span.Until) {
			break
		}
		span.Until = start.Add(p.length)
	}
	p.last.Store(&cachedSpan{answer: span, validFor: Span{at, span.Until}})
	return span
}

// isEndless reports whether runs overlap for as far as Next follows them. Any start shows that.
func (p *Period) isEndless() bool {
	span := p.Next(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))
	return p.Recurs() && p.Next(span.Until).Has(span.Until)
}

// NextChange returns when it next begins or ends, or zero.
func (p *Period) NextChange(at time.Time) time.Time {
	span := p.Next(at)
	if span.Has(at) {
		return span.Until
	}
	return span.From
}

// runAfter goes by the zone's clock. A time that it shows twice runs the first time, and one
// that it skips runs as it jumps, so that no day loses its run.
func (p *Period) runAfter(after time.Time) time.Time {
	_, offset := after.In(p.zone).Zone()
	// Just after a jump, the runs that it skipped are still due.
	_, earlierOffset := after.Add(-time.Second).In(p.zone).Zone()
	for shown := after.UTC().Add(time.Duration(min(offset, earlierOffset)) * time.Second); ; {
		shown = p.cron.Next(shown, time.UTC)
		if run := whenShown(shown, p.zone); run.After(after) {
			return run
		}
	}
}

// whenShown returns the first instant at which a zone's clock shows a time, or has passed it.
func whenShown(shown time.Time, zone *time.Location) time.Time {
	// No zone is a day off UTC, so this is before any change that matters.
	for probe := shown.Add(-24 * time.Hour).In(zone); ; {
		_, offset := probe.Zone()
		start, end := probe.ZoneBounds()
		switch instant := shown.Add(-time.Duration(offset) * time.Second); {
		case instant.Before(start):
			return start.UTC()
		case end.IsZero() || instant.Before(end):
			return instant
		}
		// Past its listed changes, a zone may report an end that is no later than the probe.
		if !end.After(probe) {
			end = probe.Add(time.Hour)
		}
		probe = end.In(zone)
	}
}
