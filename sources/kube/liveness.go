package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	// pageSize is the most objects that one check reads.
	pageSize    = 100
	catchUpPoll = 50 * time.Millisecond
)

// liveness proves, again and again, that one informer's cache is current. A watch
// stays open when its permission is withdrawn or its events are lost, and after a
// restore of etcd the server resumes it from a version of another history.
//
// A collection that fits on a page is compared whole. For a larger one, a witness
// shows that the server's history is ours, and a second watch shows any change that
// ours has yet to deliver.
type liveness struct {
	client    *client
	resource  *apiResource
	namespace string
	store     cache.Indexer
	// patience bounds each request, and how long a cache that is behind may stand still.
	patience time.Duration

	// listed is the server's version at the last check.
	listed string
	// quietUntil is a version up to which the cache is known to lack no change.
	quietUntil string
	// witness is the newest object that the cache had at the last check.
	witness *object
}

// page is the start of a collection, as the server had it at a version.
type page struct {
	version string
	items   map[string]metav1.Object
	whole   bool
}

// isOlder is false where either version is absent or cannot be ordered.
func isOlder(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

func newer(a, b string) string {
	if a == "" || isOlder(a, b) {
		return b
	}
	return a
}

func diverged(format string, args ...any) error {
	return apierrors.NewResourceExpired(fmt.Sprintf(format, args...) + "; the watch has missed changes, as after a restore of etcd, so all is read again")
}

// check returns nil once the cache has all that the server had when it was called.
func (l *liveness) check(ctx context.Context) error {
	// In this order, progress is no newer than cached, and cached no newer than first.
	progress := l.store.LastStoreSyncResourceVersion()
	cached := l.store.List()
	first, err := l.read(ctx, l.namespace, metav1.ListOptions{Limit: pageSize})
	if err != nil {
		return err
	}
	if seen := newer(progress, l.listed); isOlder(first.version, seen) {
		return diverged("the server's resource version went back from %s to %s", seen, first.version)
	}
	l.listed = first.version

	owed, deleted, err := first.compare(cached, progress)
	if err != nil {
		return err
	}
	witness := l.witness
	l.witness = newestOf(cached)
	if !first.whole {
		if err := l.checkWitness(ctx, witness); err != nil {
			return err
		}
		next, err := l.nextChange(ctx, newer(progress, l.quietUntil))
		if err != nil {
			return err
		}
		owed = newer(owed, next)
		if next == "" {
			l.quietUntil = first.version
		}
	}
	return l.awaitCache(ctx, owed, deleted)
}

func (l *liveness) read(ctx context.Context, namespace string, options metav1.ListOptions) (page, error) {
	ctx, cancel := context.WithTimeout(ctx, l.patience)
	defer cancel()
	list, err := l.client.list(ctx, l.resource, namespace, options)
	if err != nil {
		return page{}, err
	}
	header, err := meta.ListAccessor(list)
	if err != nil {
		return page{}, err
	}
	read := page{version: header.GetResourceVersion(), items: map[string]metav1.Object{}, whole: header.GetContinue() == ""}
	return read, meta.EachListItem(list, func(item runtime.Object) error {
		o, err := meta.Accessor(item)
		if err == nil {
			read.items[storeKey(o)] = o
		}
		return err
	})
}

func storeKey(o metav1.Object) string { return cache.MetaObjectToName(o).String() }

func sameVersion(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetResourceVersion() == b.GetResourceVersion()
}

func newestOf(cached []any) (newest *object) {
	for _, item := range cached {
		if o := item.(*object); newest == nil || isOlder(newest.ResourceVersion, o.ResourceVersion) {
			newest = o
		}
	}
	return newest
}

// compare holds the page against what the cache had before, at progress or later.
// It returns the version that the cache must yet reach, and the objects that it
// must yet lose. It fails on a difference that no later event can explain.
func (p page) compare(cached []any, progress string) (owed string, deleted []*object, err error) {
	same := make(map[types.UID]bool, len(p.items))
	for _, item := range cached {
		o := item.(*object)
		if listed := p.items[storeKey(o)]; listed != nil {
			same[listed.GetUID()] = sameVersion(o, listed)
		} else if p.whole {
			deleted = append(deleted, o)
		}
	}
	for key, listed := range p.items {
		switch version := listed.GetResourceVersion(); {
		case same[listed.GetUID()]:
		case version == progress || isOlder(version, progress):
			return "", nil, diverged("the server has %s at resource version %s, which the watch passed without it", key, version)
		default:
			owed = newer(owed, version)
		}
	}
	return owed, deleted, nil
}

// checkWitness fails unless the server's history has a write that we saw. A history
// that has it has all before it too.
func (l *liveness) checkWitness(ctx context.Context, witness *object) error {
	if witness == nil {
		return nil
	}
	key := storeKey(witness)
	options := named(witness.Name)
	latest, err := l.read(ctx, witness.Namespace, options)
	if err != nil {
		return err
	}
	found := latest.items[key]
	if found == nil || isOlder(witness.ResourceVersion, found.GetResourceVersion()) {
		options.ResourceVersion, options.ResourceVersionMatch = witness.ResourceVersion, metav1.ResourceVersionMatchExact
		then, err := l.read(ctx, witness.Namespace, options)
		if apierrors.IsResourceExpired(err) {
			return nil // it has changed since, and the past is compacted
		} else if err != nil {
			return err
		}
		found = then.items[key]
	}
	if found == nil || !sameVersion(found, witness) {
		return diverged("the server no longer knows %s at resource version %s", key, witness.ResourceVersion)
	}
	return nil
}

// nextChange returns the version of the first change after another, or "" if the
// server tells of none within a second.
func (l *liveness) nextChange(ctx context.Context, after string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second+l.patience)
	defer cancel()
	watcher, err := l.client.watch(ctx, l.resource, l.namespace, metav1.ListOptions{ResourceVersion: after, TimeoutSeconds: new(int64(1))})
	// A version that is too old for a new watch says nothing against the one that runs.
	if apierrors.IsResourceExpired(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer watcher.Stop()
	event, delivered := <-watcher.ResultChan()
	switch {
	case ctx.Err() != nil:
		return "", errors.New("a watch of one second did not end, so the network may be holding back events")
	case !delivered, event.Type == watch.Error: // the usual form of that refusal
		return "", nil
	}
	return meta.NewAccessor().ResourceVersion(event.Object)
}

// awaitCache waits for the cache to reach a version and to lose some objects. One
// that lags is no gap as long as it moves.
func (l *liveness) awaitCache(ctx context.Context, owed string, deleted []*object) error {
	// Polls are counted, so that a pause of this process is not blamed on the watch.
	var last string
	for still := time.Duration(0); ; still += catchUpPoll {
		progress := l.store.LastStoreSyncResourceVersion()
		if progress != last {
			last, still = progress, 0
		}
		for len(deleted) > 0 && !l.isCached(deleted[0]) {
			deleted = deleted[1:]
		}
		switch {
		case len(deleted) == 0 && !isOlder(progress, owed):
			return nil
		case len(deleted) > 0 && (progress == l.listed || isOlder(l.listed, progress)):
			return diverged("the server no longer has %s", storeKey(deleted[0]))
		case still >= l.patience:
			return fmt.Errorf("the watch has missed changes: it has delivered nothing for %s, at resource version %s of the server's %s, so all is read again",
				l.patience, progress, l.listed)
		}
		if !policy.Sleep(ctx, catchUpPoll) {
			return context.Cause(ctx)
		}
	}
}

func (l *liveness) isCached(o *object) bool {
	item, found, _ := l.store.GetByKey(storeKey(o)) // a store in memory cannot fail
	return found && item.(*object).UID == o.UID
}
