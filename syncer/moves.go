package syncer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// fileChanges is how a revision has changed the files. Each function asks the source at
// most once for an answer, and only if it is called.
type fileChanges struct {
	// moves returns the new name of each file that moved.
	moves func() map[string]string
	// edits returns those of the files that gained or lost a kind of document.
	edits func(documentKind string) edits
	// failure returns the first error of those two so far. After one, no answer rules out a move.
	failure func() error
}

// edits holds, by file, the lines that were added and removed, in lower case.
type edits struct{ added, removed map[string]string }

func (s *Syncer) changesSince(ctx context.Context, earlier string, revision *Revision) fileChanges {
	tracker, ok := s.options.Source.(MoveTracker)
	if !ok || earlier == "" || earlier == revision.ID {
		return fileChanges{
			moves:   func() map[string]string { return nil },
			edits:   func(string) edits { return edits{} },
			failure: func() error { return nil },
		}
	}
	var failure error
	byKind := map[string]edits{}
	return fileChanges{
		moves: sync.OnceValue(func() map[string]string {
			moves, err := tracker.Moves(ctx, earlier, revision.ID)
			failure = cmp.Or(failure, err)
			return moves
		}),
		edits: func(kind string) edits {
			if _, asked := byKind[kind]; !asked && kind != "" {
				added, removed, err := tracker.Edits(ctx, earlier, revision.ID, kind)
				failure = cmp.Or(failure, err)
				byKind[kind] = edits{inLowerCase(added), inLowerCase(removed)}
			}
			return byKind[kind]
		},
		failure: func() error { return failure },
	}
}

func inLowerCase(texts map[string]string) map[string]string {
	for file, text := range texts {
		texts[file] = strings.ToLower(text)
	}
	return texts
}

// moveFinder looks for declarations that left Git, among the files that isCandidate accepts.
// It errs towards a move, as a missed one gets a resource deleted.
type moveFinder struct {
	changes     fileChanges
	platform    *policy.Platform
	isCandidate func(file string) bool
	// gainers lists, by kind of document, the candidates that gained one.
	gainers map[string][]string
}

func newMoveFinder(changes fileChanges, platform *policy.Platform, isCandidate func(file string) bool) moveFinder {
	return moveFinder{changes, platform, isCandidate, map[string][]string{}}
}

// movedFile returns the candidate that one of a removal's files has become, or "".
func (f moveFinder) movedFile(ref policy.Ref, removal plan.Removal) string {
	for _, file := range []string{removal.File, removal.ResourceFile} {
		if to := f.changes.moves()[file]; to != "" && f.isCandidate(to) && !f.declaresAnother(ref, file, to) {
			return to
		}
	}
	return ""
}

// declaresAnother reports whether what looks like a moved file holds a different resource of
// the same kind. Any two of those share most of their lines.
func (f moveFinder) declaresAnother(ref policy.Ref, from, to string) bool {
	kind := f.platform.DocumentKind(ref.Kind)
	e := f.changes.edits(kind)
	return hasName(e.removed[from], ref) && hasKind(e.added[to], kind) && !mayName(e.added[to], ref)
}

// movedText returns a candidate that has gained the resource's kind and name, or "". That finds
// what left or joined a file of several documents, and what was written anew.
func (f moveFinder) movedText(ref policy.Ref) string {
	kind := f.platform.DocumentKind(ref.Kind)
	e := f.changes.edits(kind)
	if _, listed := f.gainers[kind]; !listed {
		f.gainers[kind] = slices.DeleteFunc(slices.Sorted(maps.Keys(e.added)), func(file string) bool {
			return !hasKind(e.added[file], kind) || !f.isCandidate(file)
		})
	}
	for _, file := range f.gainers[kind] {
		wasThere := hasKind(e.removed[file], kind) && hasName(e.removed[file], ref)
		if mayName(e.added[file], ref) && !wasThere {
			return file
		}
	}
	return ""
}

func hasKind(text, kind string) bool { return strings.Contains(text, strings.ToLower(kind)) }

func hasName(text string, ref policy.Ref) bool {
	return strings.Contains(text, strings.ToLower(ref.Name))
}

// mayName is also true of a template, whose names cannot be known.
func mayName(text string, ref policy.Ref) bool {
	return hasName(text, ref) || strings.Contains(text, "{{") || strings.Contains(text, "${")
}
