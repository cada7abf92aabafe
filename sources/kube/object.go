package kube

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scalesync/scalesync/internal/policy"
)

// object is what the cache keeps of any API object.
type object struct {
	metav1.ObjectMeta
	body    body
	running int32
	// uncounted is set where the status does not say what runs.
	uncounted bool
	// usage, restoresTo and symptoms are as in policy.Facts.
	usage      map[string]float64
	restoresTo *int
	symptoms   []policy.Symptom
}

// GetObjectKind implements runtime.Object, so that a list can hold trimmed objects.
func (*object) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object. An object is never changed, so it is its own copy.
func (o *object) DeepCopyObject() runtime.Object { return o }

func trimMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	// The key stays, since a patch must know whether the object has any annotation.
	if _, present := meta.Annotations[lastAppliedKey]; present {
		meta.Annotations[lastAppliedKey] = ""
	}
	meta.ManagedFields = slices.DeleteFunc(meta.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource != ""
	})
	return meta
}

// sameSettings reports whether two states of an object differ in status at most.
func (o *object) sameSettings(other *object) bool {
	return o.UID == other.UID && o.DeletionTimestamp.Equal(other.DeletionTimestamp) &&
		maps.Equal(o.Annotations, other.Annotations) &&
		slices.EqualFunc(o.OwnerReferences, other.OwnerReferences, sameOwner) &&
		o.body.sameSpec(other.body)
}

// sameManagers reports whether two states agree in what tells of other tools. That bears on
// warnings, and never makes a write stale.
func (o *object) sameManagers(other *object) bool {
	return maps.Equal(o.Labels, other.Labels) && slices.EqualFunc(o.ManagedFields, other.ManagedFields, sameOwnership)
}

func sameOwner(a, b metav1.OwnerReference) bool { return reflect.DeepEqual(a, b) }

func (o *object) sameLoad(other *object) bool {
	return o.running == other.running && o.uncounted == other.uncounted && maps.Equal(o.usage, other.usage) &&
		reflect.DeepEqual(o.restoresTo, other.restoresTo) && slices.Equal(o.symptoms, other.symptoms)
}

func (o *object) describe(live *policy.Live) {
	o.body.describe(o, live)
	live.UID, live.Native, live.Usage, live.RestoresTo, live.Symptoms = string(o.UID), o, o.usage, o.restoresTo, o.symptoms
	live.Running, live.Uncounted, live.Pause = int(o.running), o.uncounted, policy.PauseIn(o.Annotations)
	// A controller copies its own marks to what it generates, so they earn no warning.
	if controller := metav1.GetControllerOfNoCopy(o); controller != nil {
		live.Owner = controller.Kind + " " + controller.Name
		if controller.APIVersion == kedaVersion.String() && controller.Kind == "ScaledObject" {
			live.Generator = policy.Ref{Kind: scaledObjectName, Scope: o.Namespace, Name: controller.Name}
		}
		return
	}
	// Only an install sets this. Helm's label is also in what helm template prints.
	if release := o.Annotations[releaseNameKey]; release != "" {
		live.OtherUse = "it belongs to the Helm release " + release + ". Remove it from that chart, or if it has left, remove its annotation " + releaseNameKey + "."
	}
	for _, owner := range o.OwnerReferences {
		live.Warnings = append(live.Warnings, owner.Kind+" "+owner.Name+" owns this object without being its controller; deleting the owner may delete it")
	}
	for _, tool := range o.deployTools() {
		if tool != helmTool || o.Labels[handedOverKey] != handedOver {
			live.Warnings = append(live.Warnings, deployToolWarning(tool))
		}
	}
}

// deployTools lists those whose marks the object has.
func (o *object) deployTools() (tools []string) {
	for _, marks := range []map[string]string{o.Annotations, o.Labels} {
		for key, value := range marks {
			if tool := deployToolOf(key, value); tool != "" {
				tools = append(tools, tool)
			}
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

func deployToolWarning(tool string) string {
	warning := tool + " also manages this object, and may undo or conflict with scalesync's writes"
	if tool == helmTool {
		warning += "; see scalesync handover --help"
	}
	return warning
}

// deployToolOf names the tool that a label or annotation is the mark of, or "".
func deployToolOf(key, value string) string {
	switch prefix, _, _ := strings.Cut(key, "/"); {
	case prefix == "meta.helm.sh", key == "app.kubernetes.io/managed-by" && value == helmTool:
		return helmTool
	case key == "argocd.argoproj.io/tracking-id", key == "argocd.argoproj.io/instance":
		return "Argo CD"
	case prefix == "kustomize.toolkit.fluxcd.io", prefix == "helm.toolkit.fluxcd.io":
		return "Flux"
	}
	return ""
}
