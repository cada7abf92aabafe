package syncer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// firstReadTimeout is how long a request waits for the daemon's first read of a target.
const firstReadTimeout = 30 * time.Second

// loaded is a target that has been read for a request.
type loaded struct {
	target *target
	// refs are the selected resources, and err says why some could not be read.
	refs []policy.Ref
	err  error
}

// loadEach reads the targets side by side, and calls work for each with its index.
// allScopes has it read more than the scopes of the selected resources.
func loadEach(ctx context.Context, targets []*target, pinned *snapshot, only policy.Filter, allScopes bool, work func(int, loaded)) {
	var reading, working sync.WaitGroup
	reading.Add(len(targets))
	for i, t := range targets {
		working.Go(func() {
			d := pinned.targets[t.Name]
			all := t.refs(d)
			selected := t.selectRefs(only, all)
			prunes := t.Prune && len(t.orphans(d, 1)) > 0
			needed := selected
			if prunes {
				needed = all // the limit counts every orphan
			}
			task := policy.StartTask(ctx, t.Name+": reading", 0)
			err := t.load(ctx, needed, allScopes)
			task.End()
			reading.Done()
			if prunes {
				reading.Wait() // pruning asks the other targets whether they hold the same object
			}
			work(i, loaded{t, selected, err})
		})
	}
	working.Wait()
}

// load brings the view of some resources up to date.
func (t *target) load(ctx context.Context, refs []policy.Ref, allScopes bool) (err error) {
	if t.syncer.isDaemon() {
		err = t.awaitFirstRead(ctx, refs)
	} else {
		err = t.connect(ctx)
	}
	if err != nil {
		return err
	}
	interest := interestIn(refs)
	if allScopes {
		interest.Scopes = nil
	}
	return t.Provider.Load(ctx, interest)
}

// awaitFirstRead waits for the daemon's first read of some resources, good or bad.
// It fails unless the daemon has connected.
func (t *target) awaitFirstRead(ctx context.Context, refs []policy.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, firstReadTimeout)
	defer cancel()
	isUnread := func(ref policy.Ref) bool {
		_, err := t.get(ref)
		return errors.Is(err, policy.ErrNotRead)
	}
	for {
		_, err := t.health()
		if len(refs) > 0 && !slices.ContainsFunc(refs, isUnread) || len(refs) == 0 && !errors.Is(err, policy.ErrNotRead) {
			break
		}
		if t.isIdle(t.desired()) || !policy.Sleep(ctx, 10*time.Millisecond) {
			break
		}
	}
	_, err := t.place()
	return err
}

// interestIn returns what must be read for some resources.
func interestIn(refs []policy.Ref) policy.Interest {
	kinds, scopes := map[string]bool{}, map[string]bool{}
	for _, ref := range refs {
		kinds[ref.Kind], scopes[ref.Scope] = true, true
	}
	return policy.Interest{Kinds: slices.Sorted(maps.Keys(kinds)), Scopes: slices.Sorted(maps.Keys(scopes)), Refs: refs}
}
