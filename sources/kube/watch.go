package kube

import (
	"context"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/scalesync/scalesync/internal/policy"
)

func (p *provider) Watch(ctx context.Context, kinds []string, observer policy.Observer) {
	collections := p.newCollections(policy.Interest{Kinds: kinds})
	p.mu.Lock()
	if !p.watching {
		p.collections, p.watching = map[collectionKey]*collection{}, true
	}
	// Another Watch may have one already, for the sake of a kind that shares its keys.
	maps.DeleteFunc(collections, func(key collectionKey, _ *collection) bool {
		return p.collections[key] != nil && p.collections[key].isFollowed()
	})
	for key, c := range collections {
		c.followedUntil, p.collections[key] = ctx, c
	}
	p.mu.Unlock()

	var informers sync.WaitGroup
	for _, c := range collections {
		informers.Go(func() { p.follow(ctx, c, observer) })
	}
	<-ctx.Done()
	informers.Wait()
	// The next Watch may be for workloads alone, with no right to read HPAs.
	if len(kinds) == 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		clear(p.collections)
	}
}

// follow runs one informer after another. An informer would retry by itself,
// but silently, while its cache went stale and still read as the truth.
func (p *provider) follow(ctx context.Context, c *collection, observer policy.Observer) {
	backoff := policy.Backoff{First: 500 * time.Millisecond, Longest: 15 * time.Second}
	for delay := backoff.First; ; delay = backoff.After(delay) {
		client, started := p.client.Load(), time.Now()
		err := p.inform(ctx, client, c, observer)
		if ctx.Err() != nil {
			return
		}
		if c.fail(p.listError(c, err)) {
			observer.Refreshed()
		}
		if time.Since(started) > backoff.Longest {
			delay = backoff.First
		}
		if !policy.Sleep(ctx, wait.Jitter(delay, 0.2)) {
			return
		}
		p.renew(client, err)
	}
}

// renew recovers from failures that a retry alone would not mend. A connection
// that went silent would stay in the pool, and the kubeconfig may have new
// credentials or a new authority.
func (p *provider) renew(old *client, failure error) {
	if answered(failure) && !apierrors.IsUnauthorized(failure) {
		return
	}
	// It may also have another current context or server, which this target must
	// not follow.
	options := p.options
	options.Context = old.context
	if renewed, err := newClient(options); err == nil && renewed.server == old.server {
		p.client.CompareAndSwap(old, renewed)
	}
	old.dialer.CloseAll()
}

// inform serves a collection from an informer until anything fails.
func (p *provider) inform(ctx context.Context, client *client, c *collection, observer policy.Observer) error {
	proof := &liveness{client: client, resource: c.resource, namespace: c.namespace, patience: min(3*p.options.Interval, requestTimeout)}
	// An informer would take long to give up on a server that does not answer.
	ping := func() error {
		_, err := proof.read(ctx, c.namespace, metav1.ListOptions{Limit: 1})
		return err
	}
	if err := ping(); err != nil {
		return err
	}
	instance, err := p.identify(ctx, client, observer)
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	check := func() error {
		if err := p.checkInstance(instance); err != nil {
			return err
		}
		return proof.check(ctx)
	}
	informer, err := newInformer(client, c, observer, stop)
	if err != nil {
		return err
	}
	started := time.Now()
	running.Go(func() { informer.RunWithContext(ctx) })

	ticker := time.NewTicker(p.options.Interval)
	defer ticker.Stop()
	for synced := informer.HasSyncedChecker().Done(); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-synced:
			if err := p.checkInstance(instance); err != nil {
				return err
			}
			synced, proof.store = nil, informer.GetIndexer()
			proof.witness = newestOf(proof.store.List())
			c.serve(proof.store, true, started)
			observer.Refreshed()
		case <-ticker.C:
			began := time.Now()
			if synced != nil {
				err = ping()
			} else {
				err = check()
			}
			if err != nil {
				stop(err)
			} else if synced == nil {
				c.confirm(began)
			}
		}
	}
}

func newInformer(client *client, c *collection, observer policy.Observer, stop func(error)) (cache.SharedIndexInformer, error) {
	r := c.resource
	var informer cache.SharedIndexInformer
	// An informer whose watch cannot be resumed reads everything again, and tells no one.
	refuseSecondRead := func() (err error) {
		if informer.HasSynced() {
			err = apierrors.NewResourceExpired("the watch could not be resumed, and may have missed changes")
			stop(err)
		}
		return err
	}
	informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if err := refuseSecondRead(); err != nil {
				return nil, err
			}
			// A list from any cached version could be older than our own writes.
			options.ResourceVersion, options.ResourceVersionMatch = "", ""
			return client.listTrimmed(ctx, r, c.namespace, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				if err := refuseSecondRead(); err != nil {
					return nil, err
				}
			}
			watcher, err := client.watch(ctx, r, c.namespace, options)
			// A server may refuse to stream the first list; the informer then lists.
			if err != nil && options.SendInitialEvents == nil {
				stop(err)
			}
			return watcher, err
		},
	}, r.example, 0, indexers())
	if err := informer.SetTransform(r.trim); err != nil {
		return nil, err
	}
	if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { stop(err) }); err != nil {
		return nil, err
	}

	changed := func(ref policy.Ref, before, after *object) {
		was, errBefore := r.live(ref, before)
		is, errAfter := r.live(ref, after)
		if errBefore == nil && errAfter == nil {
			observer.Changed(was, is)
		} else {
			observer.Refreshed()
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(item any, inFirstList bool) {
			if added := item.(*object); !inFirstList {
				changed(r.refOf(added), nil, added)
			}
		},
		UpdateFunc: func(oldItem, newItem any) {
			if before, after := oldItem.(*object), newItem.(*object); !before.sameSettings(after) || !before.sameManagers(after) {
				changed(r.refOf(after), before, after)
			} else if !before.sameLoad(after) {
				observer.LoadChanged(r.refOf(after))
			}
		},
		DeleteFunc: func(item any) {
			if unknown, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = unknown.Obj
			}
			if deleted, ok := item.(*object); ok {
				changed(r.refOf(deleted), deleted, nil)
			}
		},
	})
	return informer, err
}
