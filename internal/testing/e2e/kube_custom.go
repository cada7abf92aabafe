package e2e

import (
	"fmt"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/kube"
)

// customAPIs says where each custom resource is served.
var customAPIs = map[string]string{
	"scaledobjects": "/apis/keda.sh/v1alpha1", "scaledjobs": "/apis/keda.sh/v1alpha1", "verticalpodautoscalers": "/apis/autoscaling.k8s.io/v1",
	"nodepools": "/apis/karpenter.sh/v1", "rollouts": "/apis/argoproj.io/v1alpha1",
}

// UseExtraKinds has the target "prod" manage every opt-in kind.
func (w *World) UseExtraKinds() {
	w.Kube["kubernetes"].(Map)["extra_kinds"] = kube.Platform.OptInKinds()
}

// UseAddOns installs the add-ons' CRDs, with no operator, and has the target manage them.
func (w *World) UseAddOns() {
	w.T.Helper()
	w.Must(w.Cluster.InstallAddOns())
	w.UseExtraKinds()
}

// ID returns that of a namespaced resource of the target "prod".
func (w *World) ID(kind, name string) policy.ID {
	return policy.Ref{Kind: kind, Scope: w.Namespace, Name: name}.In("prod")
}

// CreateNodePool creates one, and deletes it when the test ends. Writes to it count
// as the world's.
func (w *World) CreateNodePool(manifest string) {
	w.T.Helper()
	name := policy.Dig[string](w.Create("nodepools", manifest), "metadata", "name")
	w.nodePools.Store(name, true)
	w.T.Cleanup(func() { w.Delete("nodepools/" + name) })
}

func customManifest(apiVersion, kind, name string, lines []string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\nspec:\n", apiVersion, kind, name) + indented(lines)
}

// QueueTrigger returns a KEDA trigger on a queue's length.
func QueueTrigger(queue string, length int) string {
	return fmt.Sprintf("{type: rabbitmq, metadata: {queueName: %s, value: '%d'}}", queue, length)
}

// withTrigger adds one to a spec's lines, unless they have their own.
func withTrigger(lines []string) []string {
	if strings.Contains(strings.Join(lines, "\n"), "triggers:") {
		return lines
	}
	return append(lines, "triggers: ["+QueueTrigger("orders", 5)+"]")
}

// ScaledObject returns a manifest for the Deployment "web". Here and below, the
// further lines go into the spec.
func ScaledObject(name string, more ...string) string {
	return customManifest("keda.sh/v1alpha1", "ScaledObject", name, append([]string{"scaleTargetRef: {name: web}"}, withTrigger(more)...))
}

// ScaledJob returns a manifest whose Jobs have one container.
func ScaledJob(name string, more ...string) string {
	const job = "jobTargetRef: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app, ports: [{containerPort: 80}]}]}}}"
	return customManifest("keda.sh/v1alpha1", "ScaledJob", name, append([]string{job}, withTrigger(more)...))
}

// VPA returns a manifest for the Deployment "web".
func VPA(name string, more ...string) string {
	return customManifest("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", name, append([]string{"targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}"}, more...))
}

// NodePool returns a manifest with a template.
func NodePool(name string, more ...string) string {
	const template = "template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, " +
		"requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]}}"
	return customManifest("karpenter.sh/v1", "NodePool", name, append([]string{template}, more...))
}

// Rollout returns a manifest like Deployment's.
func Rollout(name string, replicas int, resources string) string {
	return strings.NewReplacer("apps/v1", "argoproj.io/v1alpha1", "Deployment", "Rollout").Replace(Deployment(name, replicas, resources))
}

func customSubjects(site Site) []Subject {
	// KEDA's webhook refuses a CPU trigger unless the workload exists, which KEDA would then scale.
	cpuTrigger := when(!site.Live(), "{type: cpu, metricType: Utilization, metadata: {value: '50'}}, ")
	return []Subject{
		customSubject("scaledobject", "triggers[rabbitmq].metadata.value", "idleReplicaCount", func(value int, withOptional bool) string {
			return ScaledObject("web", "minReplicaCount: 2", when(withOptional, "idleReplicaCount: 0"),
				"triggers: ["+cpuTrigger+QueueTrigger("orders", value)+"]")
		}),
		customSubject("scaledjob", "pollingInterval", "scalingStrategy.customScalingQueueLengthDeduction", func(value int, withOptional bool) string {
			return ScaledJob("web", "rollout: {strategy: gradual}", fmt.Sprint("pollingInterval: ", value),
				"scalingStrategy: {strategy: custom"+when(withOptional, ", customScalingQueueLengthDeduction: 0")+"}")
		}),
		customSubject("vpa", "resourcePolicy.containerPolicies[*].maxAllowed.cpu", "resourcePolicy.containerPolicies[*].minAllowed.memory", func(value int, withOptional bool) string {
			return VPA("web", fmt.Sprintf("resourcePolicy: {containerPolicies: [{containerName: '*', maxAllowed: {cpu: %d}, minAllowed: {cpu: 10m%s}}]}",
				value, when(withOptional, ", memory: 1024Mi")))
		}),
		customSubject("nodepool", "limits[nvidia.com/gpu]", "weight", func(value int, withOptional bool) string {
			return NodePool("web", fmt.Sprintf("limits: {cpu: 1k, nvidia.com/gpu: %d}", value), when(withOptional, "weight: 10"))
		}),
		rolloutSubject(),
	}
}

func customSubject(kind, field, optional string, declare func(int, bool) string) Subject {
	object, neverCreated := pluralOf(kind)+"/web", kind == "scaledjob" || kind == "nodepool"
	return Subject{
		Name: kind, Kind: kind, Field: field, Optional: optional, NeverDeleted: neverCreated, Declare: declare,
		NotLive: when(kind == "nodepool", "a NodePool belongs to the whole cluster, and could start nodes for any pending pod"),
		Prepare: func(w *World) {
			w.needAddOn(kind)
			if kind == "nodepool" {
				w.CreateNodePool(declare(50, true))
			} else if neverCreated {
				w.Create(pluralOf(kind), declare(50, true))
			}
		},
		Edit: func(w *World, value int) { w.Edit(object, declare(value, false)) },
		Read: func(w *World) any { return w.Get(object)["spec"] },
	}
}

func rolloutSubject() Subject {
	s := workloadSubject("Rollout", "app", "containers")
	s.Prepare = func(w *World) {
		w.needAddOn("rollout")
		w.Create("rollouts", Rollout("web", w.Site.floor(2), "null"))
	}
	s.Edit = func(w *World, value int) {
		w.Edit("rollouts/web", Rollout("web", w.Site.floor(2), fmt.Sprintf("{requests: {cpu: %dm}}", value)))
	}
	return s
}
