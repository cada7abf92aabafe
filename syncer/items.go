package syncer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/scalesync/scalesync/internal/policy"
)

// item is one resource of a request, with what came of it.
type item struct {
	ref policy.Ref
	// approved, if set, is the one change that may be made.
	approved *Change
	// started is set by the worker that syncs it in the current round.
	started atomic.Bool
	result  *result
	attempt *attempt
	// successor is set on a renamed resource whose deletion was sent.
	successor *item
}

func itemsOf(refs []policy.Ref) []*item {
	items := make([]*item, len(refs))
	for i, ref := range refs {
		items[i] = &item{ref: ref}
	}
	return items
}

// forEach works side by side, since plans and writes wait for the platform.
func forEach(items []*item, work func(*item)) {
	var workers sync.WaitGroup
	queue := make(chan *item, len(items))
	for _, it := range items {
		queue <- it
	}
	close(queue)
	for range min(bulkWorkers, len(items)) {
		workers.Go(func() {
			for it := range queue {
				work(it)
			}
		})
	}
	workers.Wait()
}

// forEachShown is forEach, with its progress shown under a label.
func (pl planner) forEachShown(ctx context.Context, label string, items []*item, work func(*item)) {
	task := policy.StartTask(ctx, pl.target.Name+": "+label, len(items))
	defer task.End()
	forEach(items, func(it *item) {
		work(it)
		task.Add(1)
	})
}

func filter(items []*item, keep func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !keep(it) })
}

// planAll plans for each resource, and neither writes nor records.
func (pl planner) planAll(ctx context.Context, refs []policy.Ref) []*item {
	items := itemsOf(refs)
	pl.forEachShown(ctx, "planning", items, func(it *item) { it.result = resultOf(pl.planWithCalls(ctx, it.ref), 0) })
	return items
}
