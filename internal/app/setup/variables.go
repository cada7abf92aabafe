package setup

import (
	"maps"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app/gitops"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
)

// addVariables gives each variable of a set the value that Flux gives it in all of its uses.
func (d deployment) addVariables(t *Target, set manifest.Set) (added bool) {
	// A nil value is unknown, or absent.
	values := map[string][]*policy.Node{}
	for _, use := range set.Variables {
		appliers, _ := d.of(t, source.PathOf(use.File))
		appliers = slices.DeleteFunc(appliers, func(a gitops.Applier) bool { return a.Tool == "" }) // a mere list of folders
		if len(appliers) == 0 {
			values[use.Name] = append(values[use.Name], nil)
		}
		for _, a := range appliers {
			values[use.Name] = append(values[use.Name], d.valuesOf(t, a, use.Name)...)
		}
	}
	t.variables = slices.Sorted(maps.Keys(values))
	for name, found := range values {
		differs := func(value *policy.Node) bool { return value == nil || value.Text != found[0].Text }
		if _, isSet := t.substitute[name]; !isSet && !slices.ContainsFunc(found, differs) && policy.PlaceholderIn(found[0].Text) == "" {
			t.substitute[name], added = found[0].Text, true
		}
	}
	return added
}

// valuesOf returns the values that an applier may give a variable. Its own go before those of
// substituteFrom, and there the last source does. A Secret is never read, and may hold any.
func (d deployment) valuesOf(t *Target, a gitops.Applier, name string) []*policy.Node {
	valueIn := func(mapping *policy.Node) *policy.Node {
		if value := mapping.Child(name); value != nil && value.Key == name {
			return value
		}
		return nil
	}
	if value := valueIn(a.PostBuild.Child("substitute")); value != nil {
		return []*policy.Node{value}
	}
	for _, from := range slices.Backward(a.PostBuild.Child("substituteFrom").Items()) {
		var values []*policy.Node
		for _, found := range d.ConfigMaps[from.Scalar("name")] {
			if from.Scalar("kind") == "ConfigMap" && !t.mayBelongElsewhere(found.File) {
				values = append(values, valueIn(found.Data))
			}
		}
		if len(values) == 0 {
			break
		} else if slices.ContainsFunc(values, func(value *policy.Node) bool { return value != nil }) {
			return values
		}
	}
	return []*policy.Node{nil}
}

// explainVariables turns substitution off again where no document uses it.
func (t *Target) explainVariables() {
	if len(t.variables) == 0 {
		t.substitute = nil
		return
	}
	if len(t.substitute) > 0 {
		t.guess("takes the values of %s from Flux's files.", strings.Join(slices.Sorted(maps.Keys(t.substitute)), ", "))
	}
	if open := t.openVariables(); len(open) > 0 {
		t.guess("has no single value for %s, so any default in the documents applies. Set them under substitute as Flux has them.", strings.Join(open, ", "))
	}
}

func (t *Target) openVariables() []string {
	return slices.DeleteFunc(slices.Clone(t.variables), func(name string) bool {
		_, isSet := t.substitute[name]
		return isSet
	})
}
