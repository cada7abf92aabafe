package syncer

import (
	"context"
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

// fileMoves returns the new name of each file that a revision has moved.
type fileMoves func() map[string]string

// movesSince asks the source at most once, and only if it is called.
func (s *Syncer) movesSince(ctx context.Context, earlier string, revision *Revision) fileMoves {
	return sync.OnceValue(func() map[string]string {
		tracker, ok := s.options.Source.(MoveTracker)
		if !ok || earlier == "" || earlier == revision.ID {
			return nil
		}
		moves, err := tracker.Moves(ctx, earlier, revision.ID)
		if err != nil && ctx.Err() == nil {
			s.options.Log.Warn("a file that moved to where it is not read will count as removed", "error", err)
		}
		return moves
	})
}

// trackRemovals notes how each declaration left Git. That is decided here, with the
// revision at hand, since a deletion needs evidence that someone removed it.
func (u *update) trackRemovals(t *target, documents Documents, log commitLog, moves fileMoves) {
	removals := maps.Collect(maps.All(u.from.removals))
	read := sync.OnceValue(documents.readPaths)
	for ref, old := range u.from.declared {
		if u.to.declared[ref] != nil {
			continue
		}
		u.toStore = append(u.toStore, ref)
		removal := u.removalOf(t, old, log)
		if removal.Keep == "" && documents.Matches != nil {
			removal.Keep = movedAway(removal, moves(), read())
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

	whyUnread := map[string]string{}
	for _, problem := range documents.Unread {
		whyUnread[problem.File] = problem.Message
	}
	for ref, removal := range removals {
		if removal.File != "" && removal.Keep == "" && len(whyUnread) > 0 {
			removal.File = fileInDoubt(removal, moves(), whyUnread)
		}
		doubt := doubtAbout(removal.File, whyUnread)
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

// movedAway says that a file of a removal has moved to where no path reads it, or is "".
func movedAway(removal plan.Removal, moves map[string]string, read map[string]bool) string {
	for _, file := range []string{removal.File, removal.ResourceFile} {
		at := moves[file]
		for !read[at] && at != "." && at != "" {
			at = path.Dir(at)
		}
		if at != "" && !read[at] {
			return fmt.Sprintf("%s moved to %s, outside the target's paths", file, moves[file])
		}
	}
	return ""
}

// fileInDoubt returns the file that stands for a removal from now on: where one of its files
// has moved to, if that is not read.
func fileInDoubt(removal plan.Removal, moves, whyUnread map[string]string) string {
	for _, file := range []string{removal.File, removal.ResourceFile} {
		if doubtAbout(moves[file], whyUnread) != "" {
			return moves[file]
		}
	}
	return removal.File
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
