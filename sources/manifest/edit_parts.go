package manifest

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// part is a resource, a strategic-merge patch or a JSON patch that goes into a render.
type part struct {
	file    string
	content []byte
	// root lies in the file, or else in its text at the path inline below holder.
	root, holder *policy.Node
	inline       []string
	isPatch      bool
	// target selects what a patch applies to. It is nil where the part names that itself.
	target *policy.Node
}

// patchFields list a kustomization's patches.
var patchFields = []string{"patchesStrategicMerge", "patches", "patchesJson6902"}

// partsOf returns what the inputs of a render hold, with the resources last. It passes
// over a file that is not YAML, as a generator's may be.
func partsOf(fsys fs.FS, inputs []string) []part {
	var resources, patches []part
	patchFiles := map[string]bool{}
	addPatch := func(owner part, at []string, entry *policy.Node) {
		patch := part{isPatch: true, target: entry.Child("target")}
		name := entry.Scalar("path")
		if entry.Type == policy.Text && !strings.ContainsAny(entry.Text, "\n{") {
			name = entry.Text
		} else if entry.Type == policy.Object {
			at = append(at, "patch")
		}
		if name != "" {
			patch.file = path.Join(path.Dir(owner.file), name)
			patch.content, _ = readWithinLimit(fsys, patch.file) // it then has no parts
			patches, patchFiles[patch.file] = append(patches, patch.each(patch.content)...), true
		} else if text := nodeAt(owner.root, at); text != nil {
			patch.file, patch.content, patch.holder, patch.inline = owner.file, owner.content, owner.root, at
			patches = append(patches, patch.each([]byte(text.Text))...)
		}
	}
	for _, file := range inputs {
		content, _ := readWithinLimit(fsys, file) // it then has no parts
		for _, found := range (part{file: file, content: content}).each(content) {
			switch {
			case IsKustomization(file):
				for _, field := range patchFields {
					for i, entry := range found.root.Child(field).Items() {
						addPatch(found, []string{field, strconv.Itoa(i)}, entry)
					}
				}
			case found.root.Scalar("apiVersion") == "builtin":
				addPatch(found, nil, found.root)
			default:
				resources = append(resources, found)
			}
		}
	}
	// Of two patches of one field, the later one supplies the value.
	slices.Reverse(patches)
	return append(patches, slices.DeleteFunc(resources, func(p part) bool { return patchFiles[p.file] })...)
}

// each returns a part like p for each document of a text.
func (p part) each(text []byte) (parts []part) {
	roots, _ := Parse(text) // those before a fault are still found
	for _, root := range roots {
		items, _, isList := listItems(root, root.Scalar("kind"))
		if !isList {
			items = []*policy.Node{root}
		}
		for _, p.root = range items {
			parts = append(parts, p)
		}
	}
	return parts
}

func (p part) isJSONPatch() bool { return p.isPatch && p.root.Type == policy.List }

// name is that of the resource, or the pattern for those that a patch selects.
func (p part) name() string {
	if p.target != nil {
		return p.target.Scalar("name")
	}
	return nameOf(p.root)
}

// mayBeFor reports whether the part may go into a rendered document that has had some names,
// or any if there are none. Only a render can tell for sure.
func (p part) mayBeFor(document *policy.Node, names []string) bool {
	kind := document.Scalar("kind")
	if p.target == nil {
		return p.root.Scalar("kind") == kind && (names == nil || slices.Contains(names, p.name()))
	}
	matches := func(pattern string, texts ...string) bool {
		whole, err := regexp.Compile("^(?:" + pattern + ")$")
		return pattern == "" || err == nil && slices.ContainsFunc(texts, whole.MatchString)
	}
	return (names == nil || matches(p.name(), names...)) && matches(p.target.Scalar("kind"), kind)
}

// edit returns the part's file with edits of the part in it.
func (p part) edit(schema *policy.Schema, edits ...policy.Edit) Rewrite {
	if p.holder == nil {
		content, err := editRoot(p.content, p.root, edits, schema)
		return Rewrite{File: p.file, Content: content, Err: err}
	}
	content, err := editRoot([]byte(nodeAt(p.holder, p.inline).Text), p.root, edits, schema)
	if err == nil {
		content, err = setInline(p.content, p.holder, p.inline, string(content))
	}
	return Rewrite{File: p.file, Content: content, Err: err}
}

func nameOf(document *policy.Node) string { return document.Child("metadata").Scalar("name") }

func namespaceOf(document *policy.Node) string {
	return document.Child("metadata").Scalar("namespace")
}

func nodeAt(node *policy.Node, path []string) *policy.Node {
	for _, name := range path {
		node = node.Child(name)
	}
	return node
}
