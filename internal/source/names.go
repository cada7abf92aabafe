package source

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/sources/manifest"
)

// environmentParents are the usual names of a folder that has one folder for each environment.
var environmentParents = []string{"overlays", "envs", "environments", "clusters", "stages"}

// usualEnvironments are spelt as Words leaves them.
var usualEnvironments = []string{"prod", "preprod", "nonprod", "stage", "dev", "test", "qa", "uat", "sandbox"}

// sharedFolders are the usual names of what overlays build on.
var sharedFolders = []string{"base", "bases", "common", "shared", "components"}

var (
	word      = regexp.MustCompile(`[a-z0-9]+`)
	spellings = strings.NewReplacer("non-production", "nonprod", "pre-production", "preprod", "non-prod", "nonprod", "pre-prod", "preprod",
		"production", "prod", "prd", "prod", "staging", "stage", "stg", "stage", "development", "dev")
)

// Words splits a name, with one spelling for each usual environment.
func Words(name string) []string {
	return word.FindAllString(spellings.Replace(strings.ToLower(name)), -1)
}

// IsNamedLike reports whether a name, or a path, has every word of an environment's.
func IsNamedLike(name, environment string) bool {
	has, wanted := Words(name), Words(environment)
	return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(has, word) })
}

// NamesAnEnvironment reports whether a name has a word such as prod or staging.
func NamesAnEnvironment(name string) bool {
	return slices.ContainsFunc(usualEnvironments, func(environment string) bool { return IsNamedLike(name, environment) })
}

// SharesEnvironment reports whether two names have a word such as prod in common.
func SharesEnvironment(a, b string) bool {
	return slices.ContainsFunc(usualEnvironments, func(environment string) bool { return IsNamedLike(a, environment) && IsNamedLike(b, environment) })
}

// NamesOtherEnvironment reports whether a name has a word such as prod, and none in common with own.
func NamesOtherEnvironment(name, own string) bool {
	return NamesAnEnvironment(name) && !SharesEnvironment(name, own)
}

// spelling is the same for prod and production.
func spelling(name string) string { return strings.Join(Words(name), "-") }

func isUsualEnvironment(segment string) bool {
	return slices.Contains(usualEnvironments, spelling(segment))
}

// unappliedFolders are the usual names of folders that are not applied as they are.
var unappliedFolders = []string{"base", "bases", "components", "docs", "examples", "testdata", "archive"}

// UnappliedFolder returns the name of such a folder in a path, or "".
func UnappliedFolder(name string) string {
	for segment := range strings.SplitSeq(name, "/") {
		if slices.Contains(unappliedFolders, segment) {
			return segment
		}
	}
	return ""
}

// environmentsBelow returns the folders that a kustomization builds on, and that are
// named for another environment than its own, as where staging starts from production.
func environmentsBelow(kustomization string, inputs []string) (folders []string) {
	own := path.Dir(kustomization)
	// A cluster of any name may gather production's overlays.
	parent := path.Base(path.Dir(own))
	isEnvironment := NamesAnEnvironment(own) || parent != "clusters" && slices.Contains(environmentParents, parent)
	for _, input := range inputs {
		folder := path.Dir(input)
		isOther := folder != own && path.Dir(folder) == path.Dir(own) || isEnvironment && !IsNamedLike(own, path.Base(folder))
		if manifest.IsKustomization(input) && isOther && isUsualEnvironment(path.Base(folder)) && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}
