package poll

import (
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// claims holds the live resources by their exclusive key, so that each of many creations
// need not look through them all.
type claims map[claim][]policy.Ref

type claim struct {
	scope policy.Ref
	key   string
}

// move files a resource under the key of its new item, in place of that of its old one.
// Either may be nil.
func (c claims) move(kind *policy.Kind, ref policy.Ref, from, to *Item) {
	claimOf := func(item *Item) (held claim) {
		if item != nil {
			// A spec that makes its kind panic fails its own plan, and holds no key.
			_ = policy.Recover(func() error { held = claim{kind.KeyScope(ref), kind.ExclusiveKeyOf(item.Spec)}; return nil })
		}
		return held
	}
	old, next := claimOf(from), claimOf(to)
	c[old] = slices.DeleteFunc(c[old], func(other policy.Ref) bool { return other == ref })
	if len(c[old]) == 0 {
		delete(c, old)
	}
	if next.key != "" {
		c[next] = append(c[next], ref)
	}
}
