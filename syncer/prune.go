package syncer

import (
	"context"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// planLeaver plans for a resource that Git no longer declares.
func (p *plan) planLeaver() {
	keep, doubt := p.target.reasonToKeep(&p.state, p.live)
	if keep != "" {
		p.release(keep)
		return
	}
	p.endDrifts(func(policy.Field) string { return audit.Released })
	s := p.situation(policy.Delete, nil)
	// Forcing one deletion must not let the rest through. Only restored files or a
	// new limit have the hold judged again.
	judged := limited{Declared: len(p.desired.declared), Limit: p.target.PruneLimit}
	stands := p.Limited != nil && p.Limited.Limit == judged.Limit && p.Limited.Declared >= judged.Declared
	if p.Limited = nil; stands || p.target.tooManyDeletions(p.desired) {
		s.overLimit, p.Limited = true, &judged
	}
	s.conflict = doubt
	// A rename would take a drifted maximum away with the old name.
	if heirs := p.desired.claims[claim{p.kind.Name, p.live.Ref.Scope, p.kind.ExclusiveKeyOf(p.live.Spec)}]; len(heirs) > 0 {
		p.successor = p.desired.declared[heirs[0]]
		if bound(p.kind, p.live.Spec, rangeOf(p.kind).Max.Last()) > bound(p.kind, p.Synced, rangeOf(p.kind).Max.Last()) {
			s.ceiling = bound(p.kind, p.successor.Spec, rangeOf(p.kind).Max.Last())
		}
	}
	p.change = &Change{ID: p.id, Action: policy.Delete, Cause: audit.CauseGit, Fields: []Field{}}
	p.change.Held, p.change.Message = s.hold(Field{Cause: audit.CauseGit}, p.mode.force)
}

// rehearse fails if the platform would refuse the leaver's successor, so that a
// rename cannot leave nothing in its place.
func (p *plan) rehearse(ctx context.Context) error {
	if rehearser, ok := p.target.Provider.(policy.DryRunner); ok && p.successor != nil {
		if err := rehearser.DryRun(ctx, p.successor.Declaration); err != nil {
			return fmt.Errorf("it stays, as %s could not take its place: %w", p.successor.Ref.In(p.target.Name), err)
		}
	}
	return nil
}

func (p *plan) release(why string) {
	p.closeOut("")
	p.add(audit.Record{Event: audit.Release, Revision: p.desired.revision, Message: why}, nil)
	p.forget, p.warnings, p.paused = true, nil, nil
}

// reasonToKeep says why a leaver must not be deleted. If there is none, doubt
// says what must be known first.
func (t *target) reasonToKeep(stored *state, live policy.Live) (keep, doubt string) {
	switch {
	case live.Spec == nil:
		return "it does not exist", ""
	case !t.Prune:
		return "it stays live, as pruning is off", ""
	case t.Platform.Kind(live.Ref.Kind).Fixed:
		return "it stays live, as this kind is never deleted", ""
	case stored.Managed != live.UID || stored.Place != t.place().ID || stored.Local:
		return "it stays live, as this very object was never managed from Git", ""
	}
	wanted := *t.syncer.wanted.Load()
	for _, other := range t.syncer.targets {
		if other == t || other.Platform != t.Platform {
			continue
		}
		theirs := wanted[other.Name]
		if !theirs.usable || theirs.rejected != nil {
			doubt = fmt.Sprintf("it may have moved to target %s, whose files are invalid. Mend them.", other.Name)
		}
		if theirs.declared[live.Ref] == nil {
			continue
		}
		switch uid, known := other.uidOf(live.Ref); {
		case !known:
			doubt = fmt.Sprintf("target %s declares it too, and has not been read to see if it is the same object. Sync both targets.", other.Name)
		case uid == live.UID:
			return "it stays live, as target " + other.Name + " declares it", ""
		}
	}
	return "", doubt
}

// uidOf returns the UID of what stands at ref, which is "" if nothing does.
func (t *target) uidOf(ref policy.Ref) (uid string, known bool) {
	live, err := t.get(ref)
	return live.UID, err == nil
}

// tooManyDeletions reports whether more are pending than the limit allows. It is
// asked for each of them, so it looks at no more than it must.
func (t *target) tooManyDeletions(d *desired) bool {
	for sample := t.PruneLimit + 1; ; sample *= 8 {
		refs := t.someLeavers(d, sample)
		all := len(refs) < sample
		if pending := slices.DeleteFunc(refs, t.isKept); len(pending) > t.PruneLimit || all {
			return len(pending) > t.PruneLimit
		}
	}
}

// isKept reports whether a leaver is known to need no deletion.
func (t *target) isKept(ref policy.Ref) bool {
	stored := t.stateOf(ref)
	live, err := t.get(ref)
	if stored == nil || err != nil {
		return stored == nil
	}
	keep, _ := t.reasonToKeep(stored, live)
	return keep != ""
}
