package memory

import (
	"context"
	"fmt"
	"slices"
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
	return &Provider{poll.New(poll.Options{Interval: interval}, service{c, Scalers}, service{c, Groups}, service{c, Pools}), c}
}

// Connect implements policy.Provider.
func (p *Provider) Connect(ctx context.Context) (policy.Place, error) {
	err := p.client.cloud.ask(ctx, p.client.call(Connect, policy.Ref{}, nil), func(State) error { return nil })
	return policy.Place{ID: "memory", Label: "the in-memory cloud"}, err
}

// Claimants implements policy.View. A scaler's rivals are in its namespace, which
// is wider than its family.
func (p *Provider) Claimants(ref policy.Ref, key string) []policy.Ref {
	claimants := slices.DeleteFunc(p.List(ref.Kind), func(other policy.Ref) bool {
		live, err := p.Get(other)
		return err != nil || other.Scope != ref.Scope || Platform.Kind(ref.Kind).ExclusiveKeyOf(live.Spec) != key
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
	for _, name := range []string{Scalers, Groups, Pools} {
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

// DryRun implements policy.DryRunner.
func (p *Provider) DryRun(ctx context.Context, write policy.Write) error {
	ref, spec := write.Declared.Ref, write.Declared.Spec
	if write.Action == policy.Update {
		spec, _ = Platform.Kind(ref.Kind).Apply(write.Live.Spec, write.Fields)
	}
	return p.client.cloud.ask(ctx, p.client.call(DryRun, ref, spec), func(state State) error {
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
