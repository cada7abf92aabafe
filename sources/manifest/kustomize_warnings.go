package manifest

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/scalesync/scalesync/internal/policy"
)

// deprecatedFields has the successor of each field that Kustomize warns of.
var deprecatedFields = map[string]string{
	"bases": "resources", "commonlabels": "labels", "imagetags": "images",
	"patchesjson6902": "patches", "patchesstrategicmerge": "patches", "vars": "replacements",
}

// renderWarnings takes over what Kustomize prints during one render. Kustomize has no option
// for that: it writes to the standard logger, and to os.Stderr for deprecated fields.
type renderWarnings struct {
	problems []policy.Problem
	// logged gets the standard logger's lines that are not Kustomize's.
	logged io.Writer
	// stderr is the real one, while it is muted. A caller that gives up the render unmutes it.
	mu     sync.Mutex
	stderr *os.File
}

// capture starts to listen to the standard logger, and returns the function that ends all.
func (w *renderWarnings) capture() (end func()) {
	w.logged = log.Writer()
	log.SetOutput(w)
	return func() {
		log.SetOutput(w.logged)
		w.unmute()
	}
}

// Write implements io.Writer for the standard logger.
func (w *renderWarnings) Write(line []byte) (int, error) {
	_, unused, isUnused := strings.Cut(string(line), "well-defined vars that were never replaced: ")
	switch {
	case isUnused:
		names := slices.Sorted(strings.SplitSeq(strings.TrimSpace(unused), ","))
		w.problems = append(w.problems, policy.Problem{Message: "Kustomize found no use of the vars " + strings.Join(names, ", ") + "; remove them, or check their spelling"})
	case strings.Contains(string(line), "MakePrimitiveReplacer"):
		w.problems = append(w.problems, policy.Problem{Message: "a var is a mapping or a list, so Kustomize cannot put it inside a text; point it at a single value"})
	case strings.Contains(string(line), "Sorting order is set both"): // order means nothing to us
	default:
		return w.logged.Write(line)
	}
	return len(line), nil
}

// noteDeprecated warns of a kustomization's deprecated fields, and mutes os.Stderr, where
// Kustomize is about to do the same. That lasts only until it asks for its next file. The fields cannot
// be rewritten instead: vars has no equal, and patchesJson6902 runs at another step than patches.
func (w *renderWarnings) noteDeprecated(ctx context.Context, file string, roots []*policy.Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, root := range roots {
		for _, member := range root.Children {
			successor, deprecated := deprecatedFields[strings.ToLower(member.Key)]
			if !deprecated || member.Type == policy.Null {
				continue
			}
			w.problems = append(w.problems, policy.Problem{
				Position: policy.Position{File: file, Line: member.Line, Column: member.Column},
				Message:  fmt.Sprintf("%s still works, and Kustomize has deprecated it; kustomize edit fix changes it to %s", member.Key, successor),
			})
			if w.stderr == nil && ctx.Err() == nil {
				w.stderr, os.Stderr = os.Stderr, nil // a nil file refuses writes
			}
		}
	}
}

func (w *renderWarnings) unmute() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stderr != nil {
		os.Stderr, w.stderr = w.stderr, nil
	}
}

// in returns the warnings, with those that have no place of their own in a file.
func (w *renderWarnings) in(file string) []policy.Problem {
	for i := range w.problems {
		w.problems[i].Warning = true
		if w.problems[i].File == "" {
			w.problems[i].File = file
		}
	}
	return w.problems
}

// oncePerMessage keeps the first of the warnings that say the same, with a count of the
// other files, so that a large repository does not bury its plan.
func oncePerMessage(warnings []policy.Problem) (kept []policy.Problem) {
	files := map[string]map[string]bool{}
	for _, warning := range warnings {
		if files[warning.Message] == nil {
			files[warning.Message], kept = map[string]bool{}, append(kept, warning)
		}
		files[warning.Message][warning.File] = true
	}
	for i, warning := range kept {
		if count := len(files[warning.Message]); count > 1 {
			kept[i].Message += fmt.Sprintf(" (in %d files)", count)
		}
	}
	return kept
}
