package source

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Layout is where a repository keeps one platform's documents. Its paths start at the
// repository's root. A member is a plain file, or the folder of a kustomization: see PathOf.
type Layout struct {
	// folders has the folder of each member.
	folders map[string]string
	// inputs has the files that each member is rendered from.
	inputs map[string][]string
	// declaredIn has the members that declare each resource.
	declaredIn map[policy.Ref][]string
	// Nested lists the folders that a path above them does not reach.
	Nested []string
}

// Environment is a choice among sibling folders, such as overlays/prod.
type Environment struct {
	// Name is "" where the repository has no such folders.
	Name string
	// Paths are globs for its folders, and for all that belongs to no environment.
	Paths []string
	// Own lists its files and kustomization folders, and Shared those of no environment.
	Own, Shared []string
}

// NewLayout returns an empty layout.
func NewLayout() *Layout {
	return &Layout{folders: map[string]string{}, inputs: map[string][]string{}, declaredIn: map[policy.Ref][]string{}}
}

// PathOf returns the entry of paths that selects a file: the file itself, or a kustomization's folder.
func PathOf(file string) string {
	if manifest.IsKustomization(file) {
		return path.Dir(file)
	}
	return file
}

// Add notes a file or a kustomization, and resources that it declares. Where staging builds on
// production beside it, that is noted too.
func (l *Layout) Add(file string, inputs []string, refs ...policy.Ref) {
	if _, known := l.folders[PathOf(file)]; !known {
		for _, folder := range environmentsBelow(file, inputs) {
			l.folders[folder] = folder
		}
	}
	name := PathOf(file)
	l.folders[name], l.inputs[name] = path.Dir(file), inputs
	for _, ref := range refs {
		l.declaredIn[ref] = append(l.declaredIn[ref], name)
	}
}

// GroupUnder has an added file count as lying right in a folder above it. The folders between
// them then name no environment.
func (l *Layout) GroupUnder(folder, file string) {
	if _, added := l.folders[file]; added {
		l.folders[file] = folder
	}
}

// environmentNames returns what tells apart the folders that declare one resource, and the
// names below the usual parents, or that are usual themselves. The longest come first.
func (l *Layout) environmentNames() []string {
	names := map[string]bool{}
	for _, rivals := range l.declaredIn {
		var folders [][]string
		for _, name := range rivals {
			folders = append(folders, strings.Split(l.folders[name], "/"))
		}
		for _, name := range differingParts(folders) {
			names[name] = true
		}
	}
	byResource := slices.Collect(maps.Keys(names))
	usual := map[string]bool{}
	for _, folder := range l.folders {
		segments := strings.Split(folder, "/")
		parent := slices.IndexFunc(segments, func(segment string) bool { return slices.Contains(environmentParents, segment) })
		switch i := slices.IndexFunc(segments, isUsualEnvironment); {
		case environmentOf(folder, byResource) != "":
		case parent >= 0 && parent+1 < len(segments) && !slices.Contains(sharedFolders, segments[parent+1]):
			names[segments[parent+1]] = true
		case i >= 0:
			usual[segments[i]] = true
		}
	}
	// A lone folder named dev or test may as well be a namespace.
	for name := range usual {
		if len(usual)+len(names) > 1 || spelling(name) == "prod" {
			names[name] = true
		}
	}
	return slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
}

// differingParts returns the folders without the segments that all start and end with. It
// returns nothing if that leaves one of them empty.
func differingParts(folders [][]string) (parts []string) {
	for _, fromEnd := range []bool{false, true} {
		end := func(segments []string) int {
			if fromEnd {
				return len(segments) - 1
			}
			return 0
		}
		differs := func(segments []string) bool {
			return len(segments) == 0 || segments[end(segments)] != folders[0][end(folders[0])]
		}
		for !slices.ContainsFunc(folders, differs) {
			for i, segments := range folders {
				folders[i] = slices.Delete(segments, end(segments), end(segments)+1)
			}
		}
	}
	for _, segments := range folders {
		if len(segments) == 0 || segments[0] == "." {
			return nil
		}
		parts = append(parts, path.Join(segments...))
	}
	return parts
}

// environmentOf returns the first of the names that is a run of a folder's segments, or "".
func environmentOf(folder string, names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains("/"+folder+"/", "/"+name+"/") }); i >= 0 {
		return names[i]
	}
	return ""
}

// Environments returns the choices by name, with any that looks like production first.
func (l *Layout) Environments() (environments []Environment) {
	names, members := l.environmentNames(), map[string][]string{}
	firstSpelt := map[string]string{}
	for _, member := range slices.Sorted(maps.Keys(l.folders)) {
		name := environmentOf(l.folders[member], names)
		if isUsualEnvironment(name) {
			name = cmp.Or(firstSpelt[spelling(name)], name)
			firstSpelt[spelling(name)] = name
		}
		members[name] = append(members[name], member)
	}
	shared := members[""]
	if len(members) > 1 {
		delete(members, "")
	}
	taken := l.takenBy(members)
	for name, own := range members {
		e := Environment{Name: name, Shared: shared}
		if name != "" {
			e.Own, e.Paths = own, l.globsFor(names, own, shared)
		}
		for _, member := range shared {
			if !slices.Contains(l.Nested, l.folders[member]) {
				e.Paths = append(e.Paths, manifest.QuoteGlob(l.widest(member, taken)))
			}
		}
		if slices.Contains(e.Paths, ".") {
			e.Paths = []string{"."}
		}
		for _, member := range slices.Concat(own, shared) {
			if slices.Contains(l.Nested, l.folders[member]) {
				e.Paths = append(e.Paths, manifest.QuoteGlob(l.folders[member]))
			}
		}
		e.Paths = slices.Compact(slices.Sorted(slices.Values(e.Paths)))
		environments = append(environments, e)
	}
	rank := func(e Environment) int {
		if strings.HasPrefix(e.Name, "prod") {
			return 0
		}
		return 1
	}
	slices.SortFunc(environments, func(a, b Environment) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name)) })
	return environments
}

// takenBy returns the files of every named environment, and the folders above them. A path for
// shared documents must be none of those.
func (l *Layout) takenBy(members map[string][]string) map[string]bool {
	taken := map[string]bool{}
	for name, own := range members {
		if name == "" {
			continue
		}
		for _, member := range own {
			for _, file := range append(slices.Clip(l.inputs[member]), member) {
				for ; !taken[file]; file = path.Dir(file) {
					taken[file] = true
				}
			}
		}
	}
	return taken
}

// widest returns the highest folder above a member that is not taken, or else the member.
// So a file that is added beside it is read too. The root serves only for what lies right in it.
func (l *Layout) widest(member string, taken map[string]bool) string {
	if l.folders[member] == "." && !taken["."] {
		return "."
	}
	for folder := l.folders[member]; folder != "." && !taken[folder]; folder = path.Dir(folder) {
		member = folder
	}
	return member
}

// globsFor returns the folders of an environment. Where they differ only in the middle, as
// apps/web/overlays/prod and apps/api/overlays/prod do, a star stands for that.
func (l *Layout) globsFor(names, own, shared []string) (globs []string) {
	others := maps.Clone(l.folders)
	for _, member := range slices.Concat(own, shared) {
		delete(others, member)
	}
	safe := map[string]bool{}
	isSafe := func(glob string) bool {
		if _, known := safe[glob]; !known {
			safe[glob] = !slices.ContainsFunc(slices.Collect(maps.Keys(others)), func(other string) bool { return doublestar.MatchUnvalidated(glob+"/**", other) })
		}
		return safe[glob]
	}
	for _, member := range own {
		name := environmentOf(l.folders[member], names)
		above, _, _ := strings.Cut("/"+l.folders[member]+"/", "/"+name+"/")
		segments := strings.FieldsFunc(manifest.QuoteGlob(above), func(r rune) bool { return r == '/' })
		exact := path.Join(path.Join(segments...), manifest.QuoteGlob(name))
		for i := 1; i < len(segments); i++ {
			if !slices.Contains(environmentParents, segments[i]) {
				segments[i] = "*"
			}
		}
		choices := []string{path.Join(path.Join(segments...), manifest.QuoteGlob(name)), exact}
		if i := slices.IndexFunc(choices, isSafe); i >= 0 {
			globs = append(globs, choices[i])
		} else {
			globs = append(globs, manifest.QuoteGlob(member))
		}
	}
	return globs
}

// IsConsistent reports whether an environment declares each resource once.
func (l *Layout) IsConsistent(e Environment) bool {
	chosen := map[string]bool{}
	for _, member := range slices.Concat(e.Own, e.Shared) {
		chosen[member] = true
	}
	for _, rivals := range l.declaredIn {
		if len(slices.DeleteFunc(slices.Clone(rivals), func(member string) bool { return !chosen[member] })) > 1 {
			return false
		}
	}
	return true
}
