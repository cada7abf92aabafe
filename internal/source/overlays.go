package source

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

// duplicate is a document for a resource that an earlier one declares.
type duplicate struct{ first, second manifest.Document }

// fromOneBase reports whether both are rendered, by kustomizations that share a file.
func (d duplicate) fromOneBase() bool {
	return d.first.File != d.second.File && slices.ContainsFunc(d.first.Inputs, func(input string) bool {
		_, shared := slices.BinarySearch(d.second.Inputs, input)
		return shared && manifest.IsKustomization(input)
	})
}

// fromRoot names a file of a set as the settings would.
func (t Target) fromRoot(set manifest.Set, file string) string {
	below, _ := filepath.Rel(set.Root, file) // both are relative
	return path.Join(t.Path, filepath.ToSlash(below))
}

// reportHiddenOverlays finds an environment's overlay that the target reads, and that counts for
// nothing because a sibling builds on it. Under one path that is a warning, as it may be meant.
func (t Target) reportHiddenOverlays(set manifest.Set, located []manifest.Document) (problems []policy.Problem) {
	for i, document := range located {
		if set.Root == "" || len(document.Inputs) == 0 || i > 0 && located[i-1].File == document.File {
			continue
		}
		for _, folder := range environmentsBelow(document.File, document.Inputs) {
			isExcluded := slices.ContainsFunc(set.Unread, func(unread policy.Problem) bool { return strings.HasPrefix(folder+"/", unread.File+"/") })
			if hidden, own := t.fromRoot(set, folder), path.Dir(t.fromRoot(set, document.File)); t.Covers(hidden) && !strings.HasPrefix(hidden, "../") && !isExcluded {
				problems = append(problems, policy.Problem{Position: document.Position, Warning: t.Paths == nil, Message: fmt.Sprintf(
					"builds on %s, which is read too, so only the values of %s would apply. A target reads one environment: have its paths take in only one of the two, or exclude the other",
					hidden, own)})
			}
		}
	}
	return problems
}

// reportDuplicates has one fault for all that sibling overlays declare, and one for each other
// duplicate. located are all the target's documents.
func (t Target) reportDuplicates(set manifest.Set, located []manifest.Document, duplicates []duplicate) (faults []policy.Problem) {
	if len(duplicates) == 0 {
		return nil
	}
	advice := t.choiceOfPaths(set, located)
	var siblings []duplicate
	var overlays []string
	for _, d := range duplicates {
		if d.fromOneBase() && advice != "" {
			siblings, overlays = append(siblings, d), append(overlays, path.Dir(t.fromRoot(set, d.first.File)), path.Dir(t.fromRoot(set, d.second.File)))
			continue
		}
		faults = append(faults, policy.Problem{Position: d.second.Position, Message: fmt.Sprintf("%s is declared twice, here and at %s; keep one", d.second.Ref, d.first.Position)})
	}
	if len(siblings) == 0 {
		if advice != "" {
			faults[len(faults)-1].Message += ". If these folders are environments, a target reads only one: " + advice
		}
		return faults
	}
	what := siblings[0].second.Ref.String() + " is"
	if slices.ContainsFunc(siblings, func(d duplicate) bool { return d.second.Ref != siblings[0].second.Ref }) {
		what = siblings[0].second.Ref.String() + " and other resources are"
	}
	return append(faults, policy.Problem{Position: siblings[0].second.Position, Message: fmt.Sprintf(
		"%s declared by several overlays of one base: %s. A target reads one overlay of each base: %s",
		what, manifest.SomeOf(slices.Compact(slices.Sorted(slices.Values(overlays))), 12, ", "), advice)})
}

// choiceOfPaths shows the values of paths that declare each resource once, or is "".
func (t Target) choiceOfPaths(set manifest.Set, located []manifest.Document) string {
	if set.Root == "" {
		return ""
	}
	layout := NewLayout()
	add := func(file string, inputs []string, refs ...policy.Ref) {
		inputs = slices.Clone(inputs)
		for i, input := range inputs {
			inputs[i] = t.fromRoot(set, input)
		}
		layout.Add(t.fromRoot(set, file), inputs, refs...)
	}
	for _, document := range located {
		add(document.File, document.Inputs, document.Ref)
	}
	// The choice must not drop what is only invalid, or a window.
	for _, document := range set.Documents {
		if document.Platform == policy.CalendarPlatform {
			add(document.File, document.Inputs)
		}
	}
	for _, faulty := range set.Faulty {
		if slices.Contains(t.Platform.Formats, faulty.Format) {
			add(faulty.File, faulty.Inputs)
		}
	}
	var choices, doubtful []string
	for _, e := range layout.Environments() {
		if layout.IsConsistent(e) {
			choices = append(choices, "paths: "+manifest.FlowList(e.Paths))
		}
		doubtful = slices.DeleteFunc(slices.Clone(e.Shared), func(member string) bool { return UnappliedFolder(member) == "" })
	}
	if len(choices) == 0 {
		return ""
	}
	advice := "give validate the folders of one, or set on the target " + manifest.SomeOf(choices, 4, " or ")
	if len(doubtful) > 0 {
		advice += ". No overlay uses " + manifest.SomeOf(doubtful, 4, ", ") + ", so leave that out unless it is meant to be applied"
	}
	return advice
}
