package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/scalesync/scalesync/internal/policy"
)

// survey is what a plan needs to know of a file of resources. It is shared between plans.
type survey struct {
	contentID string
	sum       [sha256.Size]byte
	documents []surveyed
}

// surveyed is the text between two separators.
type surveyed struct {
	start, end int
	sum        [sha256.Size]byte
	// resources has one, or those of a List.
	resources []identity
	// foreign is set on one sound resource that we would only count.
	foreign bool
	// names are those that any other may refer to.
	names []string
}

type identity struct{ apiVersion, kind, namespace, name string }

// extent is how much of a document Kustomize gets.
type extent int

const (
	leftOut extent = iota
	identityOnly
	entire
)

// hasInternalAnnotations finds those in which Kustomize keeps a resource's earlier names.
func hasInternalAnnotations(content []byte) bool {
	return bytes.Contains(content, []byte(konfig.ConfigAnnoDomain))
}

// survey splits a file as Kustomize does. It returns nil unless it can tell every resource in it.
func (r *Reader) survey(content []byte) *survey {
	if hasInternalAnnotations(content) || !utf8.Valid(content) {
		return nil
	}
	found, parser, start := &survey{sum: sha256.Sum256(content)}, &expander{shadowed: true}, 0
	for _, separator := range append(documentSeparator.FindAllIndex(content, -1), nil) {
		document := surveyed{start: start, end: len(content)}
		if separator != nil {
			document.end, start = separator[0]+1, separator[1]
			if rest := bytes.TrimSpace(content[document.end+len("---") : start]); len(rest) > 0 && rest[0] != '#' {
				return nil
			}
		}
		if r.ctx.Err() != nil {
			return nil
		}
		text, aliased := content[document.start:document.end], parser.aliased
		roots, problem := parser.parse(text)
		if problem != nil || len(roots) > 1 || len(roots) == 1 && !document.identify(roots[0]) {
			return nil
		}
		if len(roots) == 0 {
			continue
		}
		root := roots[0]
		_, repeated := repeatedKey(root)
		isLocal := root.Child("metadata").Child("annotations").Child(konfig.IgnoredByKustomizeAnnotation) != nil
		document.sum = sha256.Sum256(text)
		document.foreign = parser.aliased == aliased && repeated == nil && !isLocal && !hasEmptyItem(root) &&
			!strings.HasSuffix(root.Scalar("kind"), "List") && r.verdictOn(root, "", "") == verdict{foreign: true}
		if !document.foreign {
			document.names = namesIn(root, nil)
		}
		found.documents = append(found.documents, document)
	}
	return found
}

// identify adds the resources of a document, and reports whether Kustomize would find the same.
func (d *surveyed) identify(root *policy.Node) bool {
	isClear := root.Type == policy.Object
	member := func(parent *policy.Node, key string, want policy.Type) *policy.Node {
		child := parent.Child(key)
		if child == nil {
			return &policy.Node{}
		}
		isTwin := func(other *policy.Node) bool { return other != child && other.Key == key }
		isClear = isClear && child.Key == key && child.Type == want && !strings.Contains(child.Text, ",") && !slices.ContainsFunc(parent.Children, isTwin)
		return child
	}
	text := func(parent *policy.Node, key string) string { return member(parent, key, policy.Text).Text }
	if strings.HasSuffix(text(root, "kind"), "List") && root.Child("items") != nil {
		items := member(root, "items", policy.List).Children
		return isClear && !slices.ContainsFunc(items, func(item *policy.Node) bool { return !d.identify(item) })
	}
	metadata := member(root, "metadata", policy.Object)
	resource := identity{text(root, "apiVersion"), text(root, "kind"), text(metadata, "namespace"), text(metadata, "name")}
	d.resources = append(d.resources, resource)
	return isClear && resource.kind != "" && resource.name != ""
}

// hasEmptyItem finds what Kustomize refuses in any list.
func hasEmptyItem(node *policy.Node) bool {
	return slices.ContainsFunc(node.Children, func(child *policy.Node) bool {
		return node.Type == policy.List && child.Type == policy.Null || hasEmptyItem(child)
	})
}

// namesIn appends the value of each member that could name a workload: a name, or a JSON patch's value.
func namesIn(node *policy.Node, names []string) []string {
	if (node.Key == "name" || node.Key == "value") && node.Text != "" {
		names = append(names, node.Text)
	}
	for _, child := range node.Children {
		names = namesIn(child, names)
	}
	return names
}

// excerpt is a file with the extent of each of its documents.
type excerpt struct {
	*survey
	extents []extent
}

func (e excerpt) isEmpty() bool {
	return !slices.ContainsFunc(e.extents, func(extent extent) bool { return extent != leftOut })
}

// sameAs reports whether Kustomize gets the same resources from both.
func (e excerpt) sameAs(other excerpt) bool {
	type part struct {
		sum [sha256.Size]byte
		identity
	}
	parts := func(e excerpt) (parts []part) {
		for i, document := range e.documents {
			switch e.extents[i] {
			case entire:
				parts = append(parts, part{sum: document.sum})
			case identityOnly:
				parts = append(parts, part{identity: document.resources[0]})
			}
		}
		return parts
	}
	return slices.Equal(parts(e), parts(other))
}

// of returns what Kustomize gets of the file's content. What stays keeps its lines.
func (e excerpt) of(content []byte) (text []byte, err error) {
	if sha256.Sum256(content) != e.sum {
		return nil, errors.New("the file changed while it was being read")
	}
	done := 0
	for i, document := range e.documents {
		if e.extents[i] == entire {
			continue
		}
		text, done = append(text, content[done:document.start]...), document.end
		if e.extents[i] == identityOnly {
			text = append(text, document.resources[0].document()...)
		}
		text = append(text, strings.Repeat("\n", bytes.Count(content[document.start:document.end], []byte("\n")))...)
	}
	return append(text, content[done:]...), nil
}

// document returns a resource with nothing else, on one line.
func (i identity) document() []byte {
	metadata := map[string]string{"name": i.name}
	if i.namespace != "" {
		metadata["namespace"] = i.namespace
	}
	content, _ := json.Marshal(map[string]any{"apiVersion": i.apiVersion, "kind": i.kind, "metadata": metadata}) // these are texts
	return content
}
