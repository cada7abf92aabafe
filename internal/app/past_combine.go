package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// isSameTarget reports whether two views may be of the same cluster or cloud account.
func (v targetView) isSameTarget(other targetView) bool {
	return v.target == other.target && (v.place == other.place || v.place == "" || other.place == "")
}

// combine makes one answer of what the logs say. Of those that have the same target, such as
// a backup and its original, any that were watching it overrule the rest.
func combine(views []targetView, nameLogs bool) (past Past) {
	var targets [][]targetView
	for _, v := range views {
		if i := slices.IndexFunc(targets, func(same []targetView) bool { return same[0].isSameTarget(v) }); i >= 0 {
			targets[i] = append(targets[i], v)
		} else {
			targets = append(targets, []targetView{v})
		}
	}
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(past.Notes, text) {
			past.Notes = append(past.Notes, text)
		}
	}
	for _, same := range targets {
		if slices.ContainsFunc(same, func(v targetView) bool { return v.gap == "" }) {
			same = slices.DeleteFunc(same, func(v targetView) bool { return v.gap != "" })
		}
		first := same[0]
		hasNamesake := slices.ContainsFunc(views, func(v targetView) bool { return v.target == first.target && !first.isSameTarget(v) })
		for _, resource := range agreedResources(same) {
			if hasNamesake {
				resource.Unsure = append(resource.Unsure, fmt.Sprintf("This is the one in %s. Another log has a different target named %s.", first.log, first.target))
			}
			past.Resources = append(past.Resources, resource)
		}
		switch {
		case len(first.resources) == 0:
		case first.gap != "" && nameLogs:
			note("%s: %s What existed only then is missing.", first.log, first.gap)
		case first.gap != "":
			note("%s What existed only then is missing.", first.gap)
		case !slices.ContainsFunc(same, func(v targetView) bool { return v.enforced }):
			note("A daemon that only observes has no record of when something else created a resource just as Git declared it.")
		}
	}
	slices.SortStableFunc(past.Resources, func(a, b PastResource) int { return cmp.Compare(a.ID, b.ID) })
	if len(views) == 0 {
		note("The audit log is empty.")
	}
	if slices.ContainsFunc(views, func(v targetView) bool { return v.omits }) {
		note("Fields that Git leaves alone and gives no value, such as another container's, are left out, since their changes are not recorded.")
	}
	if slices.ContainsFunc(past.Resources, func(r PastResource) bool { return r.Kind.Scheduled }) {
		note("A scheduled action that Git does not declare can move a bound with no record.")
	}
	note("What Git did not declare is listed only if the log has a record of it.")
	return past
}

// agreedResources returns each resource once, from the view with the fewest doubts.
func agreedResources(views []targetView) (resources []PastResource) {
	done := map[policy.ID]bool{}
	for _, v := range views {
		for id, best := range v.resources {
			if done[id] {
				continue
			}
			done[id] = true
			for _, other := range views {
				if theirs := other.resources[id]; theirs.Spec != nil && (best.Spec == nil || len(theirs.Unsure) < len(best.Unsure)) {
					best = theirs
				}
			}
			if best.Spec == nil {
				continue
			}
			if names := dissenters(views, best); len(names) > 0 {
				best.Unsure = append(best.Unsure, fmt.Sprintf("The logs disagree: %s has it otherwise.", strings.Join(names, " and ")))
			}
			resources = append(resources, best)
		}
	}
	return resources
}

// dissenters names the logs that are sure of something else.
func dissenters(views []targetView, r PastResource) (names []string) {
	for _, v := range views {
		theirs, known := v.resources[r.ID]
		if known && len(theirs.Unsure) == 0 && (theirs.Spec == nil || len(r.Kind.Diff(theirs.Spec, r.Spec)) > 0) {
			names = append(names, v.log)
		}
	}
	return names
}
