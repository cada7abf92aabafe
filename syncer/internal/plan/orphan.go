package plan

import (
	"fmt"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// planOrphan releases or prunes a resource that Git no longer declares.
func (p *Plan) planOrphan() {
	in := &p.Input
	keep, doubt := ReasonToKeep(in, &p.Next.State)
	if keep != "" {
		if p.holdTakeover() {
			return
		}
		p.release(keep)
		if in.Orphan.Removal.Keep != "" && in.Settings.Prune && in.Live.Spec != nil {
			p.warn("it is left in place, unmanaged, and not pruned, as %s", in.Orphan.Removal.Keep)
		}
		return
	}
	p.Result.DependsOnOthers = true
	if warning := in.Orphan.Removal.Warning; warning != "" {
		p.warn("%s", warning)
	}

	// Forcing one deletion must not let the rest through, so the hold stands until
	// files are restored or the limit changes.
	now, was := PruneHold{Declared: in.Revision.Declarations, Limit: in.Settings.PruneLimit}, p.Next.PruneHold
	p.Next.PruneHold = nil
	if in.Orphan.OverLimit || was != nil && was.Limit == now.Limit && was.Declared >= now.Declared {
		p.Next.PruneHold = &now
	}

	change := &Change{Action: policy.Delete, Cause: audit.CauseGit, Hold: p.guardRemoval(doubt)}
	if successor := in.Orphan.Successor; successor != nil {
		change.Note = fmt.Sprintf("%s takes its place", successor.Ref.In(in.ID.Target()))
	}
	p.Result.Change = change
	if change.Hold.Reason != "" {
		return
	}
	if in.Orphan.SuccessorBlocked != "" {
		change.Hold = Hold{conflict, fmt.Sprintf("it stays, as %s could not take its place: %s", in.Orphan.Successor.Ref.In(in.ID.Target()), in.Orphan.SuccessorBlocked)}
		return
	}
	if in.Orphan.ReplacementBlocked != "" {
		change.Hold = Hold{conflict, fmt.Sprintf("%s may be meant to take its place, and cannot be created: %s", in.Orphan.Replacement, in.Orphan.ReplacementBlocked)}
		return
	}
	if dependents := in.Live.Dependents; len(dependents) > 0 {
		p.Result.WaitsFor = in.Orphan.Leaving[dependents[0]]
	} else if in.Orphan.Replacement != "" {
		p.Result.WaitsFor = fmt.Sprintf("%s to be created", in.Orphan.Replacement)
	}
	change.Effects = p.kindEffects(nil)
	for _, lost := range p.lostByRename() {
		change.Effects = append(change.Effects, fmt.Sprintf("loses %s, which is live and not in Git", lost.Path))
	}
}

// lostByRename returns the live fields that the successor ignores, and is created without.
func (p *Plan) lostByRename() (lost []policy.Field) {
	in := &p.Input
	if in.Orphan.SuccessorKind != in.Kind {
		return nil
	}
	for _, path := range in.Orphan.Successor.Ignore {
		if live := in.Kind.Get(in.Live.Spec, path); live != nil && in.Kind.Get(in.Orphan.Successor.Spec, path) == nil {
			lost = append(lost, policy.Field{Path: path, From: live})
		}
	}
	return lost
}

// guardRemoval returns what holds the end of an orphan's live settings, if anything.
func (p *Plan) guardRemoval(doubt string) Hold {
	in := &p.Input
	in.Live.Spec, _ = in.Kind.SetAsideUnknown(in.Live.Spec, p.history())
	for _, lost := range p.lostByRename() {
		if doubt == "" && policy.HoldsSecret(lost.From) {
			doubt = fmt.Sprintf("%s holds a secret that is not in Git, and a rename would lose it. Declare that field, or delete this one yourself.", lost.Path)
		}
	}
	proposed := proposal{Plan: p, action: policy.Delete, have: in.Live.Spec, conflict: doubt}
	fields := []Field{{Cause: audit.CauseGit}}
	if successor := in.Orphan.Successor; successor == nil {
		p.Next.releaseDrifts()
		p.Next.BusyMaximums = nil
	} else {
		// A rename takes drift away with the old name, so it is guarded as a revert is.
		// So are ignored fields, as the new one is created with their declared values.
		proposed.want = p.replacement()
		for _, path := range successor.Ignore {
			p.Next.Synced = in.Kind.Set(p.Next.Synced, path, in.Kind.Get(proposed.want, path))
		}
		before := p.history()
		fields = append(fields, p.compare(proposed.have, proposed.want)...)
		p.keepOwnBounds(before)
		proposed.trackBusyMaximums(fields)
	}
	for _, field := range fields {
		if hold := proposed.hold(field); hold.Reason != "" {
			return hold
		}
	}
	return Hold{}
}

// holdTakeover reports whether an orphan's successor must wait to take it over. That
// overwrites its settings, so it is guarded as a rename is, and is a held update.
func (p *Plan) holdTakeover() bool {
	in := &p.Input
	if in.Live.Spec == nil || in.Orphan.SuccessorExists || in.Live.Generator != (policy.Ref{}) || !isTakenOver(in) {
		return false
	}
	p.Next.PruneHold = nil
	hold := p.guardRemoval("")
	if hold.Reason == "" {
		return false
	}
	p.Result.Change, p.Result.DependsOnOthers = &Change{Action: policy.Update, Cause: audit.CauseGit, Hold: hold}, true
	return true
}

// awaitRemoval keeps a deleted resource in sight for as long as it still exists.
func (p *Plan) awaitRemoval() {
	p.Next.Forget = !p.Input.Live.Terminating
	if !p.Next.Forget {
		p.Result.Change = &Change{Action: policy.Delete, Cause: audit.CauseGit, Hold: Hold{Settling, p.Input.Live.Obstacle}}
	}
}

// replacement returns the successor's spec in the orphan's terms. Of another kind,
// only the bounds of the same unit can be compared.
func (p *Plan) replacement() policy.Spec {
	kind, successor, theirKind := p.Input.Kind, p.Input.Orphan.Successor.Spec, p.Input.Orphan.SuccessorKind
	if theirKind == kind {
		return successor
	}
	spec := p.Input.Live.Spec
	for _, ours := range kind.RangesOf(spec) {
		for _, theirs := range theirKind.RangesOf(successor) {
			if ours.Unit != theirs.Unit {
				continue
			}
			for _, paths := range [][2]policy.Path{{ours.Min, theirs.Min}, {ours.Max, theirs.Max}} {
				if paths[0] != nil && paths[1] != nil {
					spec = kind.Set(spec, paths[0], theirKind.Get(successor, paths[1]))
				}
			}
		}
	}
	return spec
}

func (p *Plan) release(why string) {
	why += p.wordLeftWindows()
	p.Next.Release(p.Input.Revision.ID, why)
	p.Result = Result{}
	if p.Input.Live.Spec != nil {
		p.Result.Released = why
	}
}

// ReasonToKeep says why an orphan with some state must not be deleted. If there is
// none, doubt says what must be known first.
func ReasonToKeep(in *Input, state *State) (keep, doubt string) {
	switch {
	case in.Live.Spec == nil:
		return "it does not exist", ""
	case in.Orphan.DeclaredAs != "":
		return "it stays live, as Git declares it as " + string(in.Orphan.DeclaredAs), ""
	case !in.Settings.Prune:
		return "it stays live, as pruning is off", ""
	case in.Kind.Fixed:
		return "it stays live, as this kind is never deleted", ""
	case in.Orphan.Removal.Keep != "":
		return "it stays live, as " + in.Orphan.Removal.Keep, ""
	case isTakenOver(in):
		return "it stays live, as " + string(in.Orphan.Successor.Ref.In(in.ID.Target())) + " takes it over", ""
	// A write that is still open may yet show that the object is ours.
	case state.Managed != in.Live.UID && state.Intent == nil || state.Place != in.Place || state.Local:
		return "it stays live, as this very object was never managed from Git", ""
	}
	if why := in.Orphan.Removal.Doubt; why != "" {
		doubt = "it may not have been removed: " + why + ". Fix that. If the removal is meant, delete the file or folder, or else the live resource."
	}
	for _, other := range in.Orphan.Targets {
		if other.Invalid {
			doubt = fmt.Sprintf("it may have moved to target %s, whose files are invalid. Fix them.", other.Name)
		}
		switch {
		case !other.Declares:
		case !other.Read:
			doubt = fmt.Sprintf("target %s declares it too, and has not been read to see if it is the same object. Sync both targets.", other.Name)
		case other.UID == in.Live.UID:
			return "it stays live, as target " + other.Name + " declares it", ""
		}
	}
	return "", doubt
}

// isTakenOver reports whether an orphan belongs to its successor, or will.
func isTakenOver(in *Input) bool {
	successor := in.Orphan.Successor
	if successor == nil {
		return false
	}
	if in.Live.Generator != (policy.Ref{}) {
		return in.Live.Generator == successor.Ref
	}
	return in.Orphan.SuccessorKind.TakenOverBy(successor.Declaration).In(in.ID.Target()) == in.ID
}
