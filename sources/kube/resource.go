package kube

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	// trimCustom is set on a custom resource, which is read as unstructured JSON, and
	// format on one that is an autoscaler.
	trimCustom func(meta metav1.ObjectMeta, spec, status policy.Spec) *object
	format     *policy.Format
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
	addEdits(p *patch, o *object, write policy.Write)
	// ownershipPaths returns the places in managedFields that stand for a field.
	ownershipPaths(path policy.Path) [][]string
	// export completes a document's metadata, and returns its format and its spec. It
	// is given the Spec without its defaults.
	export(r *apiResource, o *object, spec, metadata policy.Spec) (*policy.Format, policy.Spec)
}

var (
	hpas = &apiResource{
		kind: hpaKind, version: autoscalingv2.SchemeGroupVersion, apiKind: "HorizontalPodAutoscaler", plural: "horizontalpodautoscalers",
		example: &autoscalingv2.HorizontalPodAutoscaler{},
	}
	deployments  = workloadResource("Deployment", &appsv1.Deployment{})
	statefulSets = workloadResource("StatefulSet", &appsv1.StatefulSet{})
	daemonSets   = workloadResource("DaemonSet", &appsv1.DaemonSet{})
	apiResources = []*apiResource{hpas, deployments, statefulSets, daemonSets, rollouts, scaledObjects, scaledJobs, vpas, nodePools}
)

func workloadResource(apiKind string, example runtime.Object) *apiResource {
	name := strings.ToLower(apiKind)
	return &apiResource{kind: containersKind(name), version: appsv1.SchemeGroupVersion, apiKind: apiKind, plural: name + "s", example: example}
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
func (r *apiResource) trim(item any) (any, error) {
	switch o := item.(type) {
	case *object:
		return o, nil
	case *unstructured.Unstructured:
		content := policy.As[document[any]](o.Object)
		return r.trimCustom(content.Metadata, policy.Dig[policy.Spec](content.Spec), policy.Dig[policy.Spec](content.Status)), nil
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

// where names a namespace, or what "" stands for.
func (r *apiResource) where(namespace string) string {
	if r.kind.Unscoped {
		return "the cluster"
	}
	return cmp.Or(namespace, "all namespaces")
}

// title names an object as kubectl's users know it.
func (r *apiResource) title(ref policy.Ref) string { return r.apiKind + " " + keyOf(ref) }

// live describes an object, which is nil if it does not exist. A value that
// cannot be understood fails this object alone.
func (r *apiResource) live(ref policy.Ref, o *object) (policy.Live, error) {
	live := policy.Live{Ref: ref}
	switch {
	case o == nil && r.kind.Fixed:
		live.Obstacle = r.title(ref) + " does not exist, and workloads are never created"
		if !r.kind.Restarts {
			live.Obstacle = r.title(ref) + " does not exist, and scalesync never creates one; apply its manifest first"
		}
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
