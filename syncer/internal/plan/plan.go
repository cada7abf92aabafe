// Package plan decides what to do about one resource: it compares, finds each
// difference's cause, and applies the guards. It is pure: it has no provider,
// store, lock or clock, and the same Input gives the same Plan.
package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// Plan is how a resource stands, and what to record about it.
type Plan struct {
	Input  Input
	Result Result
	Next   Transition

	// AsDeclared is the declaration as Git has it. That of Input has the windows' values.
	AsDeclared *Declared
	// windowed are the bounds on which windows bear.
	windowed []*windowedBound
	// stranded are the marks of bounds that the declaration has let go under a window.
	stranded []WindowMark
	// explained are the differences that count as in sync, since a schedule made them.
	explained []policy.Field
}

// Result is how a resource stands. With no change and no error it is in sync, or
// has been released.
type Result struct {
	Change *Change
	Err    error
	// Unread is set where Err is that of reading the resource.
	Unread   bool
	Warnings []string
	// Released says why a resource that has left Git stays live, if it does.
	Released string
	// Pause is the one that holds now, if any.
	Pause *policy.Pause
	// WaitsFor says what must happen to another resource before the change is written.
	WaitsFor string
	// Failure is set if this plan found that the last write of the same declaration
	// did not succeed.
	Failure error

	// Inspect is set if the plan needs the facts that the view leaves out.
	Inspect bool
	// CountOf is set if the plan needs to know what runs, and the object does not
	// say: it is the spec to give a Counter. CountGuards is set if a guard needs
	// that, and not only the description of effects.
	CountOf     policy.Spec
	CountGuards bool
	// DryRunOf is set if the plan needs to know whether the server would take an
	// update of these fields.
	DryRunOf []policy.Field
	// Wake is when time alone may change the plan, or zero.
	Wake time.Time
	// DependsOnOthers is set if a change to another resource may change the plan.
	DependsOnOthers bool
}

// Writes reports whether a write is due.
func (r *Result) Writes() bool {
	return r.Change != nil && r.Err == nil && r.WaitsFor == "" && r.Change.Writes()
}

// FreeFields returns the fields of the change that nothing holds, if there is a change.
func (r *Result) FreeFields() (fields []policy.Field) {
	if r.Change != nil {
		fields, _ = r.Change.Free()
	}
	return fields
}

// needCountFor asks for the count that the guards of an alternative plan need, if any.
func (r *Result) needCountFor(alternative *Plan) {
	if alternative.Result.CountGuards {
		r.CountOf, r.CountGuards = alternative.Result.CountOf, true
	}
}

// Deletes reports whether the resource's deletion has been sent, or lacks nothing but its turn.
func (p *Plan) Deletes() bool {
	switch {
	case p.Next.Intent != nil:
		return p.Next.Intent.Action == policy.Delete
	case p.Next.Deleted:
		return true
	}
	change := p.Result.Change
	return change != nil && p.Result.Err == nil && change.Action == policy.Delete && change.Writes()
}

// RestsOnCalls reports whether the plan may change with no event, as it rests on
// what only a call to the platform tells.
func (p *Plan) RestsOnCalls() bool {
	in := &p.Input
	return in.Inspection != nil || in.Count != nil || in.DryRun != nil || in.Orphan.SuccessorBlocked != "" || p.Next.Operation() != "" || p.Next.AwaitsRead(in.Now) && in.ReadErr == nil
}

// Skip returns a plan that changes and records nothing. err, if set, says why no
// other could be made.
func Skip(in Input, err error) *Plan {
	p := &Plan{Input: in, AsDeclared: in.Declared, Result: Result{Err: err}, Next: Transition{ID: in.ID, Forget: in.State == nil}}
	if in.State != nil {
		p.Next.State = *in.State
	}
	return p
}

// Make plans for a resource that is declared, remembered, or both.
func Make(in Input) *Plan {
	p := decide(in)
	if interim := p.interim(in); interim != nil {
		p, in.waiting = interim, interim.Input.waiting
	}
	p.noteOverrides(in)
	return p
}

func decide(in Input) *Plan {
	p := Skip(in, nil)
	switch {
	case in.Declared == nil && errors.Is(in.ReadErr, policy.ErrOutOfReach):
		p.release("it is outside the target now")
		return p
	case in.Declared == nil && errors.Is(in.ReadErr, policy.ErrNotInstalled):
		p.release("its kind is no longer installed")
		return p
	case in.ReadErr != nil:
		p.Result.Err, p.Result.Unread = in.ReadErr, true
		return p
	case p.Next.Place != in.Place:
		p.Next.Reset(in.Place)
	}
	p.readPause()
	defer p.checkFacts()

	if in.Live.Ambiguous != "" {
		p.planAmbiguous()
		return p
	}
	p.applyWindows()
	if p.Next.Intent != nil {
		if !p.settle() {
			p.recordPause() // it may be over before the write has settled
			p.setWake()
			return p
		}
		// The write may have changed what was last in sync.
		p.Input.Declared, p.windowed = p.AsDeclared, nil
		p.applyWindows()
	}
	if in.Declared != nil {
		p.Next.PruneHold, p.Next.Deleted, p.Next.Place, p.Next.Forget = nil, false, in.Place, false
	}
	switch {
	case p.Next.Forget: // its deletion has just been confirmed
	case p.Next.Deleted:
		p.awaitRemoval()
	case in.Declared == nil:
		p.planOrphan()
	case in.Live.Spec == nil:
		p.planCreation()
	default:
		p.planUpdate()
	}
	if !p.Next.Forget {
		if in.heldCommit.Reason == "" { // the plan of that commit keeps those records
			p.recordStanding()
		}
		p.setWake()
	}
	return p
}

func (p *Plan) warn(format string, args ...any) {
	p.Result.Warnings = append(slices.Clip(p.Result.Warnings), fmt.Sprintf(format, args...))
}

func (p *Plan) warnOnce(format string, args ...any) {
	if !slices.Contains(p.Result.Warnings, fmt.Sprintf(format, args...)) {
		p.warn(format, args...)
	}
}

func (p *Plan) readPause() {
	live := p.Input.Live
	p.Result.Warnings = live.Warnings
	if live.Unused != "" && !p.Input.Needed {
		p.warn("%s", live.Unused)
	}
	if !live.Pause.Active(p.Input.Now) {
		return
	}
	p.Result.Pause = live.Pause
	if _, err := live.Pause.End(); err != nil {
		p.warn("%s is %q, which is not a time such as 2030-03-02T18:00:00Z, so the pause never ends", policy.PauseUntilKey, live.Pause.Until)
	}
}

// checkFacts asks for the facts that the view leaves out, where they matter, and lets
// nothing be written without them.
func (p *Plan) checkFacts() {
	in, result := &p.Input, &p.Result
	switch {
	case !in.Live.Partial:
	case in.Inspection == nil:
		result.Inspect = result.Change != nil || p.Next.Pause != nil
	case result.Change != nil && result.Err == nil:
		result.Err = fmt.Errorf("it is not known whether it may be written: %w", in.Inspection.Err)
	}
}

// planAmbiguous compares nothing and forgets nothing, as it is not known which object is meant.
func (p *Plan) planAmbiguous() {
	in := &p.Input
	if in.Declared == nil && (!in.Settings.Prune || in.Kind.Fixed) {
		p.release("it stays live")
		return
	}
	p.Result.Change = &Change{Action: policy.Update, Cause: audit.CauseGit, Hold: Hold{conflict, in.Live.Ambiguous}}
	p.recordStanding()
}

func (p *Plan) planCreation() {
	in, spec := &p.Input, p.Input.Declared.Spec
	if in.Kind.Expired(spec, in.Now) {
		p.planExpired()
		return
	}
	// If it once existed, someone has deleted it.
	cause := audit.CauseGit
	if p.Next.Synced != nil {
		cause = audit.CauseDrift
	}
	p.Next.Fight, p.Next.BusyMaximums = p.Next.Fight.at(in.Now, in.Kind, spec, false), nil
	p.recordAbsence(cause == audit.CauseDrift)
	if in.Live.Obstacle != "" && len(in.Missing) == 0 {
		p.Result.Err = errors.New(in.Live.Obstacle)
		return
	}
	p.markWindows(nil)
	change := &Change{Action: policy.Create, Cause: cause}
	for _, leaf := range in.Kind.Leaves(spec) {
		change.Fields = append(change.Fields, Field{Field: leaf, Window: p.bound(leaf.Path).windowName()})
	}
	p.Result.Change = change
	p.Next.Fight = p.Next.Fight.at(in.Now, in.Kind, spec, cause == audit.CauseDrift)

	proposed := proposal{Plan: p, action: policy.Create, want: spec, conflict: p.checkOthers()}
	change.Hold = proposed.hold(Field{Cause: cause})
	if change.Hold.Reason == "" {
		change.Effects = slices.Concat(proposed.shedding(proposed.rangesInForce(spec), spec), proposed.pinning(), proposed.scheduleEffects(), p.kindEffects(spec))
	}
}

func (p *Plan) planUpdate() {
	in := &p.Input
	p.setAsideUnknown(in.Declared.Spec)
	if in.Kind.Warnings != nil {
		p.Result.Warnings = slices.Concat(p.Result.Warnings, in.Kind.Warnings(in.Declared.Declaration, in.Live))
	}
	have, want, err := in.Kind.Sides(in.Declared.Declaration, in.Live, in.Now)
	if err != nil {
		p.Result.Err = err
		return
	}
	defer p.warnOfLiveBreaches(have)
	if p.Next.Synced == nil && !p.Next.Differs.IsZero() {
		p.Next.Appeared = in.Now
	}
	p.Next.Fight = p.Next.Fight.at(in.Now, in.Kind, in.Declared.Spec, false)
	fields := p.compare(have, want)
	p.markWindows(have)
	p.warnOfStranded(fields)
	drifted := slices.ContainsFunc(fields, Field.isDrift)
	p.Next.Fight = p.Next.Fight.at(in.Now, in.Kind, in.Declared.Spec, drifted)
	if len(fields) == 0 {
		p.Next.Managed, p.Next.BusyMaximums = in.Live.UID, nil
		return
	}
	change := &Change{Action: policy.Update, Fields: fields}
	_, change.Cause = change.Free()
	p.Result.Change = change
	defer change.addHeld(in.waiting)

	proposed := proposal{Plan: p, action: policy.Update, have: have, want: want, conflict: p.checkOthers()}
	proposed.trackBusyMaximums(fields)
	for i, field := range fields {
		fields[i].Hold = proposed.hold(field)
		if change.Hold.Reason == "" {
			change.Hold = fields[i].Hold
		}
	}
	p.makeRoomBesideSchedules(have, change)
	proposed.holdClamping(change)
	p.holdDefaults(change)
	free, _ := change.Free()
	if len(free) == 0 {
		return
	}
	next, _ := in.Kind.Apply(have, free)
	switch faults := p.checkByDryRun(in.Kind.NewFaults(have, next), free); {
	case in.Kind.Expired(next, in.Now):
		p.Result.Err = errors.New("the declared time has passed, so it cannot be written; adopt the live one, or delete it")
	case in.Live.Obstacle != "" && len(in.Missing) == 0:
		p.Result.Err = errors.New(in.Live.Obstacle)
	case len(faults) == 0:
		change.Effects = append(proposed.effects(free, next), p.kindEffects(next)...)
		change.entail(in.Kind, in.Live, next)
	case change.Hold.Reason != "":
		change.holdRest(Hold{change.Hold.Reason, "it waits for the held field, since alone it would be invalid: " + faults[0]})
	default:
		p.Result.Err = fmt.Errorf("with the fields that stay as they are live, the result would be invalid: %s", strings.Join(faults, "; "))
	}
}

// checkByDryRun returns the faults that we find with writing some fields, unless the
// server may take them all the same: a mutating webhook can mend the result.
func (p *Plan) checkByDryRun(faults []string, fields []policy.Field) []string {
	if len(faults) == 0 {
		return nil
	}
	switch dryRun := p.Input.DryRun; {
	case dryRun == nil:
		p.Result.DryRunOf = fields
		return faults
	case dryRun.Err == nil:
		return nil
	case errors.Is(dryRun.Err, policy.ErrForbidden):
		p.warn("the server may refuse the result, and these credentials may not check that with a dry run: %s", strings.Join(faults, "; "))
		return nil
	default:
		return append(faults, "a dry run failed: "+dryRun.Err.Error())
	}
}

// checkOthers notes what the write must wait for, and returns the conflict that
// forbids it, if any. A rival that is about to be pruned is only waited for.
func (p *Plan) checkOthers() string {
	in := &p.Input
	p.Result.DependsOnOthers = len(in.Missing)+len(in.Rivals) > 0
	p.Result.WaitsFor = in.Live.Busy
	if len(in.Missing) > 0 {
		p.Result.WaitsFor = fmt.Sprintf("%s to be created", in.Missing[0])
	}
	if in.DeclaredTwice {
		p.Result.DependsOnOthers = true
		return fmt.Sprintf("Git declares the same resource as %s too. Remove one of the two.", in.Live.Alias.In(in.ID.Target()))
	}
	if in.Live.RivalsUnknown != nil && in.NewKey() != "" {
		p.Result.WaitsFor = fmt.Sprintf("a read of what else may scale on %s: %v", in.NewKey(), in.Live.RivalsUnknown)
	}
	for _, rival := range in.Rivals {
		switch {
		case rival.Generator != "":
			p.Result.WaitsFor = fmt.Sprintf("%s to be deleted with its owner %s", rival.ID, rival.Generator)
		case rival.Pruning:
			p.Result.WaitsFor = fmt.Sprintf("%s to be pruned", rival.ID)
		case rival.TakenOver:
			return fmt.Sprintf("it would take over %s, which is held (%s). It is created once that ends.", rival.ID, rival.HeldFor)
		case rival.HeldFor != "":
			return fmt.Sprintf("it takes the place of %s, whose deletion is held (%s). That hold says what to do.", rival.ID, rival.HeldFor)
		case rival.Live:
			return fmt.Sprintf("%s already scales on %s, and two would break scaling. Delete it, or declare its name.", rival.ID, in.NewKey())
		default:
			return fmt.Sprintf("%s is declared to scale on %s too, and two would break scaling. Remove one from Git.", rival.ID, in.NewKey())
		}
	}
	return in.MissingHeld
}
