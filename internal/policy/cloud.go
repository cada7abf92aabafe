package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// CloudDocument is the form of a cloud kind's document, whose spec has the shape S.
type CloudDocument[S any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string
		// Labels and Namespace are not read. Kustomize may add them.
		Labels      any
		Namespace   any
		Annotations map[string]string
	}
	Spec S
}

// PathOf returns the path through some nested members.
func PathOf(names ...string) (path Path) {
	for _, name := range names {
		path = path.Member(name)
	}
	return path
}

// Without returns a copy of an object that lacks a field.
func Without(object Spec, field string) Spec {
	object = maps.Clone(object)
	delete(object, field)
	return object
}

// RequireIn reports each of some fields that the object which c points at lacks.
func (c Checker) RequireIn(object Spec, fields ...string) {
	for _, field := range fields {
		c.At(field).Require(object[field] != nil)
	}
}

// ExactlyOne reports the object that c points at, unless it sets exactly one of some fields.
func (c Checker) ExactlyOne(object Spec, fields ...string) {
	set := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return object[field] == nil && !c.At(field).Skipped() })
	if len(set) == 0 {
		c.Fault("needs %s", strings.Join(fields, " or "))
	} else if len(set) > 1 {
		c.Fault("sets %s; keep one", strings.Join(set, " and "))
	}
}

// Take returns what the schema lists of an API's JSON, spelt as in a spec: with the
// schema's names, and numbers for text that stands for one. Unlike Read, it refuses no
// value. A null member stays, as nil, and the items of a list keep their places.
func (s *Schema) Take(tree any) any {
	switch value := tree.(type) {
	case Spec:
		taken := make(Spec, len(value))
		for name, member := range value {
			if known, listed := s.Member(name, true); listed && known.Type != "" {
				taken[known.Name] = known.Take(member)
			} else if s.Elem != nil {
				taken[name] = s.Elem.Take(member)
			}
		}
		return taken
	case []any:
		taken := slices.Clone(value)
		for i := 0; s.Elem != nil && i < len(taken); i++ {
			taken[i] = s.Elem.Take(taken[i])
		}
		return taken
	case string:
		if number, ok := parseNumber(value); ok && (s.Type == Integer || s.Type == Number) {
			return number
		}
	}
	return tree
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
		} else if merged[name] = value; value == nil {
			delete(merged, name)
		}
	}
	return merged
}

// Edited makes an edit in an API's own JSON, which it changes, so that all else stays as it
// was read. That JSON must have the lists of the spec that the edit is for, item by item.
// Its names may be in any case.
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
			list = slices.Insert(list, i, edit.Value)
		default:
			list[i] = edit.Value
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
		object[step] = edit.Value
	}
	return object
}

// CheckExclusive returns a Platform.CheckTogether that refuses two declarations of a kind
// with one exclusive key. why ends the message.
func CheckExclusive(kind *Kind, why string) func([]*Declaration) []Problem {
	return func(declarations []*Declaration) (problems []Problem) {
		type claim struct {
			scope Ref
			key   string
		}
		first := map[claim]*Declaration{}
		for _, declared := range declarations {
			claimed := claim{kind.KeyScope(declared.Ref), kind.ExclusiveKeyOf(declared.Spec)}
			if other := first[claimed]; other == nil {
				first[claimed] = declared
			} else {
				problems = append(problems, Problem{Position: declared.Position, Message: fmt.Sprintf(
					"%s and %s (%s) both scale %s, and %s; keep one", declared.Ref, other.Ref, other.Position, claimed.key, why)})
			}
		}
		return problems
	}
}

// OneOfIn reports a field of object that is set to anything else.
func (c Checker) OneOfIn(object Spec, field string, allowed ...string) {
	if value, set := object[field].(string); set {
		c.At(field).OneOf(value, allowed...)
	}
}
