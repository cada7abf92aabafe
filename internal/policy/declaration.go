package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// The annotations, and on AWS the tags, that scalesync reads.
const (
	IgnoreKey      = "scalesync.io/ignore"
	ConfirmKey     = "scalesync.io/confirm"
	PauseUntilKey  = "scalesync.io/pause-until"
	PauseReasonKey = "scalesync.io/pause-reason"
)

// Declaration is what one valid document asks for.
type Declaration struct {
	Ref  Ref  `json:"ref"`
	Spec Spec `json:"spec"`
	// Ignore lists the fields that stay as they are live.
	Ignore []Path `json:"ignore,omitempty"`
	// Confirmed lists the declared values that may pass a rule or a freeze.
	Confirmed []Confirmation `json:"confirmed,omitempty"`
	// StaleConfirmed lists the annotation's other entries, which confirm nothing. It is not stored.
	StaleConfirmed []Confirmation `json:"-"`
	// Labels and Annotations are set at creation and not compared.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Spelling is the name as it is written, for the creation of a kind with AnyCase.
	Spelling string   `json:"spelling,omitempty"`
	Position Position `json:"position"`
	// Inputs lists the files that a generated document was made from.
	Inputs []string `json:"-"`
	// ResourceFile is the one of them that holds it before any patch, if that is known.
	ResourceFile string `json:"resource_file,omitempty"`
	// Unmanaged holds the rest of the document's spec, where a kind is managed in part,
	// and Secrets the values that the digests in Spec stand for. Neither is stored.
	Unmanaged Spec              `json:"-"`
	Secrets   map[string]string `json:"-"`
}

// SameAs reports whether two declarations, which may be nil, ask for the same in the same words.
func (d *Declaration) SameAs(other *Declaration) bool {
	if d == nil || other == nil || d == other {
		return d == other
	}
	return Identical(d.Spec, other.Spec) && reflect.DeepEqual(d.Ignore, other.Ignore) && reflect.DeepEqual(d.Confirmed, other.Confirmed)
}

// Ignores reports whether a field stays as it is live.
func (d *Declaration) Ignores(path Path) bool {
	return slices.ContainsFunc(d.Ignore, func(ignored Path) bool { return ignored.Contains(path) })
}

// Skipped is a document that scales something, and is of a kind that is not read by default.
type Skipped struct {
	// Name is its kind, and its namespace and name.
	Name     string
	Position Position
	// OptIn is the kind that a target must ask for to manage it, or "" if none can.
	OptIn string
	// Digest changes with its spec.
	Digest [sha256.Size]byte
}

// Commit is a commit that changed a declaration.
type Commit struct {
	ID      string    `json:"id"`
	Author  string    `json:"author"`
	Subject string    `json:"subject"`
	Time    time.Time `json:"time"`
}

// Platform is the offline half of a platform: its kinds and their documents.
type Platform struct {
	Name string
	// TrailName is what the platform calls its Trail, if it has one.
	TrailName string
	Kinds     []*Kind
	Formats   []*Format
	// Export returns a live resource as a document, and the format that it has.
	Export func(Live) (*Format, Spec)
	// CheckTogether, if set, reports what is wrong only between the declarations of
	// one target.
	CheckTogether func([]*Declaration) []Problem
}

// Kind returns the kind with that ID segment, or nil.
func (p *Platform) Kind(name string) *Kind {
	for _, kind := range p.Kinds {
		if kind.Name == name {
			return kind
		}
	}
	return nil
}

// OptInKinds returns the names of the kinds that a target must ask for.
func (p *Platform) OptInKinds() (names []string) {
	for _, kind := range p.Kinds {
		if kind.OptIn {
			names = append(names, kind.Name)
		}
	}
	return names
}

// CheckPrefix fails if a prefix names a kind that the platform does not have.
func (p *Platform) CheckPrefix(prefix ID) error {
	if segments := splitSegments(strings.TrimSuffix(string(prefix), "/")); len(segments) > 1 && p.Kind(segments[1]) == nil {
		return p.noSuchKind(segments[1])
	}
	return nil
}

func (p *Platform) noSuchKind(name string) error {
	var names []string
	for _, kind := range p.Kinds {
		names = append(names, kind.Name)
	}
	return fmt.Errorf("there is no kind %q%s", name, Suggest(name, names))
}

// CheckRef fails unless a ref that a user typed has the form of one of the kinds'.
func (p *Platform) CheckRef(ref Ref) error {
	switch kind := p.Kind(ref.Kind); {
	case kind == nil:
		return p.noSuchKind(ref.Kind)
	case kind.Unscoped && ref.Scope != "":
		return fmt.Errorf("write its ID as TARGET/%s/NAME", ref.Kind)
	case !kind.Unscoped && ref.Scope == "", !kind.Subscoped && ref.Subscope != "":
		return fmt.Errorf("write its ID with the namespace, group, cluster or zone, as TARGET/%s/SCOPE/NAME", ref.Kind)
	}
	return nil
}

// Format is one apiVersion and kind of document.
type Format struct {
	APIVersion, Kind string
	// Schema covers the whole document, and SpecSchema the declared Spec.
	Schema, SpecSchema *Schema
	Dialect            Dialect
	// OptIn names the kind that such a document declares, if that is opt-in.
	OptIn string
	// Telltale is a field of the spec that gives such a document away when its
	// apiVersion and kind are missing.
	Telltale string
	// Converted is set on old versions, whose spec has another shape than Spec.
	Converted bool
	// Declare turns the document's tree into a declaration with its Ref and Spec,
	// and reports faults outside the spec. Faulty values are absent from the tree.
	Declare func(document Spec, c Checker) (*Declaration, *Kind)
}

// Decode reads one document strictly. The declaration is nil if any problem is
// a fault. Neither has its file set.
func (f *Format) Decode(root *Node) (declared *Declaration, problems []Problem) {
	err := Recover(func() error {
		declared, problems = f.decode(root)
		return nil
	})
	if err != nil {
		return nil, []Problem{{Position: Position{Line: root.Line, Column: root.Column}, Message: "the document cannot be read: " + err.Error()}}
	}
	return declared, problems
}

func (f *Format) decode(root *Node) (*Declaration, []Problem) {
	c := NewChecker(root)
	document, _ := f.Schema.Read(c, f.Dialect).(Spec)
	declared, kind := f.Declare(document, c)
	if c.At("spec").Require(document["spec"] != nil) && kind.Check != nil {
		before := len(c.found.problems)
		kind.Check(declared.Spec, c.At("spec"))
		for i := before; f.Converted && i < len(c.found.problems); i++ {
			c.found.problems[i].Message = "once converted to the current version, " + c.found.problems[i].Message
		}
	}
	for _, key := range []string{IgnoreKey, ConfirmKey} {
		if label := c.At("metadata", "labels", key); label.Node() != nil {
			label.Fault("has no effect as a label; move it to annotations")
		}
	}
	annotations := Dig[Spec](document, "metadata", "annotations")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		at := c.At("metadata", "annotations", key)
		switch prefix, _, _ := strings.Cut(key, "/"); {
		case key == IgnoreKey:
			declared.Ignore = append(declared.Ignore, f.ignored(Dig[string](annotations, key), kind, declared.Spec, at)...)
		case key == ConfirmKey:
			declared.Confirmed, declared.StaleConfirmed = f.confirmed(Dig[string](annotations, key), kind, declared.Spec, at)
		case key == PauseUntilKey || key == PauseReasonKey:
			at.Warn("has no effect in a file; a pause is set on the live object, with scalesync pause")
		case strings.HasPrefix(prefix, "scalesync") || Resembles(prefix, "scalesync.io"):
			at.Fault("is not an annotation that scalesync knows; did you mean %s?", cmp.Or(Nearest(key, []string{IgnoreKey, ConfirmKey}), IgnoreKey))
		}
	}
	if c.Failed() {
		return nil, c.Problems()
	}
	declared.Spec, declared.Position = Intern(declared.Spec), Position{Line: root.Line, Column: root.Column}
	return declared, c.Problems()
}

func (f *Format) ignored(list string, kind *Kind, spec Spec, at Checker) []Path {
	paths, err := ParsePaths(list)
	if err != nil {
		at.Fault("is unreadable: %v", err)
	}
	var unknown []string
	for i, path := range paths {
		if len(path) > 1 && path[0].Name == "spec" {
			path = path[1:]
		}
		paths[i], err = f.SpecSchema.resolve(path, f.Dialect == Relaxed, kind, spec)
		if err != nil {
			unknown = append(unknown, err.Error())
		}
	}
	if len(unknown) > 0 {
		at.Fault("names an unknown field: %s", strings.Join(unknown, "; "))
	}
	return paths
}
