package syncer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// staleAttempts is how many writes in a row may find that their resource has moved
// before that counts as a failure.
const staleAttempts = 3

var writeBackoff = policy.Backoff{First: 2 * time.Second, Longest: 5 * time.Minute}

// retry makes the daemon back off from a write that does not succeed. It holds
// only for as long as Git asks for the same, and its zero value is no failure.
type retry struct {
	// last is nil for nearly every resource, which keeps those small.
	last  *failedWrite
	stale int
}

type failedWrite struct {
	err                 error
	declared, successor *plan.Declared
	// asDeclared and fields tell the same write where only what is held around it has moved.
	asDeclared *plan.Declared
	fields     []policy.Field
	backoff    time.Duration
	at         time.Time
}

// note takes in the outcome of a write that was just tried. One that is unknown
// counts when a later plan has settled it.
func (r *retry) note(p *plan.Plan, outcome audit.Outcome, err error) {
	switch {
	case outcome == audit.Applied:
		*r = retry{}
	case outcome == audit.Unknown, errors.Is(err, errUnsent):
	case errors.Is(err, policy.ErrStale) && r.stale+1 < staleAttempts:
		r.stale++
	default:
		r.fail(p, err)
	}
}

// observe takes in a plan whose records are stored.
func (r *retry) observe(p *plan.Plan) {
	applied := slices.ContainsFunc(p.Next.Entries, func(e plan.Entry) bool { return e.Record.Outcome == audit.Applied })
	switch {
	case p.Result.Change == nil && p.Result.Err == nil, applied:
		*r = retry{}
	case p.Result.Failure != nil:
		r.fail(p, p.Result.Failure)
	}
}

func (r *retry) fail(p *plan.Plan, err error) {
	backoff := writeBackoff.First
	if r.isFor(p) {
		backoff = writeBackoff.After(r.last.backoff)
	}
	*r = retry{last: &failedWrite{
		err: err, declared: p.Input.Declared, successor: p.Input.Orphan.Successor,
		asDeclared: p.AsDeclared, fields: p.Result.FreeFields(), backoff: backoff, at: time.Now().Add(backoff),
	}}
}

func (r *retry) isFor(p *plan.Plan) bool {
	in, last := &p.Input, r.last
	if last == nil || !last.successor.MeansSame(in.Orphan.SuccessorKind, in.Orphan.Successor) {
		return false
	}
	return last.declared.MeansSame(in.Kind, in.Declared) || last.asDeclared.MeansSame(in.Kind, p.AsDeclared) && slices.EqualFunc(last.fields, p.Result.FreeFields(), in.Kind.SameField)
}

// waits reports whether it is too early for the plan's write.
func (r *retry) waits(p *plan.Plan) bool {
	return p.Result.Failure != nil || r.isFor(p) && r.remaining() > 0
}

func (r *retry) remaining() time.Duration {
	if r.last == nil {
		return 0
	}
	return max(time.Until(r.last.at), 0)
}

// failure returns why the last try of the plan's write failed, or nil.
func (r *retry) failure(p *plan.Plan) error {
	if !r.isFor(p) {
		return nil
	}
	return fmt.Errorf("the last write failed: %w", r.last.err)
}
