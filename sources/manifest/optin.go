package manifest

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// With returns the set of a target that has asked for some opt-in kinds.
func (s Set) With(kinds []string) Set {
	if len(s.OptIn) == 0 || len(kinds) == 0 {
		return s
	}
	with := Set{MayBeEmpty: s.MayBeEmpty, Root: s.Root, Matches: s.Matches}
	with.Add(s)
	for _, kind := range kinds {
		if found := with.OptIn[kind]; found != nil {
			delete(with.OptIn, kind)
			with.Add(*found)
			with.PassedOver -= found.Read()
		}
	}
	return with
}

// Read counts the documents of our formats, valid or not.
func (s Set) Read() int { return len(s.Documents) + s.Invalid }

// Parts yields the set itself, and then that of each opt-in kind.
func (s *Set) Parts() iter.Seq[*Set] {
	return slices.Values(slices.AppendSeq([]*Set{s}, maps.Values(s.OptIn)))
}

func (s *Set) optIn(kind string) *Set {
	if s.OptIn == nil {
		s.OptIn = map[string]*Set{}
	}
	if s.OptIn[kind] == nil {
		s.OptIn[kind] = &Set{}
	}
	return s.OptIn[kind]
}

// decodeOptIn reads a document that is of an opt-in kind, or is meant to be. Those
// kinds share their API groups with others, and their names with other groups' kinds.
func (r *Reader) decodeOptIn(set *Set, root *policy.Node, apiVersion, kind string) {
	group := groupOf(apiVersion)
	for platform, format := range r.formats(true) {
		ourGroup := policy.Resembles(group, groupOf(format.APIVersion)) || !strings.Contains(group, ".")
		misspelt := ourGroup && apiVersion != "" && policy.Resembles(kind, strings.ToLower(format.Kind))
		switch {
		case format.APIVersion == apiVersion && format.Kind == kind:
			set.optIn(format.Declares).decode(platform, format, root, r.variables)
		case misspelt || lacksHalfItsType(format, root, apiVersion, kind):
			c, found := policy.NewChecker(root), set.optIn(format.Declares)
			c.At("apiVersion").OneOf(apiVersion, format.APIVersion)
			c.At("kind").OneOf(kind, format.Kind)
			found.Problems, found.Invalid = append(found.Problems, c.Problems()...), found.Invalid+1
			return
		case format.Kind == kind:
			set.optIn(format.Declares).noteUnread("", fmt.Sprintf("holds a %s of %s, which is not read", kind, policy.Show(apiVersion)))
		}
	}
}

// lacksHalfItsType reports a document that has the format's apiVersion or its kind,
// and nothing readable for the other.
func lacksHalfItsType(format *policy.Format, root *policy.Node, apiVersion, kind string) bool {
	spec := root.Child("spec")
	if spec == nil || format.Telltale != "" && spec.Child(format.Telltale) == nil {
		return false
	}
	return apiVersion == format.APIVersion && !kindForm.MatchString(kind) || kind == format.Kind && !apiVersionForm.MatchString(apiVersion)
}
