// Package kube is all that Kubernetes means to scalesync: HPAs and container
// resources, their defaults and validation, and how they are read and written.
package kube

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
)

// Platform describes the Kubernetes kinds and their documents.
var Platform = &policy.Platform{
	Name:  "kubernetes",
	Kinds: []*policy.Kind{hpas.kind, deployments.kind, statefulSets.kind, daemonSets.kind},
	Formats: []*policy.Format{
		hpaV2,
		hpaFormat[autoscalingv2.HorizontalPodAutoscalerSpec]("v2beta2", nil),
		hpaFormat[v2beta1Spec]("v2beta1", fromV2beta1),
		hpaFormat[v1Spec]("v1", fromV1),
		resourcesFormat,
	},
	Export: export,
}

// document is a manifest. Its status, which dumps carry, is not read.
type document[S any] struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       S                 `json:"spec"`
	Status     any               `json:"status"`
}

var quantitySchema = &policy.Schema{Type: policy.Text, Parse: func(text string) (string, error) {
	text = strings.TrimSpace(text)
	// The parser would spend minutes on a huge exponent.
	if i := strings.IndexAny(text, "eE"); len(text) > 40 || i >= 0 && len(text)-i > 4 {
		return "", errors.New("it is out of range for a quantity")
	}
	if _, err := resource.ParseQuantity(text); err != nil {
		return "", errors.New("write a quantity such as 2, 500m, 1k or 256Mi; the suffix's letter case counts")
	}
	return text, nil
}}

// objectReference has the fields of a CrossVersionObjectReference in the order that people write.
type objectReference struct {
	APIVersion string `json:"apiVersion"`
	Kind, Name string
}

var leaves = policy.Leaves{
	reflect.TypeFor[autoscalingv2.CrossVersionObjectReference](): policy.SchemaOf[objectReference](nil),

	reflect.TypeFor[resource.Quantity]():           quantitySchema,
	reflect.TypeFor[resourceList]():                {Type: policy.Object, Elem: quantitySchema, CheckKey: checkResourceName},
	reflect.TypeFor[metricConfig]():                {Type: policy.Object, Elem: &policy.Schema{Type: policy.Text}, CheckKey: checkMetricConfigKey},
	reflect.TypeFor[metav1.Time]():                 {},
	reflect.TypeFor[[]metav1.ManagedFieldsEntry](): {},
}

// compareQuantities orders two quantities. ok is false if either is not one.
func compareQuantities(a, b any, scale resource.Scale) (order int, ok bool) {
	x, errA := resource.ParseQuantity(policy.Dig[string](a))
	y, errB := resource.ParseQuantity(policy.Dig[string](b))
	if errA != nil || errB != nil {
		return 0, false
	}
	x.RoundUp(scale)
	y.RoundUp(scale)
	return x.Cmp(y), true
}

const (
	lastAppliedKey  = "kubectl.kubernetes.io/last-applied-configuration"
	roundTripPrefix = "autoscaling.alpha.kubernetes.io/"
)

// declare checks a document's metadata, and starts its declaration.
func declare(kind *policy.Kind, document policy.Spec, c policy.Checker) *policy.Declaration {
	c = c.At("metadata")
	metadata := policy.Dig[policy.Spec](document, "metadata")
	ref := policy.Ref{Kind: kind.Name, Scope: policy.Dig[string](metadata, "namespace"), Name: policy.Dig[string](metadata, "name")}
	if c.At("name").Require(ref.Name != "") {
		checkSyntax(c.At("name"), ref.Name, validation.IsDNS1123Subdomain(ref.Name))
	}
	if ref.Scope != "" {
		checkSyntax(c.At("namespace"), ref.Scope, validation.IsDNS1123Label(ref.Scope))
	}
	if len(policy.Dig[[]any](metadata, "ownerReferences")) > 0 {
		c.At("ownerReferences").Warn("are not set at creation; remove them, or leave the object to its owner")
	}

	labels, annotations := texts(metadata["labels"]), texts(metadata["annotations"])
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		checkSyntax(c.At("labels", key), key, validation.IsQualifiedName(key))
		checkSyntax(c.At("labels", key), labels[key], validation.IsValidLabelValue(labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		checkSyntax(c.At("annotations", key), key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	if err := apivalidation.ValidateAnnotationsSize(annotations); err != nil {
		c.At("annotations").Fault("are too long: %v", err)
	}
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !isCreationAnnotation(key) })
	return &policy.Declaration{Ref: ref, Labels: labels, Annotations: annotations}
}

// isCreationAnnotation is false for what a dump picks up, and for what is spec.
func isCreationAnnotation(key string) bool {
	return key != lastAppliedKey && key != policy.PauseUntilKey && key != policy.PauseReasonKey &&
		!strings.HasPrefix(key, roundTripPrefix) && !isMetricConfig(key)
}

// checkSyntax reports the first complaint of one of apimachinery's validators.
func checkSyntax(c policy.Checker, value string, complaints []string) {
	if len(complaints) > 0 {
		complaint, _, _ := strings.Cut(complaints[0], " (e.g.")
		c.Fault("cannot be %q: %s", value, complaint)
	}
}

// texts returns a tree's map of strings, or nil if it is empty.
func texts(tree any) map[string]string {
	var result map[string]string
	for key, value := range policy.Dig[policy.Spec](tree) {
		if result == nil {
			result = map[string]string{}
		}
		result[key] = policy.Dig[string](value)
	}
	return result
}

func export(live policy.Live) (*policy.Format, policy.Spec) {
	r, object := resourceOf(live.Ref.Kind), live.Native.(*object)
	spec := policy.Dig[policy.Spec](r.kind.Compact(nil, live.Spec))
	metadata := policy.Spec{"name": live.Ref.Name, "namespace": live.Ref.Scope}
	format := object.body.export(r, object, spec, metadata)
	return format, policy.Spec{"apiVersion": format.APIVersion, "kind": format.Kind, "metadata": metadata, "spec": spec}
}
