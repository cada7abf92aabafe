package manifest

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/scalesync/scalesync/internal/policy"
)

// FilesOf returns a kustomization and every local file that it names, through its bases,
// components and plugins. It renders nothing, so it also serves where a render fails.
func FilesOf(fsys fs.FS, kustomization string) []string {
	refs := newReferences(fsys)
	refs.settings(kustomization, path.Dir(kustomization), 0)
	return slices.Sorted(maps.Keys(refs.files))
}

// NamedBy is like FilesOf, but leaves out the kustomization itself, and what its bases and
// components name in turn.
func NamedBy(fsys fs.FS, kustomization string) []string {
	refs := newReferences(fsys)
	refs.shallow = true
	refs.settings(kustomization, path.Dir(kustomization), 0)
	delete(refs.files, kustomization)
	return slices.Sorted(maps.Keys(refs.files))
}

// KustomizationIn returns the kustomization of a folder, or "" if it has none.
func KustomizationIn(fsys fs.FS, dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := fs.Stat(fsys, path.Join(dir, name)); err == nil {
			return path.Join(dir, name)
		}
	}
	return ""
}

// references is what a kustomization names.
type references struct {
	fsys        fs.FS
	documentsIn func(file string) []*policy.Node
	files       map[string]bool
	// resources and patches are those of the files that hold such.
	resources, patches map[string]bool
	// missing has each place that names a path which does not exist, by that path.
	missing map[string]policy.Problem
	// shallow leaves the kustomizations that it names unread.
	shallow bool
}

// maxReferenceDepth ends a cycle through links, whose paths never repeat.
const maxReferenceDepth = 32

func newReferences(fsys fs.FS) *references {
	return &references{
		fsys: fsys, documentsIn: func(file string) []*policy.Node { return documentsIn(fsys, file) },
		files: map[string]bool{}, resources: map[string]bool{}, patches: map[string]bool{}, missing: map[string]policy.Problem{},
	}
}

func (c *confined) references(kustomization string) *references {
	refs := newReferences(c.fsys)
	refs.documentsIn = c.documentsIn
	refs.settings(kustomization, path.Dir(kustomization), 0)
	return refs
}

// documentsIn returns those of a file, as far as it can be read. A render reports any fault.
func documentsIn(fsys fs.FS, file string) []*policy.Node {
	content, _ := readWithinLimit(fsys, file)
	roots, _ := Parse(content)
	return roots
}

// SettingsOf returns a kustomization's document, or nil.
func SettingsOf(fsys fs.FS, kustomization string) *policy.Node {
	if roots := documentsIn(fsys, kustomization); len(roots) > 0 {
		return roots[0]
	}
	return nil
}

// settings follows the paths in a kustomization or a plugin's file, which start at dir.
func (r *references) settings(file, dir string, depth int) {
	if r.files[file] || depth > maxReferenceDepth {
		return
	}
	r.files[file] = true
	if r.shallow && depth > 0 && IsKustomization(file) {
		return
	}
	var walk func(node *policy.Node, field string)
	walkAll := func(roots []*policy.Node) {
		for _, root := range roots {
			walk(root, "")
		}
	}
	walk = func(node *policy.Node, field string) {
		for _, child := range node.Children {
			if node.Type == policy.Object {
				field = child.Key
			}
			walk(child, field)
		}
		is := func(name string) bool { return strings.EqualFold(name, field) }
		switch {
		case node.Type != policy.Text || !slices.ContainsFunc(pathFields, is) || remote.MatchString(node.Text):
		case strings.Contains(node.Text, ": ") || strings.Contains(node.Text, "\n"):
			if slices.ContainsFunc(pluginFields, is) {
				roots, _ := Parse([]byte(node.Text)) // a render reports the fault
				walkAll(roots)
			}
		default:
			r.follow(file, dir, field, node, depth)
		}
	}
	walkAll(r.documentsIn(file))
}

func (r *references) follow(from, dir, field string, node *policy.Node, depth int) {
	written := node.Text
	if _, keyed, hasKey := strings.Cut(written, "="); hasKey && strings.EqualFold(field, "files") {
		written = keyed
	}
	name := path.Join(dir, written)
	if path.IsAbs(written) || !fs.ValidPath(name) {
		return
	}
	absent := func(what string) {
		r.missing[name] = policy.Problem{
			Position: policy.Position{File: from, Line: node.Line, Column: node.Column},
			Message:  field + " names " + policy.Show(written) + ", " + what,
		}
	}
	switch info, err := fs.Stat(r.fsys, name); {
	case err != nil:
		absent("which does not exist; correct the path, or commit the file")
	case info.IsDir():
		if kustomization := KustomizationIn(r.fsys, name); kustomization != "" {
			r.settings(kustomization, name, depth+1)
		} else {
			absent("a folder with no kustomization.yaml; add one, or name its files")
		}
	case slices.Contains(pluginFields, strings.ToLower(field)):
		r.settings(name, dir, depth+1)
	default:
		r.files[name] = true
		switch strings.ToLower(field) {
		case "resources", "bases":
			r.resources[name] = true
		case "path", "paths", "patches", "patchesstrategicmerge":
			r.patches[name] = true
		}
	}
}
