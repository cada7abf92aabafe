package kube

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scalesync/scalesync/internal/policy"
)

// apiResource is a kind as the API server serves it. All that is particular to
// one is here and in the body of its objects.
type apiResource struct {
	kind            *policy.Kind
	version         schema.GroupVersion
	apiKind, plural string
	example         runtime.Object
}

// body is what the cache keeps of an object beside its metadata.
type body interface {
	// describe fills in the spec, and the facts that the body gives.
	describe(o *object, live *policy.Live)
	// sameSpec reports whether another body of the resource differs in status at most.
	sameSpec(other body) bool
	exclusiveKey() string
	// addEdits adds the edits of the spec to a patch, with tests that fail it if
	// what they rest on has moved.
	addEdits(p *patch, o *object, edits []policy.Edit)
	// ownershipPaths returns the places in managedFields that stand for a field.
	ownershipPaths(path policy.Path) [][]string
	// export completes a document's spec and metadata, and returns its format.
	export(r *apiResource, o *object, spec, metadata policy.Spec) *policy.Format
}

var (
	hpas = &apiResource{
		hpaKind, autoscalingv2.SchemeGroupVersion, "HorizontalPodAutoscaler", "horizontalpodautoscalers", &autoscalingv2.HorizontalPodAutoscaler{},
	}
	deployments  = workloadResource("Deployment", &appsv1.Deployment{})
	statefulSets = workloadResource("StatefulSet", &appsv1.StatefulSet{})
	daemonSets   = workloadResource("DaemonSet", &appsv1.DaemonSet{})
	apiResources = []*apiResource{hpas, deployments, statefulSets, daemonSets}
)

func workloadResource(apiKind string, example runtime.Object) *apiResource {
	name := strings.ToLower(apiKind)
	return &apiResource{containersKind(name), appsv1.SchemeGroupVersion, apiKind, name + "s", example}
}

// resourceOf returns the resource with a kind's ID segment, or nil.
func resourceOf(kind string) *apiResource {
	for _, r := range apiResources {
		if r.kind.Name == kind {
			return r
		}
	}
	return nil
}

// trim is the informers' transform. It gives back an object that it made itself.
func trim(item any) (any, error) {
	switch o := item.(type) {
	case *object:
		return o, nil
	case *autoscalingv2.HorizontalPodAutoscaler:
		return trimHPA(o), nil
	case *appsv1.Deployment:
		return trimWorkload(o.ObjectMeta, &o.Spec.Template.Spec, o.Spec.Replicas, o.Status.Replicas), nil
	case *appsv1.StatefulSet:
		return trimWorkload(o.ObjectMeta, &o.Spec.Template.Spec, o.Spec.Replicas, o.Status.Replicas), nil
	case *appsv1.DaemonSet:
		return trimWorkload(o.ObjectMeta, &o.Spec.Template.Spec, nil, o.Status.CurrentNumberScheduled), nil
	}
	return nil, fmt.Errorf("the server sent an unexpected %T", item)
}

func (r *apiResource) refOf(o *object) policy.Ref {
	return policy.Ref{Kind: r.kind.Name, Scope: o.Namespace, Name: o.Name}
}

// live describes an object, which is nil if it does not exist. A value that
// cannot be understood fails this object alone.
func (r *apiResource) live(ref policy.Ref, o *object) (policy.Live, error) {
	live := policy.Live{Ref: ref}
	switch {
	case o == nil && r.kind.Fixed:
		live.Obstacle = fmt.Sprintf("%s %s/%s does not exist, and workloads are never created", r.apiKind, ref.Scope, ref.Name)
	case o == nil:
		live.Uncounted = true
	case o.DeletionTimestamp != nil:
		live.Terminating, live.Obstacle = true, "it is being deleted, and waits for its finalizers"
	default:
		if err := policy.Recover(func() error { o.describe(&live); return nil }); err != nil {
			return policy.Live{}, fmt.Errorf("the live %s cannot be read: %w", ref, err)
		}
	}
	return live, nil
}
