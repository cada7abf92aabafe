package syncer

import (
	"cmp"
	"context"
	"maps"
	"regexp"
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

// find returns the candidate to which a declaration seems to have moved, or "". It looks only in
// folder, which is "." for the whole repository.
func (f moveFinder) find(ref policy.Ref, removal plan.Removal, folder string) string {
	moved := movedResource{kind: f.platform.DocumentKind(ref.Kind), name: strings.ToLower(ref.Name), rendered: removal.ResourceFile != ""}
	for _, file := range []string{removal.File, removal.ResourceFile} {
		if to := f.changes.moves()[file]; to != "" && isBelow(folder, to) && f.isCandidate(to) && !f.declaresAnother(moved, file, to) {
			return to
		}
	}
	return f.gainerOf(moved, folder)
}

// declaresAnother reports whether what looks like a moved file holds a different resource of
// the same kind. Any two of those share most of their lines.
func (f moveFinder) declaresAnother(r movedResource, from, to string) bool {
	e := f.changes.edits(r.kind)
	return r.isNamedIn(e.removed[from]) && hasKind(e.added[to], r.kind) && !r.mayBeNamedIn(e.added[to])
}

// gainerOf returns a candidate that has gained the resource's kind and name, or "". That finds
// what left or joined a file of several documents, and what was written anew.
func (f moveFinder) gainerOf(r movedResource, folder string) string {
	e := f.changes.edits(r.kind)
	if _, listed := f.gainers[r.kind]; !listed {
		f.gainers[r.kind] = slices.DeleteFunc(slices.Sorted(maps.Keys(e.added)), func(file string) bool {
			return !hasKind(e.added[file], r.kind) || !f.isCandidate(file)
		})
	}
	for _, file := range f.gainers[r.kind] {
		if !isBelow(folder, file) || !r.mayBeNamedIn(e.added[file]) {
			continue
		}
		if wasThere := hasKind(e.removed[file], r.kind) && r.isNamedIn(e.removed[file]); !wasThere {
			return file
		}
	}
	return ""
}

func isBelow(folder, file string) bool { return folder == "." || strings.HasPrefix(file, folder+"/") }

func hasKind(text, kind string) bool { return strings.Contains(text, strings.ToLower(kind)) }

// movedResource is what a declaration is known by in the text of a file.
type movedResource struct {
	kind, name string
	// rendered is set where Kustomize may have added a prefix or a suffix to the name in the file.
	rendered bool
}

var nameField = regexp.MustCompile(`\bname["']?\s*:\s*["']?([\w.-]+)`)

func (r movedResource) isNamedIn(text string) bool {
	return strings.Contains(text, r.name) ||
		r.rendered && slices.ContainsFunc(nameField.FindAllStringSubmatch(text, -1), func(field []string) bool { return strings.Contains(r.name, field[1]) })
}

// mayBeNamedIn is also true of a template, whose names cannot be known.
func (r movedResource) mayBeNamedIn(text string) bool {
	return r.isNamedIn(text) || strings.Contains(text, "{{") || strings.Contains(text, "${")
}
