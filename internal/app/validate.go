package app

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/pflag"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Validation lists the faults of some policy files.
type Validation struct {
	Valid      bool             `json:"valid"`
	Documents  int              `json:"documents"`
	PassedOver int              `json:"passed_over"`
	Errors     []policy.Problem `json:"errors"`
	Warnings   []policy.Problem `json:"warnings"`
	// SkippedKinds is as in a plan's Summary.
	SkippedKinds string `json:"skipped_kinds,omitempty"`
	// Unreadable is set if some path could not be read at all.
	Unreadable bool `json:"-"`
}

// Validate checks policy files with no settings or credentials. Each folder is
// checked as one target's files, and so are all the lone files together.
// flags may have --extra-kinds.
func Validate(ctx context.Context, paths, exclude, substitute []string, flags *pflag.FlagSet) (Validation, error) {
	kinds, err := config.ExtraKindsIn(flags)
	if err != nil {
		return Validation{}, err
	}
	variables, err := config.VariablesIn(substitute)
	if err != nil {
		return Validation{}, err
	}
	for _, glob := range exclude {
		if !doublestar.ValidatePattern(glob) {
			return Validation{}, fmt.Errorf("--exclude cannot be %q; it is not a valid glob", glob)
		}
	}
	result := Validation{Errors: []policy.Problem{}, Warnings: []policy.Problem{}}
	reader := newReader().Until(ctx)
	var loneFiles, all manifest.Set
	var loneNames []string
	seen := map[string]bool{}
	for _, path := range paths {
		if seen[filepath.Clean(path)] {
			continue
		}
		seen[filepath.Clean(path)] = true
		if path != "-" && !source.IsFolder(path) && isExcluded(path, exclude) {
			result.Warnings = append(result.Warnings, policy.Problem{Position: policy.Position{File: path}, Message: "is skipped, since --exclude matches it", Warning: true})
			continue
		}
		set, err := source.Target{Path: ".", Exclude: exclude, Substitute: variables}.ReadPath(reader, path)
		set = set.With(kinds)
		all.Add(manifest.Set{OptIn: set.OptIn})
		switch {
		case err != nil && ctx.Err() != nil:
			return Validation{}, err
		case err != nil:
			result.Unreadable = true
			result.Errors = append(result.Errors, policy.Problem{Message: err.Error()})
		case source.IsFolder(path):
			result.add(set, path)
		default:
			loneFiles.Add(set)
			loneNames = append(loneNames, path)
		}
	}
	if len(loneNames) > 0 {
		result.add(loneFiles, strings.Join(loneNames, ", "))
	}
	for _, p := range platforms {
		result.SkippedKinds += source.SkippedKinds(p.Platform, all)
	}
	result.Valid = len(result.Errors) == 0
	return result, nil
}

// isExcluded matches a lone file as if the working directory were its target's path.
func isExcluded(file string, exclude []string) bool {
	return slices.ContainsFunc(exclude, func(glob string) bool {
		glob = strings.TrimSuffix(glob, "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob, name := filepath.Clean(glob), filepath.Clean(file)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}

// add checks a set as a target of each platform would.
func (v *Validation) add(set manifest.Set, name string) {
	v.Documents, v.PassedOver = v.Documents+len(set.Documents)+set.Invalid, v.PassedOver+set.PassedOver
	seen := map[policy.Problem]bool{}
	var targets []source.Target
	for _, p := range platforms {
		targets = append(targets, source.Target{Platform: p.Platform, Path: set.Root, Locate: p.locateOffline, Implicit: true})
	}
	for _, t := range targets {
		documents := t.Documents(set, name, targets...)
		entries, _ := policy.NewCalendar(documents.Calendar) // each has been checked
		for _, problem := range slices.Concat(documents.Faults, documents.Warnings, entries.Over(time.Now())) {
			switch {
			case seen[problem]:
			case problem.Warning:
				v.Warnings = append(v.Warnings, problem)
			default:
				v.Errors = append(v.Errors, problem)
			}
			seen[problem] = true
		}
	}
}
