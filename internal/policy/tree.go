package policy

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// MapTexts returns a copy of a tree with each of its texts replaced.
func MapTexts(tree any, replace func(string) string) any {
	switch value := tree.(type) {
	case string:
		return replace(value)
	case Spec:
		mapped := make(Spec, len(value))
		for name, member := range value {
			mapped[name] = MapTexts(member, replace)
		}
		return mapped
	case []any:
		mapped := make([]any, len(value))
		for i, item := range value {
			mapped[i] = MapTexts(item, replace)
		}
		return mapped
	}
	return tree
}

func deepCopy(tree any) any { return MapTexts(tree, func(text string) string { return text }) }

// Without returns a copy of an object that lacks a field.
func Without(object Spec, field string) Spec {
	object = maps.Clone(object)
	delete(object, field)
	return object
}

// WithoutEmpty returns a copy of a tree without the members that are nil, "" or empty, but
// for the objects that keep accepts by their name. The items of a list keep their places.
func WithoutEmpty(tree any, keep func(name string) bool) any {
	switch value := tree.(type) {
	case Spec:
		rest := make(Spec, len(value))
		for name, member := range value {
			member = WithoutEmpty(member, keep)
			object, isObject := member.(Spec)
			list, isList := member.([]any)
			if isObject && (len(object) > 0 || keep != nil && keep(name)) || isList && len(list) > 0 || !isObject && !isList && member != nil && member != "" {
				rest[name] = member
			}
		}
		return rest
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = WithoutEmpty(item, keep)
		}
		return items
	}
	return tree
}

// Merged returns an object with a JSON merge patch laid over it.
func Merged(object, patch Spec) Spec {
	merged := make(Spec, len(object))
	maps.Copy(merged, object)
	for name, value := range patch {
		if inner, isObject := value.(Spec); isObject {
			merged[name] = Merged(Dig[Spec](object, name), inner)
		} else if value == nil {
			delete(merged, name)
		} else {
			merged[name] = value
		}
	}
	return merged
}

// Edited makes an edit in an API's own JSON, which it changes, so that all else stays as it
// was read. That JSON must have the lists of the spec that the edit is for, item by item.
// Its names may be in any case. The edit's value is copied, as it may be part of an interned
// spec, and a later edit may lead into it.
func Edited(tree any, edit Edit) any {
	step, inner := edit.At[0], edit
	inner.At = edit.At[1:]
	if list, isList := tree.([]any); isList {
		switch i, _ := strconv.Atoi(step); { // Apply wrote it
		case len(inner.At) > 0:
			list[i] = Edited(list[i], inner)
		case edit.Op == Remove:
			list = slices.Delete(list, i, i+1)
		case edit.Op == Add:
			list = slices.Insert(list, i, deepCopy(edit.Value))
		default:
			list[i] = deepCopy(edit.Value)
		}
		return list
	}
	object := tree.(Spec)
	for name := range object {
		if strings.EqualFold(name, step) {
			step = name
		}
	}
	switch {
	case len(inner.At) > 0:
		object[step] = Edited(object[step], inner)
	case edit.Op == Remove:
		delete(object, step)
	default:
		object[step] = deepCopy(edit.Value)
	}
	return object
}
