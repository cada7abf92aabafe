package syncer

import (
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// An orphan is pruned after what depends on it has gone, and after what may replace it has come.

// leaving returns the dependents of an orphan that are about to be pruned, or pointed at
// something else, each with what the orphan then waits for.
func (pl planner) leaving(orphan policy.Live, makePlan makePlan) map[policy.Ref]string {
	if len(orphan.Dependents) == 0 || slices.Contains(pl.dependedOn, orphan.Ref) {
		return nil
	}
	pl.dependedOn = append(slices.Clip(pl.dependedOn), orphan.Ref)
	leaving := map[policy.Ref]string{}
	for _, ref := range orphan.Dependents {
		id := ref.In(pl.target.Name)
		if pl.isSelectedOrphan(ref) && pl.planUsing(ref, makePlan).Deletes() || pl.isGoneFrom(orphan.Ref, ref) {
			leaving[ref] = fmt.Sprintf("%s to be pruned", id)
		} else if pl.only.Selects(id) && pl.letsGo(ref, orphan, makePlan) {
			leaving[ref] = fmt.Sprintf("%s to be updated", id)
		}
	}
	return leaving
}

// isGoneFrom reports whether a child has been pruned since its parent was read.
func (pl planner) isGoneFrom(parent, child policy.Ref) bool {
	live, err := pl.target.get(child)
	return err == nil && live.Spec == nil && pl.target.parentOf(child) == parent
}

// letsGo reports whether Git no longer has a dependent come after an orphan, and nothing
// holds that update.
func (pl planner) letsGo(ref policy.Ref, orphan policy.Live, makePlan makePlan) bool {
	in := pl.input(ref)
	if in.Declared == nil || in.Kind.After == nil {
		return false
	}
	if first := in.Kind.After(ref, in.Declared.Spec); slices.Contains(first, orphan.Ref) || slices.Contains(first, orphan.Alias) {
		return false
	}
	p := pl.planAlone(ref, makePlan)
	return p.Result.Change != nil && whyStuck(p) == ""
}

// planAlone plans for a declared resource without its rivals, since those may plan for the
// orphan that is asking.
func (pl planner) planAlone(ref policy.Ref, makePlan makePlan) *plan.Plan {
	in := pl.input(ref)
	pl.observe(ref, &in)
	in.Missing, in.MissingHeld = pl.missing(ref, &in, makePlan)
	p, err := makePlan(ref, in)
	if err != nil {
		return plan.Skip(in, err)
	}
	return p
}

// whyStuck says why a plan's change is neither due nor under way, or is "".
func whyStuck(p *plan.Plan) string {
	switch change := p.Result.Change; {
	case p.Result.Err != nil:
		return p.Result.Err.Error()
	case change != nil && change.Hold.Reason != "" && p.Next.Intent == nil:
		return wordHeld(change.Hold)
	}
	return ""
}

// notSelected and wordHeld say why a resource cannot take an orphan's place.
const notSelected = "it is not selected. Give --id for both."

func wordHeld(hold plan.Hold) string {
	return fmt.Sprintf("that is held (%s): %s", hold.Reason, hold.Message)
}

// replacement returns a declared resource that has never existed, and may be meant to take
// an orphan's place. Of several, it takes the first that cannot be created, with the reason.
func (pl planner) replacement(orphan policy.Ref, kind *policy.Kind, makePlan makePlan) (id policy.ID, blocked string) {
	var added []policy.Ref
	for ref := range pl.desired().declared {
		if ref.Kind != orphan.Kind || !kind.MayReplace(orphan, ref) {
			continue
		}
		if state := pl.target.resources.state(ref); state == nil || state.Synced == nil {
			added = append(added, ref)
		}
	}
	slices.SortFunc(added, policy.Ref.Compare)
	for _, ref := range added {
		if live, _ := pl.target.get(ref); live.Spec != nil || kind.Expired(pl.desired().declared[ref].Spec, pl.target.syncer.planTime()) {
			continue
		}
		id = ref.In(pl.target.Name)
		if !pl.only.Selects(id) {
			return id, notSelected
		}
		if why := whyStuck(pl.planAlone(ref, makePlan)); why != "" {
			return id, why
		}
	}
	return id, ""
}

// heldSchedule returns a new schedule of an orphan's parent that breaks a rule, with that
// hold's message. It may be the orphan under another name. One that is not held need not be
// created first, and AWS may refuse two that run at one time.
func (pl planner) heldSchedule(orphan policy.Ref, makePlan makePlan) (id policy.ID, blocked string) {
	for _, ref := range pl.desired().children[pl.target.parentOf(orphan)] {
		if state := pl.target.resources.state(ref); ref.Kind != orphan.Kind || state != nil && state.Synced != nil {
			continue
		}
		if p := pl.planAlone(ref, makePlan); p.Result.Change != nil && p.Result.Change.Hold.Reason == plan.BrokenRule {
			return p.Input.ID, whyStuck(p)
		}
	}
	return "", ""
}
