package syncer

import (
	"cmp"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// state is what is remembered of a resource that is, or was, declared. It is
// stored with the records that it follows from, and is replaced, never changed.
type state struct {
	// Place is the cluster or account that all of this is about.
	Place string `json:"place"`
	// Managed is the UID of the object that we wrote or found in sync.
	Managed string `json:"managed,omitempty"`
	// Synced holds each field's value as it last was in sync. It is nil until the
	// resource has been seen to exist. Local is set if the values are not Git's.
	Synced policy.Spec `json:"synced,omitzero"`
	Local  bool        `json:"local,omitempty"`
	// Differs is when the resource stopped being in sync.
	Differs time.Time `json:"differs,omitzero"`

	Drifts []*drift `json:"drifts,omitempty"`
	Holds  []*hold  `json:"holds,omitempty"`
	Pause  *pause   `json:"pause,omitempty"`
	Intent *intent  `json:"intent,omitempty"`
	Fight  fight    `json:"fight,omitzero"`
	// Dropped are the differences that a write could not remove.
	Dropped []policy.Field `json:"dropped,omitempty"`
	// Doubted are those of a write that got no answer, and that live state does not
	// show. It may have been lost, or applied and then undone by someone.
	Doubted []policy.Field `json:"doubted,omitempty"`
	// Moves are the live schedules' last runs, kept as the schedules then vanish.
	Moves []policy.ScheduledBound `json:"moves,omitempty"`
	// Limited is what a prune-limit hold was judged on.
	Limited *limited `json:"limited,omitempty"`
}

// limited is the number of declarations, and the limit on deletions.
type limited struct {
	Declared int `json:"declared"`
	Limit    int `json:"limit"`
}

// drift is a Drift record that has not ended.
type drift struct {
	Seq   uint64    `json:"seq"`
	Since time.Time `json:"since"`
	// Fields, as in the record, are those that still stand. A deletion has none.
	Fields []policy.Field `json:"fields,omitempty"`
}

func (d *drift) covers(path policy.Path) bool { return hasPath(d.Fields, path) }

func hasPath(fields []policy.Field, path policy.Path) bool {
	return slices.ContainsFunc(fields, func(field policy.Field) bool { return field.Path.Equal(path) })
}

// hold is a Hold record that has not ended.
type hold struct {
	Seq    uint64    `json:"seq"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
}

// pause is a Pause record that has not ended.
type pause struct {
	Seq uint64 `json:"seq"`
	policy.Pause
}

// intent is a Write record whose outcome is not known.
type intent struct {
	Seq    uint64         `json:"seq"`
	Action policy.Action  `json:"action"`
	Fields []policy.Field `json:"fields,omitempty"`
	// Declared is the whole spec that the write was made for.
	Declared policy.Spec `json:"declared,omitzero"`
	Cause    audit.Cause `json:"cause"`
	// Revert is set where the daemon undoes drift by itself.
	Revert bool `json:"revert,omitempty"`
	// Settles is when live state may be taken to show that the write failed.
	Settles time.Time `json:"settles"`
	// Unmet is what still differed in the read back, if the platform accepted the
	// write and there was one.
	Unmet []policy.Field `json:"unmet,omitempty"`
}

// fight tracks reverts that something else keeps undoing.
type fight struct {
	// Over is the declared spec that the reverts were made for.
	Over    policy.Spec `json:"over,omitzero"`
	Reverts []time.Time `json:"reverts,omitempty"`
	Rival   string      `json:"rival,omitempty"`
	// We stand back until Until, which was For after the fight was noticed.
	Until time.Time     `json:"until,omitzero"`
	For   time.Duration `json:"for,omitempty"`
}

// ledger gathers the records of one step, and the state that they lead to.
type ledger struct {
	state
	id      policy.ID
	entries []entry
	// forget removes the state instead of storing it.
	forget bool
}

// entry is a record to append. Its sequence number goes to seq, if that is set.
type entry struct {
	audit.Record
	seq *uint64
	// concludes is the intent that an outcome is of.
	concludes *intent
}

// told returns the record as Options.Recorded hears of it, if it does.
func (e entry) told() (audit.Record, bool) {
	record := e.Record
	if write := e.concludes; write != nil {
		record.Event, record.Action, record.Cause, record.Fields = audit.Write, write.Action, write.Cause, write.Fields
	}
	// A write that was overtaken is planned again at once, and is no failure.
	return record, e.Event != audit.Write && e.Message != policy.ErrStale.Error()
}

func (l *ledger) add(record audit.Record, seq *uint64) {
	record.ID = l.id
	l.entries = append(l.entries, entry{Record: record, seq: seq})
}

// endDrifts ends the drifts that have no field left once those for which ending
// gives a reason are taken out. A deletion is passed as a field with no path.
func (l *ledger) endDrifts(ending func(policy.Field) string) {
	var open []*drift
	for _, d := range l.Drifts {
		reason, rest := "", *d
		if len(d.Fields) == 0 {
			reason = ending(policy.Field{})
		}
		rest.Fields = slices.DeleteFunc(slices.Clone(d.Fields), func(field policy.Field) bool {
			ended := ending(field)
			reason = cmp.Or(ended, reason)
			return ended != ""
		})
		switch {
		case reason == "":
			open = append(open, d)
		case len(rest.Fields) > 0:
			open = append(open, &rest)
		default:
			l.add(audit.Record{Event: audit.DriftEnd, Of: d.Seq, Since: d.Since, Reason: reason}, nil)
		}
	}
	l.Drifts = open
}

// endHolds ends the holds whose reasons are not among those that stand.
func (l *ledger) endHolds(standing map[string]string) {
	var open []*hold
	for _, h := range l.Holds {
		if _, stands := standing[h.Reason]; stands {
			open = append(open, h)
		} else {
			l.add(audit.Record{Event: audit.HoldEnd, Of: h.Seq, Since: h.Since, Reason: h.Reason}, nil)
		}
	}
	l.Holds = open
}

func (l *ledger) endPause(message string) {
	if l.Pause != nil {
		l.add(audit.Record{Event: audit.Resume, Of: l.Pause.Seq, Message: message}, nil)
		l.Pause = nil
	}
}

// closeOut ends all that is open, and starts from no history.
func (l *ledger) closeOut(place string) {
	l.endDrifts(func(policy.Field) string { return audit.Released })
	l.endHolds(nil)
	l.endPause("the resource is no longer managed here")
	l.state = state{Place: place}
}

// write puts the ledger into a transaction.
func (l *ledger) write(tx *audit.Tx) {
	for _, e := range l.entries {
		if seq := tx.Append(e.Record); e.seq != nil {
			*e.seq = seq
		}
	}
	if l.forget {
		tx.Delete(audit.Resources, string(l.id))
	} else {
		tx.Put(audit.Resources, string(l.id), &l.state)
	}
}
