package policy

import (
	"hash/maphash"
	"sync/atomic"
)

// recent holds the tree or text that was last interned under each hash. Its size is fixed,
// so what is common stays in it, and what is rare is soon replaced.
var (
	recent     [1 << 13]atomic.Pointer[any]
	recentSeed = maphash.MakeSeed()
)

// Intern returns an identical spec, which shares its parts with other interned specs. A
// fleet repeats the same few metrics and rules, and a small map costs over 300 bytes. No
// part of the result may ever be changed, nor any of the argument, whose empty maps it keeps.
func Intern(spec Spec) Spec {
	if spec == nil {
		return nil
	}
	return intern(spec).(Spec)
}

func intern(tree any) any {
	slot := &recent[hashOf(tree)%uint64(len(recent))]
	if known := slot.Load(); known != nil && Identical(*known, tree) {
		return *known
	}
	kept := withInternedParts(tree)
	slot.Store(&kept)
	return kept
}

func withInternedParts(tree any) any {
	switch value := tree.(type) {
	case Spec:
		if len(value) > 0 {
			members := make(Spec, len(value))
			for name, member := range value {
				members[intern(name).(string)] = intern(member)
			}
			return members
		}
	case []any:
		if len(value) > 0 {
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = intern(item)
			}
			return items
		}
	}
	return tree
}

// hashOf is the same for identical trees.
func hashOf(tree any) (hash uint64) {
	switch value := tree.(type) {
	case Spec:
		for name, member := range value {
			hash += maphash.Comparable(recentSeed, maphash.String(recentSeed, name)^hashOf(member))
		}
	case []any:
		for _, item := range value {
			hash = maphash.Comparable(recentSeed, hash+hashOf(item))
		}
	default:
		hash = maphash.Comparable(recentSeed, tree)
	}
	return hash
}
