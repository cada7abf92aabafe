package syncer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

const (
	bulkWorkers   = 16
	repairWorkers = 4
	// A resource that is held or failing gets another pass after a time that grows
	// between these, since no event marks a fall in load or the end of a grace.
	firstRecheck   = 100 * time.Millisecond
	longestRecheck = 2 * time.Second
	// recheckRate bounds those passes a second, for when thousands are held.
	recheckRate = 200

	longestConnect = 30 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[policy.Ref]

// loop is the daemon's work on one target. Edits of live objects have a queue and
// workers of their own, so that a repair never waits behind a large commit.
type loop struct {
	*target
	bulk, repairs queue
	// woken asks the supervisor to look at the kinds in use; refreshed also asks
	// for a pass over everything.
	woken, refreshed chan struct{}
	// watched holds the kinds that the current Watch has reported on.
	watched atomic.Pointer[[]string]
}

func newLoop(t *target) *loop {
	newQueue := func() queue {
		return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedMaxOfRateLimiter(
			workqueue.NewTypedItemExponentialFailureRateLimiter[policy.Ref](firstRecheck, longestRecheck),
			&workqueue.TypedBucketRateLimiter[policy.Ref]{Limiter: rate.NewLimiter(recheckRate, recheckRate)},
		))
	}
	return &loop{target: t, bulk: newQueue(), repairs: newQueue(), woken: make(chan struct{}, 1), refreshed: make(chan struct{}, 1)}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// enqueue asks the daemon, if it runs, for a pass.
func (t *target) enqueue(ref policy.Ref) {
	if l := t.loop.Load(); l != nil {
		l.bulk.Add(ref)
	}
}

// revised tells the daemon, if it runs, of a new revision.
func (t *target) revised(changed []policy.Ref) {
	if l := t.loop.Load(); l != nil {
		for _, ref := range slices.Concat(t.leavers(t.desired()), changed) {
			l.bulk.Add(ref)
		}
		signal(l.woken)
	}
}

func (t *target) daemonMode() mode { return mode{daemon: true, write: t.Enforce} }

// run returns once ctx has ended and the writes in flight are recorded.
func (l *loop) run(ctx context.Context) {
	// The view outlives ctx, for those writes' last look at it.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var watcher, workers sync.WaitGroup
	defer watcher.Wait()
	defer stopWatching()
	defer workers.Wait()
	defer l.bulk.ShutDown()
	defer l.repairs.ShutDown()

	if !l.connectPatiently(ctx) {
		return
	}
	for queue, count := range map[queue]int{l.bulk: bulkWorkers, l.repairs: repairWorkers} {
		limiter := rate.NewLimiter(rate.Limit(l.WriteRate), 1)
		for range count {
			workers.Go(func() { l.work(ctx, queue, limiter) })
		}
	}
	if trail, ok := l.Provider.(policy.Trail); ok && l.TrailInterval > 0 {
		workers.Go(func() { l.followTrail(ctx, trail) })
	}

	var kinds []string
	stopWatch := func() {}
	for started := false; ; started = true {
		added := slices.DeleteFunc(interestIn(l.refs()).Kinds, func(kind string) bool { return slices.Contains(kinds, kind) })
		if !started || len(added) > 0 {
			if len(kinds) == 0 {
				stopWatch()
				watcher.Wait()
			}
			kinds = slices.Concat(kinds, added)
			stopWatch = l.watch(watching, &watcher, added, kinds)
		}
		if !l.supervise(ctx) {
			return
		}
	}
}

func (l *loop) watch(ctx context.Context, watcher *sync.WaitGroup, added, kinds []string) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	watcher.Go(func() { l.Provider.Watch(ctx, added, observer{l, kinds}) })
	return stop
}

// supervise serves the view's signals until a revision arrives. It reports
// whether that was before ctx ended.
func (l *loop) supervise(ctx context.Context) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-l.woken:
			return true
		case <-l.refreshed:
			l.noteHealth()
			for _, ref := range l.refs() {
				l.bulk.Add(ref)
			}
		}
	}
}

func (t *target) noteHealth() {
	lastRead, err := t.health()
	t.noteGap(audit.GapTarget, lastRead, err)
}

// connectPatiently reports whether it connected before ctx ended.
func (l *loop) connectPatiently(ctx context.Context) bool {
	for l.idle() || l.Implicit && !l.desired().usable {
		select {
		case <-ctx.Done():
			return false
		case <-l.woken:
		}
	}
	for delay := time.Second; l.connect(ctx) != nil; delay = min(2*delay, longestConnect) {
		if ctx.Err() == nil {
			l.noteHealth()
		}
		if !sleep(ctx, delay) {
			return false
		}
	}
	return true
}

func (l *loop) work(ctx context.Context, queue queue, limiter *rate.Limiter) {
	for {
		ref, shutDown := queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		tried, standing := l.pass(ctx, ref, l.daemonMode())
		queue.Done(ref)
		// What cannot be read gets its pass when the view is refreshed.
		due := standing.change != nil && (l.Enforce || standing.change.Held != "" || standing.change.Action == policy.Create)
		if !standing.unread && (due || standing.err != nil || standing.paused != nil) {
			l.bulk.AddRateLimited(ref)
		} else {
			l.bulk.Forget(ref)
		}
		if tried != nil {
			_ = limiter.Wait(ctx) // the next round sees that ctx has ended
		}
	}
}

// awaitWatch waits for the daemon's first read of some kinds, good or bad.
func (t *target) awaitWatch(ctx context.Context, kinds []string) error {
	ctx, cancel := context.WithTimeout(ctx, longestConnect)
	defer cancel()
	for {
		watched := t.loop.Load().watched.Load()
		covered := watched != nil && !slices.ContainsFunc(kinds, func(kind string) bool { return !slices.Contains(*watched, kind) })
		_, err := t.health()
		if l := t.link.Load(); l != nil && l.err != nil {
			return l.err
		} else if covered && !errors.Is(err, policy.ErrNotRead) {
			return nil
		}
		if t.idle() || !sleep(ctx, 10*time.Millisecond) {
			return cmp.Or(err, policy.ErrNotRead)
		}
	}
}

// observer hears from one Watch.
type observer struct {
	*loop
	kinds []string
}

func (o observer) Refreshed() {
	o.watched.Store(&o.kinds)
	signal(o.refreshed)
}

// LoadChanged needs no action, since held resources are looked at again anyway.
func (observer) LoadChanged(policy.Ref) {}

func (o observer) Changed(before, after policy.Live) {
	ours := after.Spec == nil && o.wasPruned(before.UID)
	if o.cares(after.Ref) {
		o.repairs.Add(after.Ref)
	} else if !ours {
		o.noteUndeclared(before, after)
	}
}

func (t *target) expectDeletion(uid string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pruned[uid] = true
}

func (t *target) wasPruned(uid string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.pruned, uid)
	return t.pruned[uid]
}

// noteUndeclared records a change to a policy that Git does not declare.
func (t *target) noteUndeclared(before, after policy.Live) {
	kind := t.Platform.Kind(after.Ref.Kind)
	record := audit.Record{Event: audit.Change, ID: after.Ref.In(t.Name), Since: after.ChangedAfter, Message: "Git does not declare it"}
	switch {
	case kind.Fixed || !t.desired().usable || before.Spec == nil && after.Spec == nil:
		return
	case before.Spec == nil:
		record.Action, record.Fields = policy.Create, kind.Leaves(after.Spec)
	case after.Spec == nil:
		if kind.Expired(before.Spec, t.syncer.now()) {
			return
		}
		record.Action, record.Fields = policy.Delete, policy.Reversed(kind.Leaves(before.Spec))
	default:
		if record.Action, record.Fields = policy.Update, kind.Diff(before.Spec, after.Spec); len(record.Fields) == 0 {
			return
		}
	}
	if kind.FieldOwners != nil && after.Spec != nil {
		record.Actor, record.Candidates = single(kind.FieldOwners(after, policy.Reversed(record.Fields)))
	}
	t.syncer.options.Store.Defer(func(tx *audit.Tx) { tx.Append(record) })
}
