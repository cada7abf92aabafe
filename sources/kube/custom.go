package kube

import (
	"maps"
	"math"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scalesync/scalesync/internal/policy"
)

// customKind is what is particular to one custom autoscaler. Its functions may be nil.
type customKind struct {
	kind            *policy.Kind
	version         schema.GroupVersion
	apiKind, plural string
	// telltale is as in policy.Format.
	telltale string
	// spec is the form of a document's spec. Where the kind is managed in part,
	// manages says which of its fields are.
	spec    *policy.Schema
	manages func(field string) bool
	// defaults are by shape. A field among spelt is written at its default instead of
	// being removed, since some versions require it.
	defaults map[string]any
	spelt    []string
	// tidy rewrites a managed spec in place, and returns the secrets that it took out.
	tidy func(policy.Spec) (secrets map[string]string)
	// checkDocument reports what the managed spec alone does not show.
	checkDocument func(*policy.Declaration, policy.Checker)
	// readLoad notes what is in use under an object.
	readLoad func(o *object, spec, status policy.Spec)
	// symptomOf says whether a status condition tells of something wrong. It is required.
	symptomOf func(condition) (symptom policy.Symptom, found bool)

	format *policy.Format
}

// resource completes the kind with all that custom autoscalers share.
func (c *customKind) resource() *apiResource {
	c.spec = c.spec.Opened()
	managed := *c.spec
	managed.Members = slices.DeleteFunc(slices.Clone(managed.Members), func(m policy.Member) bool { return !c.isManaged(m.Name) })
	whole := policy.SchemaOf[document[any]](leaves).WithFreeText("annotations")
	whole.Members[slices.IndexFunc(whole.Members, func(m policy.Member) bool { return m.Name == "spec" })].Schema = c.spec
	c.format = &policy.Format{
		APIVersion: c.version.String(), Kind: c.apiKind, Declares: c.kind.Name, Telltale: c.telltale,
		Schema: whole, SpecSchema: &managed, Declare: c.declare,
	}

	k := c.kind
	k.OptIn, k.Optional, k.Known, k.FieldOwners, k.Warnings, k.Amount = true, true, &managed, fieldOwners, c.warnings, amountOf
	k.Disrupts = applyConflicts
	k.Ordered = func(list policy.Path) bool { return !managed.Has(list) } // the order may have a meaning
	special := k.Default
	k.Default = func(path policy.Path) any {
		if value := c.defaults[shapeOf(path)]; value != nil || special == nil {
			return value
		}
		return special(path)
	}
	return &apiResource{kind: k, version: c.version, apiKind: c.apiKind, plural: c.plural, example: &unstructured.Unstructured{}, trimCustom: c.trim, format: c.format}
}

// shapeOf spells a path without its keys, as triggers[].name.
func shapeOf(path policy.Path) string {
	var shape strings.Builder
	for _, step := range path {
		if step.Keyed {
			shape.WriteString("[]")
		} else {
			shape.WriteString("." + step.Name)
		}
	}
	return strings.TrimPrefix(shape.String(), ".")
}

func (c *customKind) isManaged(field string) bool { return c.manages == nil || c.manages(field) }

// read splits a spec, as a file or the server has it, and leaves that as it is.
func (c *customKind) read(whole policy.Spec) (managed, unmanaged policy.Spec, secrets map[string]string) {
	managed = policy.Dig[policy.Spec](withTextQuantities(c.spec, whole))
	for field, value := range managed {
		if !c.isManaged(field) {
			if unmanaged == nil {
				unmanaged = policy.Spec{}
			}
			unmanaged[field] = value
			delete(managed, field)
		}
	}
	if c.tidy != nil {
		secrets = c.tidy(managed)
	}
	return managed, unmanaged, secrets
}

// withTextQuantities copies a tree. A custom resource stores a quantity as it was
// written, so 1000 may be a number.
func withTextQuantities(s *policy.Schema, tree any) any {
	switch value := tree.(type) {
	case policy.Spec:
		copied := make(policy.Spec, len(value))
		for name, member := range value {
			inner := policy.Untyped
			if known, found := s.Member(name, false); found {
				inner = known.Schema
			} else if s.Elem != nil {
				inner = s.Elem
			}
			if member != nil {
				copied[name] = withTextQuantities(inner, member)
			}
		}
		return copied
	case []any:
		if s.Elem != nil {
			s = s.Elem
		}
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = withTextQuantities(s, item)
		}
		return copied
	case float64:
		if s.Parse != nil {
			return policy.Show(value)
		}
	}
	return tree
}

func (c *customKind) declare(document policy.Spec, check policy.Checker) (*policy.Declaration, *policy.Kind) {
	declared := declare(c.kind, document, check)
	declared.Spec, declared.Unmanaged, declared.Secrets = c.read(policy.Dig[policy.Spec](document, "spec"))
	if slices.ContainsFunc(c.kind.Leaves(declared.Spec), isInexact) {
		check.At("spec").Fault("has a number of 2^53 or more, which scalesync cannot carry exactly; use a smaller one")
	}
	if c.checkDocument != nil {
		c.checkDocument(declared, check)
	}
	return declared, c.kind
}

func isInexact(leaf policy.Field) bool { return math.Abs(policy.Dig[float64](leaf.To)) >= 1<<53 }

// customBody is the body of a live custom autoscaler.
type customBody struct {
	of              *customKind
	generation      int64
	spec, unmanaged policy.Spec
	secrets         map[string]string
}

func (c *customKind) trim(meta metav1.ObjectMeta, spec, status policy.Spec) *object {
	b := &customBody{of: c, generation: meta.Generation}
	b.spec, b.unmanaged, b.secrets = c.read(spec)
	o := &object{ObjectMeta: trimMeta(meta), body: b, uncounted: true, symptoms: c.symptoms(meta.Annotations, status, b.secrets)}
	if c.readLoad != nil {
		c.readLoad(o, b.spec, status)
	}
	return o
}

func (b *customBody) describe(o *object, live *policy.Live) {
	live.Spec, live.Warnings = b.spec, kedaPauseWarnings(o.Annotations)
}

func (b *customBody) sameSpec(other body) bool {
	theirs := other.(*customBody)
	return b.generation == theirs.generation && policy.Identical(b.spec, theirs.spec)
}

func (b *customBody) exclusiveKey() string { return b.of.kind.ExclusiveKeyOf(b.spec) }

// ownershipPaths stops at the first list, as these kinds' lists are owned whole.
func (b *customBody) ownershipPaths(path policy.Path) [][]string {
	at, s := []string{"f:spec"}, b.of.spec
	for _, step := range path {
		if s.Type == policy.List {
			break
		}
		at = append(at, "f:"+step.Name)
		if member, known := s.Member(step.Name, false); known {
			s = member.Schema
		}
	}
	return [][]string{at}
}

// export gives the spec as it was written, less the empty objects that an operator
// adds. An unmanaged field that seems to hold a secret is left out.
func (b *customBody) export(r *apiResource, o *object, asked, metadata policy.Spec) (*policy.Format, policy.Spec) {
	spec := policy.Dig[policy.Spec](b.withoutEmptyDefaults(nil, b.spec))
	// The caller may have put declared bounds in place of a window's.
	for _, bound := range r.kind.WindowPaths(spec) {
		if value := r.kind.Get(asked, bound); value != r.kind.Get(spec, bound) {
			spec = r.kind.Set(spec, bound, value)
		}
	}
	maps.Copy(spec, b.unmanaged)
	maps.DeleteFunc(spec, func(field string, value any) bool { return !b.of.isManaged(field) && seemsToHoldSecret(value) })
	exportMarks(o, metadata, nil)
	return b.of.format, spec
}

func (b *customBody) withoutEmptyDefaults(path policy.Path, tree any) any {
	object, isObject := tree.(policy.Spec)
	if !isObject {
		return tree
	}
	kept := policy.Spec{}
	for name, member := range object {
		member = b.withoutEmptyDefaults(path.Member(name), member)
		if inner, isObject := member.(policy.Spec); !isObject || len(inner) > 0 || b.of.kind.Default(path.Member(name)) == nil {
			kept[name] = member
		}
	}
	return kept
}

func (c *customKind) warnings(declared *policy.Declaration, live policy.Live) []string {
	o, exists := live.Native.(*object)
	if !exists {
		return nil
	}
	return slices.Concat(unmanagedWarnings(declared.Unmanaged, o.body.(*customBody).unmanaged), declaredPauseWarnings(declared.Annotations, o.Annotations),
		handbackWarnings(c.kind, declared, live))
}
