package kube

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scalesync/scalesync/internal/policy"
)

// workloadBody is the body of a live Deployment, StatefulSet or DaemonSet.
type workloadBody struct {
	// containers holds the containers, then from firstInit on the init containers.
	containers []container
	firstInit  int
}

// trimWorkload counts the replicas that are asked for or, if that is nil, observed.
func trimWorkload(meta metav1.ObjectMeta, pod *corev1.PodSpec, asked *int32, observed int32) *object {
	convert := func(list corev1.ResourceList) resourceList {
		converted := make(resourceList, len(list))
		for name, quantity := range list {
			converted[string(name)] = quantity
		}
		return converted
	}
	w := &workloadBody{firstInit: len(pod.Containers)}
	for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		w.containers = append(w.containers, container{c.Name, convert(c.Resources.Requests), convert(c.Resources.Limits)})
	}
	return &object{ObjectMeta: trimMeta(meta), body: w, running: *cmp.Or(asked, &observed)}
}

func (w *workloadBody) describe(_ *object, live *policy.Live) {
	live.Spec = policy.SpecOf(containersSpec{w.containers})
}

func (w *workloadBody) sameSpec(other body) bool {
	return equality.Semantic.DeepEqual(w.containers, other.(*workloadBody).containers)
}

func (*workloadBody) exclusiveKey() string { return "" }

// addEdits tests only the containers that it changes: replicas, images and
// the other containers are not ours, and may move meanwhile.
func (w *workloadBody) addEdits(p *patch, _ *object, write policy.Write) {
	tested := map[int]bool{}
	for _, edit := range editsOf(write) {
		i, _ := strconv.Atoi(edit.At[1])
		at := containerAt(i, w.firstInit)
		if !tested[i] {
			tested[i] = true
			current := policy.SpecOf(w.containers[i])
			p.add(test, current["name"], append(at, "name")...)
			p.add(test, current["requests"], append(at, "resources", "requests")...)
			p.add(test, current["limits"], append(at, "resources", "limits")...)
		}
		p.add(edit.Op, edit.Value, slices.Concat(at, []string{"resources"}, edit.At[2:])...)
	}
}

// containerAt returns the place in a workload of a Spec's container.
func containerAt(i, firstInit int) []string {
	if i >= firstInit {
		return []string{"spec", "template", "spec", "initContainers", strconv.Itoa(i - firstInit)}
	}
	return []string{"spec", "template", "spec", "containers", strconv.Itoa(i)}
}

func (*workloadBody) ownershipPaths(path policy.Path) (places [][]string) {
	for _, list := range []string{"f:containers", "f:initContainers"} {
		item := `k:{"name":` + strconv.Quote(path[1].Name) + `}`
		places = append(places, []string{"f:spec", "f:template", "f:spec", list, item, "f:resources", "f:" + path.Parent().Last(), "f:" + path.Last()})
	}
	return places
}

func (*workloadBody) export(r *apiResource, _ *object, spec, _ policy.Spec) (*policy.Format, policy.Spec) {
	if r != deployments {
		spec["workloadKind"] = r.apiKind
	}
	return resourcesFormat, spec
}
