package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Spec is a resource's settings as a JSON tree, in the shape and order in which
// its source wrote them. Its values are Spec, []any, string, float64 and bool;
// an absent field has no key. A Spec is never changed once it has been shared.
type Spec = map[string]any

// SpecOf returns the JSON form of an API struct.
func SpecOf(value any) Spec {
	var spec Spec
	mustConvert(value, &spec)
	return spec
}

// As returns a spec as an API struct. The spec must fit T, as one does that has
// passed T's Schema or came from SpecOf.
func As[T any](tree any) T {
	var value T
	mustConvert(tree, &value)
	return value
}

func mustConvert(from, to any) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, to)
	}
	if err != nil {
		panic(fmt.Sprintf("convert %T to %T: %v", from, to, err))
	}
}

// Dig returns the value of type T below nested objects, or T's zero value.
func Dig[T any](tree any, names ...string) T {
	for _, name := range names {
		object, _ := tree.(Spec)
		tree = object[name]
	}
	value, _ := tree.(T)
	return value
}

// Identical reports whether two trees are the same as they are written. It takes a
// fraction of the time of reflect.DeepEqual.
func Identical(a, b any) bool {
	switch x := a.(type) {
	case Spec:
		y, ok := b.(Spec)
		return ok && (IsSameMap(x, y) || (x == nil) == (y == nil) && maps.EqualFunc(x, y, Identical))
	case []any:
		y, ok := b.([]any)
		return ok && (x == nil) == (y == nil) && slices.EqualFunc(x, y, Identical)
	}
	return a == b
}

// IsSameMap reports whether two specs are one map in memory.
func IsSameMap(a, b Spec) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// Show returns a tree's value on one line, for messages and plans.
func Show(value any) string {
	switch v := value.(type) {
	case nil:
		return "(absent)"
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case string:
		if IsDigest(v) {
			return Masked
		}
		if v == "" || strings.ContainsFunc(v, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }) {
			return strconv.Quote(v)
		}
		return v
	case Spec:
		members := make([]string, 0, len(v))
		for _, name := range sortedKeys(v) {
			members = append(members, Show(name)+": "+Show(v[name]))
		}
		return "{" + strings.Join(members, ", ") + "}"
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = Show(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(value)
}

// sortedKeys returns every key of the objects once, in order.
func sortedKeys[V any](objects ...map[string]V) []string {
	var keys []string
	for _, m := range objects {
		for key := range m {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
