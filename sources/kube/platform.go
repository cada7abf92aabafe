// Package kube is all that Kubernetes means to scalesync: HPAs, custom autoscalers and
// container resources, their defaults and validation, and how they are read and written.
package kube

import (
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
	Name: "kubernetes", TrailName: "the API server's audit log",
	Kinds: []*policy.Kind{
		hpas.kind, deployments.kind, statefulSets.kind, daemonSets.kind, rollouts.kind, scaledObjects.kind, scaledJobs.kind, vpas.kind, nodePools.kind,
	},
	Formats: []*policy.Format{
		hpaV2,
		hpaFormat[autoscalingv2.HorizontalPodAutoscalerSpec]("v2beta2", nil),
		hpaFormat[v2beta1Spec]("v2beta1", fromV2beta1),
		hpaFormat[v1Spec]("v1", fromV1),
		resourcesFormat,
		scaledObjects.format, scaledJobs.format, vpas.format, nodePools.format,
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

// objectReference has the fields of a CrossVersionObjectReference in the order that people write.
type objectReference struct {
	APIVersion string `json:"apiVersion"`
	Kind, Name string
}

func referenceIn(tree any) objectReference {
	return objectReference{policy.Dig[string](tree, "apiVersion"), policy.Dig[string](tree, "kind"), policy.Dig[string](tree, "name")}
}

var leaves = policy.Leaves{
	reflect.TypeFor[autoscalingv2.CrossVersionObjectReference](): policy.SchemaOf[objectReference](nil),

	reflect.TypeFor[resource.Quantity]():           quantitySchema,
	reflect.TypeFor[resourceList]():                {Type: policy.Object, Elem: quantitySchema, CheckKey: checkResourceName},
	reflect.TypeFor[metricConfig]():                {Type: policy.Object, Elem: &policy.Schema{Type: policy.Text}, CheckKey: checkMetricConfigKey},
	reflect.TypeFor[triggerMetadata]():             {Type: policy.Object, Elem: &policy.Schema{Type: policy.Text, Sensitive: true}},
	reflect.TypeFor[untyped]():                     policy.Untyped,
	reflect.TypeFor[metav1.Time]():                 {},
	reflect.TypeFor[[]metav1.ManagedFieldsEntry](): {},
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
	if kind.Unscoped { // Kustomize gives a namespace to kinds that it does not know, and the server ignores it
		ref.Scope = ""
	} else if ref.Scope != "" {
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

// isOperatorMark is true of the labels and annotations that hold an operator's state, or ours.
func isOperatorMark(key string) bool {
	return isKEDAPause(key) || key == handedOverKey || key == "scaledobject.keda.sh/name" || strings.HasPrefix(key, "karpenter.sh/nodepool-hash")
}

// exportMarks gives a document the labels and annotations that an object which is
// created again would need, beside some annotations of its spec.
func exportMarks(o *object, metadata, ofSpec policy.Spec) {
	annotations, labels := policy.Spec{}, policy.Spec{}
	maps.Copy(annotations, ofSpec)
	for key, value := range o.Annotations {
		if isCreationAnnotation(key) && deployToolOf(key, value) == "" && !isOperatorMark(key) {
			annotations[key] = value
		}
	}
	for key, value := range o.Labels {
		if deployToolOf(key, value) == "" && !isOperatorMark(key) {
			labels[key] = value
		}
	}
	for name, marks := range map[string]policy.Spec{"annotations": annotations, "labels": labels} {
		if len(marks) > 0 {
			metadata[name] = marks
		}
	}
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
	metadata := policy.Spec{"name": live.Ref.Name}
	if !r.kind.Unscoped {
		metadata["namespace"] = live.Ref.Scope
	}
	format, spec := object.body.export(r, object, spec, metadata)
	return format, policy.Spec{"apiVersion": format.APIVersion, "kind": format.Kind, "metadata": metadata, "spec": spec}
}
