//go:build linux

package faults

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// kind drives one kind of resource from outside. Each resource holds one number.
type kind struct {
	kindName string
	// field is the number's path in a write.
	field string
	// steady resources are always declared, and brief ones come and go.
	steady, brief int
	// exclusive is set where the server refuses an edit while another is under way.
	exclusive bool

	id      func(name string) policy.ID
	declare func(name string, value int) string
	// prepare makes what scalesync never creates.
	prepare func(name string)
	edit    func(name string, value int)
	// read returns zero for a resource that does not exist.
	read  func(name string) int
	pause func(name, until string)
	// setLoad sets what runs. It is nil unless the number is a maximum.
	setLoad func(name string, running int)
	// setBoth is for a server that keeps what runs within the maximum.
	setBoth func(name string, most, running int)
}

// markPaused returns a pause by the platform's harness.
func markPaused(h e2e.Harness, id func(string) policy.ID) func(name, until string) {
	return func(name, until string) { h.MarkPaused(id(name), until) }
}

// integer reads a number or its digits, and gives zero for anything else.
func integer(value any) int {
	number, _ := strconv.Atoi(fmt.Sprint(value))
	return number
}

func allKinds(w *e2e.World) []*kind {
	return []*kind{hpas(w), containerResources(w), scaledObjects(w), groups(w), policies(w), scalableTargets(w), nodeGroups(w), autoscalers(w), autoscaleSettings(w)}
}

func hpas(w *e2e.World) *kind {
	h := w.HarnessOf(e2e.Kubernetes)
	return &kind{
		kindName: "hpa", field: "maxReplicas", steady: 4, brief: 2, id: w.HPAID,
		declare: func(name string, most int) string {
			return e2e.HPA(name, 2, most, "metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]")
		},
		prepare: func(string) {},
		edit:    h.Put, read: h.Value, pause: markPaused(h, w.HPAID), setLoad: w.SetRunning,
	}
}

func containerResources(w *e2e.World) *kind {
	id := func(name string) policy.ID { return w.ID("deployment", name) }
	return &kind{
		kindName: "deployment", field: "containers[app].requests.cpu", steady: 3, id: id,
		declare: func(name string, cpu int) string {
			return fmt.Sprintf("apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: %s}\n"+
				"spec: {workloadKind: Deployment, containers: [{name: app, requests: {cpu: %d}}]}\n", name, cpu)
		},
		prepare: func(name string) { w.Create("deployments", e2e.Deployment(name, atRest, "{requests: {cpu: 1}}")) },
		edit: func(name string, cpu int) {
			w.Edit("deployments/"+name, fmt.Sprintf("spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: %d}}}]}}}", cpu))
		},
		read: func(name string) int {
			app := policy.Dig[[]any](w.Get("deployments/"+name), "spec", "template", "spec", "containers")[1]
			return integer(policy.Dig[any](app, "resources", "requests", "cpu"))
		},
		pause: markPaused(w.HarnessOf(e2e.Kubernetes), id),
	}
}

func scaledObjects(w *e2e.World) *kind {
	id := func(name string) policy.ID { return w.ID("scaledobject", name) }
	edit := func(name string, most int) {
		w.Edit("scaledobjects/"+name, fmt.Sprintf("spec: {maxReplicaCount: %d}", most))
	}
	setLoad := func(name string, running int) {
		w.Edit("deployments/"+name, fmt.Sprintf("spec: {replicas: %d}", running))
		w.Edit("deployments/"+name+"/status", fmt.Sprintf("status: {replicas: %d}", running))
	}
	return &kind{
		kindName: "scaledobject", field: "maxReplicaCount", steady: 3, brief: 2, id: id,
		declare: func(name string, most int) string {
			return strings.Replace(e2e.ScaledObject(name, fmt.Sprint("maxReplicaCount: ", most)), "{name: web}", "{name: "+name+"}", 1)
		},
		prepare: func(name string) { w.Create("deployments", e2e.Deployment(name, atRest, "{}")) },
		read: func(name string) int {
			return integer(policy.Dig[any](w.Get("scaledobjects/"+name), "spec", "maxReplicaCount"))
		},
		edit: edit, pause: markPaused(w.HarnessOf(e2e.Kubernetes), id), setLoad: setLoad,
	}
}

func addGroup(w *e2e.World) func(string) {
	return func(name string) {
		w.Sim.AddGroup(awssim.Group{Name: name, MinSize: 2, MaxSize: 5, DesiredCapacity: atRest})
	}
}

func groups(w *e2e.World) *kind {
	id := func(name string) policy.ID { return policy.NewRef("asg", name).In("aws") }
	return &kind{
		kindName: "asg", field: "maxSize", steady: 3, id: id, prepare: addGroup(w),
		declare: func(name string, most int) string {
			return e2e.AWSDocument("AutoScalingGroup", name, "minSize: 2", fmt.Sprint("maxSize: ", most))
		},
		edit:  func(name string, most int) { w.UpdateGroup(e2e.Operator, name, fmt.Sprint("maxSize: ", most)) },
		read:  func(name string) int { return int(*w.Group(name).MaxSize) },
		pause: markPaused(w.HarnessOf(e2e.AWS), id),
		setLoad: func(name string, running int) {
			w.UpdateGroup(e2e.Operator, name, fmt.Sprint("desiredCapacity: ", running))
		},
		setBoth: func(name string, most, running int) {
			w.UpdateGroup(e2e.Operator, name, fmt.Sprint("maxSize: ", most), fmt.Sprint("desiredCapacity: ", running))
		},
	}
}

// policies gives each a group of its name, since that is what carries its pause.
func policies(w *e2e.World) *kind {
	id := func(name string) policy.ID { return policy.NewRef("policy", name, name).In("aws") }
	spec := func(name string, adjustment int) string {
		return strings.Replace(e2e.Simple(adjustment), "web", name, 1)
	}
	return &kind{
		kindName: "policy", field: "scalingAdjustment", steady: 3, brief: 2, id: id, prepare: addGroup(w),
		declare: func(name string, adjustment int) string {
			return e2e.AWSDocument("ScalingPolicy", name, spec(name, adjustment))
		},
		edit: func(name string, adjustment int) { w.PutPolicy(e2e.Operator, name, spec(name, adjustment)) },
		read: func(name string) int {
			if live := w.Policy(name, name); live != nil {
				return int(*live.ScalingAdjustment)
			}
			return 0
		},
		pause: markPaused(w.HarnessOf(e2e.AWS), id),
	}
}

func scalableTargets(w *e2e.World) *kind {
	edit := func(name string, most int) { w.Register(e2e.ECSService(name), fmt.Sprint("maxCapacity: ", most)) }
	return &kind{
		kindName: "app-target", field: "maxCapacity", steady: 3, brief: 2, edit: edit,
		id:      func(name string) policy.ID { return e2e.ECSService(name).ID("app-target") },
		declare: func(name string, most int) string { return e2e.ECSService(name).Target(2, most) },
		prepare: func(name string) { w.Sim.AddService("prod", name, atRest) },
		read: func(name string) int {
			if live := w.LiveTarget(e2e.ECSService(name)); live != nil {
				return int(*live.MaxCapacity)
			}
			return 0
		},
		pause: func(name, until string) {
			arn := *w.LiveTarget(e2e.ECSService(name)).ScalableTargetARN
			e2e.Call(w, w.Application().TagResource, "resourceARN: "+arn, fmt.Sprintf("tags: {%s: %q}", policy.PauseUntilKey, until))
		},
		setLoad: func(name string, running int) { w.SetCapacity(e2e.ECSService(name), running) },
	}
}

func nodeGroups(w *e2e.World) *kind {
	names := func(name string) string { return "clusterName: prod\nnodegroupName: " + name }
	resize := func(name, sizes string) {
		e2e.Call(w, w.EKS().UpdateNodegroupConfig, names(name), "scalingConfig: {"+sizes+"}")
	}
	return &kind{
		kindName: "nodegroup", field: "maxSize", steady: 3, exclusive: true,
		id: func(name string) policy.ID { return policy.NewRef("nodegroup", "prod", name).In("aws") },
		declare: func(name string, most int) string {
			return e2e.AWSDocument("NodeGroup", name, "clusterName: prod", "minSize: 2", fmt.Sprint("maxSize: ", most))
		},
		prepare: func(name string) {
			w.Sim.AddNodeGroup(awssim.NodeGroup{Cluster: "prod", Name: name, MinSize: 2, MaxSize: 5, DesiredSize: atRest})
		},
		edit: func(name string, most int) { resize(name, fmt.Sprint("maxSize: ", most)) },
		read: func(name string) int {
			return int(*e2e.Call(w, w.EKS().DescribeNodegroup, names(name)).Nodegroup.ScalingConfig.MaxSize)
		},
		pause: func(name, until string) {
			arn := *e2e.Call(w, w.EKS().DescribeNodegroup, names(name)).Nodegroup.NodegroupArn
			e2e.Call(w, w.EKS().TagResource, "resourceArn: "+arn, fmt.Sprintf("tags: {%s: %q}", policy.PauseUntilKey, until))
		},
		setLoad: func(name string, running int) { resize(name, fmt.Sprint("desiredSize: ", running)) },
		setBoth: func(name string, most, running int) {
			resize(name, fmt.Sprintf("maxSize: %d, desiredSize: %d", most, running))
		},
	}
}

func autoscalers(w *e2e.World) *kind {
	id := func(name string) policy.ID { return policy.NewRef("autoscaler", "us-central1-a", name).In("gcp") }
	edit := func(name string, most int) {
		w.Google.Patch(e2e.Operator, e2e.Zone, name, fmt.Sprintf("autoscalingPolicy: {maxNumReplicas: %d}", most))
	}
	return &kind{
		kindName: "autoscaler", field: "autoscalingPolicy.maxNumReplicas", steady: 8, brief: 3, exclusive: true, id: id, edit: edit,
		declare: func(name string, most int) string { return e2e.Autoscaler(e2e.Zone, name, e2e.Replicas(2, most)) },
		prepare: func(name string) { w.Google.NeedGroup(e2e.Zone, name) },
		read:    func(name string) int { return integer(w.Google.Policy(e2e.Zone, name)["maxNumReplicas"]) },
		pause:   markPaused(w.HarnessOf(e2e.GCP), id),
		setLoad: func(name string, running int) { w.Google.SetTargetSize(e2e.Zone, name, running) },
	}
}

func autoscaleSettings(w *e2e.World) *kind {
	id := func(name string) policy.ID { return policy.NewRef("autoscale", "shop", name).In("azure") }
	properties := func(name string, most int) string {
		return e2e.Properties(name, e2e.Profile("default", 2, most, "rules: ["+e2e.CPURule(name, 75, "")+"]"))
	}
	edit := func(name string, most int) { w.Azure.Put(e2e.Operator, name, properties(name, most)) }
	return &kind{
		kindName: "autoscale", field: "profiles[default].capacity.maximum", steady: 8, brief: 3, id: id, edit: edit,
		declare: func(name string, most int) string { return e2e.AutoscaleSetting(name, properties(name, most)) },
		prepare: w.Azure.NeedScaleSet,
		read: func(name string) int {
			if profiles := w.Azure.Profiles(name); profiles != nil {
				return integer(policy.Dig[any](profiles[0], "capacity", "maximum"))
			}
			return 0
		},
		pause:   markPaused(w.HarnessOf(e2e.Azure), id),
		setLoad: func(name string, running int) { w.Azure.SetCapacity(e2e.ScaleSet(name), running) },
	}
}
