package syncer

import (
	"context"
	"errors"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// caller makes the API calls that one plan needs, with those of the resources
// that it rests on.
type caller struct {
	planner
	// counts are the answers so far. The two sides of a rename plan for each other.
	counts map[policy.Ref]*plan.Count
}

// makePlan plans again with each answer that the plan asks for.
func (c caller) makePlan(ctx context.Context, ref policy.Ref, in plan.Input) (*plan.Plan, error) {
	if in.ReadErr == nil {
		c.followIntent(ctx, ref, &in)
		c.confirmDependents(ctx, ref, &in)
	}
	inspector, canInspect := c.target.Provider.(policy.Inspector)
	dryRunner, canDryRun := c.target.Provider.(policy.DryRunner)
	for {
		p := plan.Make(in)
		switch result := p.Result; {
		case result.Inspect && canInspect:
			inspect(ctx, inspector, &in)
		// Nobody reads the effects of a write that the daemon is about to make.
		case in.Count == nil && result.CountOf != nil && (result.CountGuards || !c.mode.Daemon || !c.mode.Write):
			in.Count = c.count(ctx, ref, result.CountOf)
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
func (c caller) confirmDependents(ctx context.Context, ref policy.Ref, in *plan.Input) {
	staying := func(dependent policy.Ref) bool {
		return in.Orphan.Leaving[dependent] == "" && c.target.parentOf(dependent) != c.target.parentOf(ref)
	}
	if in.Declared == nil && c.mode.Write && c.target.Prune && slices.ContainsFunc(in.Live.Dependents, staying) {
		c.reread(ctx, ref, in)
	}
}

// reread puts a fresh read in an input. If that fails, the view's next read decides.
func (c caller) reread(ctx context.Context, ref policy.Ref, in *plan.Input) {
	reader, ok := c.target.Provider.(policy.Reader)
	if !ok {
		return
	}
	live, err := reader.Read(ctx, ref)
	if err != nil {
		return
	}
	// The view keeps a read that began later, and no event would tell of the difference.
	if later, err := c.target.get(ref); err == nil && later.ReadAt.After(live.ReadAt) {
		live = later
	}
	in.Live = live
	in.Live.ReadAt = in.Now
	if in.Declared == nil { // the read may be the first to show that it exists
		in.Orphan = c.orphan(ref, *in, func(ref policy.Ref, in plan.Input) (*plan.Plan, error) { return c.makePlan(ctx, ref, in) })
	}
}

// followIntent asks how the last write stands, if its outcome is open.
func (c caller) followIntent(ctx context.Context, ref policy.Ref, in *plan.Input) {
	if tracker, ok := c.target.Provider.(policy.OperationTracker); ok && in.State.Operation() != "" {
		operation, err := tracker.Operation(ctx, ref, in.State.Operation())
		in.Operation = &plan.Operation{Operation: operation, Err: err}
	}
	if in.State.AwaitsRead(in.Now) && in.Live.ReadAt.Before(in.State.Intent.Settles) {
		c.reread(ctx, ref, in)
	}
}

func (c caller) count(ctx context.Context, ref policy.Ref, spec policy.Spec) *plan.Count {
	if c.counts[ref] == nil {
		count := &plan.Count{Err: policy.ErrNoCount}
		if counter, ok := c.target.Provider.(policy.Counter); ok {
			count.Running, count.Err = counter.Count(ctx, ref, spec)
		}
		if errors.Is(count.Err, policy.ErrNoTarget) {
			count = &plan.Count{NoTarget: true}
		}
		c.counts[ref] = count
	}
	return c.counts[ref]
}
