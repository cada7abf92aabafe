package syncer

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// Past is what Git shows of the time before a source's latest revision. It stands in for
// the history of a daemon that has worked on each revision in turn.
type Past struct {
	// Base is the last revision before, and Earlier yields those before that, newest first.
	Base    *Revision
	Earlier iter.Seq[*Revision]
	// Shallow is set where Earlier may end too soon.
	Shallow bool
	// Proposed is set where the latest revision is yet to be merged, so nothing live comes from it.
	Proposed bool
	// Batch are the revisions after the base whose resources may have been created, and have
	// left Git since, newest first.
	Batch []*Revision
	// Later are revisions between the base and the latest that matter, oldest first.
	Later []*Revision
}

// baseline is how a target stood at the base.
type baseline struct {
	// err says why some of it could not be read.
	err     error
	results map[policy.Ref]*result
}

// AssumePast gives a syncer that has no store and no history the one that a past implies.
func (s *Syncer) AssumePast(ctx context.Context, past Past, selection Selection) error {
	latest, err := s.options.Source.Read(ctx)
	if err != nil {
		return err
	}
	if _, err := s.assumePast(ctx, past.withLastGood().withBatch(latest), latest, selection); err != nil {
		return err
	}
	for _, revision := range past.Later {
		if err := s.acceptRevision(ctx, revision); err != nil {
			return err
		}
	}
	return nil
}

// withLastGood puts in the place of a target's invalid base the last revision that it took.
func (past Past) withLastGood() Past {
	base := *past.Base
	base.Targets = maps.Clone(base.Targets)
	for name, documents := range base.Targets {
		if len(documents.Faults) == 0 {
			continue
		}
		base.Targets[name] = Documents{}
		for documents := range past.goodOnes(name) {
			base.Targets[name] = documents
			break
		}
	}
	past.Base = &base
	return past
}

// withBatch adds to the base the last declaration of each resource that only the batch has.
func (past Past) withBatch(latest *Revision) Past {
	base := *past.Base
	base.Targets = maps.Clone(base.Targets)
	for name, documents := range base.Targets {
		seen := map[policy.Ref]bool{}
		for _, declaration := range documents.Declarations {
			seen[declaration.Ref] = true
		}
		for _, declaration := range latest.Targets[name].Declarations {
			seen[declaration.Ref] = seen[declaration.Ref] || len(latest.Targets[name].Faults) == 0
		}
		documents.Declarations = slices.Clone(documents.Declarations)
		for between := range (Past{Earlier: slices.Values(past.Batch)}).goodOnes(name) {
			for _, declaration := range between.Declarations {
				if !seen[declaration.Ref] {
					seen[declaration.Ref], documents.Declarations = true, append(documents.Declarations, declaration)
				}
			}
		}
		base.Targets[name] = documents
	}
	past.Base = &base
	return past
}

// goodOnes yields a target's part of each earlier revision that it took.
func (past Past) goodOnes(target string) iter.Seq[Documents] {
	return func(yield func(Documents) bool) {
		for revision := range past.Earlier {
			if documents := revision.Targets[target]; len(documents.Faults) == 0 && !yield(documents) {
				return
			}
		}
	}
}

// assumePast leaves the syncer at the base, with all that latest needs in the views.
func (s *Syncer) assumePast(ctx context.Context, past Past, latest *Revision, selection Selection) (map[*target]*baseline, error) {
	if err := s.acceptRevision(ctx, past.Base); err != nil {
		return nil, err
	}
	baselines := map[*target]*baseline{}
	var reading sync.WaitGroup
	for _, t := range s.targets {
		refs := t.refs(t.desired())
		for _, declaration := range latest.Targets[t.Name].Declarations {
			refs = append(refs, declaration.Ref)
		}
		if !selection.Reaches(t.Name) || t.Implicit && len(refs) == 0 && !selection.Narrows() {
			continue
		}
		if !t.Prune { // the limit counts every orphan
			refs = t.selectRefs(selection.IDs, refs)
		}
		atBase := &baseline{results: map[policy.Ref]*result{}}
		baselines[t] = atBase
		reading.Go(func() {
			slices.SortFunc(refs, policy.Ref.Compare)
			atBase.err = t.load(ctx, slices.Compact(refs), false)
			t.assumeInSync(t.refs(t.desired()))
			t.assumeHeld(ctx, past, t.refs(t.desired()))
		})
	}
	reading.Wait()
	if err := s.assumeHeldRemovals(ctx, past, latest, baselines); err != nil {
		return nil, err
	}
	for t, atBase := range baselines {
		t.planBase(ctx, atBase)
	}
	return baselines, ctx.Err()
}

// asDaemon returns a planner that plans as the daemon would, at the latest revision.
func (t *target) asDaemon() planner {
	return planner{target: t, pinned: t.syncer.latest.Load(), mode: plan.Mode{Daemon: true}}
}

// assumeInSync remembers each resource as having been in sync with its declaration.
func (t *target) assumeInSync(refs []policy.Ref) {
	place, _ := t.place() // reading the resource fails in the same way
	for _, ref := range refs {
		live, _ := t.get(ref) // its plan has the error
		t.resources.get(ref).state.Store(&plan.State{Place: place.ID, Managed: live.UID, Synced: t.desired().declared[ref].Spec})
	}
}

// planBase plans for each resource at the base, and keeps the state that this leads to.
func (t *target) planBase(ctx context.Context, atBase *baseline) {
	pl, items := t.asDaemon(), itemsOf(t.refs(t.desired()))
	forEach(items, func(it *item) {
		p := pl.planWithCalls(ctx, it.ref)
		it.result = resultOf(p, 0)
		if !p.Next.Forget {
			t.resources.get(it.ref).state.Store(&p.Next.State)
		}
	})
	for _, it := range items {
		atBase.results[it.ref] = it.result
	}
}
