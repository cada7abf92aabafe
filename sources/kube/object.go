package kube

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scalesync/scalesync/internal/policy"
)

// object is what the cache keeps of any API object.
type object struct {
	metav1.ObjectMeta
	body    body
	running int32
	// uncounted is set where the status does not say what runs.
	uncounted bool
}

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
		len(o.OwnerReferences) == len(other.OwnerReferences) &&
		o.body.sameSpec(other.body)
}

func (o *object) sameLoad(other *object) bool {
	return o.running == other.running && o.uncounted == other.uncounted
}

func (o *object) describe(live *policy.Live) {
	o.body.describe(o, live)
	live.UID, live.Native = string(o.UID), o
	live.Running, live.Uncounted, live.Pause = int(o.running), o.uncounted, policy.PauseIn(o.Annotations)
	if len(o.OwnerReferences) > 0 {
		live.Owner = o.OwnerReferences[0].Kind + " " + o.OwnerReferences[0].Name
	} else {
		// An owner copies its own marks to what it generates.
		live.Warnings = append(live.Warnings, o.deployToolWarnings()...)
	}
}

func (o *object) deployToolWarnings() (warnings []string) {
	for _, marks := range []map[string]string{o.Annotations, o.Labels} {
		for key, value := range marks {
			if tool := deployToolOf(key, value); tool != "" {
				warnings = append(warnings, tool+" also manages this object, and may undo or conflict with our writes")
			}
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// deployToolOf names the tool that a label or annotation is the mark of, or "".
func deployToolOf(key, value string) string {
	switch prefix, _, _ := strings.Cut(key, "/"); {
	case prefix == "meta.helm.sh", key == "app.kubernetes.io/managed-by" && value == "Helm":
		return "Helm"
	case key == "argocd.argoproj.io/tracking-id", key == "argocd.argoproj.io/instance":
		return "Argo CD"
	case prefix == "kustomize.toolkit.fluxcd.io", prefix == "helm.toolkit.fluxcd.io":
		return "Flux"
	}
	return ""
}
