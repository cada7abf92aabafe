package syncer

import (
	"context"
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
	c := caller{planner: pl, counts: map[policy.Ref]*plan.Count{}}
	return pl.planUsing(ref, func(ref policy.Ref, in plan.Input) (*plan.Plan, error) { return c.makePlan(ctx, ref, in) })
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
		in.Live, in.ReadErr = pl.read(ref, in.Now)
		switch {
		case in.ReadErr != nil:
		case in.Declared == nil:
			in.Orphan = pl.orphan(ref, in, makePlan)
		default:
			in.DeclaredTwice, in.Needed = d.declared[in.Live.Alias] != nil, d.needed[ref] || d.needed[in.Live.Alias]
			leftover := pl.passOverLeftover(&in)
			in.Rivals, in.Missing = append(pl.rivals(ref, &in, makePlan), leftover...), pl.missing(ref, &in)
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
		ID: ref.In(t.Name), Kind: t.Platform.Kind(ref.Kind), Mode: pl.mode, Now: t.syncer.now(),
		Settings: plan.Settings{Grace: t.Grace, Settle: t.Settle, Prune: t.Prune, PruneLimit: t.PruneLimit},
		Revision: plan.Revision{ID: d.revision, Local: d.local, Declarations: len(d.declared)},
		Declared: d.declared[ref], State: t.resources.state(ref), Place: place.ID, ScheduledBounds: d.scheduledBounds[ref],
	}
}

// read returns a resource from the view, with its ReadAt on the clock of now.
func (pl planner) read(ref policy.Ref, now time.Time) (policy.Live, error) {
	live, err := pl.target.get(ref)
	if !live.ReadAt.IsZero() {
		live.ReadAt = now.Add(-time.Since(live.ReadAt))
	}
	return live, err
}

// missing returns the declared resources that one comes after, and that do not exist.
func (pl planner) missing(ref policy.Ref, in *plan.Input) (ids []policy.ID) {
	if in.Kind.After == nil {
		return nil
	}
	for _, first := range in.Kind.After(ref, in.Declared.Spec) {
		if live, err := pl.target.get(first); err == nil && live.Spec == nil && live.Ambiguous == "" && pl.desired().declared[first] != nil {
			ids = append(ids, first.In(pl.target.Name))
		}
	}
	return ids
}
