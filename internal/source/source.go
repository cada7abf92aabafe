// Package source gives each target its declarations, from Git or from local files.
package source

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

// Target says which documents a target reads.
type Target struct {
	Name     string
	Platform *policy.Platform
	// Path is a folder or a file. Paths, if set, are globs below it, and only their matches are read.
	Path           string
	Paths, Exclude []string
	Substitute     manifest.Variables
	// Calendar, if set, is the folder of windows and freezes that every target reads.
	Calendar string
	// ExtraKinds are the opt-in kinds that it has asked for.
	ExtraKinds []string
	// Locate, if set, completes a document's ref, or says why it is not the target's.
	Locate func(policy.Ref) (policy.Ref, error)
	// Implicit targets may well have no documents.
	Implicit bool
}

// Where returns the paths that the target reads, as its settings have them.
func (t Target) Where() string {
	if t.Paths != nil {
		return strings.Join(t.Paths, ", ")
	}
	return t.Path
}

// ReadFrom reads the target's files, where dir stands for the repository's root.
func (t Target) ReadFrom(reader *manifest.Reader, files fs.FS, dir string) (manifest.Set, error) {
	reader, root := reader.Substituting(t.Substitute), path.Join(dir, t.Path)
	if t.Paths != nil {
		return reader.ReadMatching(files, root, t.Paths, t.Exclude)
	}
	return reader.Read(files, root, t.Exclude)
}

// readRevision reads each distinct path once, and gives each target its part. read also returns
// the path's name for messages.
func readRevision(id string, targets []Target, read func(Target) (manifest.Set, string, error)) (*syncer.Revision, error) {
	type result struct {
		manifest.Set
		name string
	}
	results := map[string]result{}
	readOnce := func(t Target) (result, error) {
		key := fmt.Sprintf("%q %q %q %s", t.Path, t.Paths, t.Exclude, t.Substitute.Fingerprint())
		if _, done := results[key]; !done {
			set, name, err := read(t)
			if err != nil {
				return result{}, err
			}
			results[key] = result{set, name}
		}
		return results[key], nil
	}
	rev := &syncer.Revision{ID: id, Targets: map[string]syncer.Documents{}}
	for _, t := range targets {
		own, err := readOnce(t)
		if err != nil {
			return nil, err
		}
		documents := t.Documents(own.Set, own.name, targets...)
		if t.Calendar != "" {
			shared, err := readOnce(Target{Path: t.Calendar, Substitute: t.Substitute})
			if err != nil {
				return nil, err
			}
			addSharedCalendar(&documents, shared.Set, shared.name)
		}
		rev.Targets[t.Name] = documents
	}
	checkPrefixes(rev, targets)
	return rev, nil
}

func report(documents *syncer.Documents, problems ...policy.Problem) {
	for _, problem := range problems {
		if problem.Warning {
			documents.Warnings = append(documents.Warnings, problem)
		} else {
			documents.Faults = append(documents.Faults, problem)
		}
	}
}

// SkippedKinds names the platform's opt-in kinds that a set has passed over, or is "".
func SkippedKinds(platform *policy.Platform, set manifest.Set) string {
	var counts, names []string
	for _, format := range platform.Formats {
		found := set.OptIn[format.Declares]
		if !platform.IsOptIn(format) || found == nil || found.Read() == 0 {
			continue
		}
		count := fmt.Sprintf("%d %s", found.Read(), format.Kind)
		if found.Read() > 1 {
			count += "s"
		}
		counts, names = append(counts, count), append(names, format.Declares)
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("%s; to manage them, set %s.extra_kinds: [%s], or with no settings use --extra-kinds %s",
		strings.Join(counts, ", "), platform.Name, strings.Join(names, ", "), strings.Join(names, ","))
}

// Documents returns the target's part of what was read at a path. The path is not
// empty if it holds something for any of the others.
func (t Target) Documents(set manifest.Set, path string, others ...Target) syncer.Documents {
	forOthers := slices.ContainsFunc(others, func(other Target) bool {
		return other.Where() == t.Where() && slices.ContainsFunc(other.ExtraKinds, func(kind string) bool { return set.OptIn[kind] != nil && set.OptIn[kind].Read() > 0 })
	})
	set = set.With(t.ExtraKinds)
	documents := syncer.Documents{PassedOver: set.PassedOver, SkippedKinds: SkippedKinds(t.Platform, set), Unread: set.Unread, Matches: set.Matches, Skipped: set.Autoscalers}
	report(&documents, set.Problems...)
	addCalendar(&documents, set)
	fault := func(at policy.Position, format string, args ...any) {
		report(&documents, policy.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
	}
	first := make(map[policy.Ref]int, len(set.Documents))
	located := make([]manifest.Document, 0, len(set.Documents))
	var duplicates []duplicate
	for _, document := range set.Documents {
		if document.Platform != t.Platform {
			continue
		}
		if t.Locate != nil {
			ref, err := t.Locate(document.Ref)
			if err != nil {
				fault(document.Position, "%s: %v", ref, err)
				continue
			}
			if ref != document.Ref {
				document.Declaration = new(*document.Declaration)
				document.Ref = ref
			}
		}
		if i, twice := first[document.Ref]; twice {
			duplicates = append(duplicates, duplicate{located[i], document})
		} else {
			first[document.Ref], documents.Declarations = len(located), append(documents.Declarations, document.Declaration)
		}
		located = append(located, document)
	}
	report(&documents, t.reportDuplicates(set, located, duplicates)...)
	report(&documents, t.reportHiddenOverlays(set, located)...)
	if t.Platform.CheckTogether != nil {
		report(&documents, t.Platform.CheckTogether(documents.Declarations)...)
	}
	switch at := (policy.Position{File: path}); {
	case len(documents.Faults) > 0, set.MayBeEmpty:
	// Windows alone do not show that the resources are meant to be gone. They may stand alone
	// only for validate, whose targets have no name.
	case len(set.Documents) == len(documents.Calendar) && !forOthers && (t.Name != "" || len(set.Documents) == 0):
		fault(at, "%s", whyEmpty(set, append(slices.Clip(others), t)))
	case len(documents.Declarations) == 0 && !t.Implicit:
		report(&documents, policy.Problem{Position: at, Message: "holds no documents for target " + t.Name, Warning: true})
	}
	return documents
}

// whyEmpty is the same for all targets, so that those which share a path say it once.
func whyEmpty(set manifest.Set, targets []Target) string {
	for _, t := range targets {
		if skipped := SkippedKinds(t.Platform, set); skipped != "" {
			return "holds no documents that scalesync reads, except " + skipped
		}
	}
	if len(set.Documents) > 0 {
		return fmt.Sprintf("holds only windows and freezes, and no resource; check the path. If you meant to remove every resource, add an empty file named %s to the folder", manifest.EmptyMarker)
	}
	return fmt.Sprintf("holds no documents that scalesync reads (%d of other API groups were skipped); check the path. "+
		"If you meant to remove every resource, add an empty file named %s to the folder", set.PassedOver, manifest.EmptyMarker)
}
