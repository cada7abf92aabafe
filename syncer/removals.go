package syncer

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"sync"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// trackRemovals notes how each declaration left Git. That is decided here, with the
// revision at hand, since a deletion needs evidence that someone removed it.
func (u *update) trackRemovals(t *target, documents Documents, log commitLog, changes fileChanges) {
	removals := maps.Collect(maps.All(u.from.removals))
	whyUnread := whyUnreadIn(documents)
	isInDoubt := func(file string) bool { return doubtAbout(file, whyUnread) != "" }
	read := sync.OnceValue(documents.readPaths)
	outside := newMoveFinder(changes, t.Platform, func(file string) bool { return !isWithin(read(), file) && !isInDoubt(file) })
	for ref, old := range u.from.declared {
		if u.to.declared[ref] != nil {
			continue
		}
		u.toStore = append(u.toStore, ref)
		removal := u.removalOf(t, old, log)
		if removal.Keep == "" {
			removal.Keep = documents.whereItWent(ref, removal, outside)
		}
		removals[ref] = removal
	}
	if why := t.whyNothingIsPruned(); why != "" {
		for _, ref := range slices.Concat(t.allOrphans(u.to), slices.Collect(maps.Keys(removals))) {
			removal := removals[ref]
			removal.Keep = why
			removals[ref] = removal
		}
	}

	unread := newMoveFinder(changes, t.Platform, isInDoubt)
	for ref, removal := range removals {
		if removal.File != "" && removal.Keep == "" && len(whyUnread) > 0 {
			// Where it has moved to stands for it from now on.
			removal.File = cmp.Or(unread.find(ref, removal, "."), removal.File)
		}
		doubt := doubtAbout(removal.File, whyUnread)
		if err := changes.failure(); err != nil && doubt == "" && removal.Keep == "" {
			t.noteUnseenMove(&removal, err)
		}
		if doubt == "" && removal.Doubt != "" && u.from.usable {
			// Only now has someone removed it.
			removal.Commits = commitsOf(log(u.from.revision)[removal.File], removal.Commits)
		}
		removal.Doubt = doubt
		// Once it has been pruned or released, only what it passes on still matters.
		if u.from.declared[ref] == nil && t.resources.state(ref) == nil {
			if removal.Predecessor == nil {
				delete(removals, ref)
				continue
			}
			removal = plan.Removal{Key: removal.Key, Predecessor: removal.Predecessor.LongGone()}
		}
		removals[ref] = removal
	}
	u.to.removals = removals
	u.linkPredecessors(t)
	u.linkRenamedSchedules(t)
}

// removalOf returns how a declaration leaves Git with this revision.
func (u *update) removalOf(t *target, old *plan.Declared, log commitLog) plan.Removal {
	ref := old.Ref
	kind := t.Platform.Kind(ref.Kind)
	removal := plan.Removal{File: old.Position.File, ResourceFile: old.ResourceFile, Key: kind.ExclusiveKeyOf(old.Spec), Predecessor: old.AsPredecessor(kind, t.resources.state(ref))}
	if t.Prune && u.from.calendar != nil && kind.Ranges != nil {
		removal.Last = old.Declaration
	}
	if !t.Prune {
		removal.Keep = "pruning was off when it left Git"
	} else if u.from.usable {
		removal.Commits = commitsOf(u.replays.narrow(ref.In(t.Name), touching(old.Declaration, log(u.from.revision))), nil)
	}
	return removal
}

// whereItWent says to which file outside the target's own a declaration has moved, or is "".
func (d Documents) whereItWent(ref policy.Ref, removal plan.Removal, outside moveFinder) string {
	if d.Matches != nil {
		if to := outside.find(ref, removal, "."); to != "" {
			return fmt.Sprintf("it seems to have moved to %s, outside the target's paths", to)
		}
	} else if overlay := path.Dir(removal.File); removal.ResourceFile != "" && !isBelow(overlay, removal.ResourceFile) {
		// A patch in the overlay may name it in order to delete it.
		if to := outside.find(ref, removal, path.Dir(removal.ResourceFile)); to != "" && !isBelow(overlay, to) {
			return fmt.Sprintf("it seems to have moved to %s, which %s does not use", to, removal.File)
		}
	}
	return ""
}

// noteUnseenMove keeps a resource whose move could not be looked for. A dry run reads Git
// through a cache of its own, so it goes on showing the deletion that a sync may make.
func (t *target) noteUnseenMove(removal *plan.Removal, err error) {
	why := fmt.Sprintf("it may only have moved, and Git could not tell (%v)", err)
	if t.syncer.options.Store == nil {
		removal.Warning = why + "; a sync releases it instead, unless its own cache of Git can tell"
	} else {
		removal.Keep = why
	}
}

// whyNothingIsPruned says why a resource's absence from the next revision would not
// show that someone removed it, or is "".
func (t *target) whyNothingIsPruned() string {
	switch stored := t.stored.Load(); {
	case !stored.Backup.IsZero():
		return "the state was restored from a backup"
	case stored.Origin != "" && stored.Origin != t.Origin:
		return "the settings changed which files the target reads"
	}
	return ""
}

// readPaths returns the matches, and the files beyond them that hold a rendered resource.
func (d Documents) readPaths() map[string]bool {
	paths := map[string]bool{}
	for _, match := range d.Matches {
		paths[match] = true
	}
	for _, declaration := range d.Declarations {
		paths[declaration.ResourceFile] = true
	}
	return paths
}

// isWithin reports whether a file is one of some paths, or lies below one.
func isWithin(paths map[string]bool, file string) bool {
	return paths[file] || file != path.Dir(file) && isWithin(paths, path.Dir(file))
}

func whyUnreadIn(documents Documents) map[string]string {
	whyUnread := map[string]string{}
	for _, problem := range documents.Unread {
		whyUnread[problem.File] = problem.Message
	}
	return whyUnread
}

// doubtAbout says why a file, or a folder above it, was not read, or is "".
func doubtAbout(file string, whyUnread map[string]string) string {
	for at := file; at != ""; at = path.Dir(at) {
		switch why := whyUnread[at]; {
		case why != "" && at == file:
			return fmt.Sprintf("its file %s %s", file, why)
		case why != "":
			return fmt.Sprintf("its file is or was %s, and %s %s", file, at, why)
		case at == path.Dir(at):
			return ""
		}
	}
	return ""
}

func (u *update) saveRemovals(tx *audit.Tx, t *target) {
	for ref := range u.from.removals {
		if _, kept := u.to.removals[ref]; !kept {
			tx.Delete(audit.Removals, string(ref.In(t.Name)))
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(u.to.removals), policy.Ref.Compare) {
		if removal := u.to.removals[ref]; !reflect.DeepEqual(removal, u.from.removals[ref]) {
			tx.Put(audit.Removals, string(ref.In(t.Name)), removal)
		}
	}
}
