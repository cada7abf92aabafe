package e2e

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// subject is one kind, or one shape of a kind, for the conformance suite. A new
// platform adds its own.
type subject struct {
	name string
	// declare returns the manifest with one field at a value, and with or without
	// another field, which is optional.
	declare func(value int, withOptional bool) string
	// field and optional are those fields' paths in a plan.
	field, optional string
	// prepare, if set, makes what scalesync never creates.
	prepare func(*e2e.World)
	// edit gives the field a value behind scalesync's back, and changes no other.
	edit func(w *e2e.World, value int)
	// read returns the settings as the server gives them.
	read func(*e2e.World) any
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func hpaSubject(name, metric, field string) subject {
	metrics := func(value int) string { return "metrics: [" + fmt.Sprintf(metric, value) + "]" }
	return subject{
		name: "HPA on " + name, field: field, optional: "behavior.scaleDown.stabilizationWindowSeconds",
		declare: func(value int, withOptional bool) string {
			return e2e.HPA("web", 2, 10, metrics(value), "behavior: {scaleUp: {policies: [{type: Pods, value: 2, periodSeconds: 60}]}, scaleDown: {"+
				when(withOptional, "stabilizationWindowSeconds: 0")+"}}")
		},
		edit: func(w *e2e.World, value int) { w.Edit("hpa/web", "spec: {"+metrics(value)+"}") },
		read: func(w *e2e.World) any { return w.Get("hpa/web")["spec"] },
	}
}

func workloadSubject(kind, container, list string) subject {
	resource := strings.ToLower(kind) + "s"
	return subject{
		name: kind, field: "containers[" + container + "].requests.cpu", optional: "containers[" + container + "].limits.memory",
		declare: func(value int, withOptional bool) string {
			return fmt.Sprintf("apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: web}\n"+
				"spec: {workloadKind: %s, containers: [{name: %s, requests: {cpu: 0.0%d}, limits: {%s}}]}\n",
				kind, container, value, when(withOptional, "memory: 1024Mi"))
		},
		prepare: func(w *e2e.World) {
			w.Create(resource, strings.Replace(e2e.Deployment("web", 2, "{}"), "Deployment", kind, 1))
		},
		edit: func(w *e2e.World, value int) {
			w.Edit(resource+"/web", fmt.Sprintf("spec: {template: {spec: {%s: [{name: %s, resources: {requests: {cpu: %dm}}}]}}}", list, container, value))
		},
		read: func(w *e2e.World) any { return w.Get(resource + "/web")["spec"] },
	}
}

func policySubject(name, spec, field, optional string) subject {
	lines := func(value int, withOptional bool) string {
		return "autoScalingGroupName: web\n" + fmt.Sprintf(spec, value, when(withOptional, optional[strings.LastIndex(optional, ".")+1:]+": 0"))
	}
	return subject{
		name: name + " policy", field: field, optional: optional,
		declare: func(value int, withOptional bool) string {
			return e2e.AWSDocument("ScalingPolicy", "'scale/out now'", lines(value, withOptional))
		},
		edit: func(w *e2e.World, value int) { w.PutPolicy(e2e.Operator, "scale/out now", lines(value, false)) },
		read: func(w *e2e.World) any {
			live := w.Policy("web", "scale/out now")
			live.Alarms = nil
			// The simulator turns the steps round at every write.
			slices.SortFunc(live.StepAdjustments, func(a, b types.StepAdjustment) int {
				return int(*a.MetricIntervalLowerBound - *b.MetricIntervalLowerBound)
			})
			return live
		},
	}
}

const (
	tracked = "policyType: TargetTrackingScaling\ntargetTrackingConfiguration:\n  targetValue: %d\n  "
	queries = `[{id: load, returnData: false, metricStat: {stat: Sum, metric: {namespace: Shop, metricName: Jobs, dimensions: [{name: b, value: "1"}, {name: a, value: x}]}}},
    {id: each, expression: load / 2, returnData: true}]`
)

var policySubjects = []subject{
	policySubject("simple", "adjustmentType: ChangeInCapacity\nscalingAdjustment: %d\n%s", "scalingAdjustment", "cooldown"),
	policySubject("step", `policyType: StepScaling
adjustmentType: PercentChangeInCapacity
minAdjustmentMagnitude: 2
stepAdjustments:
- {metricIntervalLowerBound: 0, metricIntervalUpperBound: 10.5, scalingAdjustment: 0}
- {metricIntervalLowerBound: 10.5, scalingAdjustment: %d}
%s`, "stepAdjustments[10.5].scalingAdjustment", "estimatedInstanceWarmup"),
	policySubject("predefined metric", tracked+"predefinedMetricSpecification: {predefinedMetricType: ASGAverageNetworkIn}\n%s",
		"targetTrackingConfiguration.targetValue", "estimatedInstanceWarmup"),
	policySubject("custom metric", tracked+"customizedMetricSpecification: {namespace: Shop, metricName: Jobs, statistic: Average, period: 10}\n%s",
		"targetTrackingConfiguration.targetValue", "estimatedInstanceWarmup"),
	policySubject("metric math", tracked+"customizedMetricSpecification: {metrics: "+queries+"}\n%s",
		"targetTrackingConfiguration.targetValue", "estimatedInstanceWarmup"),
	policySubject("predictive", `policyType: PredictiveScaling
predictiveScalingConfiguration:
  metricSpecifications: [{targetValue: %d, predefinedMetricPairSpecification: {predefinedMetricType: ASGCPUUtilization}}]
  %s`, "predictiveScalingConfiguration.metricSpecifications[0].targetValue", "predictiveScalingConfiguration.schedulingBufferTime"),
}

func scheduleLines(value int, withOptional bool) string {
	return fmt.Sprintf("autoScalingGroupName: web\nrecurrence: 0 7 * * 1-5\ntimeZone: Europe/Berlin\nmaxSize: %d\n%s", value, when(withOptional, "minSize: 0"))
}

var subjects = append([]subject{
	hpaSubject("a resource", "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: %d}}}",
		"metrics[Resource/cpu].target.averageUtilization"),
	hpaSubject("a container", "{type: ContainerResource, containerResource: {container: app, name: memory, target: {type: AverageValue, averageValue: %d.5Gi}}}",
		"metrics[ContainerResource/app/memory].target.averageValue"),
	hpaSubject("pods", "{type: Pods, pods: {metric: {name: rps, selector: {matchLabels: {}}}, target: {type: AverageValue, averageValue: %d000}}}",
		"metrics[Pods/rps].target.averageValue"),
	hpaSubject("an object", "{type: Object, object: {describedObject: {kind: Ingress, name: main}, metric: {name: rps}, target: {type: Value, value: 0.%d}}}",
		"metrics[Object/Ingress/main/rps].target.value"),
	hpaSubject("an external metric", "{type: External, external: {metric: {name: queue, selector: {matchLabels: {team: shop}}}, target: {type: Value, value: '%d'}}}",
		"metrics[External/queue{team=shop}].target.value"),
	workloadSubject("Deployment", "app", "containers"),
	workloadSubject("StatefulSet", "setup", "initContainers"),
	workloadSubject("DaemonSet", "app", "containers"),
	{
		name: "schedule", field: "maxSize", optional: "minSize",
		declare: func(value int, withOptional bool) string {
			return e2e.AWSDocument("ScheduledAction", "morning", scheduleLines(value, withOptional))
		},
		edit: func(w *e2e.World, value int) { w.PutSchedule(e2e.Operator, "morning", scheduleLines(value, false)) },
		read: func(w *e2e.World) any {
			found, err := w.Scaling(e2e.Operator).DescribeScheduledActions(context.Background(), &autoscaling.DescribeScheduledActionsInput{})
			w.Must(err)
			return found.ScheduledUpdateGroupActions
		},
	},
	{
		name: "group", field: "maxSize", optional: "defaultInstanceWarmup",
		declare: func(value int, withOptional bool) string {
			return e2e.AWSDocument("AutoScalingGroup", "web", fmt.Sprint("maxSize: ", value), "defaultInstanceWarmup: "+cmp.Or(when(withOptional, "0"), "null"))
		},
		edit: func(w *e2e.World, value int) { w.UpdateGroup(e2e.Operator, "web", fmt.Sprint("maxSize: ", value)) },
		read: func(w *e2e.World) any { return w.Group("web") },
	},
}, policySubjects...)

// flatten lists a tree's scalars by position, with no knowledge of any kind.
func flatten(into map[string]any, at string, tree any) map[string]any {
	switch value := tree.(type) {
	case e2e.Map:
		for name, member := range value {
			flatten(into, at+"/"+name, member)
		}
	case []any:
		for i, item := range value {
			flatten(into, fmt.Sprint(at, "/", i), item)
		}
	case nil:
	default:
		into[at] = value
	}
	return into
}

// conform takes a subject through its life. writes counts those that the server got.
func conform(t *testing.T, w *e2e.World, s subject, writes func() int) {
	t.Helper()
	snapshot := func() map[string]any { return flatten(map[string]any{}, "", policy.As[any](s.read(w))) }
	syncOnce := func() {
		t.Helper()
		before := writes()
		equal(t, w.Plan(0, "sync").Changes[0].Outcome, audit.Applied)
		w.Run(0, "diff")
		w.Run(0, "sync")
		equal(t, writes(), before+1)
	}
	changeOnly := func(path string, cause audit.Cause) (value any) {
		t.Helper()
		planned := w.Plan(1, "diff").Changes[0].Fields
		equal(t, len(planned), 1)
		equal(t, planned[0].Path.String(), path)
		equal(t, planned[0].Cause, cause)
		before := snapshot()
		syncOnce()
		after := snapshot()
		var moved []string
		for _, side := range []map[string]any{before, after} {
			for at := range side {
				if before[at] != after[at] && !slices.Contains(moved, at) {
					moved = append(moved, at)
				}
			}
		}
		if len(moved) != 1 || !strings.HasSuffix(strings.ToLower(moved[0]), strings.ToLower(planned[0].Path.Last())) {
			t.Fatalf("the plan was for %s, and at the server these moved: %v", path, moved)
		}
		return after[moved[0]]
	}

	if s.prepare != nil {
		s.prepare(w)
	}
	w.Commit("subject.yaml", s.declare(60, true))
	w.Run(1, "diff")
	syncOnce()
	w.Commit("subject.yaml", s.declare(70, true))
	declared := changeOnly(s.field, audit.CauseGit)
	w.Commit("subject.yaml", s.declare(70, false))
	changeOnly(s.optional, audit.CauseGit)
	s.edit(w, 55)
	equal(t, changeOnly(s.field, audit.CauseDrift), declared)
	equal(t, last(t, w.Records(audit.DriftEnd)).Reason, audit.Reverted)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t)
			conform(t, w, s, func() int { return len(w.KubeWrites()) + len(w.AWSWrites()) })
		})
	}
}

// We wrote the simulator, so moto gives a second opinion. It invents a cooldown
// for simple policies, so those get a case of their own.
func TestConformanceOnMoto(t *testing.T) {
	t.Parallel()
	url, stop, err := testenv.StartMoto()
	testenv.Require(t, err)
	t.Cleanup(stop)
	inMoto := func(t *testing.T) *e2e.World {
		t.Helper()
		w := e2e.New(t)
		w.Only(w.AWS).SimURL, w.Unaudited = url, true
		w.AWS["aws"].(e2e.Map)["endpoint"] = url
		response, err := http.Post(url+"/moto-api/reset", "", nil)
		w.Must(err)
		w.Must(response.Body.Close())
		scaling := w.Scaling(e2e.Operator)
		_, err = scaling.CreateLaunchConfiguration(t.Context(), e2e.Input[autoscaling.CreateLaunchConfigurationInput](w,
			"{launchConfigurationName: web, imageId: ami-12c6146b, instanceType: t3.micro}"))
		w.Must(err)
		_, err = scaling.CreateAutoScalingGroup(t.Context(), e2e.Input[autoscaling.CreateAutoScalingGroupInput](w,
			"{autoScalingGroupName: web, launchConfigurationName: web, minSize: 0, maxSize: 20, availabilityZones: [us-east-1a]}"))
		w.Must(err)
		return w
	}
	for _, s := range policySubjects[1:] {
		t.Run(s.name, func(t *testing.T) {
			w := inMoto(t)
			conform(t, w, s, func() int { return len(w.Records(audit.Write)) })
		})
	}
	t.Run("an invented cooldown is reported once", func(t *testing.T) {
		w := inMoto(t)
		revision := w.Commit("subject.yaml", policySubjects[0].declare(1, false))
		w.Start()
		w.Contains(w.AwaitRecord(audit.Hold, nil).Message, "the server kept 300")
		w.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapTrail })
		equal(t, w.Plan(1, "sync").Revision, revision)
		equal(t, len(w.Records(audit.Write)), 1)
	})
}
