package source

import (
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
)

// changedAutoscalers names the autoscalers that no target manages, and that differ between
// two revisions.
func changedAutoscalers(before, after *syncer.Revision, targets []Target) (changed []policy.Problem) {
	was, is := unmanagedIn(before, targets), unmanagedIn(after, targets)
	note := func(document policy.Skipped, did string) {
		message := fmt.Sprintf("%s is %s, and scalesync does not manage this kind, so the plan says nothing of it", document.Name, did)
		if document.OptIn != "" {
			message += fmt.Sprintf("; extra_kinds: [%s] turns that on", document.OptIn)
		}
		changed = append(changed, policy.Problem{Position: document.Position, Message: message})
	}
	index := func(documents []policy.Skipped) map[string][]policy.Skipped {
		byName := map[string][]policy.Skipped{}
		for _, document := range documents {
			byName[document.Name] = append(byName[document.Name], document)
		}
		return byName
	}
	old, current := index(was), index(is)
	for _, document := range is {
		// Several clusters may each have one of a name.
		namesakes := old[document.Name]
		if i := slices.IndexFunc(namesakes, func(other policy.Skipped) bool { return other.Position.File == document.Position.File }); i >= 0 {
			namesakes = namesakes[i : i+1]
		}
		if len(namesakes) == 0 {
			note(document, "added")
		} else if !slices.ContainsFunc(namesakes, func(other policy.Skipped) bool { return other.Digest == document.Digest }) {
			note(document, "changed")
		}
	}
	for _, document := range was {
		left := current[document.Name]
		if len(left) < len(old[document.Name]) && !slices.ContainsFunc(left, func(other policy.Skipped) bool { return other.Position.File == document.Position.File }) {
			note(document, "removed")
		}
	}
	return changed
}

// unmanagedIn lists, once each, the autoscalers that are skipped by every target that reads them.
func unmanagedIn(revision *syncer.Revision, targets []Target) (unmanaged []policy.Skipped) {
	seen := map[policy.Skipped]bool{}
	for _, t := range targets {
		for _, document := range revision.Targets[t.Name].Skipped {
			seen[document] = seen[document] || slices.Contains(t.ExtraKinds, document.OptIn)
		}
	}
	for _, t := range targets {
		for _, document := range revision.Targets[t.Name].Skipped {
			if !seen[document] {
				seen[document], unmanaged = true, append(unmanaged, document)
			}
		}
	}
	return unmanaged
}
