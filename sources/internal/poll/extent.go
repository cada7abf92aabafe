package poll

import (
	"context"
	"maps"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// extent is what one poll reads. The zero extent is nothing.
type extent struct {
	kinds []string
	// parents, unless nil, holds those of the only families that are read.
	parents map[policy.Ref]bool
}

// covers reports whether a resource with some parent is read.
func (e extent) covers(ref, parent policy.Ref) bool {
	return slices.Contains(e.kinds, ref.Kind) && e.coversFamily(parent)
}

func (e extent) coversFamily(parent policy.Ref) bool { return e.parents == nil || e.parents[parent] }

// within reports whether another extent covers all that this one does.
func (e extent) within(other extent) bool {
	if slices.ContainsFunc(e.kinds, func(kind string) bool { return !slices.Contains(other.kinds, kind) }) || e.parents == nil && other.parents != nil {
		return false
	}
	for parent := range e.parents {
		if !other.coversFamily(parent) {
			return false
		}
	}
	return true
}

// extentOf returns what to read for the watches, and for some further interest.
func (p *poller) extentOf(more policy.Interest) extent {
	kinds, wanted := p.view.watches()
	selective, ok := p.service.(Selective)
	if !ok || len(more.Kinds) > 0 && more.Refs == nil || len(kinds) > 0 && wanted == nil {
		return extent{kinds: p.service.Related(slices.Concat(kinds, more.Kinds))}
	}
	refs := more.Refs
	if wanted != nil {
		refs = slices.Concat(refs, wanted())
	}
	parents, wantedKinds := map[policy.Ref]bool{}, map[string]bool{}
	for _, ref := range refs {
		if p.view.kinds[ref.Kind] != nil && selective.Holds(ref) {
			parents[p.view.parentOf(ref)], wantedKinds[ref.Kind] = true, true
		}
	}
	return extent{p.service.Related(slices.Sorted(maps.Keys(wantedKinds))), parents}
}

// list reads an extent, and nothing beyond it.
func (p *poller) list(ctx context.Context, e extent) (Listing, error) {
	switch {
	case e.parents == nil:
		return p.service.List(ctx, e.kinds)
	case len(e.parents) == 0:
		return nil, nil
	}
	found, err := p.service.(Selective).ListOnly(ctx, e.kinds, slices.SortedFunc(maps.Keys(e.parents), policy.Ref.Compare))
	maps.DeleteFunc(found, func(ref policy.Ref, _ *Item) bool { return !e.parents[p.view.parentOf(ref)] })
	return found, err
}
