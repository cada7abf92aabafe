package syncer

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// A rename is an orphan whose exclusive key another resource, its successor, is
// declared with. The orphan is deleted only if the successor can follow, and that
// is then written ahead of all else.

// orphan returns what bears on the deletion of a resource that left Git.
func (pl planner) orphan(ref policy.Ref, in plan.Input, makePlan makePlan) plan.Orphan {
	in.Orphan = pl.orphanInGit(ref, in)
	if keep, _ := plan.ReasonToKeep(&in, in.State); keep == "" {
		in.Orphan.OverLimit, in.Orphan.Leaving = pl.overPruneLimit(), pl.leaving(in.Live, makePlan)
		if successor := in.Orphan.Successor; successor != nil {
			in.Orphan.SuccessorBlocked = pl.successorBlocked(successor.Ref, makePlan)
		} else if in.Kind.MayReplace != nil {
			in.Orphan.Replacement, in.Orphan.ReplacementBlocked = pl.replacement(ref, in.Kind, makePlan)
		}
		if in.Orphan.Replacement == "" && in.Kind.Schedules != nil && len(pl.target.rules) > 0 {
			in.Orphan.Replacement, in.Orphan.ReplacementBlocked = pl.heldSchedule(ref, makePlan)
		}
	}
	return in.Orphan
}

// orphanInGit returns the part of that which needs no plan for another resource.
func (pl planner) orphanInGit(ref policy.Ref, in plan.Input) plan.Orphan {
	d := pl.desired()
	orphan := plan.Orphan{Removal: d.removals[ref], Targets: pl.otherTargets(ref, in.Live.Alias)}
	// A deletion cannot be taken back, so a later revision counts too.
	if alias := in.Live.Alias; d.declared[alias] != nil || pl.target.desired().declared[alias] != nil {
		orphan.DeclaredAs = alias.In(pl.target.Name)
	}
	if successors := d.withKey(in.Kind, ref, in.Kind.ExclusiveKeyOf(in.Live.Spec)); len(successors) > 0 {
		orphan.Successor, orphan.SuccessorKind = d.declared[successors[0]], pl.target.Platform.Kind(successors[0].Kind)
		// Where a window may be held, the successor may be created without it.
		if entries := d.calendar.entries(); entries != nil && len(pl.target.rules) == 0 && entries.Freezes(in.Now) == nil {
			orphan.Successor = new(*orphan.Successor)
			orphan.Successor.Declaration = pl.target.effective(entries, orphan.Successor.Declaration, in.Now)
		}
		live, err := pl.target.get(successors[0])
		orphan.SuccessorExists = err == nil && live.Spec != nil
	}
	return orphan
}

func (pl planner) otherTargets(ref, alias policy.Ref) (others []plan.OtherTarget) {
	for _, t := range pl.target.syncer.targets {
		if t == pl.target || t.Platform != pl.target.Platform {
			continue
		}
		theirs := pl.pinned.targets[t.Name]
		other := plan.OtherTarget{Name: t.Name, Invalid: !theirs.usable || theirs.rejected != nil}
		for _, name := range []policy.Ref{alias, ref} {
			// A deletion cannot be taken back, so a later revision counts too.
			if theirs.declared[name] != nil || t.desired().declared[name] != nil {
				live, err := t.get(name)
				other.Declares, other.UID, other.Read = true, live.UID, err == nil && live.Ambiguous == ""
			}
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
	in.Live, in.ReadErr = pl.target.get(ref)
	if in.State == nil || in.ReadErr != nil {
		return in.State == nil
	}
	in.Orphan = pl.orphanInGit(ref, in)
	keep, _ := plan.ReasonToKeep(&in, in.State)
	return keep != ""
}

// successorBlocked says why a successor could not be written once the orphans in
// its way are gone, or is "".
func (pl planner) successorBlocked(ref policy.Ref, makePlan makePlan) string {
	pl.orphansGone = true
	p := pl.planUsing(ref, makePlan)
	switch result := p.Result; {
	case result.Err != nil:
		return result.Err.Error()
	case p.Input.NewKey() == "": // it has taken that place already
		return ""
	case !pl.only.Selects(p.Input.ID):
		return notSelected
	case p.Input.Live.RivalsUnknown != nil:
		return "it waits for " + result.WaitsFor
	case result.Change != nil && result.Change.Hold.Reason != "":
		return wordHeld(result.Change.Hold)
	}
	return ""
}

// dryRunSuccessor fails if the platform would refuse to create an orphan's
// successor, so that a rename cannot leave nothing in its place.
func (t *target) dryRunSuccessor(ctx context.Context, successor *plan.Declared) error {
	dryRunner, ok := t.Provider.(policy.DryRunner)
	if !ok {
		return nil
	}
	live, err := t.get(successor.Ref)
	if err == nil && (live.Spec == nil || live.Generator != policy.Ref{}) {
		err = dryRunner.DryRun(ctx, policy.Write{Action: policy.Create, Live: live, Declared: successor.Declaration})
	}
	if err != nil {
		return fmt.Errorf("it stays, as %s could not take its place: %w. Fix that, or delete this one yourself", successor.Ref.In(t.Name), err)
	}
	return nil
}
