package manifest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// noteAutoscaler lists a document that was passed over, if it is of an opt-in kind in any
// version, or its kind's name says that it scales.
func (r *Reader) noteAutoscaler(set *Set, root *policy.Node, apiVersion, kind string) {
	metadata := root.Child("metadata")
	found := policy.Skipped{
		Name:     kind + " " + path.Join(metadata.Scalar("namespace"), metadata.Scalar("name")),
		Position: policy.Position{Line: root.Line, Column: root.Column},
	}
	scales := slices.ContainsFunc([]string{"scaler", "scaled", "scaling"}, func(word string) bool { return strings.Contains(strings.ToLower(kind), word) })
	for _, format := range r.formats(true) {
		scales = scales || format.Kind == kind
		if format.Kind == kind && format.APIVersion == apiVersion {
			found.OptIn = format.Declares
		}
	}
	if spec := root.Child("spec"); scales && spec != nil {
		hash := sha256.New()
		writeMeaning(hash, spec)
		hash.Sum(found.Digest[:0])
		set.Autoscalers = append(set.Autoscalers, found)
	}
}

// writeMeaning writes a node without its layout, or the order of its members.
func writeMeaning(w io.Writer, node *policy.Node) {
	_, _ = fmt.Fprintf(w, "%q %q %d ", node.Key, node.Text, len(node.Children)) // a hash takes all
	children := slices.Clone(node.Children)
	slices.SortStableFunc(children, func(a, b *policy.Node) int { return strings.Compare(a.Key, b.Key) })
	for _, child := range children {
		writeMeaning(w, child)
	}
}
