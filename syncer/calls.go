package syncer

import (
	"context"
	"errors"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// askingPlanner makes the API calls that one plan needs, with those of the resources
// that it rests on.
type askingPlanner struct {
	planner
	// counts are the answers so far. The two sides of a rename plan for each other.
	counts map[policy.Ref]*plan.Count
}

// makePlan plans again with each answer that the plan asks for.
func (pl askingPlanner) makePlan(ctx context.Context, ref policy.Ref, in plan.Input) (*plan.Plan, error) {
	if in.ReadErr == nil {
		pl.followIntent(ctx, ref, &in)
		pl.confirmDependents(ctx, ref, &in)
	}
	inspector, canInspect := pl.target.Provider.(policy.Inspector)
	dryRunner, canDryRun := pl.target.Provider.(policy.DryRunner)
	for {
		p := plan.Make(in)
		switch result := p.Result; {
		case result.Inspect && canInspect:
			inspect(ctx, inspector, &in)
		// Nobody reads the effects of a write that the daemon is about to make.
		case in.Count == nil && result.CountOf != nil && (result.CountGuards || !pl.mode.Daemon || !pl.mode.Write):
			in.Count = pl.count(ctx, ref, result.CountOf)
		case in.DryRun == nil && result.DryRunOf != nil && canDryRun:
			write := policy.Write{Action: policy.Update, Live: in.Live, Declared: in.Declared.Declaration, Fields: result.DryRunOf}
			in.DryRun = &plan.DryRun{Err: dryRunner.DryRun(ctx, write)}
		default:
			return p, nil
		}
		// A call that we cut short ourselves is no reason to record a hold.
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

func inspect(ctx context.Context, inspector policy.Inspector, in *plan.Input) {
	var declared *policy.Declaration
	if in.Declared != nil {
		declared = in.Declared.Declaration
	}
	facts, err := inspector.Inspect(ctx, in.Live, declared)
	in.Inspection = &plan.Inspection{Err: err}
	if err == nil {
		in.Live.Facts = facts
	}
}

// confirmDependents reads an orphan again before its dependents hold its deletion. Those
// of another service may have just been pruned, which no poll of its own has seen yet.
func (pl askingPlanner) confirmDependents(ctx context.Context, ref policy.Ref, in *plan.Input) {
	staying := func(dependent policy.Ref) bool {
		return in.Orphan.Leaving[dependent] == "" && pl.target.parentOf(dependent) != pl.target.parentOf(ref)
	}
	if in.Declared == nil && pl.mode.Write && pl.target.Prune && slices.ContainsFunc(in.Live.Dependents, staying) {
		pl.reread(ctx, ref, in)
	}
}

// reread puts a fresh read in an input. If that fails, the view's next read decides.
func (pl askingPlanner) reread(ctx context.Context, ref policy.Ref, in *plan.Input) {
	reader, ok := pl.target.Provider.(policy.Reader)
	if !ok {
		return
	}
	live, err := reader.Read(ctx, ref)
	if err != nil {
		return
	}
	// The view keeps a read that began later, and no event would tell of the difference.
	if later, err := pl.target.get(ref); err == nil && later.ReadAt.After(live.ReadAt) {
		live = later
	}
	in.Live = live
	in.Live.ReadAt = in.Now
	if in.Declared == nil { // the read may be the first to show that it exists
		in.Orphan = pl.orphan(ref, *in, func(ref policy.Ref, in plan.Input) (*plan.Plan, error) { return pl.makePlan(ctx, ref, in) })
	}
}

// followIntent asks how the last write stands, if its outcome is open.
func (pl askingPlanner) followIntent(ctx context.Context, ref policy.Ref, in *plan.Input) {
	if tracker, ok := pl.target.Provider.(policy.OperationTracker); ok && in.State.Operation() != "" {
		operation, err := tracker.Operation(ctx, ref, in.State.Operation())
		in.Operation = &plan.Operation{Operation: operation, Err: err}
	}
	if in.State.AwaitsRead(in.Now) && in.Live.ReadAt.Before(in.State.Intent.Settles) {
		pl.reread(ctx, ref, in)
	}
}

func (pl askingPlanner) count(ctx context.Context, ref policy.Ref, spec policy.Spec) *plan.Count {
	if pl.counts[ref] == nil {
		count := &plan.Count{Err: policy.ErrNoCount}
		if counter, ok := pl.target.Provider.(policy.Counter); ok {
			count.Running, count.Err = counter.Count(ctx, ref, spec)
		}
		if errors.Is(count.Err, policy.ErrNoTarget) {
			count = &plan.Count{NoTarget: true}
		}
		pl.counts[ref] = count
	}
	return pl.counts[ref]
}
