package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// Provider is one process's view of a Cloud.
type Provider struct {
	*poll.Provider
	client client
}

var _ interface {
	policy.Provider
	policy.Counter
	policy.DryRunner
	policy.OperationTracker
} = (*Provider)(nil)

// New returns a provider that polls at an exact interval. Its calls carry its name.
func New(cloud *Cloud, name string, interval time.Duration) *Provider {
	c := client{cloud, name}
	return &Provider{poll.New(poll.Options{Interval: interval}, service{c, Scalers}, service{c, Drivers}, service{c, Groups}, service{c, Pools}), c}
}

// Connect implements policy.Provider.
func (p *Provider) Connect(ctx context.Context) (policy.Place, error) {
	err := p.client.cloud.ask(ctx, p.client.call(Connect, policy.Ref{}, nil), func(State) error { return nil })
	return policy.Place{ID: "memory", Label: "the in-memory cloud"}, err
}

// rivalKinds returns the other kinds that share exclusive keys with some.
func rivalKinds(kinds []string) (rivals []string) {
	for _, kind := range kinds {
		if rival := rivalKind[kind]; rival != "" && !slices.Contains(kinds, rival) {
			rivals = append(rivals, rival)
		}
	}
	return rivals
}

// Load implements policy.Provider. It fails only for the kinds of interest.
func (p *Provider) Load(ctx context.Context, interest policy.Interest) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	if rivals := rivalKinds(interest.Kinds); rivals != nil {
		reading.Go(func() { _ = p.Provider.Load(ctx, policy.Interest{Kinds: rivals}) }) // Get tells of a failure
	}
	return p.Provider.Load(ctx, interest)
}

// Watch implements policy.Provider.
func (p *Provider) Watch(ctx context.Context, kinds []string, observer policy.Observer) {
	p.Provider.Watch(ctx, slices.Concat(kinds, rivalKinds(kinds)), observer)
}

// Get implements policy.View.
func (p *Provider) Get(ref policy.Ref) (policy.Live, error) {
	live, err := p.Provider.Get(ref)
	if ScalesWorkload(ref) {
		if _, err := p.Provider.Get(policy.Ref{Kind: rivalKind[ref.Kind]}); !errors.Is(err, policy.ErrNotInstalled) {
			live.RivalsUnknown = err
		}
	}
	return live, err
}

// Parts implements policy.View.
func (p *Provider) Parts() []policy.Part {
	parts := p.Provider.Parts()
	if i := slices.IndexFunc(parts, func(part policy.Part) bool { return part.Name == Drivers }); i >= 0 {
		parts[i].Kind = DriverKind
	}
	return parts
}

// Claimants implements policy.View. Rivals are in the whole namespace, which is wider
// than a family.
func (p *Provider) Claimants(ref policy.Ref, key string) []policy.Ref {
	claimants := slices.DeleteFunc(append(p.List(ScalerKind), p.List(DriverKind)...), func(other policy.Ref) bool {
		live, _ := p.Get(other) // one that cannot be read has no record
		own, _ := live.Native.(record)
		return other.Scope != ref.Scope || own.key != key
	})
	slices.SortFunc(claimants, policy.Ref.Compare)
	return claimants
}

// SetPause implements policy.Provider.
func (p *Provider) SetPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	marked := parentOf(ref)
	err = p.client.cloud.ask(ctx, p.client.call(Mark, marked, nil), func(state State) error {
		object, exists := state.Objects[marked]
		if !exists {
			return fmt.Errorf("%s does not exist", marked)
		}
		former = object.Pause
		p.client.cloud.SetPause(marked, pause)
		return nil
	})
	return marked.String(), former, err
}

// Probe implements policy.Provider. To read a service is the only permission.
func (p *Provider) Probe(ctx context.Context, needs policy.Needs) (findings []policy.Finding) {
	for _, name := range []string{Scalers, Drivers, Groups, Pools} {
		if slices.ContainsFunc(needs.Refs, func(ref policy.Ref) bool { return ServiceOf(ref) == name }) {
			_, err := service{p.client, name}.List(ctx, nil)
			findings = append(findings, policy.Finding{What: "list " + name, Err: err})
		}
	}
	return findings
}

// Count implements policy.Counter.
func (p *Provider) Count(ctx context.Context, ref policy.Ref, spec policy.Spec) (running int, err error) {
	err = p.client.cloud.ask(ctx, p.client.call(Count, ref, spec), func(state State) error {
		workload := LoadRef(ref, spec)
		if state.Loads[workload].Visibility == Hidden {
			return fmt.Errorf("%s may not be read", workload)
		}
		running = state.Loads[workload].Running[Replicas]
		return nil
	})
	return running, err
}

// DryRun implements policy.DryRunner. A creation passes whatever has its name or its
// workload now, since in a rename that is about to be deleted.
func (p *Provider) DryRun(ctx context.Context, write policy.Write) error {
	ref, spec := write.Declared.Ref, write.Declared.Spec
	if write.Action == policy.Update {
		spec, _ = Platform.Kind(ref.Kind).Apply(write.Live.Spec, write.Fields)
	}
	return p.client.cloud.ask(ctx, p.client.call(DryRun, ref, spec), func(state State) error {
		if write.Action == policy.Create {
			return state.invalid(ref, spec)
		}
		return state.refusal(write.Action, ref, spec)
	})
}

// Operation implements policy.OperationTracker.
func (p *Provider) Operation(ctx context.Context, ref policy.Ref, id string) (operation policy.Operation, err error) {
	call := p.client.call(Track, ref, nil)
	call.Operation = id
	err = p.client.cloud.ask(ctx, call, func(State) error {
		operation = p.client.cloud.operation(id)
		return nil
	})
	return operation, err
}
