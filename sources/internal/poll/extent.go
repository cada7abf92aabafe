package poll

import (
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// extent is what one poll reads. The zero extent is nothing.
type extent struct {
	kinds []string
	// parents, unless nil, holds those of the only families that are read.
	parents map[policy.Ref]bool
	// unread are the scopes that the poll could not read, once it has ended. missed are
	// those of them that something is wanted from.
	unread, missed Partial
}

// covers reports whether a resource with some parent is read.
func (e extent) covers(ref, parent policy.Ref) bool {
	return slices.Contains(e.kinds, ref.Kind) && e.coversFamily(parent)
}

func (e extent) coversFamily(parent policy.Ref) bool {
	return (e.parents == nil || e.parents[parent]) && e.unread.errFor(parent) == nil
}

// within reports whether another extent covers all that this one does.
func (e extent) within(other extent) bool {
	if slices.ContainsFunc(e.kinds, func(kind string) bool { return !slices.Contains(other.kinds, kind) }) || e.parents == nil && other.parents != nil {
		return false
	}
	for parent := range e.parents {
		if !other.coversFamily(parent) {
			return false
		}
	}
	return true
}

// lacksSame reports whether two polls could not read the same scopes, for the same reasons.
func (e extent) lacksSame(other extent) bool {
	return len(e.missed) == len(other.missed) &&
		slices.EqualFunc(e.unread, other.unread, func(a, b UnreadScope) bool { return a.Name == b.Name && a.Err.Error() == b.Err.Error() })
}
