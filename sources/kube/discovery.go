package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
)

// discoveryTTL is how long a kind is taken to stay where it was found. That a kind
// is not served is never cached, since it would count as nothing running.
const discoveryTTL = time.Minute

// discoveryCache finds the resources of the kinds that HPAs scale. It asks for one
// group at a time, so that a broken API elsewhere in the cluster does not matter.
type discoveryCache struct {
	mu    sync.Mutex
	kinds map[schema.GroupKind]*discovered
}

// discovered is a kind that the server serves. Only its address is filled in.
type discovered struct {
	apiResource
	scalable bool
	foundAt  time.Time
}

// find returns nil, and no error, for a kind that the server does not serve.
func (d *discoveryCache) find(ctx context.Context, c *client, kind schema.GroupKind) (*discovered, error) {
	d.mu.Lock()
	found := d.kinds[kind]
	d.mu.Unlock()
	if found != nil && time.Since(found.foundAt) < discoveryTTL {
		return found, nil
	}
	found, err := c.discover(ctx, kind)
	if found != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.kinds == nil {
			d.kinds = map[schema.GroupKind]*discovered{}
		}
		d.kinds[kind] = found
	}
	return found, err
}

func (c *client) discover(ctx context.Context, kind schema.GroupKind) (*discovered, error) {
	group := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if kind.Group != "" {
		if len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
			return nil, nil
		}
		if err := receiveJSON(ctx, c.rest.Get().AbsPath("/apis", kind.Group), &group); apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	for _, served := range group.Versions {
		version := schema.GroupVersion{Group: kind.Group, Version: served.Version}
		var list metav1.APIResourceList
		if err := receiveJSON(ctx, c.rest.Get().AbsPath(pathOf(version)), &list); err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			if namesKind(kind.Kind, r.Kind) && !strings.Contains(r.Name, "/") {
				scalable := slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool { return other.Name == r.Name+"/scale" })
				return &discovered{apiResource{version: version, plural: r.Name}, scalable, time.Now()}, nil
			}
		}
	}
	return nil, nil
}

// checkInstalled asks whether the server serves a resource, which needs no permission.
func (c *client) checkInstalled(ctx context.Context, r *apiResource) error {
	var list metav1.APIResourceList
	if err := receiveJSON(ctx, c.rest.Get().AbsPath(pathOf(r.version)), &list); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if !slices.ContainsFunc(list.APIResources, func(served metav1.APIResource) bool { return served.Name == r.plural }) {
		return r.notInstalled()
	}
	return nil
}

func (r *apiResource) notInstalled() error {
	return fmt.Errorf("the CRD %s.%s is %w, or does not serve %s", r.plural, r.version.Group, policy.ErrNotInstalled, r.version.Version)
}
