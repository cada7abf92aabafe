package syncer

import (
	"cmp"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// Change is the plan for one resource that is not in sync.
type Change struct {
	ID     policy.ID     `json:"id"`
	Action policy.Action `json:"action,omitempty"`
	// Cause is drift if that of any field is, and window if that of all is.
	Cause audit.Cause `json:"cause,omitempty"`
	// Held names what holds the change or its first held field, and Message gives
	// the numbers and the way out. With no hold, Message may be a note.
	Held    string `json:"held,omitempty"`
	Message string `json:"message,omitempty"`
	// Fields are the differences of an update, or all that a creation sets.
	Fields []Field `json:"fields"`
	// Effects say what the write does to what is running.
	Effects []string `json:"effects,omitempty"`
	// Overrides are the holds that the write passes, by a confirmation or by force.
	Overrides []audit.Override `json:"overrides,omitempty"`
	// Uncertain is set where the holds rest on a guess, as there is no history. It says
	// what happens if the guess is wrong.
	Uncertain string `json:"uncertain,omitempty"`
	// Source is the place of the declaration.
	Source policy.Position `json:"source,omitzero"`
	// Outcome, after a sync, is that of the write, or Held if none was due. Error
	// says what went wrong.
	Outcome audit.Outcome `json:"outcome,omitempty"`
	Error   string        `json:"error,omitempty"`
}

// Held is the Outcome of a change that is held whole.
const Held audit.Outcome = "held"

// BrokenRule is the hold of a count that breaks one of the target's rules.
const BrokenRule = plan.BrokenRule

// ServerAltered is the hold of a value that the platform did not store as it was written.
const ServerAltered = plan.ServerAltered

// Field is one difference, from live to declared.
type Field struct {
	policy.Field
	Cause   audit.Cause `json:"cause,omitempty"`
	Held    string      `json:"held,omitempty"`
	Message string      `json:"message,omitempty"`
	// Window names the one that sets the bound, or that set its live value.
	Window string `json:"window,omitempty"`
	// Entailed is set where Git does not declare the field, and the platform demands it
	// beside the others.
	Entailed bool `json:"entailed,omitempty"`
}

// Writes reports whether any of the change is free to be written.
func (c *Change) Writes() bool {
	if c.Action != policy.Update {
		return c.Held == ""
	}
	return slices.ContainsFunc(c.Fields, func(field Field) bool { return field.Held == "" })
}

// Holds returns the message of each guard that holds any of the change, which
// may be nil.
func (c *Change) Holds() map[string]string {
	if c == nil || c.Held == "" {
		return nil
	}
	holds := map[string]string{c.Held: c.Message}
	for _, field := range c.Fields {
		if _, known := holds[field.Held]; field.Held != "" && !known {
			holds[field.Held] = field.Message
		}
	}
	return holds
}

// HoldReasons lists every value of Held.
func HoldReasons() []string { return plan.HoldReasons() }

// changeOf returns a plan's change as callers see it, or nil if there is none.
func changeOf(p *plan.Plan) *Change {
	planned := p.Result.Change
	if planned == nil {
		return nil
	}
	change := &Change{
		ID: p.Input.ID, Action: planned.Action, Cause: planned.Cause, Held: planned.Hold.Reason, Message: cmp.Or(planned.Hold.Message, planned.Note),
		Fields: make([]Field, len(planned.Fields)), Effects: planned.Effects, Overrides: planned.Overrides,
	}
	for i, field := range planned.Fields {
		change.Fields[i] = Field{Field: field.Mask(), Cause: field.Cause, Held: field.Hold.Reason, Message: field.Hold.Message, Window: field.Window, Entailed: field.Entailed}
	}
	if p.Input.Declared != nil {
		change.Source = p.Input.Declared.Position
	}
	return change
}

// allows reports whether a change that was shown covers all that a plan writes.
func (c *Change) allows(p *plan.Plan) bool {
	fields, _ := p.Result.Change.Free()
	wasShown := func(field policy.Field) bool {
		return slices.ContainsFunc(c.Fields, func(shown Field) bool { return shown.Held == "" && p.Input.Kind.SameField(shown.Field, field.Mask()) })
	}
	return c.Action == p.Result.Change.Action && c.Writes() && !slices.ContainsFunc(fields, func(field policy.Field) bool { return !wasShown(field) })
}
