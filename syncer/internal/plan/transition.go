package plan

import (
	"cmp"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// Transition is the records of one step, and the state that they lead to. They
// must be stored together.
type Transition struct {
	ID policy.ID
	State
	Entries []Entry
	// Forget removes the state instead of storing it.
	Forget bool
}

// Entry is a record to append.
type Entry struct {
	Record audit.Record
	// Seq, if set, points into the state, and must be given the record's number
	// before the state is stored.
	Seq *uint64
	// Concludes is the intent that an outcome is of.
	Concludes *Intent
	// CutsShort is the pause that an early resume is of.
	CutsShort *OpenPause
}

func (t *Transition) add(record audit.Record, seq *uint64) {
	record.ID = t.ID
	t.Entries = append(t.Entries, Entry{Record: record, Seq: seq})
}

// endDrifts takes the fields for which ending gives a reason out of the open
// drifts, and ends those that have none left. A deletion is passed as a field with
// no path.
func (t *Transition) endDrifts(ending func(policy.Field) string) {
	var open []*OpenDrift
	for _, drift := range t.Drifts {
		reason, rest := "", *drift
		if len(drift.Fields) == 0 {
			reason = ending(policy.Field{})
		}
		rest.Fields = slices.DeleteFunc(slices.Clone(drift.Fields), func(field policy.Field) bool {
			ended := ending(field)
			reason = cmp.Or(ended, reason)
			return ended != ""
		})
		switch {
		case reason == "":
			open = append(open, drift)
		case len(rest.Fields) > 0:
			open = append(open, &rest)
		default:
			t.add(audit.Record{Event: audit.DriftEnd, Of: drift.Seq, Since: drift.Since, Reason: reason}, nil)
		}
	}
	t.Drifts = open
}

func (t *Transition) releaseDrifts() {
	t.endDrifts(func(policy.Field) string { return audit.Released })
}

// endHolds ends the holds whose reasons are not among those that stand.
func (t *Transition) endHolds(standing map[string]string) {
	var open []*OpenHold
	for _, hold := range t.Holds {
		if _, stands := standing[hold.Reason]; stands {
			open = append(open, hold)
		} else {
			t.add(audit.Record{Event: audit.HoldEnd, Of: hold.Seq, Since: hold.Since, Reason: hold.Reason}, nil)
		}
	}
	t.Holds = open
}

func (t *Transition) endPause(message string) {
	if t.Pause != nil {
		t.add(audit.Record{Event: audit.Resume, Of: t.Pause.Seq, Message: message}, nil)
		t.Pause = nil
	}
}

// endPauseEarly ends a pause that should still hold. Its record has no message, so that
// a trail may name who did it.
func (t *Transition) endPauseEarly() {
	until, _ := t.Pause.End() // zero if it was never to end
	record := audit.Record{Event: audit.Resume, ID: t.ID, Of: t.Pause.Seq, Reason: audit.Early, Until: until}
	t.Entries = append(t.Entries, Entry{Record: record, CutsShort: t.Pause})
	t.Pause = nil
}

// Reset ends all that is open, and starts from no history in a place.
func (t *Transition) Reset(place string) {
	t.releaseDrifts()
	t.endHolds(nil)
	t.endPause("the resource is no longer managed here")
	t.State = State{Place: place}
}

// Release stops managing the resource, and records why. Package rewind tells whether it
// existed by how why begins: with "it stays live" or "it does not exist".
func (t *Transition) Release(revision, why string) {
	t.Reset("")
	t.add(audit.Record{Event: audit.Release, Revision: revision, Message: why}, nil)
	t.Forget = true
}
