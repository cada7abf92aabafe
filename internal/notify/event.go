package notify

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

const (
	repair        = "repair"
	hold          = "hold"
	failedWrite   = "failed-write"
	invalidCommit = "invalid-commit"
	lateActor     = "actor"
	earlyResume   = "early-resume"
)

// Events lists the names that a webhook can subscribe to.
var Events = []string{repair, hold, failedWrite, invalidCommit, lateActor, earlyResume}

// batch is the body of a plain JSON post.
type batch struct {
	Events []event `json:"events"`
	// Omitted counts the events that did not fit.
	Omitted int `json:"omitted,omitempty"`
}

type event struct {
	Event      string         `json:"event"`
	Time       time.Time      `json:"time"`
	ID         policy.ID      `json:"id"`
	Revision   string         `json:"revision,omitempty"`
	Action     policy.Action  `json:"action,omitempty"`
	Outcome    audit.Outcome  `json:"outcome,omitempty"`
	Reason     string         `json:"reason,omitempty"`
	Fields     []policy.Field `json:"fields,omitempty"`
	Actor      *policy.Actor  `json:"actor,omitempty"`
	Candidates []policy.Actor `json:"candidates,omitempty"`
	Faults     []string       `json:"faults,omitempty"`
	Message    string         `json:"message,omitempty"`
	// Until is when a pause was to end, unless that was never.
	Until time.Time `json:"until,omitzero"`
}

// eventOf returns false for a record that no webhook is sent.
func eventOf(r audit.Record) (e event, ok bool) {
	e = event{
		Time: time.Now().UTC(), ID: r.ID, Revision: r.Revision, Action: r.Action, Outcome: r.Outcome, Reason: r.Reason,
		Fields: r.Fields, Actor: r.Actor, Candidates: r.Candidates, Faults: r.Faults, Message: r.Message,
	}
	switch {
	case r.Event == audit.Write && r.Outcome != audit.Applied:
		e.Event = failedWrite
	case r.Event == audit.Write && r.Cause == audit.CauseDrift:
		e.Event = repair
	case r.Event == audit.Hold:
		e.Event = hold
	case r.Event == audit.Rejected:
		e.Event = invalidCommit
	case r.Event == audit.LateActor, r.Event == audit.Drift && r.Reason == audit.GapTrail:
		e.Event = lateActor
	case r.Event == audit.Resume && r.Reason == audit.Early:
		e.Event, e.Reason, e.Until = earlyResume, "", policy.ClampTime(r.Until)
	}
	return e, e.Event != ""
}

// isAmong reports whether a webhook's list of events asks for it. Who ended a pause is known
// only later, so whoever hears of the end also hears that.
func (e event) isAmong(wanted []string) bool {
	namesResumer := e.Event == lateActor && e.Reason == string(audit.Resume)
	return len(wanted) == 0 || slices.Contains(wanted, e.Event) || namesResumer && slices.Contains(wanted, earlyResume)
}

// repeatKey is the same for events that would tell the same again, and "" for those that
// are always news. A mark's actor is found once for each resource that the mark covers.
func (e event) repeatKey() string {
	isAboutPause := e.Reason == string(audit.Pause) || e.Reason == string(audit.Resume)
	switch {
	case e.Event == failedWrite:
		return fmt.Sprint(e.ID, e.Fields, e.Message)
	case e.Event == lateActor && isAboutPause:
		return string(policy.As[json.RawMessage]([]any{e.ID, e.Reason, e.Actor, e.Candidates}))
	}
	return ""
}
