package audit

import (
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Event says what a record is about.
type Event string

// The events. Where one ends or completes an earlier record, Of is that record.
const (
	// Revision: a target took a commit. Rejected: it did not, for Faults.
	Revision Event = "revision"
	Rejected Event = "rejected"
	// Drift: live left what Git declares. Fields go from the value that was in
	// sync to the live one; Action is set where the resource was deleted. The edit
	// was made after Since, if that is set. DriftEnd has an Ending as its Reason.
	Drift    Event = "drift"
	DriftEnd Event = "drift-end"
	// Write is the intent, recorded before the request leaves.
	Write Event = "write"
	// Handover is the intent of a write that changes who owns fields, and none of their
	// values. Its Reason is the step.
	Handover Event = "handover"
	// Hold has the guard's name as its Reason, and so has its HoldEnd.
	Hold    Event = "hold"
	HoldEnd Event = "hold-end"
	// Pause has the given reason as its Message, and its expiry as Until. A Resume
	// that comes before that has the Reason Early, and the same Until.
	Pause  Event = "pause"
	Resume Event = "resume"
	// Release: a resource left Git and stays live.
	Release Event = "release"
	// Change: something changed that is no drift, as Git does not declare it, or
	// as the call left the declared values in place.
	Change Event = "change"
	// Gap: we could not see what its Reason names, from Since. It is over at
	// Until if that is set, and otherwise at its GapEnd.
	Gap    Event = "gap"
	GapEnd Event = "gap-end"
	// Start and Stop are the daemon's. It compared nothing from a Stop's Since on.
	Start Event = "start"
	Stop  Event = "stop"
	// Checkpoint: the records up to Of were trimmed, and the last had Hash.
	// Since is the earliest Start that they told of.
	Checkpoint Event = "checkpoint"

	// LateOutcome and LateActor arrive after the record that they complete.
	// Queries join them to it; the latest of each counts.
	LateOutcome Event = "outcome"
	LateActor   Event = "actor"
)

// Events lists the events that queries return.
var Events = []Event{Revision, Rejected, Drift, DriftEnd, Write, Handover, Hold, HoldEnd, Pause, Resume, Release, Change, Gap, GapEnd, Start, Stop, Checkpoint}

// Outcome is what became of a write.
type Outcome string

// The outcomes. A write is Unknown until its outcome is recorded.
const (
	Applied Outcome = "applied"
	Failed  Outcome = "failed"
	Unknown Outcome = "unknown"
)

// Cause says which side moved.
type Cause string

// The causes of a difference.
const (
	CauseGit   Cause = "git"
	CauseDrift Cause = "drift"
	// CauseWindow is the opening or closing of a capacity window.
	CauseWindow Cause = "window"
)

// CauseOf returns a write's cause from those of its fields: drift if any has that, and
// window if all have.
func CauseOf(fields []Cause) Cause {
	switch {
	case slices.Contains(fields, CauseDrift):
		return CauseDrift
	case len(fields) > 0 && !slices.ContainsFunc(fields, func(cause Cause) bool { return cause != CauseWindow }):
		return CauseWindow
	}
	return CauseGit
}

// How a drift ends.
const (
	// Reverted by our write, Adopted by a commit, Undone by someone else.
	Reverted = "reverted"
	Adopted  = "adopted"
	Undone   = "undone"
	// Superseded by another edit, which is a drift of its own.
	Superseded = "superseded"
	// Released, as the resource left Git or the target.
	Released = "released"
)

// Early marks the end of a pause that neither ran out nor was replaced.
const Early = "early"

// What a gap hid.
const (
	GapDaemon = "daemon"
	GapTarget = "target"
	GapGit    = "git"
	GapTrail  = "cloudtrail"
	GapAudit  = "audit"
)

// Override is a hold that a write passed.
type Override struct {
	// How is Confirmed or Forced, and Held the hold's reason.
	How     string `json:"how"`
	Held    string `json:"held"`
	Message string `json:"message"`
}

// How a write passes a hold.
const (
	// Confirmed by an annotation in Git, Forced by sync --force.
	Confirmed = "confirmed"
	Forced    = "forced"
)

func (o Override) String() string { return o.How + " past a hold (" + o.Held + "): " + o.Message }

// Record is one entry of the log. Its first five fields keep their order, as a report is
// slow on any other (see header).
type Record struct {
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Event Event     `json:"event"`
	// ID is a resource's, a target's name, or empty for the daemon as a whole.
	ID       policy.ID      `json:"id,omitempty"`
	Of       uint64         `json:"of,omitempty"`
	Revision string         `json:"revision,omitempty"`
	Action   policy.Action  `json:"action,omitempty"`
	Cause    Cause          `json:"cause,omitempty"`
	Outcome  Outcome        `json:"outcome,omitempty"`
	Reason   string         `json:"reason,omitempty"`
	Fields   []policy.Field `json:"fields,omitempty"`
	// Actor made the change; on a write, it is the author of its commits.
	// Candidates stand in its place where the evidence fits several.
	Actor      *policy.Actor   `json:"actor,omitempty"`
	Candidates []policy.Actor  `json:"candidates,omitempty"`
	Commits    []policy.Commit `json:"commits,omitempty"`
	// Caller is the local user who ran the sync that made a write.
	Caller    string     `json:"caller,omitempty"`
	Since     time.Time  `json:"since,omitzero"`
	Until     time.Time  `json:"until,omitzero"`
	Message   string     `json:"message,omitempty"`
	Faults    []string   `json:"faults,omitempty"`
	RequestID string     `json:"request_id,omitempty"`
	Hash      string     `json:"hash,omitempty"`
	Overrides []Override `json:"overrides,omitempty"`
	// Windows names those that a write opens, closes or keeps to. Their commits are among Commits.
	Windows []string `json:"windows,omitempty"`
	// Generator, on a change, is the resource whose operator keeps this one.
	Generator policy.ID `json:"generator,omitempty"`
	// Log names the record's log where several are read as one. It is never stored.
	Log string `json:"log,omitempty"`
}

func (e Event) isLate() bool { return e == LateOutcome || e == LateActor }

// join takes in a fact that arrived late.
func (r *Record) join(late *Record) {
	if late.Event == LateActor {
		r.Actor, r.Candidates = late.Actor, late.Candidates
		return
	}
	r.Outcome, r.Message = late.Outcome, late.Message
	if late.RequestID != "" {
		r.RequestID = late.RequestID
	}
}

// Suspects returns the actor, or else the candidates.
func (r *Record) Suspects() []policy.Actor {
	if r.Actor != nil {
		return []policy.Actor{*r.Actor}
	}
	return r.Candidates
}

// involves reports whether text is part of the name of anyone in the record.
func (r *Record) involves(text string) bool {
	names := []string{r.Caller}
	for _, actor := range r.Suspects() {
		names = append(names, actor.Name, actor.Person)
	}
	for _, commit := range r.Commits {
		names = append(names, commit.Author)
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(text)) })
}

// level is the record's level in the structured log.
func (r *Record) level() slog.Level {
	if r.Event == Rejected || r.Event == Gap || r.Event == Hold || r.Outcome == Failed || r.Outcome == Unknown {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
