package input

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

const anyTarget = "target: {type: AverageValue, averageValue: 1}"

func hpaWithMetric(fields string) string {
	return hpaIn("v2", "name: web", scaleWeb+", maxReplicas: 5, metrics: [{"+fields+"}]")
}

func hpaFor(reference string) string {
	return hpaIn("v2", "name: web", "maxReplicas: 5, scaleTargetRef: {"+reference+"}")
}

func trackingQuery(fields string) string {
	return awsDocument("ScalingPolicy", "autoScalingGroupName: web, policyType: TargetTrackingScaling, "+
		"targetTrackingConfiguration: {targetValue: 1, customizedMetricSpecification: {"+fields+"}}")
}

func TestPlaceholdersAreNamed(t *testing.T) {
	resources := func(spec string) string {
		return "{apiVersion: scalesync.io/v1, kind: ContainerResources, metadata: {name: web}, spec: {" + spec + "}}"
	}
	meta := func(fields string) string { return hpaIn("v2", fields, scaleWeb+", maxReplicas: 5") }
	for _, document := range []string{
		meta("name: 'web-@'"),
		meta("name: web, namespace: '@'"),
		meta("name: web, labels: {team: '@'}"),
		meta("name: web, annotations: {'@': a}"),
		hpaIn("v2", "name: web", scaleWeb+", maxReplicas: '@'"),
		hpaFor("apiVersion: apps/v1, kind: Deployment, name: '@'"),
		hpaFor("apiVersion: apps/v1, kind: '@', name: web"),
		hpaFor("apiVersion: 'apps/@', kind: Deployment, name: web"),
		hpaWithMetric("type: Resource, resource: {name: '@', " + anyTarget + "}"),
		hpaWithMetric("type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: '@'}}"),
		hpaWithMetric("type: ContainerResource, containerResource: {name: cpu, container: '@', " + anyTarget + "}"),
		hpaWithMetric("type: Pods, pods: {metric: {name: '@'}, " + anyTarget + "}"),
		hpaWithMetric("type: Pods, pods: {metric: {name: a, selector: {matchLabels: {a: '@'}}}, " + anyTarget + "}"),
		hpaWithMetric("type: Pods, pods: {metric: {name: a, selector: {matchLabels: {'@': a}}}, " + anyTarget + "}"),
		hpaWithMetric("type: Pods, pods: {metric: {name: a, selector: {matchExpressions: [{key: a, operator: In, values: ['@']}]}}, " + anyTarget + "}"),
		hpaWithMetric("type: Object, object: {describedObject: {kind: Service, name: '@'}, metric: {name: a}, " + anyTarget + "}"),
		resources("containers: [{name: '@'}]"),
		resources("workloadKind: '@', containers: [{name: app}]"),
		resources("containers: [{name: app, limits: {cpu: '@'}}]"),
		e2e.AWSDocument("AutoScalingGroup", "'@'", "maxSize: 5"),
		awsDocument("ScheduledAction", "AutoScalingGroupName: '@', recurrence: 0 7 * * *, minSize: 1"),
		awsDocument("ScheduledAction", "autoScalingGroupName: web, recurrence: 0 7 * * *, timeZone: '@', minSize: 1"),
		trackingQuery("metricName: a, namespace: b, statistic: Sum, dimensions: [{name: Queue, value: '@'}]"),
		trackingQuery("metrics: [{id: a, expression: 'SELECT AVG(a) FROM b WHERE c = @'}]"),
	} {
		for _, placeholder := range []string{"${WORKLOAD}", "${name:=web}", "$(WORKLOAD)", "{{ .Values.name }}", "${{ vars.NAME }}"} {
			v := verdict{strings.Replace(document, "@", placeholder, 1), "has the placeholder " + placeholder + ","}
			v.check(t, v.text)
		}
	}
	for _, v := range []verdict{
		{hpaFor("apiVersion: example.com/v1, kind: Rollout, name: $WORKLOAD"), "has the placeholder $WORKLOAD,"},
		{meta("name: web, annotations: {metric-config.external.a.prometheus/query: 'up{job=\"${JOB}\"}'}"), "warning: has ${JOB}"},

		{meta("name: web, annotations: {summary: '{{ $labels.pod }} costs ${PRICE}'}"), ""},
		{meta("name: web, annotations: {metric-config.external.a.prometheus/query: 'label_replace(up, \"a\", \"${1}\", \"b\", \"(.*)\")'}"), ""},
		{hpaWithMetric("type: External, external: {metric: {name: 'jvm.Outer$Inner'}, " + anyTarget + "}"), ""},
		{trackingQuery("metricName: a, namespace: b, statistic: Sum, dimensions: [{name: Version, value: $LATEST}, {name: Route, value: '/a/{id}'}]"), ""},
		{trackingQuery(`metrics: [{id: a, label: 'now ${LAST}', expression: 'SELECT AVG(a) FROM b'}]`), ""},
	} {
		v.check(t, v.text)
	}
}

func TestPlaceholderIsNotWrittenOverAnHPA(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("hpa", e2e.HPA("web", 1, 5))
	w.Commit("web.yaml", hpaFor("apiVersion: apps/v1, kind: Deployment, name: '${WORKLOAD}'"))
	w.Contains(w.Run(2, "sync", "--force").All(), "web.yaml:1:", "spec.scaleTargetRef.name has the placeholder ${WORKLOAD}")
	require.Equal(t, len(w.KubeWrites()), 0)
}
