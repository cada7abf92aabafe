package syncer

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// planner gathers the inputs of one target's plans, all for one revision.
type planner struct {
	target *target
	pinned *snapshot
	mode   plan.Mode
	// only is what else the same sync covers.
	only policy.Filter
	// orphansGone has it plan as if the orphans in its way had been deleted.
	orphansGone bool
	// dependedOn are the orphans for which a dependent is being planned. It ends a cycle.
	dependedOn []policy.Ref
	// assumed holds the states that it plans from in place of the remembered ones.
	assumed map[policy.Ref]*plan.State
}

// makePlan makes the plan for a resource's input.
type makePlan func(policy.Ref, plan.Input) (*plan.Plan, error)

func (pl planner) desired() *desired { return pl.pinned.targets[pl.target.Name] }

// plan plans from the view alone, with no I/O.
func (pl planner) plan(ref policy.Ref) *plan.Plan {
	return pl.planUsing(ref, func(_ policy.Ref, in plan.Input) (*plan.Plan, error) { return plan.Make(in), nil })
}

// planWithCalls also asks the platform what the view does not say.
func (pl planner) planWithCalls(ctx context.Context, ref policy.Ref) *plan.Plan {
	asking := askingPlanner{planner: pl, counts: map[policy.Ref]*plan.Count{}}
	return pl.planUsing(ref, func(ref policy.Ref, in plan.Input) (*plan.Plan, error) { return asking.makePlan(ctx, ref, in) })
}

// planUsing gathers a resource's input, and makes its plan. If either fails or
// panics, the plan has that error and changes nothing.
func (pl planner) planUsing(ref policy.Ref, makePlan makePlan) *plan.Plan {
	d, in := pl.desired(), pl.input(ref)
	// Unreviewed files declare only a part, so what they lack has not left Git.
	if !d.usable || in.Declared == nil && (in.State == nil || d.local) {
		in.Declared = nil
		return plan.Skip(in, nil)
	}
	var p *plan.Plan
	err := policy.Recover(func() (err error) {
		pl.observe(ref, &in)
		switch {
		case in.ReadErr != nil:
		case in.Declared == nil:
			in.Orphan = pl.orphan(ref, in, makePlan)
		default:
			in.DeclaredTwice, in.Needed = d.declared[in.Live.Alias] != nil, d.needed[ref] || d.needed[in.Live.Alias]
			leftover := pl.passOverLeftover(&in)
			in.Rivals = append(pl.rivals(ref, &in, makePlan), leftover...)
			in.Missing, in.MissingHeld = pl.missing(ref, &in, makePlan)
		}
		p, err = makePlan(ref, in)
		return err
	})
	if err != nil {
		return plan.Skip(in, err)
	}
	return p
}

// input returns all that needs no look at the view.
func (pl planner) input(ref policy.Ref) plan.Input {
	t, d := pl.target, pl.desired()
	place, _ := t.place() // reading the resource fails in the same way
	return plan.Input{
		ID: ref.In(t.Name), Kind: t.Platform.Kind(ref.Kind), Mode: pl.mode, Now: t.syncer.planTime(),
		Settings: plan.Settings{Grace: t.Grace, Settle: t.Settle, Prune: t.Prune, PruneLimit: t.PruneLimit},
		Revision: plan.Revision{ID: d.revision, Local: d.local, Declarations: len(d.declared)},
		Declared: d.declared[ref], State: cmp.Or(pl.assumed[ref], t.resources.state(ref)), Place: place.ID, ScheduledBounds: d.scheduledBounds[ref],
	}
}

// observe adds the resource from the view, with its ReadAt on the input's clock.
func (pl planner) observe(ref policy.Ref, in *plan.Input) {
	t := pl.target
	in.Live, in.ReadErr = t.get(ref)
	if !in.Live.ReadAt.IsZero() {
		in.Live.ReadAt = in.Now.Add(-time.Since(in.Live.ReadAt))
	}
	pl.addCalendarAndRules(ref, in)
	if in.Rules != nil && in.Kind.Schedules != nil {
		parent := t.parentOf(ref)
		live, _ := t.get(parent) // its own plan has the error
		if declared := pl.desired().declared[parent]; declared != nil {
			live.Spec = policy.Merged(live.Spec, declared.Spec)
		}
		in.ParentCounts = plan.CountsOf(t.Platform.Kind(parent.Kind), live.Spec)
	}
}

// addCalendarAndRules adds the calendar, and the rules for any of a resource's names. A schedule also
// comes under those of what it bounds.
func (pl planner) addCalendarAndRules(ref policy.Ref, in *plan.Input) {
	t := pl.target
	pl.desired().calendar.addTo(in, ref)
	for _, rule := range t.rules {
		selects := func(name policy.Ref) bool {
			return name != policy.Ref{} && (rule.IDs.Selects(name.In(t.Name)) || rule.IDs.Selects(t.parentOf(name).In(t.Name)))
		}
		if selects(ref) || selects(in.Live.Alias) {
			in.Rules = append(in.Rules, rule)
		}
	}
}

// missing returns the declared resources that one comes after and that do not exist, and
// says which of them is held, if any.
func (pl planner) missing(ref policy.Ref, in *plan.Input, makePlan makePlan) (ids []policy.ID, held string) {
	if in.Kind.After == nil {
		return nil, ""
	}
	for _, first := range in.Kind.After(ref, in.Declared.Spec) {
		if live, err := pl.target.get(first); err != nil || live.Spec != nil || live.Ambiguous != "" || pl.desired().declared[first] == nil {
			continue
		}
		ids = append(ids, first.In(pl.target.Name))
		if p := pl.planAlone(first, makePlan); p.Result.Err == nil && whyStuck(p) != "" {
			held = fmt.Sprintf("it needs %s, whose creation is held (%s). That hold says what to do.", p.Input.ID, p.Result.Change.Hold.Reason)
		}
	}
	return ids, held
}
