package poll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Provider is the part of a policy.Provider that reads and writes. A platform
// embeds it, and adds Connect, SetPause and Probe.
type Provider struct{ pollers []*poller }

// New returns a provider over some services. The first is the platform's main one.
func New(options Options, services ...Service) *Provider {
	p := &Provider{}
	for _, service := range services {
		p.pollers = append(p.pollers, newPoller(service, options))
	}
	return p
}

// pollerOf fails for a ref that is no service's, as one that a user typed may be.
func (p *Provider) pollerOf(ref policy.Ref) (*poller, error) {
	for _, poller := range p.pollers {
		if poller.holds(ref) {
			return poller, nil
		}
	}
	return nil, fmt.Errorf("%s is %w", ref, policy.ErrOutOfReach)
}

// ServiceOf implements policy.Divided.
func (p *Provider) ServiceOf(ref policy.Ref) string {
	poller, err := p.pollerOf(ref)
	if err != nil {
		return ""
	}
	return poller.service.Name()
}

// eachService calls work, side by side, for each service with its part of an interest,
// or for the main one if that has no kinds.
func (p *Provider) eachService(interest policy.Interest, work func(*poller, policy.Interest) error) error {
	failures := make([]error, len(p.pollers))
	var working sync.WaitGroup
	for i, poller := range p.pollers {
		own := interest
		own.Kinds = slices.DeleteFunc(slices.Clone(own.Kinds), func(kind string) bool { return poller.view.kinds[kind] == nil })
		if len(own.Kinds) > 0 && (own.Refs == nil || slices.ContainsFunc(own.Refs, poller.holds)) || len(interest.Kinds) == 0 && i == 0 {
			working.Go(func() { failures[i] = work(poller, own) })
		}
	}
	working.Wait()
	return cmp.Or(failures...)
}

// Load implements policy.Provider.
func (p *Provider) Load(ctx context.Context, interest policy.Interest) error {
	return p.eachService(interest, func(poller *poller, own policy.Interest) error { return poller.poll(ctx, own) })
}

// Follow implements policy.Follower.
func (p *Provider) Follow(wanted func() []policy.Ref) {
	for _, poller := range p.pollers {
		poller.follow(wanted)
	}
}

// Watch implements policy.Provider.
func (p *Provider) Watch(ctx context.Context, kinds []string, observer policy.Observer) {
	_ = p.eachService(policy.Interest{Kinds: kinds}, func(poller *poller, own policy.Interest) error {
		poller.watch(ctx, own.Kinds, observer)
		return nil
	})
}

// Get implements policy.View.
func (p *Provider) Get(ref policy.Ref) (policy.Live, error) {
	poller, err := p.pollerOf(ref)
	if err != nil {
		return policy.Live{}, err
	}
	return poller.view.get(ref)
}

// List implements policy.View.
func (p *Provider) List(kind string) (refs []policy.Ref) {
	for _, poller := range p.pollers {
		if poller.view.kinds[kind] != nil {
			refs = append(refs, poller.view.list(kind)...)
		}
	}
	return refs
}

// Claimants implements policy.View. A child's rivals are in its own family.
func (p *Provider) Claimants(ref policy.Ref, key string) []policy.Ref {
	poller, err := p.pollerOf(ref)
	if err != nil {
		return nil
	}
	return poller.view.claimants(ref, key)
}

// Parts implements policy.View, with a part for each service that is in use.
func (p *Provider) Parts() (parts []policy.Part) {
	for i, poller := range p.pollers {
		for _, part := range poller.view.parts() {
			part.Optional = i > 0
			parts = append(parts, part)
		}
	}
	return parts
}

// Health implements policy.View.
func (p *Provider) Health() (time.Time, error) { return policy.HealthOf(p.Parts()) }
