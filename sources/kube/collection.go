package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/scalesync/scalesync/internal/policy"
)

const keyIndex = "exclusive key"

func indexers() cache.Indexers {
	return cache.Indexers{keyIndex: func(item any) ([]string, error) {
		if o := item.(*object); o.body.exclusiveKey() != "" {
			return []string{o.Namespace + "/" + o.body.exclusiveKey()}, nil
		}
		return nil, nil
	}}
}

// collection is the view of one resource in one namespace, or in all.
type collection struct {
	resource  *apiResource
	namespace string
	// followedUntil is the context of the Watch that it belongs to, if any.
	followedUntil context.Context
	// narrowed is set where only some objects are read. All others are unknown.
	narrowed bool
	only     []policy.Ref

	mu    sync.Mutex
	store cache.Indexer
	// watched is set where an informer owns the store. What we learn first hand
	// then waits in ahead until the informer has caught up, so that a reconcile never
	// mistakes a lagging cache for drift.
	watched  bool
	ahead    map[string]firstHand
	lastRead time.Time
	err      error
}

// firstHand is an object from a response, or the UID of one that is gone.
type firstHand struct {
	object *object
	gone   types.UID
}

func newCollection(r *apiResource, namespace string) *collection {
	return &collection{resource: r, namespace: namespace, err: policy.ErrNotRead}
}

func keyOf(ref policy.Ref) string { return cache.NewObjectName(ref.Scope, ref.Name).String() }

func (c *collection) isFollowed() bool { return c.followedUntil != nil && c.followedUntil.Err() == nil }

// serve makes a filled store the view.
func (c *collection) serve(store cache.Indexer, watched bool, readAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store, c.watched, c.lastRead, c.err = store, watched, readAt, nil
	c.ahead = map[string]firstHand{}
}

// confirm notes a time as of which the view is current, if it is being served.
func (c *collection) confirm(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.lastRead = at
	}
}

// fail makes the view unknown, and reports whether the error is a new one.
func (c *collection) fail(err error) (isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	isNew = c.err == nil || c.err.Error() != err.Error()
	c.store, c.ahead, c.err = nil, nil, err
	return isNew
}

func (c *collection) part() policy.Part {
	c.mu.Lock()
	defer c.mu.Unlock()
	return policy.Part{Name: c.resource.plural + " in " + c.resource.where(c.namespace), Kind: c.resource.kind.Name, LastRead: c.lastRead, Err: c.err}
}

// learn takes in an object from a response. If it is nil, the one with the UID is gone.
func (c *collection) learn(ref policy.Ref, o *object, gone types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Our key and index functions cannot fail, so neither can the store.
	switch {
	case c.err != nil:
	case c.watched:
		c.ahead[keyOf(ref)] = firstHand{o, gone}
		c.current(keyOf(ref))
	case o != nil:
		_ = c.store.Update(o)
	default:
		_ = c.store.Delete(cache.ExplicitKey(keyOf(ref)))
	}
}

// get returns an object, or nil if it does not exist, and when that was last confirmed.
func (c *collection) get(ref policy.Ref) (*object, time.Time, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return nil, time.Time{}, c.err
	}
	if !c.covers(ref) {
		return nil, time.Time{}, policy.ErrNotRead
	}
	return c.current(keyOf(ref)), c.lastRead, nil
}

// current returns the newest known state of an object. The lock is held.
func (c *collection) current(key string) *object {
	known, isAhead := c.ahead[key]
	// Progress is read first: the store can only have moved on since.
	progress := c.store.LastStoreSyncResourceVersion()
	item, _, _ := c.store.GetByKey(key)
	cached, _ := item.(*object)
	switch {
	case !isAhead:
		return cached
	case known.object == nil && cached != nil && cached.UID == known.gone:
		return nil
	case known.object != nil && isOlder(progress, known.object.ResourceVersion):
		return known.object
	}
	delete(c.ahead, key)
	return cached
}

// refs lists the objects in a namespace with an exclusive key, or if that is ""
// all that are not being deleted.
func (c *collection) refs(namespace, exclusiveKey string) []policy.Ref {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return nil
	}
	var keys []string
	if exclusiveKey == "" {
		keys = c.store.ListKeys()
	} else {
		keys, _ = c.store.IndexKeys(keyIndex, namespace+"/"+exclusiveKey)
	}
	for key := range c.ahead {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	var refs []policy.Ref
	for _, key := range slices.Compact(keys) {
		o := c.current(key)
		if o != nil && (exclusiveKey == "" && o.DeletionTimestamp == nil || exclusiveKey != "" && o.Namespace == namespace && o.body.exclusiveKey() == exclusiveKey) {
			refs = append(refs, c.resource.refOf(o))
		}
	}
	return refs
}

// covers reports whether the collection can tell if an object exists.
func (c *collection) covers(ref policy.Ref) bool { return !c.narrowed || slices.Contains(c.only, ref) }
