package syncer

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

var errNoCount = errors.New("the platform does not report it")

// planner gathers the inputs of one target's plans, all for one revision.
type planner struct {
	target *target
	pinned *snapshot
	mode   plan.Mode
	// only is what else the same sync covers.
	only policy.Filter
}

// makePlan makes the plan for a resource's input.
type makePlan func(policy.Ref, plan.Input) (*plan.Plan, error)

func (pl planner) desired() *desired { return pl.pinned.targets[pl.target.Name] }

// plan plans from the view alone, with no I/O.
func (pl planner) plan(ref policy.Ref) *plan.Plan {
	return pl.planUsing(ref, func(_ policy.Ref, in plan.Input) (*plan.Plan, error) { return plan.Make(in), nil })
}

// planWithCalls also asks the platform what the view does not say: how a long
// write stands, and what runs.
func (pl planner) planWithCalls(ctx context.Context, ref policy.Ref) *plan.Plan {
	return pl.planUsing(ref, func(ref policy.Ref, in plan.Input) (*plan.Plan, error) {
		provider := pl.target.Provider
		if tracker, ok := provider.(policy.OperationTracker); ok && in.ReadErr == nil && in.State.Operation() != "" {
			operation, err := tracker.Operation(ctx, ref, in.State.Operation())
			in.Operation = &plan.Operation{Operation: operation, Err: err}
		}
		p := plan.Make(in)
		// Nobody reads the effects of a write that the daemon is about to make.
		if p.Result.CountOf == nil || !p.Result.CountGuards && pl.mode.Daemon && pl.mode.Write {
			return p, nil
		}
		in.Count = &plan.Count{Err: errNoCount}
		if counter, ok := provider.(policy.Counter); ok {
			in.Count.Running, in.Count.Err = counter.Count(ctx, ref, p.Result.CountOf)
		}
		// A count that we cut short ourselves is no reason to record a hold.
		if in.Count.Err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return plan.Make(in), nil
	})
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
			in.Orphan = pl.orphan(ref, in)
		default:
			in.Rivals, in.Missing = pl.rivals(ref, &in, makePlan), pl.missing(ref, &in)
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

// rivals returns those that stand between a resource and the exclusive key that a
// write would give it.
func (pl planner) rivals(ref policy.Ref, in *plan.Input, makePlan makePlan) (rivals []plan.Rival) {
	t, d, key := pl.target, pl.desired(), in.NewKey()
	if key == "" {
		return nil
	}
	for _, other := range t.Provider.Claimants(ref, key) {
		if other == ref {
			continue
		}
		rival := plan.Rival{ID: other.In(t.Name), Live: true}
		rival.Pruning = d.declared[other] == nil && pl.only.Selects(rival.ID) && pl.planUsing(other, makePlan).Deletes()
		rivals = append(rivals, rival)
	}
	// Of several that are declared and none live, the first goes ahead.
	if declared := d.withKey(in.Kind, ref.Scope, key); len(declared) > 1 && declared[0] != ref {
		rivals = append(rivals, plan.Rival{ID: declared[0].In(t.Name)})
	}
	return rivals
}

// missing returns the declared resources that one comes after, and that do not exist.
func (pl planner) missing(ref policy.Ref, in *plan.Input) (ids []policy.ID) {
	if in.Kind.After == nil {
		return nil
	}
	for _, first := range in.Kind.After(ref, in.Declared.Spec) {
		if live, err := pl.target.get(first); err == nil && live.Spec == nil && pl.desired().declared[first] != nil {
			ids = append(ids, first.In(pl.target.Name))
		}
	}
	return ids
}

// orphan returns what bears on the deletion of a resource that left Git.
func (pl planner) orphan(ref policy.Ref, in plan.Input) plan.Orphan {
	d := pl.desired()
	in.Orphan = plan.Orphan{Commits: d.removals[ref], Targets: pl.otherTargets(ref)}
	if successors := d.withKey(in.Kind, ref.Scope, in.Kind.ExclusiveKeyOf(in.Live.Spec)); len(successors) > 0 {
		in.Orphan.Successor, in.Orphan.SuccessorKind = d.declared[successors[0]], pl.target.Platform.Kind(successors[0].Kind)
	}
	if keep, _ := plan.ReasonToKeep(&in, in.State); keep == "" {
		in.Orphan.OverLimit = pl.overPruneLimit()
	}
	return in.Orphan
}

func (pl planner) otherTargets(ref policy.Ref) (others []plan.OtherTarget) {
	for _, t := range pl.target.syncer.targets {
		if t == pl.target || t.Platform != pl.target.Platform {
			continue
		}
		theirs := pl.pinned.targets[t.Name]
		other := plan.OtherTarget{
			Name: t.Name, Invalid: !theirs.usable || theirs.rejected != nil,
			// A deletion cannot be taken back, so a later revision counts too.
			Declares: theirs.declared[ref] != nil || t.desired().declared[ref] != nil,
		}
		if other.Declares {
			live, err := t.get(ref)
			other.UID, other.Read = live.UID, err == nil
		}
		others = append(others, other)
	}
	return others
}

// overPruneLimit reports whether more deletions are pending than the limit allows.
// It is asked for each of them, so it looks at no more orphans than it must.
func (pl planner) overPruneLimit() bool {
	limit := pl.target.PruneLimit
	for sample := min(limit, math.MaxInt32-1) + 1; ; sample *= 8 {
		orphans := pl.target.orphans(pl.desired(), sample)
		if len(orphans) <= limit {
			return false
		}
		all := len(orphans) < sample
		if pending := slices.DeleteFunc(orphans, pl.isKept); len(pending) > limit || all {
			return len(pending) > limit
		}
	}
}

// isKept reports whether an orphan is known to need no deletion.
func (pl planner) isKept(ref policy.Ref) bool {
	in := pl.input(ref)
	if in.Live, in.ReadErr = pl.target.get(ref); in.State == nil || in.ReadErr != nil {
		return in.State == nil
	}
	in.Orphan.Targets = pl.otherTargets(ref)
	keep, _ := plan.ReasonToKeep(&in, in.State)
	return keep != ""
}
