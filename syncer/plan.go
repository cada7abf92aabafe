package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// mode says on whose behalf a pass runs.
type mode struct {
	// daemon is set for the loop's own passes, and not for a person's sync.
	daemon bool
	// write is set where the plan is carried out.
	write  bool
	force  bool
	caller string
	// counted, if set, is the running count that the object itself does not give.
	counted *int
	// only is what else the same sync covers.
	only policy.Filter
	// approved, if set, is the one change that may be made.
	approved *Change
}

// verdict is how a resource stands. With no change and no error it is in sync, or
// has been released.
type verdict struct {
	change *Change
	err    error
	// unread is set where err is that of reading the target.
	unread   bool
	warnings []string
	// declared is the declaration that was judged, or nil if there is none.
	declared *declared
	// paused is the pause that holds now, if any.
	paused *policy.Pause
}

// plan is a verdict with what it would record. Making one does no I/O.
type plan struct {
	verdict
	ledger
	target  *target
	kind    *policy.Kind
	live    policy.Live
	desired *desired
	mode    mode
	now     time.Time
	// after names a resource that must be pruned before this change is made.
	after policy.ID
	// successor is the declaration that takes a leaver's place.
	successor *declared
	// notices are due once the records are on disk, and any write has been sent.
	notices []notice
}

func (t *target) plan(ref policy.Ref, m mode) *plan {
	p := &plan{target: t, kind: t.Platform.Kind(ref.Kind), desired: t.desired(), mode: m, now: t.syncer.now()}
	p.id, p.declared = ref.In(t.Name), p.desired.declared[ref]
	stored := t.stateOf(ref)
	if stored != nil {
		p.state = *stored
	}
	if !p.desired.usable || p.declared == nil && (stored == nil || p.desired.local) {
		p.declared, p.forget = nil, stored == nil
		return p
	}
	var err error
	if p.live, err = t.get(ref); p.declared == nil && errors.Is(err, policy.ErrOutOfReach) {
		p.release("it is outside the target now")
		return p
	} else if err != nil {
		p.err, p.unread, p.forget = err, true, stored == nil
		return p
	}
	if m.counted != nil {
		p.live.Running = *m.counted
	}
	if place := t.place().ID; p.Place != place {
		p.closeOut(place)
	}
	if p.warnings = p.live.Warnings; p.live.Pause.Active(p.now) {
		p.paused = p.live.Pause
		if _, err := p.live.Pause.End(); err != nil {
			p.warnings = append(slices.Clip(p.warnings), fmt.Sprintf("%s is %q, which is no RFC 3339 time, so the pause never ends", policy.PauseUntilKey, p.live.Pause.Until))
		}
	}
	if p.Intent != nil && !p.settle() {
		p.notePause() // it may be over before the write has settled
		return p
	}
	if p.declared != nil {
		p.Limited = nil
	}
	switch {
	case p.declared == nil && p.forget: // its deletion has just been confirmed
	case p.declared == nil:
		p.planLeaver()
	case p.live.Spec == nil:
		p.forget, p.Place = false, t.place().ID
		p.planCreation()
	default:
		p.planUpdate()
	}
	if !p.forget {
		p.noteStanding()
	}
	return p
}

// judge is plan, with a question to the platform where the change could cut what
// runs and the view does not say how much that is.
func (t *target) judge(ctx context.Context, ref policy.Ref, m mode) *plan {
	p := t.plan(ref, m)
	counter, canCount := t.Provider.(policy.Counter)
	if !canCount || !p.live.Uncounted || !p.mayCut() {
		return p
	}
	spec := p.live.Spec
	if spec == nil {
		spec = p.declared.Spec
	}
	running, err := counter.Count(ctx, ref, spec)
	if err != nil {
		p.err = fmt.Errorf("count what is running: %w", err)
	} else if m.counted = &running; running > 0 {
		p = t.plan(ref, m)
	}
	return p
}

func (p *plan) mayCut() bool {
	if p.change == nil || p.change.Held == settling || rangeOf(p.kind).Max.Last() == "" {
		return false
	}
	return p.change.Action == policy.Create || p.successor != nil ||
		slices.ContainsFunc(p.change.Fields, func(field Field) bool { return lowers(field.Field, rangeOf(p.kind).Max.Last()) })
}

func (p *plan) situation(action policy.Action, want policy.Spec) situation {
	return situation{
		id: p.id, kind: p.kind, action: action, live: p.live, want: want, state: &p.state, now: p.now,
		daemon: p.mode.daemon, grace: p.target.Grace, pruneLimit: p.target.PruneLimit,
		moves: slices.Concat(p.live.ScheduledBounds, p.desired.moves[p.live.Ref]),
	}
}

// history returns the values that were last in sync. Those from unreviewed files
// say nothing of what Git has changed.
func (p *plan) history() policy.Spec {
	if p.Local && !p.desired.local {
		return nil
	}
	return p.Synced
}

func (p *plan) planCreation() {
	spec := p.declared.Spec
	if p.kind.Expired(spec, p.now) {
		p.noteDeletion(false)
		p.Synced = nil
		return
	}
	cause := audit.CauseGit
	if p.Synced != nil {
		cause = audit.CauseDrift
	}
	p.noteDeletion(cause == audit.CauseDrift)
	if p.live.Obstacle != "" {
		p.err = errors.New(p.live.Obstacle)
		return
	}
	p.change = &Change{ID: p.id, Action: policy.Create, Cause: cause, Source: p.declared.Position}
	for _, leaf := range p.kind.Leaves(spec) {
		p.change.Fields = append(p.change.Fields, Field{Field: leaf})
	}
	p.Fight = p.Fight.at(p.now, p.kind, spec, cause == audit.CauseDrift)
	s := p.situation(policy.Create, spec)
	s.conflict = p.conflict(p.kind.ExclusiveKeyOf(spec))
	most := bound(p.kind, spec, rangeOf(p.kind).Max.Last())
	if cause == audit.CauseDrift {
		s.ceiling = most
	}
	if p.change.Held, p.change.Message = s.hold(Field{Cause: cause}, p.mode.force); p.change.Held == "" {
		p.change.Effects = shedding(p.kind, p.live, most)
	}
}

func (p *plan) planUpdate() {
	have, want, err := p.kind.Sides(p.declared.Declaration, p.live, p.now)
	if err != nil {
		p.err = err
		return
	}
	p.keepMoves(have)
	s := p.situation(policy.Update, want)
	noHistory := p.history() == nil
	fields := p.compare(have, want, s.moves)
	p.noteDrift(have, fields, noHistory)
	drifted := slices.ContainsFunc(fields, func(field Field) bool { return field.Cause == audit.CauseDrift })
	p.Fight = p.Fight.at(p.now, p.kind, p.declared.Spec, drifted)
	if len(fields) == 0 {
		p.Managed = p.live.UID
		return
	}

	p.change = &Change{ID: p.id, Action: policy.Update, Cause: audit.CauseGit, Fields: fields, Source: p.declared.Position}
	if drifted {
		p.change.Cause = audit.CauseDrift
	}
	if claim := p.kind.ExclusiveKeyOf(want); claim != p.kind.ExclusiveKeyOf(have) {
		s.conflict = p.conflict(claim)
	}
	for i := range fields {
		field := &fields[i]
		if field.Held, field.Message = s.hold(*field, p.mode.force); p.change.Held == "" {
			p.change.Held, p.change.Message = field.Held, field.Message
		}
	}
	free, _ := p.change.free()
	next, _ := p.kind.Apply(have, free)
	switch faults := p.kind.NewFaults(have, next); {
	case len(free) == 0:
	case p.kind.Expired(next, p.now):
		p.err = errors.New("the declared time has passed, so it cannot be written; adopt the live one, or delete it")
	case len(faults) == 0:
		p.change.Effects = effects(p.kind, p.live, free)
	case p.change.Held != "":
		p.change.holdAll(p.change.Held, "it waits with the held field, without which "+faults[0])
	default:
		p.err = fmt.Errorf("with the fields that stay as they are live, the result would be invalid: %s", strings.Join(faults, "; "))
	}
}

// conflict says why the resource may not take a claim, or "" if it may. A rival
// that is about to be pruned is none, but the write must wait for that.
func (p *plan) conflict(what string) string {
	if what == "" {
		return ""
	}
	t, self := p.target, p.live.Ref
	for _, rival := range t.Provider.Claimants(self, what) {
		if rival == self {
			continue
		}
		id := rival.In(t.Name)
		if p.desired.declared[rival] == nil && p.mode.only.Selects(id) {
			if leaving := t.plan(rival, p.mode).change; leaving != nil && leaving.Writes() {
				p.after = id
				continue
			}
		}
		return fmt.Sprintf("%s already scales on %s, and two would break scaling. Delete it, or declare its name.", id, what)
	}
	// Of several that are declared and none live, the first goes ahead.
	if rivals := p.desired.claims[claim{self.Kind, self.Scope, what}]; len(rivals) > 1 && rivals[0] != self {
		return fmt.Sprintf("%s is declared to scale on %s too, and two would break scaling. Remove one from Git.", rivals[0].In(t.Name), what)
	}
	return ""
}

// effects says what writing the fields does to what is running.
func effects(kind *policy.Kind, live policy.Live, fields []policy.Field) (lines []string) {
	for _, field := range fields {
		if lowers(field, rangeOf(kind).Max.Last()) {
			lines = shedding(kind, live, policy.Dig[float64](field.To))
		}
	}
	if kind.Restarts {
		lines = append(lines, fmt.Sprintf("restarts the workload's %s (%d running)", kind.Unit, live.Running))
	}
	return lines
}

func shedding(kind *policy.Kind, live policy.Live, most float64) []string {
	if excess := live.Running - int(most); excess > 0 {
		return []string{fmt.Sprintf("sheds %d of the %d running %s", excess, live.Running, rangeOf(kind).Unit)}
	}
	return nil
}
