package app

import (
	"errors"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// unreadParts returns the parts of a target that may hold some kinds, and could not be read. An add-on that
// is not installed has no resources.
func unreadParts(t target, kinds []string) []policy.Part {
	return slices.DeleteFunc(t.Provider.Parts(), func(part policy.Part) bool {
		return part.Err == nil || errors.Is(part.Err, policy.ErrNotInstalled) || part.Kind != "" && !slices.Contains(kinds, part.Kind)
	})
}

// partFailure is one cause for which some parts could not be read.
type partFailure struct {
	// Part is the first of them, and names has the names of all.
	policy.Part
	names []string
}

// groupByCause keeps the order in which the causes first come up.
func groupByCause(failed []policy.Part) (failures []partFailure) {
	for _, part := range failed {
		if i := slices.IndexFunc(failures, func(f partFailure) bool { return f.Err.Error() == part.Err.Error() }); i >= 0 {
			failures[i].names = append(failures[i].names, part.Name)
		} else {
			failures = append(failures, partFailure{part, []string{part.Name}})
		}
	}
	return failures
}

// describeParts returns one error for each cause for which some parts failed.
func describeParts(failed []policy.Part) (unread []error) {
	for _, failure := range groupByCause(failed) {
		// Wrapped, the cause would pass for a failure of the whole read.
		unread = append(unread, errors.New(joinServices(failure.names)+": "+failure.Err.Error()))
	}
	return unread
}

// joinServices gives "A (x), A (y), B" as "A (x, y), B".
func joinServices(names []string) string {
	joined := names[0]
	for i, name := range names[1:] {
		if service, detail, found := strings.Cut(name, " ("); found && strings.HasPrefix(names[i], service+" (") {
			joined = strings.TrimSuffix(joined, ")") + ", " + detail
		} else {
			joined += ", " + name
		}
	}
	return joined
}
