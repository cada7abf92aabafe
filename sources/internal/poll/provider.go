package poll

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Provider is the part of a policy.Provider that reads and writes. A platform
// embeds it, and adds Connect, SetPause and Probe.
type Provider struct {
	pollers []*poller
	byKind  map[string]*poller
}

// New returns a provider over some services. The first is the platform's main one.
func New(options Options, services ...Service) *Provider {
	p := &Provider{byKind: map[string]*poller{}}
	for _, service := range services {
		poller := newPoller(service, options)
		p.pollers = append(p.pollers, poller)
		for _, kind := range service.Kinds() {
			p.byKind[kind.Name] = poller
		}
	}
	return p
}

// eachService calls work, side by side, for the services that some kinds belong
// to, or for the main one if there are no kinds.
func (p *Provider) eachService(kinds []string, work func(*poller, []string) error) error {
	failures := make([]error, len(p.pollers))
	var working sync.WaitGroup
	for i, poller := range p.pollers {
		own := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return p.byKind[kind] != poller })
		if len(own) > 0 || len(kinds) == 0 && i == 0 {
			working.Go(func() { failures[i] = work(poller, own) })
		}
	}
	working.Wait()
	return cmp.Or(failures...)
}

// Load implements policy.Provider.
func (p *Provider) Load(ctx context.Context, interest policy.Interest) error {
	return p.eachService(interest.Kinds, func(poller *poller, kinds []string) error { return poller.poll(ctx, kinds) })
}

// Watch implements policy.Provider.
func (p *Provider) Watch(ctx context.Context, kinds []string, observer policy.Observer) {
	_ = p.eachService(kinds, func(poller *poller, kinds []string) error {
		poller.watch(ctx, kinds, observer)
		return nil
	})
}

// Get implements policy.View.
func (p *Provider) Get(ref policy.Ref) (policy.Live, error) { return p.byKind[ref.Kind].view.get(ref) }

// List implements policy.View.
func (p *Provider) List(kind string) []policy.Ref { return p.byKind[kind].view.list(kind) }

// Claimants implements policy.View. Rivals are looked for within ref's family.
func (p *Provider) Claimants(ref policy.Ref, key string) []policy.Ref {
	return p.byKind[ref.Kind].view.claimants(ref, key)
}

// Parts implements policy.View, with a part for each service that is in use.
func (p *Provider) Parts() (parts []policy.Part) {
	for _, poller := range p.pollers {
		if part, inUse := poller.view.part(); inUse {
			parts = append(parts, part)
		}
	}
	return parts
}

// Health implements policy.View.
func (p *Provider) Health() (time.Time, error) { return policy.HealthOf(p.Parts()) }
