package e2e

import (
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// Notation spells a platform's specs as the manual does. It judges the program's
// comparison, so it must use nothing of policy.Kind.
type Notation struct {
	// key names an item of a list by its meaning.
	key func(list string, item Map) string
	// body, if set, returns the part of an object that paths lead into.
	body func(at policy.Path, object Map) Map
	// spell returns the one spelling of a scalar, or "" if it means the same as absence.
	spell func(at policy.Path, value any) string
	// fillDefaults, if set, adds to a creation what the server adds before it records it.
	fillDefaults func(Leaves)
}

// Leaves holds a spec's scalars by path. Two specs mean the same if their leaves
// are equal. Where items share a key, a path has all their values, sorted.
type Leaves map[string]string

// Leaves returns those of a JSON tree.
func (n Notation) Leaves(spec any) Leaves {
	leaves := Leaves{}
	n.collect(leaves, nil, spec)
	return leaves
}

func (n Notation) collect(into Leaves, at policy.Path, tree any) {
	switch value := tree.(type) {
	case nil:
	case Map:
		if n.body != nil {
			value = n.body(at, value)
		}
		for name, member := range value {
			n.collect(into, at.Member(policy.LowerFirst(name)), member)
		}
	case []any:
		for _, item := range value {
			n.collect(into, n.pathOfItem(at, item), item)
		}
	default:
		into.add(at.String(), n.spell(at, value))
	}
}

func (n Notation) pathOfItem(list policy.Path, item any) policy.Path {
	if list[len(list)-1].Keyed {
		return list // a record gives the items that share a key as a list at that key
	}
	if object, isObject := item.(Map); isObject {
		return list.Item(n.key(list.Last(), object))
	}
	return list.Item(policy.Show(item))
}

func (l Leaves) add(path, value string) {
	const separator = " and "
	switch {
	case value == "":
	case l[path] == "":
		l[path] = value
	default:
		values := append(strings.Split(l[path], separator), value)
		slices.Sort(values)
		l[path] = strings.Join(values, separator)
	}
}

// changesTo returns the new value of each leaf that differs, with "" for one that goes.
func (l Leaves) changesTo(after Leaves) Leaves {
	changes := Leaves{}
	for _, side := range []Leaves{l, after} {
		for path := range side {
			if l[path] != after[path] {
				changes[path] = after[path]
			}
		}
	}
	return changes
}

// changesIn returns the changes that a record's fields announce.
func (n Notation) changesIn(fields []policy.Field) Leaves {
	from, to := Leaves{}, Leaves{}
	for _, field := range fields {
		n.collect(from, field.Path, field.From)
		n.collect(to, field.Path, field.To)
	}
	return from.changesTo(to)
}
