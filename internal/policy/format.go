package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Format is one apiVersion and kind of document.
type Format struct {
	APIVersion, Kind string
	// Declares names the kind that such a document declares. It may be left out where that is
	// never deleted.
	Declares string
	// Schema covers the whole document, and SpecSchema the declared Spec.
	Schema, SpecSchema *Schema
	Dialect            Dialect
	// Telltale is a field of the spec that gives such a document away when its
	// apiVersion and kind are missing.
	Telltale string
	// Converted is set on old versions, whose spec has another shape than Spec.
	Converted bool
	// Declare turns the document's tree into a declaration with its Ref and Spec,
	// and reports faults outside the spec. Faulty values are absent from the tree.
	Declare func(document Spec, c Checker) (*Declaration, *Kind)
}

// CloudDocument is the form of a cloud kind's document, whose spec has the shape S.
type CloudDocument[S any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string
		// Labels and Namespace are not read. Kustomize may add them.
		Labels      any
		Namespace   any
		Annotations map[string]string
	}
	Spec S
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
