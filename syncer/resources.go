package syncer

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// resource is what the syncer keeps for one that is declared or remembered.
type resource struct {
	// state is nil until there is something to remember.
	state  atomic.Pointer[plan.State]
	result atomic.Pointer[result]
	// changes counts the events that told of it.
	changes atomic.Uint64
	retry   retry
	// loads counts the changes of what runs under it, and of its symptoms.
	loads   atomic.Uint64
	count   atomic.Pointer[datedCount]
	checkup atomic.Pointer[checkup]
}

// resources holds those of one target, and their locks.
type resources struct {
	mu    sync.Mutex
	byRef map[policy.Ref]*resource
	// locked has a channel for each lock that is held, which unlock closes.
	locked map[policy.Ref]chan struct{}
}

func newResources() *resources {
	return &resources{byRef: map[policy.Ref]*resource{}, locked: map[policy.Ref]chan struct{}{}}
}

// get returns a resource, and adds it if it is new.
func (rs *resources) get(ref policy.Ref) *resource {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.byRef[ref] == nil {
		rs.byRef[ref] = &resource{}
	}
	return rs.byRef[ref]
}

// find returns a resource, or nil.
func (rs *resources) find(ref policy.Ref) *resource {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.byRef[ref]
}

// state returns what is remembered of a resource, or nil.
func (rs *resources) state(ref policy.Ref) *plan.State {
	if r := rs.find(ref); r != nil {
		return r.state.Load()
	}
	return nil
}

// remembered yields the resources that have a state. The loop's body must not
// call rs.
func (rs *resources) remembered() iter.Seq[policy.Ref] {
	return func(yield func(policy.Ref) bool) {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		for ref, r := range rs.byRef {
			if r.state.Load() != nil && !yield(ref) {
				return
			}
		}
	}
}

// lock waits for any other reconcile of the resource to end.
func (rs *resources) lock(ctx context.Context, ref policy.Ref) (*resource, error) {
	for {
		rs.mu.Lock()
		unlocked, held := rs.locked[ref]
		if !held {
			rs.locked[ref] = make(chan struct{})
		}
		rs.mu.Unlock()
		if !held {
			return rs.get(ref), nil
		}
		select {
		case <-unlocked:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// unlock also drops the resource, unless it is to be kept.
func (rs *resources) unlock(ref policy.Ref, keep bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	close(rs.locked[ref])
	delete(rs.locked, ref)
	if !keep {
		delete(rs.byRef, ref)
	}
}

// isAtRest reports whether a resource is in sync, with no reconcile under way.
func (rs *resources) isAtRest(ref policy.Ref) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.byRef[ref]
	if r == nil || rs.locked[ref] != nil {
		return false
	}
	last := r.result.Load()
	return last != nil && last.condition() == InSync
}

// repoint has what is kept of each resource use a revision's declarations, where those
// say the same. It would otherwise keep a second copy of each alive.
func (rs *resources) repoint(declared map[policy.Ref]*plan.Declared) {
	for ref, d := range declared {
		r := rs.find(ref)
		if r == nil {
			continue
		}
		if state := r.state.Load(); state != nil && !policy.IsSameMap(state.Synced, d.Spec) && policy.Identical(state.Synced, d.Spec) {
			shared := *state
			shared.Synced = d.Spec
			r.state.CompareAndSwap(state, &shared)
		}
		if last := r.result.Load(); last != nil && last.condition() == InSync && last.declared.SameAs(d) {
			shared := *last
			shared.declared = d
			r.result.CompareAndSwap(last, &shared)
		}
	}
}
