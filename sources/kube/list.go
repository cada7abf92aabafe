package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/scalesync/scalesync/internal/policy"
)

// byNameLimit is the most workloads of a collection that are read one by one. Above it,
// listing them all takes fewer round trips.
const byNameLimit = 20

// workloadPageSize keeps a page small, as a workload may have 30 kB and more.
const workloadPageSize = 100

// listTrimmed returns one page with its objects trimmed, so that a list of many pages
// never holds them whole.
func (c *client) listTrimmed(ctx context.Context, r *apiResource, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	list, err := c.list(ctx, r, namespace, options)
	if err != nil {
		return nil, err
	}
	header, err := meta.ListAccessor(list)
	if err != nil {
		return nil, err
	}
	trimmed := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: header.GetResourceVersion(), Continue: header.GetContinue()}}
	return trimmed, meta.EachListItem(list, func(item runtime.Object) error {
		o, err := r.trim(item)
		if err == nil {
			trimmed.Items = append(trimmed.Items, o.(*object))
		}
		return err
	})
}

// narrowTo has a collection of workloads hold only those of interest, if they are few.
// No plan looks at another workload, and a cluster may have thousands of large ones.
func (c *collection) narrowTo(interest policy.Interest) {
	if !c.resource.kind.Restarts {
		return
	}
	var own []policy.Ref
	for _, ref := range interest.Refs {
		if ref.Kind == c.resource.kind.Name && (c.namespace == metav1.NamespaceAll || c.namespace == ref.Scope) {
			own = append(own, ref)
		}
	}
	if interest.Refs != nil && len(own) <= byNameLimit {
		c.narrowed, c.only = true, own
	}
}

// fill reads a collection once, for a command.
func (c *collection) fill(ctx context.Context, client *client) error {
	started := time.Now()
	store := cache.NewIndexer(cache.DeletionHandlingMetaNamespaceKeyFunc, indexers())
	read := func(namespace string, options metav1.ListOptions) error {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.listTrimmed(ctx, c.resource, namespace, options)
		})
		if c.resource.kind.Restarts {
			pages.PageSize = workloadPageSize
		}
		return pages.EachListItem(ctx, options, func(item runtime.Object) error { return store.Add(item) })
	}
	if !c.narrowed {
		if err := read(c.namespace, metav1.ListOptions{}); err != nil {
			return err
		}
	}
	for _, ref := range c.only {
		if err := read(ref.Scope, named(ref.Name)); err != nil {
			return err
		}
	}
	c.serve(store, false, started)
	return nil
}

// named selects one object for a list, as an observer's role has no get.
func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
}
