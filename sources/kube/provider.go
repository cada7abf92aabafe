package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scalesync/scalesync/internal/policy"
)

// Options say which cluster to use, and how much of it.
type Options struct {
	// Kubeconfig and Context default as they do for kubectl.
	Kubeconfig, Context string
	// Namespaces, if set, are the only ones that are read or written.
	Namespaces []string
	// DefaultNamespace is for documents that name none.
	DefaultNamespace string
	// ExtraKinds are the opt-in kinds that are read and written.
	ExtraKinds []string
	// Interval is how often a watch is checked against the server.
	Interval time.Duration
	// Observe, if set, hears of every API call.
	Observe func(operation string, throttled bool)
}

// Locate gives a document's resource its namespace, and checks that it is ours.
func (o Options) Locate(ref policy.Ref) (policy.Ref, error) {
	if r := resourceOf(ref.Kind); r != nil && r.kind.Unscoped {
		return ref, nil
	}
	ref.Scope = cmp.Or(ref.Scope, o.DefaultNamespace, metav1.NamespaceDefault)
	if !o.covers(ref.Scope) {
		return ref, fmt.Errorf("namespace %s is not among the target's namespaces (%s); add it there, or exclude this file",
			ref.Scope, strings.Join(o.Namespaces, ", "))
	}
	return ref, nil
}

func (o Options) covers(namespace string) bool {
	return len(o.Namespaces) == 0 || slices.Contains(o.Namespaces, namespace)
}

func (o Options) serves(r *apiResource) bool {
	return !r.kind.OptIn || slices.Contains(o.ExtraKinds, r.kind.Name)
}

// sharingKeys returns the other resources that compete for one's exclusive keys.
func (o Options) sharingKeys(r *apiResource) (others []*apiResource) {
	for _, other := range apiResources {
		if other != r && other.kind.KeySpace() == r.kind.KeySpace() && o.serves(other) {
			others = append(others, other)
		}
	}
	return others
}

type provider struct {
	options    Options
	client     atomic.Pointer[client]
	discovered discoveryCache

	mu          sync.RWMutex
	collections map[collectionKey]*collection
	// watching is set once a Watch has begun. Load then leaves the reading to it.
	watching bool
	// instance and replaced are what Instance returns.
	instance string
	replaced bool
}

type collectionKey struct{ kind, namespace string }

// New returns the provider of one cluster. It does no I/O.
func New(options Options) policy.Provider {
	options.Interval = cmp.Or(options.Interval, requestTimeout)
	return &provider{options: options}
}

func (p *provider) Connect(context.Context) (policy.Place, error) {
	c, err := newClient(p.options)
	if err != nil {
		return policy.Place{}, err
	}
	p.client.Store(c)
	label := "cluster " + c.server
	if c.context != "" {
		label = fmt.Sprintf("cluster %s (%s)", c.context, c.server)
	}
	return policy.Place{ID: c.server, Label: label}, nil
}

// namespaceListLimit is the most namespaces that are listed one by one, which a
// namespaced role allows, before one list of the cluster is the better way.
const namespaceListLimit = 20

// namespaces returns those in which to read a resource for the scopes of interest; "" is all.
// A scope outside the target is never read, and Get says so for its resources.
func (p *provider) namespaces(r *apiResource, scopes []string) []string {
	scopes = slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return scope == "" || !p.options.covers(scope) })
	switch {
	case r.kind.Unscoped:
	case len(scopes) > 0 && len(scopes) <= namespaceListLimit:
		return scopes
	case len(p.options.Namespaces) > 0:
		return p.options.Namespaces
	}
	return []string{metav1.NamespaceAll}
}

// newCollections returns unread collections for an interest, and for the kinds that
// share keys with it. With no kinds that the target serves, the interest is in HPAs.
func (p *provider) newCollections(interest policy.Interest) map[collectionKey]*collection {
	var resources []*apiResource
	for _, kind := range interest.Kinds {
		if r := resourceOf(kind); p.options.serves(r) {
			resources = append(resources, r)
		}
	}
	if len(resources) == 0 {
		resources = append(resources, hpas)
	}
	collections := map[collectionKey]*collection{}
	for _, wanted := range resources {
		for _, r := range append(p.options.sharingKeys(wanted), wanted) {
			for _, namespace := range p.namespaces(r, interest.Scopes) {
				collections[collectionKey{r.kind.Name, namespace}] = newCollection(r, namespace)
			}
		}
	}
	return collections
}

// Load fails only for the parts that are of interest.
func (p *provider) Load(ctx context.Context, interest policy.Interest) error {
	wanted := p.newCollections(interest)
	for _, c := range wanted {
		c.narrowTo(interest)
	}
	p.mu.Lock()
	watching := p.watching
	if !watching {
		p.collections = maps.Clone(wanted)
	}
	p.mu.Unlock()
	if !watching {
		p.fillAll(ctx, wanted)
	}

	var parts []policy.Part
	if watching && len(interest.Kinds) == 0 {
		parts = slices.DeleteFunc(p.Parts(), func(part policy.Part) bool { return errors.Is(part.Err, policy.ErrNotInstalled) })
	} else {
		for key := range wanted {
			if slices.Contains(interest.Kinds, key.kind) || len(interest.Kinds) == 0 && key.kind == hpaKind.Name {
				parts = append(parts, p.collectionOf(policy.Ref{Kind: key.kind, Scope: key.namespace}).part())
			}
		}
	}
	if len(parts) == 0 {
		return nil
	}
	_, err := policy.HealthOf(parts)
	return err
}

// fillAll reads collections side by side. Each keeps its own error.
func (p *provider) fillAll(ctx context.Context, collections map[collectionKey]*collection) {
	var group errgroup.Group
	group.SetLimit(namespaceListLimit)
	for _, c := range collections {
		group.Go(func() error {
			if err := c.fill(ctx, p.client.Load()); err != nil {
				c.fail(p.listError(c, err))
			}
			return nil
		})
	}
	_ = group.Wait() // none returns an error
}

func (p *provider) listError(c *collection, err error) error {
	if c.resource.kind.Optional && apierrors.IsNotFound(err) {
		err = c.resource.notInstalled()
	} else if apierrors.IsForbidden(err) {
		err = forbidden{err}
	}
	return fmt.Errorf("read %s: %w", c.resource.plural, p.client.Load().explain(err))
}

// forbidden is policy.ErrForbidden in the server's own words.
type forbidden struct{ error }

func (f forbidden) Unwrap() []error { return []error{f.error, policy.ErrForbidden} }

// collectionOf returns the collection that holds ref. One that is not part of
// the view reads as unread.
func (p *provider) collectionOf(ref policy.Ref) *collection {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if c := cmp.Or(p.collections[collectionKey{ref.Kind, ref.Scope}], p.collections[collectionKey{kind: ref.Kind}]); c != nil {
		return c
	}
	return newCollection(resourceOf(ref.Kind), ref.Scope)
}

func (p *provider) Get(ref policy.Ref) (policy.Live, error) {
	if _, err := p.options.Locate(ref); err != nil {
		return policy.Live{}, fmt.Errorf("%w: %w", policy.ErrOutOfReach, err)
	}
	c := p.collectionOf(ref)
	if !p.options.serves(c.resource) {
		return policy.Live{}, fmt.Errorf("%w: %s is not among its extra_kinds", policy.ErrOutOfReach, ref.Kind)
	}
	o, readAt, err := c.get(ref)
	if err != nil {
		return policy.Live{}, err
	}
	live, err := c.resource.live(ref, o)
	live.ReadAt = readAt
	for _, other := range p.options.sharingKeys(c.resource) {
		if err := p.collectionOf(policy.Ref{Kind: other.kind.Name, Scope: ref.Scope}).part().Err; !errors.Is(err, policy.ErrNotInstalled) {
			live.RivalsUnknown = err
		}
	}
	return live, err
}

func (p *provider) List(kind string) []policy.Ref {
	p.mu.RLock()
	defer p.mu.RUnlock()
	var refs []policy.Ref
	for key, c := range p.collections {
		if key.kind == kind {
			refs = append(refs, c.refs("", "")...)
		}
	}
	return refs
}

func (p *provider) Claimants(ref policy.Ref, key string) []policy.Ref {
	refs := p.collectionOf(ref).refs(ref.Scope, key)
	for _, other := range p.options.sharingKeys(resourceOf(ref.Kind)) {
		refs = append(refs, p.collectionOf(policy.Ref{Kind: other.kind.Name, Scope: ref.Scope}).refs(ref.Scope, key)...)
	}
	return refs
}

func (p *provider) Parts() []policy.Part {
	p.mu.RLock()
	defer p.mu.RUnlock()
	parts := make([]policy.Part, 0, len(p.collections))
	for _, c := range p.collections {
		parts = append(parts, c.part())
	}
	slices.SortFunc(parts, func(a, b policy.Part) int { return cmp.Compare(a.Name, b.Name) })
	return parts
}

func (p *provider) Health() (time.Time, error) { return policy.HealthOf(p.Parts()) }
