package poll

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Write implements policy.Provider. It reads fresh first, since these clouds have
// no version check and may replace a resource whole.
func (p *Provider) Write(ctx context.Context, write policy.Write) (policy.Receipt, error) {
	ref := write.Live.Ref
	poller, err := p.pollerOf(ref)
	if err != nil {
		return policy.Receipt{}, err
	}
	fresh, err := p.Read(ctx, ref)
	if err == nil && fresh.Partial {
		fresh.Facts, err = p.Inspect(ctx, fresh, write.Declared)
	}
	if err != nil {
		return policy.Receipt{}, err
	}
	spec, current := specToSend(poller.view.kinds[ref.Kind], write, fresh)
	if !current {
		return policy.Receipt{}, policy.ErrStale
	}

	write.Live = fresh
	var receipt policy.Receipt
	if receipt.RequestID, err = poller.service.Send(ctx, write, spec); err != nil {
		return receipt, err
	}
	if receipt.Live, err = poller.read(ctx, ref); err != nil {
		return receipt, fmt.Errorf("%w: read back: %w", policy.ErrUnknown, err)
	}
	return receipt, nil
}

// Read returns a resource fresh from its service, and puts it into the view. It reads
// the parent last, since that may hold the pause.
func (p *Provider) Read(ctx context.Context, ref policy.Ref) (policy.Live, error) {
	poller, err := p.pollerOf(ref)
	if err != nil {
		return policy.Live{}, err
	}
	return poller.read(ctx, slices.Compact([]policy.Ref{ref, poller.view.parentOf(ref)})...)
}

// Inspect implements policy.Inspector. A service whose facts can be partial is one too.
func (p *Provider) Inspect(ctx context.Context, live policy.Live, declared *policy.Declaration) (policy.Facts, error) {
	poller, err := p.pollerOf(live.Ref)
	if err != nil {
		return policy.Facts{}, err
	}
	return poller.service.(policy.Inspector).Inspect(ctx, live, declared)
}

// read brings some members of a family up to date in the view, and returns the first.
func (p *poller) read(ctx context.Context, refs ...policy.Ref) (policy.Live, error) {
	started, parent, items := time.Now(), p.view.parentOf(refs[0]), Listing{}
	family := Listing{}
	maps.Copy(family, p.view.family(parent))
	for _, ref := range refs {
		item, err := p.service.Read(ctx, ref, family)
		if err != nil {
			return policy.Live{}, err
		}
		items[ref] = item
	}
	p.view.applyDirect(parent, items, started)
	maps.Copy(family, items)
	maps.DeleteFunc(family, func(_ policy.Ref, item *Item) bool { return item == nil })
	live, err := p.view.describe(refs[0], family)
	// Otherwise the next poll would take our own write for a change under the other name.
	if alias := live.Alias; alias != (policy.Ref{}) && refs[0] != parent {
		p.view.applyDirect(p.view.parentOf(alias), Listing{alias: items[refs[0]]}, started)
	}
	live.ReadAt = started
	return live, err
}

// specToSend lays the changed fields over what is live now. It is not current if
// anything that the plan or its guards rested on has moved.
func specToSend(kind *policy.Kind, write policy.Write, fresh policy.Live) (spec policy.Spec, current bool) {
	planned := write.Live
	sameObject := fresh.UID == planned.UID && (fresh.Spec == nil) == (planned.Spec == nil)
	if !sameObject || fresh.Obstacle+fresh.Busy+fresh.Ambiguous+fresh.Conflict != "" || !fresh.Pause.Same(planned.Pause) || fresh.Owner != planned.Owner {
		return nil, false
	}
	sameLoad := fresh.Running == planned.Running && fresh.Uncounted == planned.Uncounted && maps.Equal(fresh.Usage, planned.Usage)
	switch write.Action {
	case policy.Create:
		return write.Declared.Spec, sameLoad
	case policy.Delete:
		return nil, sameLoad && len(fresh.Dependents) == 0 && fresh.OtherUse == "" && len(kind.Diff(planned.Spec, fresh.Spec)) == 0
	}
	have, _, err := kind.Sides(write.Declared, fresh, time.Now())
	if err != nil {
		return nil, false
	}
	for _, field := range write.Fields {
		setsMaximum := kind.InForce != nil || slices.ContainsFunc(kind.RangesOf(have), func(r policy.Range) bool { return field.Path.Contains(r.Max) })
		if !kind.Equal(field.Path, kind.Get(have, field.Path), field.From) || setsMaximum && !sameLoad {
			return nil, false
		}
	}
	spec, _ = kind.Apply(have, write.Fields)
	if kind.Entails != nil && !slices.EqualFunc(kind.Entails(fresh, spec), write.Entailed, kind.SameField) {
		return nil, false
	}
	return spec, len(kind.NewFaults(have, spec)) == 0
}
