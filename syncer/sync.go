package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

const (
	longestSettleWait = 15 * time.Second
	// longestRemovalWait is how long a sync gives the finalizers of a renamed resource.
	longestRemovalWait = 30 * time.Second
	// longestOperationWait is how long a sync follows a write that is still running.
	longestOperationWait = 10 * time.Minute
	rereadInterval       = time.Second / 2
)

var operationBackoff = policy.Backoff{First: rereadInterval, Longest: 5 * time.Second}

// syncAll reconciles each resource for a person's sync. If approved is not nil, it
// holds the only changes that may be made.
func (pl planner) syncAll(ctx context.Context, refs []policy.Ref, approved []Change) []*item {
	t, items := pl.target, itemsOf(refs)
	shown := map[policy.ID]*Change{}
	for i := range approved {
		shown[approved[i].ID] = &approved[i]
	}
	byRef := map[policy.Ref]*item{}
	for _, it := range items {
		byRef[it.ref] = it
		if approved != nil {
			it.approved = cmp.Or(shown[it.ref.In(t.Name)], &Change{})
		}
	}

	// Deletions go first.
	orphans := filter(items, func(it *item) bool { return pl.desired().declared[it.ref] == nil })
	pl.syncOrphans(ctx, orphans, byRef)
	pl.awaitSuccessors(ctx, orphans)
	pl.syncInRounds(ctx, items)
	for _, it := range orphans {
		if it.successor != nil && it.successor.result.change != nil {
			it.result = it.result.warned(fmt.Sprintf("its deletion was sent, and %s has not taken its place; run sync again", it.successor.ref.In(t.Name)))
		}
	}
	_ = t.syncer.updateStored([]*target{t}, nil) // keeps the time of this read
	return items
}

// syncOrphans creates each renamed resource straight after the deletion of its old one, so
// that its workload is not left unscaled for the rest of the sync.
func (pl planner) syncOrphans(ctx context.Context, orphans []*item, byRef map[policy.Ref]*item) {
	pl.forEachShown(ctx, "syncing what left Git", orphans, func(it *item) {
		successor := pl.syncOne(ctx, it, syncPriority)
		if successor == nil || byRef[*successor] == nil || it.attempt == nil || it.attempt.outcome == audit.Failed {
			return
		}
		it.successor = byRef[*successor]
		// Not even an interrupt parts the two.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		pl.syncOne(ctx, it.successor, repairPriority)
	})
}

// syncInRounds goes on for as long as a round creates or confirms what others wait for.
func (pl planner) syncInRounds(ctx context.Context, pending []*item) {
	for {
		pl.forEachShown(ctx, "syncing", pending, func(it *item) { pl.syncOne(ctx, it, syncPriority) })
		pl.awaitOperations(ctx, pending)
		pl.settleSoon(ctx, pending)
		waiting := filter(pending, func(it *item) bool { return it.attempt == nil && it.result.isWaiting() })
		if len(waiting) == 0 || len(waiting) == len(pending) {
			for _, it := range waiting {
				it.result = it.result.failed(errors.New("it waits for " + it.result.waitsFor))
			}
			return
		}
		pending = waiting
		for _, it := range pending {
			it.started.Store(false)
		}
	}
}

// awaitSuccessors syncs each renamed resource as soon as the old one is gone, with
// all that it generated.
func (pl planner) awaitSuccessors(ctx context.Context, orphans []*item) {
	defer policy.StartTask(ctx, pl.target.Name+": waiting for renamed resources to be deleted", 0).End()
	readOnly := pl
	readOnly.mode.Write = false
	for deadline := time.Now().Add(longestRemovalWait); time.Now().Before(deadline); {
		orphans = filter(orphans, func(it *item) bool {
			return it.successor != nil && it.attempt.outcome == audit.Applied && it.successor.attempt == nil && it.successor.result.isWaiting()
		})
		if len(orphans) == 0 || !policy.Sleep(ctx, rereadInterval) {
			return
		}
		_ = pl.target.load(ctx, pl.target.refs(pl.desired()), false) // each result has its own error
		forEach(orphans, func(it *item) {
			it.result = pl.target.reconcile(ctx, job{ref: it.ref, planner: readOnly}).result
			it.successor.started.Store(false)
		})
		forEach(orphans, func(it *item) { pl.syncOne(ctx, it.successor, repairPriority) })
	}
}

// syncOne reconciles an item, unless that has been done in this round, and waits
// for the gate if it must. It returns the resource that takes its place, if any.
func (pl planner) syncOne(ctx context.Context, it *item, p priority) (successor *policy.Ref) {
	if it.started.Swap(true) {
		return nil
	}
	t := pl.target
	// An earlier write with no outcome would hold this one for only a little longer.
	if state := t.resources.state(it.ref); state != nil && state.Intent != nil {
		if wait := state.Intent.Settles.Sub(t.syncer.now()); wait <= longestSettleWait && pl.plan(it.ref).Next.Intent != nil {
			policy.Sleep(ctx, wait)
		}
	}
	preview := pl.plan(it.ref).Result
	// With the slot in hand, one reconcile is enough.
	for due, stale := preview.Writes() || preview.CountGuards, 0; ; {
		j := job{ref: it.ref, planner: pl, approved: it.approved}
		if due {
			j.slot = t.gate.acquire(ctx, t.parentOf(it.ref), p) // if ctx has ended, the reconcile says so
		}
		done := t.reconcile(ctx, j)
		if done.attempt != nil && errors.Is(done.attempt.err, policy.ErrStale) && stale+1 < staleAttempts {
			done.attempt, stale = nil, stale+1
		}
		due = done.due && done.attempt == nil
		if !due {
			it.result, it.attempt = done.result, done.attempt
			return done.successor
		}
	}
}

// awaitOperations waits for the long writes that the sync has started to end.
func (pl planner) awaitOperations(ctx context.Context, items []*item) {
	tracker, ok := pl.target.Provider.(policy.OperationTracker)
	if !ok {
		return
	}
	pl.mode.Write = false
	ctx, cancel := context.WithTimeout(ctx, longestOperationWait)
	defer cancel()
	running := filter(items, func(it *item) bool { return it.attempt != nil && it.attempt.operation != "" })
	pl.forEachShown(ctx, "waiting for the writes to finish", running, func(it *item) {
		for delay := operationBackoff.First; ; delay = operationBackoff.After(delay) {
			operation, err := tracker.Operation(ctx, it.ref, it.attempt.operation)
			if err == nil && operation.Failure != nil {
				// The reconcile records it, unless the daemon has.
				it.result = pl.target.reconcile(ctx, job{ref: it.ref, planner: pl}).result
				it.attempt.outcome, it.attempt.err = audit.Failed, operation.Failure
			}
			if err != nil || !operation.Running || !policy.Sleep(ctx, delay) {
				return
			}
		}
	})
}

// settleSoon reads again a few times after an unknown outcome, since most are
// only a read that lagged.
func (pl planner) settleSoon(ctx context.Context, items []*item) {
	const reads = 3
	defer policy.StartTask(ctx, pl.target.Name+": confirming the writes", 0).End()
	pl.mode.Write = false
	for range reads {
		items = filter(items, func(it *item) bool { return it.attempt != nil && it.attempt.outcome == audit.Unknown })
		if len(items) == 0 || !policy.Sleep(ctx, rereadInterval) {
			return
		}
		_ = pl.target.load(ctx, pl.target.refs(pl.desired()), false) // on failure, the outcomes stay unknown
		forEach(items, func(it *item) {
			if pl.planWithCalls(ctx, it.ref).Next.Intent != nil {
				return
			}
			it.result = pl.target.reconcile(ctx, job{ref: it.ref, planner: pl}).result
			if pl.target.wasApplied(ctx, it) {
				it.attempt.outcome, it.attempt.err = audit.Applied, nil
			}
		})
	}
}

// wasApplied asks the log, as it may have been the daemon that settled the write.
func (t *target) wasApplied(ctx context.Context, it *item) (applied bool) {
	query := audit.Query{IDs: policy.Filter{it.ref.In(t.Name)}, Events: []audit.Event{audit.Write}}
	// If the log cannot be read, the outcome stays unknown.
	_ = t.syncer.options.Store.Records(ctx, query, func(record audit.Record) error {
		applied = applied || record.Seq == it.attempt.seq && record.Outcome == audit.Applied
		return nil
	})
	return applied
}
