package e2e

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/sources/aws"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
)

// The same cases run every time, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// maybe returns a flow mapping's member, or nothing.
func maybe(t *rapid.T, name string, values ...string) string {
	if rapid.Bool().Draw(t, name) {
		return name + ": " + oneOf(t, values...) + ", "
	}
	return ""
}

func several(t *rapid.T, least int, item func(*rapid.T) string) string {
	return "[" + strings.Join(rapid.SliceOfN(rapid.Custom(item), least, 4).Draw(t, "items"), ", ") + "]"
}

func anyQuantity(t *rapid.T) string {
	return oneOf(t, "0.5", "500m", "1", "1000m", "'1.0'", "1e3", "1k", "'+1'", "1024Mi", "1Gi", "1073741824", "0.1Gi", "0.0001", "1.0005")
}

func anyMetric(t *rapid.T) string {
	metric := "metric: {" + maybe(t, "selector", "{}", "{matchLabels: {}}", "{matchLabels: {a: b, c: ''}}",
		"{matchExpressions: [{key: a, operator: In, values: [x, z]}, {key: b, operator: Exists}]}",
		"{matchExpressions: [{key: b, operator: Exists, values: []}, {key: a, operator: In, values: [z, x]}]}") + "name: " + oneOf(t, "rps", "'a]b'") + "}"
	average := "target: {type: AverageValue, averageValue: " + anyQuantity(t) + "}"
	share := "target: {type: Utilization, averageUtilization: " + oneOf(t, "80", "60") + "}"
	return oneOf(t,
		"{type: Resource, resource: {name: "+oneOf(t, "cpu", "memory")+", "+oneOf(t, average, share)+"}}",
		"{type: ContainerResource, containerResource: {name: cpu, container: "+oneOf(t, "app", "sidecar")+", "+share+"}}",
		"{type: Pods, pods: {"+metric+", "+average+"}}",
		"{type: External, external: {"+metric+", "+oneOf(t, average, "target: {type: Value, value: 3}")+"}}",
		"{type: Object, object: {describedObject: {"+maybe(t, "apiVersion", "v1", "''")+"kind: Service, name: web}, "+metric+", "+average+"}}")
}

func anyRules(t *rapid.T) string {
	policies := several(t, 1, func(t *rapid.T) string {
		return "{type: " + oneOf(t, "Pods", "Percent") + ", value: " + oneOf(t, "4", "100") + ", periodSeconds: " + oneOf(t, "15", "60") + "}"
	})
	return "{" + maybe(t, "stabilizationWindowSeconds", "0", "300") + maybe(t, "selectPolicy", "Max", "Min", "Disabled") + maybe(t, "policies", policies) + "}"
}

func anyHPA(t *rapid.T, name string) string {
	annotations := "{" + maybe(t, "metric-config.pods.rps/query", "sum(a)", "''") + maybe(t, "metric-config.pods.rps/port", "'80'") + maybe(t, "team", "shop") + "}"
	behavior := "{" + maybe(t, "scaleUp", anyRules(t)) + maybe(t, "scaleDown", anyRules(t)) + "}"
	return "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {annotations: " + annotations + ", name: " + name + "}, spec: {" +
		maybe(t, "minReplicas", "1", "2", "null") + maybe(t, "metrics", several(t, 0, anyMetric)) + maybe(t, "behavior", behavior) +
		"maxReplicas: " + oneOf(t, "5", "9") + ", scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: " + name + "}}}"
}

func anyResources(t *rapid.T, name string) string {
	container := func(name string) string {
		requests := "{" + maybe(t, "cpu", anyQuantity(t)) + maybe(t, "memory", "0", "64Mi") + "}"
		limits := "{" + maybe(t, "cpu", "2Gi", "2147483648") + maybe(t, "memory", "1Gi") + maybe(t, "example.com/gpu", "1", "2") + "}"
		return "{" + maybe(t, "requests", requests) + maybe(t, "limits", limits) + "name: " + name + "}"
	}
	containers := oneOf(t, container("app"), container("setup")+", "+container("app"))
	return "{apiVersion: scalesync.io/v1, kind: ContainerResources, metadata: {name: " + name + "}, spec: {containers: [" + containers + "]}}"
}

func anyPolicy(t *rapid.T, group string) string {
	warmup := maybe(t, "estimatedInstanceWarmup", "0", "300")
	adjustment := oneOf(t, "adjustmentType: ChangeInCapacity, ", "adjustmentType: PercentChangeInCapacity, "+maybe(t, "minAdjustmentMagnitude", "1", "2"))
	steps := oneOf(t, "{metricIntervalLowerBound: 0, scalingAdjustment: 1}", "{metricIntervalUpperBound: -0.0, scalingAdjustment: -1}",
		"{metricIntervalLowerBound: 0.5, scalingAdjustment: 3}, {metricIntervalLowerBound: 0, metricIntervalUpperBound: 0.5, scalingAdjustment: 0}")
	custom := "{" + maybe(t, "period", "10", "60") + maybe(t, "dimensions", "[]", "[{name: a, value: 1}, {name: b, value: x}]", "[{name: b, value: y}]") +
		"namespace: Shop, metricName: Jobs, statistic: Sum}"
	metric := oneOf(t, "predefinedMetricSpecification: {predefinedMetricType: ASGAverageCPUUtilization}",
		"customizedMetricSpecification: "+custom, "customizedMetricSpecification: {metrics: "+queries+"}")
	forecast := maybe(t, "mode", "ForecastOnly", "ForecastAndScale") + maybe(t, "schedulingBufferTime", "0", "300") +
		oneOf(t, "", "maxCapacityBreachBehavior: IncreaseMaxCapacity, maxCapacityBuffer: 0, ")
	settings := oneOf(t,
		maybe(t, "policyType", "SimpleScaling")+adjustment+maybe(t, "cooldown", "0", "60")+"scalingAdjustment: "+oneOf(t, "0", "-2"),
		"policyType: StepScaling, "+adjustment+warmup+maybe(t, "metricAggregationType", "Average", "Maximum")+"stepAdjustments: ["+steps+"]",
		"policyType: TargetTrackingScaling, "+warmup+"targetTrackingConfiguration: {"+maybe(t, "disableScaleIn", "true", "false")+
			"targetValue: "+oneOf(t, "60", "0.25", "1e6")+", "+metric+"}",
		"policyType: PredictiveScaling, predictiveScalingConfiguration: {"+forecast+
			"metricSpecifications: [{targetValue: 40, predefinedMetricPairSpecification: {predefinedMetricType: ASGCPUUtilization}}]}")
	return "{apiVersion: aws.scalesync.io/v1, kind: ScalingPolicy, metadata: {name: p}, spec: {" +
		maybe(t, "enabled", "true", "false") + "autoScalingGroupName: " + group + ", " + settings + "}}"
}

func anySchedule(t *rapid.T, group string) string {
	timing := oneOf(t, "startTime: 2099-01-01T08:00:00+01:00, ",
		"recurrence: "+oneOf(t, "'0 7 * * *'", "'0  7 * * 7'")+", "+maybe(t, "timeZone", "UTC", "Etc/UTC", "Europe/Berlin")+
			maybe(t, "startTime", "2001-01-01T00:00:00Z", "2098-01-01T00:00:00Z")+maybe(t, "endTime", "2099-06-01T00:00:00Z"))
	return "{apiVersion: aws.scalesync.io/v1, kind: ScheduledAction, metadata: {name: s}, spec: {" + timing +
		maybe(t, "minSize", "0", "1") + maybe(t, "desiredCapacity", "1", "2") + "maxSize: 5, autoScalingGroupName: " + group + "}}"
}

// A spec that is written and read back does not differ from itself. Writing the
// difference to a second spec leaves none, in the tree and at the server.
func TestAnySpecConvergesInOneWrite(t *testing.T) {
	t.Parallel()
	for name, document := range map[string]func(*rapid.T, string) string{
		"hpa": anyHPA, "deployment": anyResources, "policy": anyPolicy, "schedule": anySchedule,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Unaudited = true // the provider is driven directly
			options := kube.Options{Kubeconfig: w.Cluster.Kubeconfig, DefaultNamespace: w.Namespace, Namespaces: []string{w.Namespace}}
			platform, provider := kube.Platform, kube.New(options)
			if aws.Platform.Kind(name) != nil {
				platform, provider = aws.Platform, aws.New(aws.Options{Endpoint: w.SimURL})
			}
			_, err := provider.Connect(t.Context())
			w.Must(err)
			serial := 0
			rapid.Check(t, func(t *rapid.T) {
				serial++
				own := fmt.Sprint("case-", serial)
				if w.Sim.AddGroup(awssim.Group{Name: own, MaxSize: 5}); name == "deployment" {
					w.Create("deployments", e2e.Deployment(own, 1, "{}"))
				}
				if err := provider.Load(context.Background(), policy.Interest{Kinds: []string{name}}); err != nil {
					t.Fatal(err)
				}
				for range 2 {
					set := manifest.NewReader(platform).Decode("case.yaml", []byte(document(t, own)))
					if len(set.Documents) != 1 {
						t.Fatalf("the generated document is invalid: %v", set.Problems)
					}
					declared := set.Documents[0].Declaration
					if platform == kube.Platform {
						declared.Ref.Scope = w.Namespace
					}
					writeAndCompare(t, provider, platform.Kind(name), declared)
				}
			})
		})
	}
}

func writeAndCompare(t *rapid.T, provider policy.Provider, kind *policy.Kind, declared *policy.Declaration) {
	must := func(err error) {
		if err != nil {
			t.Fatalf("%v\n%s", err, policy.Show(declared.Spec))
		}
	}
	live, err := provider.Get(declared.Ref)
	must(err)
	write := policy.Write{Action: policy.Create, Live: live, Declared: declared}
	if live.Spec != nil {
		have, want, err := kind.Sides(declared, live, time.Now())
		must(err)
		if write.Action, write.Fields = policy.Update, kind.Diff(have, want); len(write.Fields) == 0 {
			return
		}
		next, _ := kind.Apply(have, write.Fields)
		if left, faults := kind.Diff(next, want), kind.NewFaults(have, next); len(left)+len(faults) > 0 {
			t.Fatalf("applying %v leaves %v, and the faults %v", write.Fields, left, faults)
		}
	}
	receipt, err := provider.Write(context.Background(), write)
	must(err)
	have, want, err := kind.Sides(declared, receipt.Live, time.Now())
	must(err)
	if left := kind.Diff(have, want); len(left) > 0 {
		t.Fatalf("after the %s of %v, the server differs in %v", write.Action, write.Fields, left)
	}
}
