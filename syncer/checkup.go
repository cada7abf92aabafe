package syncer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scalesync/scalesync/internal/policy"
)

// Unhealthy is a declared resource that does not scale as it should.
type Unhealthy struct {
	ID     policy.ID       `json:"id"`
	Health []policy.Reason `json:"health"`
}

// CountReasons returns how many of some resources have each reason.
func CountReasons(resources []Unhealthy) map[policy.Reason]int {
	counts := map[policy.Reason]int{}
	for _, resource := range resources {
		for _, reason := range resource.Health {
			counts[reason]++
		}
	}
	return counts
}

// countSpacing is the time between two of the daemon's calls that count for health alone.
const countSpacing = 500 * time.Millisecond

// checkup is the health of a resource at one version of the view.
type checkup struct {
	version uint64
	reasons []policy.Reason
	// uncounted is set where nothing is known to be wrong, but a count that could tell is
	// still to be made, or has failed.
	uncounted bool
}

// datedCount is what ran under a resource whose own object does not say.
type datedCount struct {
	policy.Count
	at time.Time
}

// observed returns a resource from the view, or none if it is absent or cannot be read.
func (t *target) observed(ref policy.Ref) (live policy.Live, found bool) {
	live, err := t.get(ref)
	if err != nil || live.Spec == nil {
		return live, false
	}
	return t.Platform.Kind(ref.Kind).WithGenerated(t.Provider, live), true
}

// checkupOf returns the health of a declared resource. It makes no call.
func (t *target) checkupOf(ref policy.Ref) checkup {
	kind, r := t.Platform.Kind(ref.Kind), t.resources.find(ref)
	if r == nil || kind.Restarts {
		return checkup{}
	}
	// No event tells of the time, or of a change to the HPA that a ScaledObject generated.
	lasts := t.syncer.isDaemon() && kind.InForce == nil && kind.KeysSharedWith == ""
	next := checkup{version: t.viewVersion(r) + r.loads.Load()}
	if last := r.checkup.Load(); lasts && last != nil && last.version == next.version {
		return *last
	}
	live, found := t.observed(ref)
	if !found {
		return checkup{}
	}
	next.uncounted = kind.NeedsCount(live)
	if count := r.count.Load(); count != nil && next.uncounted {
		live, next.uncounted = kind.WithCount(live, count.Count), count.Err != nil && !errors.Is(count.Err, policy.ErrNoCount)
	}
	if symptoms := kind.Diagnose(live, t.syncer.now()); len(symptoms) > 0 {
		next.reasons, next.uncounted = policy.ReasonsOf(symptoms), false
	}
	r.checkup.Store(&next)
	return next
}

// countForHealth asks what runs under a resource, if only a call can tell and the last
// answer is CountInterval old. It reports whether it made a call.
func (t *target) countForHealth(ctx context.Context, ref policy.Ref) (called bool) {
	r := t.resources.find(ref)
	if r == nil || t.CountInterval == 0 {
		return false
	}
	if last := r.count.Load(); last != nil && time.Since(last.at) < t.CountInterval {
		return false
	}
	live, found := t.observed(ref)
	if !found || !t.Platform.Kind(ref.Kind).NeedsCount(live) {
		r.count.Store(nil)
		return false
	}
	r.count.Store(&datedCount{policy.AskCount(ctx, t.Provider, live), time.Now()})
	r.loads.Add(1)
	return true
}

// countAll makes the counts of a status that no daemon serves.
func (t *target) countAll(ctx context.Context, refs []policy.Ref) {
	var counting errgroup.Group
	counting.SetLimit(policy.CountsAtOnce)
	for _, ref := range refs {
		counting.Go(func() error { t.countForHealth(ctx, ref); return nil })
	}
	_ = counting.Wait() // each count keeps its own error
}

// keepCounts renews the counts until ctx ends. It starts late, so that the calls of the
// first reconciles come first.
func (t *target) keepCounts(ctx context.Context) {
	for policy.Sleep(ctx, t.CountInterval/5) {
		// A round can outlast many revisions, and must not keep this one alive.
		for _, ref := range slices.Collect(maps.Keys(t.desired().declared)) {
			if t.countForHealth(ctx, ref) && !policy.Sleep(ctx, countSpacing) {
				return
			}
		}
	}
}
