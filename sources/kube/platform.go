// Package kube is all that Kubernetes means to scalesync: HPAs, custom autoscalers and
// container resources, their defaults and validation, and how they are read and written.
package kube

import (
	"reflect"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
