package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// The endings that no record gives.
const (
	stillOpen = "open"
	ended     = "ended"
	resumed   = "resumed"
	expired   = "expired"
	replaced  = "replaced"
)

// unseenWithin is how soon a drift that only a trail of calls shows is followed by its end.
const unseenWithin = time.Second

// Episode is a drift, a hold or a pause: the record that began it, and its end as
// it stood when the period closed.
type Episode struct {
	Record
	Ending string    `json:"ending"`
	Ended  time.Time `json:"ended,omitzero"`
	// End is the record that ended it, if one did.
	End *Record `json:"end,omitempty"`
	// Seconds run from first sight, even if that was before the period. For what is
	// open, they stop where the period or the log does.
	Seconds float64 `json:"seconds"`
	// GapSeconds is set on a drift that was first seen straight after a gap, and so
	// may have stood that much longer than Seconds.
	GapSeconds float64 `json:"gap_seconds,omitempty"`
	// Unseen marks a drift that was made and undone between two polls. Its Time is
	// that of the call, and its length is unknown.
	Unseen bool `json:"unseen,omitempty"`
	// Trimmed means that its first record is gone. Its Time is where the log begins.
	Trimmed bool `json:"trimmed,omitempty"`
}

// episodes pairs beginnings with ends, and keeps those that touch the period.
type episodes struct {
	query Query
	open  map[uint64]*Episode
	// pauses has the latest pause of each resource.
	pauses map[policy.ID]uint64
	kept   []*Episode
}

// beginningOf returns the event that end ends, or "" if it ends none.
func beginningOf(end Event) Event {
	switch end {
	case DriftEnd:
		return Drift
	case HoldEnd:
		return Hold
	case Resume:
		return Pause
	case GapEnd:
		return Gap
	}
	return ""
}

func (e Event) isOfEpisode() bool {
	return e == Drift || e == Hold || e == Pause || e == Gap || beginningOf(e) != ""
}

// trimmedBeginning stands in for the trimmed record that end refers to.
func trimmedBeginning(end Record, logBegins time.Time) Episode {
	beginning := Record{Seq: end.Of, Time: logBegins, Event: beginningOf(end.Event), ID: end.ID, Log: end.Log, Message: "It began in history that has been trimmed."}
	if end.Event != DriftEnd {
		beginning.Reason = end.Reason
	}
	return Episode{Record: beginning, Trimmed: true}
}

func (e *episodes) begin(episode Episode) {
	if episode.Event == Pause && !episode.Trimmed {
		if earlier := e.open[e.pauses[episode.ID]]; earlier != nil {
			e.close(earlier, episode.Time, replaced)
		}
		e.pauses[episode.ID] = episode.Seq
	}
	// A pause is also selected by whoever ends it, so its actor is judged then.
	if !e.query.reaches(episode.ID) || episode.Event != Pause && !e.query.names(&episode.Record) {
		return
	}
	episode.Ending = stillOpen
	e.open[episode.Seq] = &episode
	if episode.Event == Gap && !episode.Until.IsZero() {
		e.close(&episode, episode.Until, ended)
	}
}

func (e *episodes) end(record Record) {
	episode := e.open[record.Of]
	if episode == nil || episode.Event != beginningOf(record.Event) {
		return
	}
	episode.End = &record
	switch record.Event {
	case DriftEnd:
		if called := episode.callTime(); record.Reason == Undone && !called.IsZero() && record.Time.Sub(episode.Time) < unseenWithin {
			episode.Unseen, episode.Time = true, called
		}
		e.close(episode, record.Time, record.Reason)
	case Resume:
		e.close(episode, record.Time, resumed)
	default:
		e.close(episode, record.Time, ended)
	}
}

// callTime returns when a platform's own trail says that the change was made.
func (e *Episode) callTime() (at time.Time) {
	for _, actor := range e.Suspects() {
		if !actor.Tool {
			at = earliest(at, actor.Time.UTC())
		}
	}
	return at
}

// began is first sight, except that a gap is often recorded after it began.
func (e *Episode) began() time.Time {
	if e.Event == Gap {
		return earliest(e.Since, e.Time)
	}
	return e.Time
}

// close ends an episode. With the ending stillOpen, at is how far it was watched.
func (e *episodes) close(episode *Episode, at time.Time, ending string) {
	delete(e.open, episode.Seq)
	if !e.query.names(&episode.Record) && (episode.End == nil || !e.query.names(episode.End) || !e.query.covers(episode.End.Time)) {
		return
	}
	if episode.Event == Pause && !episode.Until.IsZero() && !episode.Until.After(at) {
		at, ending = episode.Until, expired
	}
	began, until := episode.began(), e.query.Until
	at = policy.Latest(at, began) // the clock may have stepped back
	if ending != stillOpen && at.Before(e.query.Since) || !until.IsZero() && !began.Before(until) {
		return
	}
	switch {
	case episode.Unseen:
		episode.Ending, at = ending, began
	case ending == stillOpen:
	case !until.IsZero() && !at.Before(until):
		episode.End, at = nil, until
	default:
		episode.Ending, episode.Ended = ending, at
	}
	episode.Seconds = secondsBetween(began, at)
	e.kept = append(e.kept, episode)
}

// finish returns the episodes in the log's order. Those without an end were
// watched up to the given time.
func (e *episodes) finish(watched time.Time) []*Episode {
	for _, episode := range e.open {
		e.close(episode, watched, stillOpen)
	}
	slices.SortStableFunc(e.kept, func(a, b *Episode) int { return cmp.Compare(a.Seq, b.Seq) })
	return e.kept
}
