package kube

import (
	"reflect"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scalesync/scalesync/internal/policy"
)

var rolloutVersion = schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}

var rollouts = func() *apiResource {
	r := workloadResource("Rollout", &unstructured.Unstructured{})
	r.version, r.trimCustom, r.kind.Optional = rolloutVersion, trimRollout, true
	return r
}()

// rolloutBody is the body of a live Argo Rollout.
type rolloutBody struct {
	generation int64
	// containers are as in a workloadBody, and hasResources says which have that field.
	containers   []any
	firstInit    int
	hasResources []bool
	// templateFrom names the workload whose template it uses, if it has none of its own.
	templateFrom string
}

var containerSchema = policy.SchemaOf[container](leaves)

func trimRollout(meta metav1.ObjectMeta, spec, status policy.Spec) *object {
	pod := policy.Dig[policy.Spec](spec, "template", "spec")
	b := &rolloutBody{generation: meta.Generation, containers: []any{}, firstInit: len(policy.Dig[[]any](pod, "containers"))}
	for _, item := range containersIn(pod) {
		b.hasResources = append(b.hasResources, policy.Dig[policy.Spec](item, "resources") != nil)
		b.containers = append(b.containers, withTextQuantities(containerSchema, containerSpecOf(item)))
	}
	if from := policy.Dig[policy.Spec](spec, "workloadRef"); from != nil {
		b.templateFrom = policy.Dig[string](from, "kind") + " " + policy.Dig[string](from, "name")
	}
	replicas, set := spec["replicas"].(float64)
	if !set {
		replicas = 1
	}
	return &object{ObjectMeta: trimMeta(meta), body: b, running: int32(max(replicas, policy.Dig[float64](status, "HPAReplicas")))}
}

func (b *rolloutBody) describe(_ *object, live *policy.Live) {
	live.Spec = policy.Spec{"containers": b.containers}
	if b.templateFrom != "" {
		live.Warnings = []string{"it takes its pod template from " + b.templateFrom + "; declare the resources of that"}
	}
}

func (b *rolloutBody) sameSpec(other body) bool { return reflect.DeepEqual(b, other) }

func (*rolloutBody) exclusiveKey() string { return "" }

// addEdits tests the generation, as the quantities may be stored in any spelling.
func (b *rolloutBody) addEdits(p *patch, _ *object, write policy.Write) {
	p.add(test, b.generation, "metadata", "generation")
	hasResources := slices.Clone(b.hasResources)
	for _, edit := range editsOf(write) {
		i, _ := strconv.Atoi(edit.At[1])
		at := append(containerAt(i, b.firstInit), "resources")
		if !hasResources[i] {
			hasResources[i] = true
			p.add(policy.Add, policy.Spec{}, at...)
		}
		p.add(edit.Op, edit.Value, slices.Concat(at, edit.At[2:])...)
	}
}

// ownershipPaths names the container's list, which the CRD has owned whole.
func (b *rolloutBody) ownershipPaths(path policy.Path) [][]string {
	i := slices.IndexFunc(b.containers, func(container any) bool { return containerName(container) == path[1].Name })
	return [][]string{{"f:spec", "f:template", "f:spec", "f:" + containerAt(i, b.firstInit)[3]}}
}

func (*rolloutBody) export(r *apiResource, o *object, spec, metadata policy.Spec) (*policy.Format, policy.Spec) {
	return new(workloadBody).export(r, o, spec, metadata)
}
