package syncer

import (
	"maps"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// linkPredecessors gives each declaration that is new, or yet to be created, the predecessor with its
// name or its exclusive key, and drops the removals that have then served their purpose.
func (u *update) linkPredecessors(t *target) {
	// What has only just left comes first.
	refs := slices.SortedFunc(maps.Keys(u.to.removals), policy.Ref.Compare)
	earlier := slices.DeleteFunc(slices.Clone(refs), func(ref policy.Ref) bool { return u.from.declared[ref] != nil })
	latest := slices.DeleteFunc(refs, func(ref policy.Ref) bool { return u.from.declared[ref] == nil })
	for _, ref := range slices.Concat(latest, earlier) {
		removal := u.to.removals[ref]
		successors := u.to.withKey(t.Platform.Kind(ref.Kind), ref, removal.Key)
		for _, successor := range append(slices.Clip(successors), ref) {
			next, state := u.to.declared[successor], t.resources.state(successor)
			hasExisted := u.from.declared[successor] != nil && state != nil && state.Synced != nil
			if next != nil && !hasExisted && removal.Predecessor.Outranks(next.Predecessor) {
				next.Predecessor = removal.Predecessor
				u.changed, u.toStore = append(u.changed, successor), append(u.toStore, successor)
			}
		}
		if u.to.declared[ref] != nil || len(successors) > 0 && u.from.declared[ref] == nil && t.resources.state(ref) == nil {
			delete(u.to.removals, ref)
		}
	}
}

// linkRenamedSchedules takes a new schedule for a rename of the one most like it that has just left
// the same parent, as no exclusive key tells.
func (u *update) linkRenamedSchedules(t *target) {
	for _, ref := range u.changed {
		next, kind := u.to.declared[ref], t.Platform.Kind(ref.Kind)
		if kind.Schedules == nil || u.from.declared[ref] != nil {
			continue
		}
		var nearest policy.Spec
		for _, sibling := range u.from.children[t.parentOf(ref)] {
			state := t.resources.state(sibling)
			if sibling.Kind != ref.Kind || u.to.declared[sibling] != nil || state == nil || state.Synced == nil {
				continue
			}
			if nearest == nil || len(kind.Diff(state.Synced, next.Spec)) < len(kind.Diff(nearest, next.Spec)) {
				nearest = state.Synced
			}
		}
		if nearest != nil {
			next.Predecessor = &plan.Predecessor{Counts: plan.CountsOf(kind, nearest)}
		}
	}
}
