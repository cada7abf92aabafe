package awssim

import (
	"encoding/json"
	"maps"
	"time"
)

// tree is a request, a reply or a stored resource, keyed by the API's field
// names. A value is a string, int, float64, bool, time.Time, tagSet, tree or
// []any. An absent field has no key, and its getter returns the zero value.
type tree map[string]any

func get[T any](t tree, name string) T {
	v, _ := t[name].(T)
	return v
}

func (t tree) text(name string) string       { return get[string](t, name) }
func (t tree) number(name string) int        { return get[int](t, name) }
func (t tree) instant(name string) time.Time { return get[time.Time](t, name) }
func (t tree) child(name string) tree        { return get[tree](t, name) }
func (t tree) texts(name string) []string    { return items[string](t, name) }
func (t tree) children(name string) []tree   { return items[tree](t, name) }

func (t tree) has(name string) bool {
	_, ok := t[name]
	return ok
}

// json returns nil for a tree that JSON cannot hold, such as one with the year 10000.
func (t tree) json() json.RawMessage {
	encoded, _ := json.Marshal(t)
	return encoded
}

// count returns how many of the named fields are present.
func (t tree) count(names ...string) int {
	n := 0
	for _, name := range names {
		if t.has(name) {
			n++
		}
	}
	return n
}

func items[T any](t tree, name string) []T {
	var typed []T
	for _, item := range get[[]any](t, name) {
		typed = append(typed, item.(T))
	}
	return typed
}

// only returns a shallow copy with just the named fields.
func (t tree) only(names ...string) tree {
	kept := tree{}
	for _, name := range names {
		if t.has(name) {
			kept[name] = t[name]
		}
	}
	return kept
}

// without returns a shallow copy that lacks the named fields.
func (t tree) without(names ...string) tree {
	kept := maps.Clone(t)
	for _, name := range names {
		delete(kept, name)
	}
	return kept
}

// merge returns a shallow copy of base with over laid on top.
func merge[M ~map[string]V, V any](base, over M) M {
	m := make(M, len(base)+len(over))
	maps.Copy(m, base)
	maps.Copy(m, over)
	return m
}
