// Package policy is the model that every other package shares: IDs, specs as
// trees, comparison by meaning, and the seam to platforms. It does no I/O.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Ref names a resource within one target.
type Ref struct {
	Kind string `json:"kind"`
	// Scope is the namespace or group. It is empty for a kind that has none.
	Scope string `json:"scope,omitempty"`
	// Subscope holds any segments between the scope and the name, as an ID spells
	// them. Set it with NewRef, and read it with Segments.
	Subscope string `json:"subscope,omitempty"`
	Name     string `json:"name"`
}

// ID names a resource as TARGET/KIND/[SCOPE/...]NAME. A prefix of whole segments
// is an ID too, and stands for everything below it.
type ID string

// Names on AWS may hold a slash, which would otherwise start a segment.
var (
	segmentEscaper   = strings.NewReplacer("%", "%25", "/", "%2F")
	segmentUnescaper = strings.NewReplacer("%25", "%", "%2F", "/", "%2f", "/")
)

// NewRef returns the ref with these segments after its kind. There is at least
// one, the name, and none is empty.
func NewRef(kind string, segments ...string) Ref {
	last := len(segments) - 1
	ref := Ref{Kind: kind, Name: segments[last]}
	if last > 0 {
		ref.Scope, ref.Subscope = segments[0], joinSegments(segments[1:last])
	}
	return ref
}

// Segments returns what follows the kind in the ID, unescaped.
func (r Ref) Segments() []string {
	switch {
	case r.Scope == "":
		return []string{r.Name}
	case r.Subscope == "":
		return []string{r.Scope, r.Name}
	}
	return slices.Concat([]string{r.Scope}, splitSegments(r.Subscope), []string{r.Name})
}

func joinSegments(segments []string) string {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = segmentEscaper.Replace(segment)
	}
	return strings.Join(escaped, "/")
}

func splitSegments(text string) []string {
	segments := strings.Split(text, "/")
	for i, segment := range segments {
		segments[i] = segmentUnescaper.Replace(segment)
	}
	return segments
}

func (r Ref) String() string { return r.Kind + "/" + joinSegments(r.Segments()) }

// In returns the resource's ID in a target.
func (r Ref) In(target string) ID { return ID(target + "/" + r.String()) }

// Compare orders refs by kind, scope, subscope and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Scope, other.Scope), cmp.Compare(r.Subscope, other.Subscope), cmp.Compare(r.Name, other.Name))
}

// Target returns the first segment.
func (id ID) Target() string {
	target, _, _ := strings.Cut(string(id), "/")
	return target
}

// Ref returns the resource that a whole ID names.
func (id ID) Ref() (Ref, error) {
	segments := splitSegments(string(id))
	if len(segments) < 3 || slices.Contains(segments, "") {
		return Ref{}, fmt.Errorf("%q is not a resource ID; write TARGET/KIND/SCOPE/NAME, such as prod/hpa/shop/web", id)
	}
	return NewRef(segments[1], segments[2:]...), nil
}

// Quoted returns the ID as one word of a shell command that a message suggests.
func (id ID) Quoted() string { return ShellWord(string(id)) }

// Under reports whether prefix is the ID or some of its leading segments.
func (id ID) Under(prefix ID) bool {
	rest, found := strings.CutPrefix(string(id), strings.TrimSuffix(string(prefix), "/"))
	return found && (rest == "" || rest[0] == '/')
}

// Filter selects the IDs under any of its prefixes. An empty one selects all.
type Filter []ID

// Selects reports whether the filter lets id through.
func (f Filter) Selects(id ID) bool {
	return len(f) == 0 || slices.ContainsFunc(f, id.Under)
}

// Reaches reports whether the filter can select anything in a target.
func (f Filter) Reaches(target string) bool {
	return len(f) == 0 || slices.ContainsFunc(f, func(prefix ID) bool { return prefix.Target() == target })
}

// WholeNames tells how a prefix selects, for the message about one that selects nothing.
const WholeNames = "a prefix matches only whole names between slashes"
