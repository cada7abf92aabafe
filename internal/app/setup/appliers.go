package setup

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/app/gitops"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
)

// deployment is what Flux and Argo CD do with the repository.
type deployment struct{ *gitops.Deployment }

// of returns the appliers of a member that are for a target, and whether another environment has any.
func (d deployment) of(t *Target, member string) (own []gitops.Applier, forOthers bool) {
	var all []gitops.Applier
	for _, a := range d.Appliers {
		if a.Applies(member) {
			all = append(all, a)
		}
	}
	own = slices.DeleteFunc(slices.Clone(all), func(a gitops.Applier) bool { return t.mayBelongElsewhere(a.File) })
	// A cluster's folder need not have the environment's name: clusters/prod may apply overlays/eu.
	if len(own) == 0 && slices.Contains(t.environment.Own, member) {
		own = slices.DeleteFunc(slices.Clone(all), func(a gitops.Applier) bool { return t.belongsElsewhere(a.File) })
	}
	return own, len(own) < len(all)
}

// mayBelongElsewhere reports whether a file's path is named for some environment, and not for the target's.
func (t *Target) mayBelongElsewhere(file string) bool {
	if t.environment.Name == "" || source.IsNamedLike(file, t.environment.Name) {
		return false
	}
	return source.NamesAnEnvironment(path.Dir(file)) || t.belongsElsewhere(file)
}

// belongsElsewhere is for a path that is not named for the target's environment. It reports whether
// that names another of the repository's, or contradicts the target's, as staging does prod-eu.
func (t *Target) belongsElsewhere(file string) bool {
	own := t.environment.Name
	return source.NamesAnEnvironment(own) && source.NamesOtherEnvironment(path.Dir(file), own) ||
		slices.ContainsFunc(t.environments, func(other source.Environment) bool { return source.IsNamedLike(file, other.Name) })
}

// noteOverrides takes the namespace that all of a target's appliers give, and warns of what else
// they change, as scalesync does not see that.
func (d deployment) noteOverrides(t *Target, documents []manifest.Document) {
	namespaces := map[string][]manifest.Document{}
	warn := func(a gitops.Applier, what string) {
		warning := fmt.Sprintf("does not see the %s that %s sets for %s in %s. If that touches an autoscaler, a sync would write wrong values: move it into a kustomization.yaml.", what, a.Tool, a.Folder, a.File)
		if !slices.Contains(t.guesses, warning) {
			t.guesses = append(t.guesses, warning)
		}
	}
	for _, document := range documents {
		appliers, _ := d.of(t, source.PathOf(document.File))
		given := ""
		for _, a := range appliers {
			given = cmp.Or(given, a.Namespace)
			if len(a.Overrides) > 0 {
				warn(a, strings.Join(a.Overrides, " and "))
			}
			// Flux's namespace also replaces a document's own.
			if a.Tool == "Flux" && a.Namespace != "" && document.Ref.Scope != "" && document.Ref.Scope != a.Namespace {
				warn(a, "targetNamespace")
			}
		}
		if document.Ref.Scope == "" && !document.Platform.Kind(document.Ref.Kind).Unscoped {
			namespaces[given] = append(namespaces[given], document)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		switch {
		case namespace == "":
		case len(namespaces) == 1 && len(validation.IsDNS1123Label(namespace)) == 0:
			t.namespace = namespace
			t.guess("puts documents that name no namespace into %s, as Flux or Argo CD does.", namespace)
		default:
			t.faults = append(t.faults, fmt.Sprintf("%s: names no namespace, and Flux or Argo CD puts it into %s, which scalesync does not see; set the namespace in the file or its kustomization.yaml",
				namespaces[namespace][0].File, namespace))
		}
	}
}
