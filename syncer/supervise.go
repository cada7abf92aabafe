package syncer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

var connectBackoff = policy.Backoff{First: time.Second, Longest: 30 * time.Second}

// supervise connects a target, and keeps its workers and watches running. It returns
// once ctx has ended and the writes in flight are recorded.
func (l *loop) supervise(ctx context.Context) {
	t := l.target
	// The view outlives ctx, for those writes' last look at it.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	watches := &watches{loop: l}
	var workers sync.WaitGroup
	defer watches.running.Wait()
	defer stopWatching()
	defer workers.Wait()
	defer l.shutDown()

	if !l.awaitUse(ctx) || !l.connect(ctx) {
		return
	}
	l.startWorkers(ctx, &workers)
	if (t.Trail != nil || t.WriteLog != nil) && t.TrailInterval > 0 {
		workers.Go(func() { (&trailReader{target: t}).run(ctx) })
	}
	watches.extend(watching)
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.accepted:
			watches.extend(watching)
			t.syncer.recordHealth(t) // a kind that is not installed may have entered or left Git
		case <-l.refreshed:
			t.syncer.recordHealth(t)
			l.enqueueAll()
			// Their orphans may have waited to see what this target holds.
			for _, other := range t.syncer.targets {
				other.loop.wakeDependents()
			}
		}
	}
}

// awaitUse waits until something calls for the target. It reports whether that was
// before ctx ended.
func (l *loop) awaitUse(ctx context.Context) bool {
	t := l.target
	for d := t.desired(); t.isIdle(d) || t.Implicit && !d.usable; d = t.desired() {
		select {
		case <-ctx.Done():
			return false
		case <-l.accepted:
		}
	}
	return true
}

// connect tries until it succeeds, and reports whether that was before ctx ended.
func (l *loop) connect(ctx context.Context) bool {
	t := l.target
	for delay := connectBackoff.First; t.connect(ctx) != nil; delay = connectBackoff.After(delay) {
		if ctx.Err() == nil {
			t.syncer.recordHealth(t)
		}
		if !policy.Sleep(ctx, delay) {
			return false
		}
	}
	return true
}

// watches are one target's calls of Provider.Watch.
type watches struct {
	loop    *loop
	kinds   []string
	running sync.WaitGroup
	// stopLast is nil before the first watch.
	stopLast context.CancelFunc
}

// extend starts a watch for the kinds that are in use and not yet watched. Those
// that are go on undisturbed.
func (w *watches) extend(ctx context.Context) {
	t := w.loop.target
	if follower, ok := t.Provider.(policy.Follower); ok {
		follower.Follow(func() []policy.Ref { return t.refs(t.desired()) })
	}
	added := slices.DeleteFunc(interestIn(t.refs(t.desired())).Kinds, func(kind string) bool { return slices.Contains(w.kinds, kind) })
	switch {
	case w.stopLast == nil:
	case len(added) == 0:
		return
	case len(w.kinds) == 0: // a watch of no kinds must be the only one
		w.stopLast()
		w.running.Wait()
	}
	w.kinds = append(w.kinds, added...)
	ctx, w.stopLast = context.WithCancel(ctx)
	w.running.Go(func() { t.Provider.Watch(ctx, added, observer{w.loop}) })
}
