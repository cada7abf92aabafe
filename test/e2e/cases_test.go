package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func resourceMetric(name, percent string) string {
	return "- {type: Resource, resource: {name: " + name + ", target: {type: Utilization, averageUtilization: " + percent + "}}}"
}

func TestAverageValueUnderTypeValueIsKeptVerbatim(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10, "metrics:",
		`- {type: Pods, pods: {metric: {name: sessions}, target: {type: Value, averageValue: "20"}}}`,
		`- {type: Pods, pods: {metric: {name: requests}, target: {type: Value, averageValue: "20"}}}`))

	result := w.Plan(0, "sync")
	w.Contains(strings.Join(result.Warnings, "\n"), "web.yaml:10:", "the controller reads averageValue")
	sent := policy.Dig[[]any](policy.As[e2e.Map](last(t, w.KubeWrites()).Body), "spec", "metrics")
	require.Equal(t, len(sent), 2)
	for _, metric := range sent {
		require.Equal(t, policy.Dig[e2e.Map](metric, "pods", "target"), e2e.Map{"type": "Value", "averageValue": "20"})
	}
	converged(t, w)

	w.Run(0, "import", "imported", "--target", "prod")
	content, err := os.ReadFile(filepath.Join(w.Dir, "imported", "prod", w.Namespace, "hpa-web.yaml"))
	w.Must(err)
	require.Equal(t, strings.Count(string(content), "type: Value\n        averageValue: \"20\""), 2)
}

func TestMetricOrderIsNoDifferenceAndPatchesUseTheLiveIndex(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("hpa", e2e.HPA("web", 2, 10, "metrics:", resourceMetric("memory", "80"), resourceMetric("cpu", "80")))
	w.Commit("web.yaml", e2e.HPA("web", 2, 10, "metrics:", resourceMetric("cpu", "80"), resourceMetric("memory", "80")))
	converged(t, w)
	require.Equal(t, len(w.KubeWrites()), 0)

	w.Commit("web.yaml", e2e.HPA("web", 2, 10, "metrics:", resourceMetric("cpu", "60"), resourceMetric("memory", "80")))
	require.Equal(t, fields(w.Plan(1, "diff")), []string{"metrics[Resource/cpu].target.averageUtilization 80 → 60"})
	w.Run(0, "sync")
	require.Equal(t, len(w.KubeWrites()), 1)
	require.Equal(t, e2e.Operations(w.KubeWrites()[0]), []string{"replace /spec/metrics/1/resource/target/averageUtilization 60"})
	converged(t, w)
}

func containerResources(lines string) string {
	return "apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: web}\nspec:\n  containers:\n  - {name: app, " + lines + "}\n"
}

func TestRemovedLimitsAndRequestsAreRemovedInPlace(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("deployments", e2e.Deployment("web", 2, "{requests: {cpu: 250m}, limits: {cpu: 500m, memory: 200Mi}}"))
	w.Edit("deployments/web", "spec: {replicas: 7}") // as its HPA would
	const at = "remove /spec/template/spec/containers/1/resources/"
	for _, step := range []struct{ declared, field, operation string }{
		{"requests: {cpu: 250m}, limits: {memory: 200Mi}", "containers[app].limits.cpu 500m → (absent)", at + "limits/cpu"},
		{"requests: {cpu: 250m}", "containers[app].limits.memory 200Mi → (absent)", at + "limits/memory"},
		{"", "containers[app].requests.cpu 250m → (absent)", at + "requests/cpu"},
	} {
		w.Commit("web.yaml", containerResources(step.declared))
		plan := w.Plan(1, "diff")
		require.Equal(t, fields(plan), []string{step.field})
		w.Contains(plan.Changes[0].Effects[0], "restarts")
		w.Run(0, "sync")
		require.Equal(t, e2e.Operations(last(t, w.KubeWrites())), []string{step.operation})
		converged(t, w)
	}
	spec := policy.Dig[e2e.Map](w.Get("deployments/web"), "spec")
	containers := policy.Dig[[]any](spec, "template", "spec", "containers")
	require.Equal(t, spec["replicas"], any(7.0))
	require.Equal(t, policy.Dig[string](containers[0], "resources", "limits", "cpu"), "100m")
	require.Equal(t, policy.Dig[string](containers[1], "image"), "app")
	require.Equal(t, policy.Dig[e2e.Map](containers[1], "resources"), e2e.Map{})
}

func objectMetric(target string) string {
	return "metrics:\n- type: Object\n  object:\n    describedObject: {apiVersion: v1, kind: Service, name: web}\n    metric: {name: rps}\n    target: " + target
}

func TestObjectTargetThatBreaksTheControllerIsRefused(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	broken := e2e.HPA("web", 2, 10, objectMetric("{type: AverageValue, value: 1}"))
	w.Commit("web.yaml", broken, "cpu.yaml", e2e.CPUPolicy(60))
	w.Contains(w.Run(2, "sync").Stderr, "web.yaml:14:16: ", "set the type to Value")
	require.Equal(t, len(w.Writes()), 0)

	w.Create("hpa", broken)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10, objectMetric("{type: Value, value: 1, averageValue: 2}")))
	warnings := strings.Join(w.Plan(1, "diff").Warnings, "\n")
	w.Contains(warnings, "the controller fails on the live metric Object/Service/web/rps", "averageValue has no effect")
	w.Run(0, "sync")
	converged(t, w)
}

func TestAbsentWarmupIsNeverSentAsZero(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	sentFor := func(target string, more ...string) []string {
		return slices.Concat([]string{"AutoScalingGroupName=web"}, more, []string{
			"PolicyName=cpu", "PolicyType=TargetTrackingScaling", "TargetTrackingConfiguration.DisableScaleIn=false",
			"TargetTrackingConfiguration.PredefinedMetricSpecification.PredefinedMetricType=ASGAverageCPUUtilization",
			"TargetTrackingConfiguration.TargetValue=" + target,
		})
	}
	syncSends := func(want []string) {
		t.Helper()
		w.Run(0, "sync")
		require.Equal(t, e2e.Parameters(last(t, w.AWSWrites())), want)
		converged(t, w)
	}
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	w.Run(0, "sync")
	w.Commit("cpu.yaml", e2e.CPUPolicy(70))
	syncSends(sentFor("70", "Enabled=true"))
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
	syncSends(sentFor("70", "Enabled=true"))

	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(70), "estimatedInstanceWarmup: 0")
	require.Equal(t, fields(w.Plan(1, "diff")), []string{"estimatedInstanceWarmup 0 → (absent)"})
	syncSends(sentFor("70", "Enabled=true"))
	w.Commit("cpu.yaml", e2e.CPUPolicy(70, "estimatedInstanceWarmup: 0"))
	syncSends(sentFor("70", "Enabled=true", "EstimatedInstanceWarmup=0"))
}

func TestServerDefaultsAndMismatchedTypesMakeNoSecondWrite(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10, "behavior: {scaleDown: {stabilizationWindowSeconds: 60}}", "metrics:",
		`- {type: External, external: {metric: {name: queue}, target: {type: AverageValue, value: "8"}}}`))
	w.Contains(w.Run(0, "sync").Stderr, "the controller reads value")
	converged(t, w)
}

func TestOnlyTheChangedBoundOfAGroupIsSent(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Commit("web.yaml", e2e.AWSDocument("AutoScalingGroup", "web", "minSize: 2", "maxSize: 20"))
	converged(t, w)
	w.UpdateGroup(e2e.Operator, "web", "desiredCapacity: 11", "defaultCooldown: 17")
	converged(t, w)
	w.Commit("web.yaml", e2e.AWSDocument("AutoScalingGroup", "web", "minSize: 2", "maxSize: 50"))
	w.Run(0, "sync")
	require.Equal(t, e2e.Parameters(last(t, w.AWSWrites())), []string{"AutoScalingGroupName=web", "MaxSize=50"})
	require.Equal(t, len(w.Records(audit.Drift)), 0)
}

func TestBoundAtAScheduledValueIsInSync(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.PutSchedule(e2e.Operator, "morning", "autoScalingGroupName: web", `recurrence: "0 7 * * *"`, "minSize: 10")
	w.UpdateGroup(e2e.Operator, "web", "minSize: 10")
	w.Commit("web.yaml", e2e.AWSDocument("AutoScalingGroup", "web", "minSize: 2"))
	converged(t, w)
	require.Equal(t, len(w.AWSWrites()), 0)
}

func TestPolicyMissingFromTheNextReadIsWrittenOnce(t *testing.T) {
	for name, skip := range map[string]int{"the read back": 0, "the next poll": 1} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, e2e.AWS)
			w.Sim.OnRequest(func(request awssim.Request) {
				if request.Action == "PutScalingPolicy" {
					w.Sim.Inject(awssim.Fault{Action: "DescribePolicies", Kind: awssim.StaleRead, Skip: skip, Times: 1})
				}
			})
			revision := w.Commit("cpu.yaml", e2e.CPUPolicy(60))
			w.Start()
			w.AwaitSync(revision)
			w.AwaitPolls(3)
			require.Equal(t, len(w.AWSWrites()), 1)
			require.Equal(t, w.Records(audit.Write)[0].Outcome, audit.Applied)
			require.Equal(t, len(w.Records(audit.Drift)), 0)
		})
	}
}

func TestIgnoredFieldsStayAsTheyAreLiveAndServeAtCreation(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	ignoring := func(manifest, paths string) string {
		manifest = strings.Replace(manifest, "metadata: {name: cpu}", "metadata:\n  name: cpu", 1)
		return strings.Replace(manifest, "metadata:\n", "metadata:\n  annotations: {scalesync.io/ignore: '"+paths+"'}\n", 1)
	}
	declare := func(most, target int) {
		w.Commit("web.yaml", ignoring(e2e.HPA("web", 2, most), "minReplicas, behavior"),
			"cpu.yaml", ignoring(e2e.CPUPolicy(target, "estimatedInstanceWarmup: 30"), "EstimatedInstanceWarmup"))
	}
	declare(10, 60)
	w.Run(0, "sync")
	require.Equal(t, w.Bounds("web"), "2..10")
	require.Equal(t, *w.Policy("web", "cpu").EstimatedInstanceWarmup, 30)

	w.Edit("hpa/web", "spec: {minReplicas: 5, behavior: {scaleDown: {selectPolicy: Disabled}}}")
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(60), "estimatedInstanceWarmup: 90")
	converged(t, w)
	declare(12, 70)
	w.Run(0, "sync")
	require.Equal(t, e2e.Operations(last(t, w.KubeWrites())), []string{"replace /spec/maxReplicas 12"})
	require.Equal(t, last(t, w.AWSWrites()).Params.Get("EstimatedInstanceWarmup"), "90")

	declare(4, 70)
	w.Contains(w.Run(2, "sync").Stderr, "the result would be invalid", "minReplicas is 5")
	require.Equal(t, w.Bounds("web"), "5..12")
}
