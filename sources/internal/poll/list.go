package poll

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// wanted returns the service's resources that are watched, or of some further interest.
// If all is set, so is every other.
func (p *poller) wanted(more policy.Interest) (refs []policy.Ref, all bool) {
	kinds, followed := p.view.watches()
	refs = more.Refs
	if followed != nil {
		refs = slices.Concat(refs, followed())
	}
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref policy.Ref) bool { return !p.holds(ref) })
	return refs, len(more.Kinds) > 0 && more.Refs == nil || len(kinds) > 0 && followed == nil
}

// extentOf returns what to read for the watches, and for some further interest.
func (p *poller) extentOf(more policy.Interest) extent {
	if _, selective := p.service.(Selective); selective {
		if refs, all := p.wanted(more); !all {
			parents, kinds := map[policy.Ref]bool{}, map[string]bool{}
			for _, ref := range refs {
				parents[p.view.parentOf(ref)], kinds[ref.Kind] = true, true
			}
			return extent{kinds: p.service.Related(slices.Sorted(maps.Keys(kinds))), parents: parents}
		}
	}
	watched, _ := p.view.watches()
	return extent{kinds: p.service.Related(slices.Concat(watched, more.Kinds))}
}

// list reads what is watched and some more, and returns the extent of what it read.
func (p *poller) list(ctx context.Context, more policy.Interest) (e extent, found Listing, err error) {
	switch e = p.extentOf(more); {
	case e.parents == nil:
		found, err = p.service.List(ctx, e.kinds)
	case len(e.parents) > 0:
		found, err = p.service.(Selective).ListOnly(ctx, e.kinds, slices.SortedFunc(maps.Keys(e.parents), policy.Ref.Compare))
	}
	if unread, isPartial := errors.AsType[Partial](err); isPartial {
		refs, all := p.wanted(more)
		e.unread, err = unread, nil
		e.missed = slices.DeleteFunc(slices.Clone(unread), func(scope UnreadScope) bool { return !all && !slices.ContainsFunc(refs, scope.Covers) })
	}
	maps.DeleteFunc(found, func(ref policy.Ref, _ *Item) bool { return !e.coversFamily(p.view.parentOf(ref)) })
	if err == nil && p.options.ConfirmAbsence {
		err = p.confirmAbsence(ctx, e, more, found)
	}
	return e, found, err
}

// confirmAbsence adds to a listing the wanted resources that it lacks, and that exist or
// may not be read.
func (p *poller) confirmAbsence(ctx context.Context, e extent, more policy.Interest, found Listing) error {
	refs, _ := p.wanted(more)
	slices.SortFunc(refs, policy.Ref.Compare)
	for _, ref := range slices.Compact(refs) {
		if found[ref] != nil || !e.covers(ref, p.view.parentOf(ref)) {
			continue
		}
		switch item, err := p.service.Read(ctx, ref, nil); {
		case errors.Is(err, policy.ErrForbidden):
			found[ref] = &Item{Err: unreadable{ref, err.Error()}}
		case err != nil:
			return err
		case item != nil:
			found[ref] = item
		}
	}
	return nil
}
