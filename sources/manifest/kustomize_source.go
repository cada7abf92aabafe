package manifest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// sourceFinder traces the results of a render back to the files that went into it.
type sourceFinder struct {
	disk          *confined
	kustomization string

	// byKind has the documents of those files, once they have been asked for.
	byKind map[string][]sourceDocument
}

type sourceDocument struct {
	file, name string
	root       *policy.Node
	isPatch    bool
}

// resourceFile returns the file that holds a resource before any patch, or "".
func (s *sourceFinder) resourceFile(rendered resource) string {
	if found := s.documentsOf(rendered, false); len(found) > 0 {
		return found[0].file
	}
	return ""
}

// place names the resource in a problem, and moves it from its line of the render, which is
// nowhere in the repository, to the one document that has the same value in the same field.
// Failing that it lies in the kustomization, and names the files that have a part of the resource.
func (s *sourceFinder) place(problem *policy.Problem, rendered resource) {
	var trail []*policy.Node
	if roots, _ := Parse(rendered.content); len(roots) > 0 { // it has been decoded
		trail = trailTo(roots[0], problem.Position)
	}
	var places []policy.Position
	var files []string
	whole := s.documentsOf(rendered, false)
	// A patch for web is none for web-api.
	patches := slices.DeleteFunc(s.documentsOf(rendered, true), func(patch sourceDocument) bool { return len(whole) > 0 && !strings.Contains(patch.name, whole[0].name) })
	for _, document := range append(whole, patches...) {
		if node := sameIn(document.root, trail); node != nil {
			places = append(places, policy.Position{File: document.file, Line: node.Line, Column: node.Column})
		}
		files = append(files, document.file)
	}
	if len(places) == 1 {
		problem.Position = places[0]
		problem.Message = fmt.Sprintf("%s, as %s renders it: %s", rendered, s.folder(), problem.Message)
		return
	}
	problem.Position = policy.Position{File: s.kustomization}
	from := ""
	if len(files) > 0 {
		from = ", made from " + strings.Join(slices.Compact(files), " and ")
	}
	problem.Message = fmt.Sprintf("%s%s: %s", rendered, from, problem.Message)
}

func (s *sourceFinder) folder() string {
	if dir := path.Dir(s.kustomization); dir != "." {
		return dir
	}
	return s.kustomization
}

// documentsOf returns the resources, or the patches, that a rendered resource comes from. Kustomize
// adds prefixes and suffixes to a name, so the longest that lies within the rendered one counts.
func (s *sourceFinder) documentsOf(rendered resource, patches bool) (found []sourceDocument) {
	if s.byKind == nil {
		s.byKind = map[string][]sourceDocument{}
		refs := s.disk.references(s.kustomization)
		for _, file := range slices.Sorted(maps.Keys(refs.files)) {
			if !refs.resources[file] && !refs.patches[file] {
				continue
			}
			for _, root := range s.disk.documentsIn(file) {
				kind := root.Scalar("kind")
				s.byKind[kind] = append(s.byKind[kind], sourceDocument{file, root.Child("metadata").Scalar("name"), root, refs.patches[file]})
			}
		}
	}
	longest := 1
	for _, document := range s.byKind[rendered.kind] {
		switch name := document.name; {
		case document.isPatch != patches || len(name) < longest || !strings.Contains(rendered.name, name):
		case len(name) > longest:
			found, longest = []sourceDocument{document}, len(name)
		default:
			found = append(found, document)
		}
	}
	return found
}

// trailTo returns the nodes from below parent down to the one at a position, or nil.
func trailTo(parent *policy.Node, at policy.Position) []*policy.Node {
	for _, child := range parent.Children {
		// A list's item starts where its first member does, so the deeper one is tried first.
		if rest := trailTo(child, at); rest != nil || child.Line == at.Line && child.Column == at.Column {
			return append([]*policy.Node{child}, rest...)
		}
	}
	return nil
}

// sameIn follows a trail's keys in another document, through any item of a list, and returns
// the node at its end if that has the same text.
func sameIn(parent *policy.Node, trail []*policy.Node) *policy.Node {
	if len(trail) == 0 {
		return nil
	}
	for _, child := range parent.Children {
		switch {
		case child.Key != trail[0].Key:
		case len(trail) > 1:
			if found := sameIn(child, trail[1:]); found != nil {
				return found
			}
		case child.Text == trail[0].Text:
			return child
		}
	}
	return nil
}
