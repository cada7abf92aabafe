package syncer

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// assumeHeld finds the differences from the base that are no drift, but commits which the
// daemon has not applied: something holds them, and Git declared the live value before.
func (t *target) assumeHeld(ctx context.Context, past Past, refs []policy.Ref) {
	pl := t.asDaemon()
	for _, ref := range refs {
		if pl.plan(ref).Result.Change == nil {
			continue
		}
		// An enforcing daemon would have reverted these by now, were they only drift.
		var revertible []policy.Field
		if asDrift := pl.planWithCalls(ctx, ref); t.Enforce {
			revertible = asDrift.Result.FreeFields()
		}
		t.assumePredecessor(ctx, past, ref)
		p := pl.planAsCommit(ctx, ref)
		change, state := p.Result.Change, *t.resources.state(ref)
		isStuck := func(hold plan.Hold) bool { return hold.Reason != "" || p.Result.Err != nil || !t.Enforce }
		switch {
		case change == nil:
		case change.Action == policy.Create && isStuck(change.Hold):
			state.Synced = nil
		case change.Action == policy.Update:
			for _, field := range change.Fields {
				if field.Entailed {
					continue
				}
				neverApplied := slices.ContainsFunc(revertible, func(other policy.Field) bool { return other.Path.Equal(field.Path) })
				if value := (fieldPast{past, p, field, neverApplied}).lastInSync(isStuck(field.Hold)); !policy.Identical(value, field.To) {
					state.Synced = p.Input.Kind.Set(state.Synced, field.Path, value)
				}
			}
		}
		t.resources.get(ref).state.Store(&state)
	}
}

// assumePredecessor gives a resource that does not exist what Git declared in its place before,
// where that holds its creation: it allowed less than runs now, or the step from it breaks a rule.
func (t *target) assumePredecessor(ctx context.Context, past Past, ref policy.Ref) {
	declared, kind := t.desired().declared[ref], t.Platform.Kind(ref.Kind)
	if live, err := t.get(ref); err != nil || live.Spec != nil || declared == nil || declared.Predecessor != nil || kind.Ranges == nil {
		return
	}
	inItsPlace := t.inPlaceOf(declared)
	creation := func() *plan.Change { return cmp.Or(t.asDaemon().planAsCommit(ctx, ref).Result.Change, &plan.Change{}) }
	wasAbsent := !slices.ContainsFunc(past.Base.Targets[t.Name].Declarations, inItsPlace)
	if len(creation().Effects) == 0 && (wasAbsent || len(t.rules) == 0) {
		return // reading the earlier revisions is slow
	}
	for documents := range past.goodOnes(t.Name) {
		i := slices.IndexFunc(documents.Declarations, inItsPlace)
		if i < 0 {
			wasAbsent = true
			continue
		}
		former := &plan.Declared{Declaration: documents.Declarations[i]}
		declared.Predecessor = former.AsPredecessor(t.Platform.Kind(former.Ref.Kind), &plan.State{Synced: former.Spec})
		if wasAbsent && declared.Predecessor != nil {
			declared.Predecessor = declared.Predecessor.LongGone()
		}
		if wasAbsent || creation().Hold.Reason == plan.BrokenRule {
			return
		}
		declared.Predecessor = nil
		if !reflect.DeepEqual(plan.CountsOf(kind, former.Spec), plan.CountsOf(kind, declared.Spec)) {
			return
		}
	}
}

// inPlaceOf returns a test for the earlier declarations that one follows: those with its name,
// and those with its exclusive key that have left Git.
func (t *target) inPlaceOf(declared *plan.Declared) func(*policy.Declaration) bool {
	ref, kind := declared.Ref, t.Platform.Kind(declared.Ref.Kind)
	key := kind.ExclusiveKeyOf(declared.Spec)
	return func(d *policy.Declaration) bool {
		other := t.Platform.Kind(d.Ref.Kind)
		return d.Ref == ref || key != "" && t.desired().declared[d.Ref] == nil && other.ExclusiveKeyOf(d.Spec) == key && other.KeyScope(d.Ref) == kind.KeyScope(ref)
	}
}

// assumeHeldRemovals remembers the resources that left Git before the base, and are live
// only because their deletion is held. A later revision may end that hold.
func (s *Syncer) assumeHeldRemovals(ctx context.Context, past Past, latest *Revision, baselines map[*target]*baseline) error {
	before := *past.Base
	before.Targets = maps.Clone(before.Targets)
	removed, oldest := map[*target][]policy.Ref{}, 0
	for t := range baselines {
		documents := before.Targets[t.Name]
		// What was never created may be the successor of one of them.
		existing := slices.DeleteFunc(slices.Clone(documents.Declarations), func(d *policy.Declaration) bool { return t.resources.state(d.Ref).Synced == nil })
		mayHold := len(existing) < len(documents.Declarations) || t.desired().calendar.entries().Freezes(s.now()) != nil
		matters := mayHold || past.Proposed && t.mayFreeDeletions(documents, latest.Targets[t.Name])
		if !t.Prune || !matters {
			continue // reading the earlier revisions is slow
		}
		for _, last := range t.removedEarlier(past) {
			existing, removed[t] = append(existing, last.Declaration), append(removed[t], last.Ref)
			// Moves are looked for from there.
			if last.age > oldest {
				before.ID, oldest = last.revision, last.age
			}
		}
		documents.Declarations = existing
		before.Targets[t.Name] = documents
	}
	if len(removed) == 0 {
		return nil
	}
	if err := s.acceptRevision(ctx, &before); err != nil {
		return err
	}
	for t, refs := range removed {
		t.assumeInSync(refs)
		t.assumeHeld(ctx, past, refs)
	}
	if err := s.acceptRevision(ctx, past.Base); err != nil {
		return err
	}
	for t, refs := range removed {
		for _, ref := range refs {
			// Had nothing held it, it would be gone, so this one was released or made again.
			if p := t.asDaemon().planWithCalls(ctx, ref); p.Input.Orphan.Successor == nil && (p.Result.Change == nil || p.Result.Change.Writes()) {
				t.resources.get(ref).state.Store(nil)
			}
		}
	}
	return nil
}

// mayFreeDeletions reports whether the step from the base could end a hold on some: a file that
// was not read goes, or a live resource is declared, which may bring the rest within the limit.
func (t *target) mayFreeDeletions(base, latest Documents) bool {
	stillUnread := whyUnreadIn(latest)
	return slices.ContainsFunc(base.Unread, func(p policy.Problem) bool { return stillUnread[p.File] == "" }) ||
		slices.ContainsFunc(latest.Declarations, func(d *policy.Declaration) bool { return t.isLiveAndUndeclared(d.Ref) })
}

func (t *target) isLiveAndUndeclared(ref policy.Ref) bool {
	if t.desired().declared[ref] != nil {
		return false
	}
	live, err := t.get(ref)
	return err == nil && live.Spec != nil
}

// lastDeclaration is a resource as the last revision to have it declared it.
type lastDeclaration struct {
	*policy.Declaration
	revision string
	// age counts the revisions from that one to the base.
	age int
}

// removedEarlier returns the last declaration of each live resource that has left Git.
func (t *target) removedEarlier(past Past) (removed []lastDeclaration) {
	seen, age := map[policy.Ref]bool{}, 0
	for revision := range past.Earlier {
		age++
		documents := revision.Targets[t.Name]
		if len(documents.Faults) > 0 {
			continue
		}
		for _, declaration := range documents.Declarations {
			if !seen[declaration.Ref] && t.isLiveAndUndeclared(declaration.Ref) {
				removed = append(removed, lastDeclaration{declaration, revision.ID, age})
			}
			seen[declaration.Ref] = true
		}
	}
	return removed
}
