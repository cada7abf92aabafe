package e2e

import (
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// chooser draws the choices that make a document, and remembers them. A generator
// makes the same number of choices whatever they are, so that one can be changed alone.
type chooser struct {
	t       *rapid.T
	choices []int
	next    int
}

type generator func(c *chooser, name string) string

// fresh returns a document of new choices.
func (c *chooser) fresh(generate generator, name string) string {
	c.choices, c.next = nil, 0
	return generate(c, name)
}

// neighbour returns a document that differs from the last in one choice. That is
// as often another spelling as another meaning.
func (c *chooser) neighbour(generate generator, name string) string {
	replay := func() string {
		c.next = 0
		return generate(c, name)
	}
	last, start := replay(), rapid.IntRange(0, len(c.choices)-1).Draw(c.t, "changed")
	for offset := range c.choices {
		i := (start + offset) % len(c.choices)
		c.choices[i]++
		if document := replay(); document != last {
			return document
		}
		c.choices[i]-- // the document does not use that choice
	}
	return last
}

func (c *chooser) below(limit int) int {
	if c.next == len(c.choices) {
		c.choices = append(c.choices, rapid.IntRange(0, limit-1).Draw(c.t, "choice"))
	}
	c.next++
	return c.choices[c.next-1] % limit
}

func (c *chooser) oneOf(choices ...string) string { return choices[c.below(len(choices))] }

// maybe returns a flow mapping's member, or nothing.
func (c *chooser) maybe(name string, values ...string) string {
	return c.oneOf("", name+": "+c.oneOf(values...)+", ")
}

// several returns a flow list of up to four items, in either order.
func (c *chooser) several(least int, item func(*chooser) string) string {
	items := []string{item(c), item(c), item(c), item(c)}
	items = items[:least+c.below(len(items)+1-least)]
	if c.below(2) == 1 {
		slices.Reverse(items)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func anyQuantity(c *chooser) string {
	return c.oneOf("0.5", "500m", "1", "1000m", "'1.0'", "1e3", "1k", "'+1'", "1024Mi", "1Gi", "1073741824", "0.1Gi", "0.0001", "1.0005")
}

func anyMetric(c *chooser) string {
	metric := "metric: {" + c.maybe("selector", "{}", "{matchLabels: {}}", "{matchLabels: {a: b, c: ''}}",
		"{matchExpressions: [{key: a, operator: In, values: [x, z]}, {key: b, operator: Exists}]}",
		"{matchExpressions: [{key: b, operator: Exists, values: []}, {key: a, operator: In, values: [z, x]}]}") + "name: " + c.oneOf("rps", "'a]b'") + "}"
	average := "target: {type: AverageValue, averageValue: " + anyQuantity(c) + "}"
	share := "target: {type: Utilization, averageUtilization: " + c.oneOf("80", "60") + "}"
	return c.oneOf(
		"{type: Resource, resource: {name: "+c.oneOf("cpu", "memory")+", "+c.oneOf(average, share)+"}}",
		"{type: ContainerResource, containerResource: {name: cpu, container: "+c.oneOf("app", "sidecar")+", "+share+"}}",
		"{type: Pods, pods: {"+metric+", "+average+"}}",
		"{type: External, external: {"+metric+", "+c.oneOf(average, "target: {type: Value, value: 3}")+"}}",
		"{type: Object, object: {describedObject: {"+c.maybe("apiVersion", "v1", "''")+"kind: Service, name: web}, "+metric+", "+average+"}}")
}

func anyRules(c *chooser) string {
	policies := c.several(1, func(c *chooser) string {
		return "{type: " + c.oneOf("Pods", "Percent") + ", value: " + c.oneOf("4", "100") + ", periodSeconds: " + c.oneOf("15", "60") + "}"
	})
	return "{" + c.maybe("stabilizationWindowSeconds", "0", "300") + c.maybe("selectPolicy", "Max", "Min", "Disabled") + c.maybe("policies", policies) + "}"
}

func anyHPA(c *chooser, name string) string {
	annotations := "{" + c.maybe("metric-config.pods.rps/query", "sum(a)", "''") + c.maybe("metric-config.pods.rps/port", "'80'") + c.maybe("team", "shop") + "}"
	behavior := "{" + c.maybe("scaleUp", anyRules(c)) + c.maybe("scaleDown", anyRules(c)) + "}"
	return "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {annotations: " + annotations + ", name: " + name + "}, spec: {" +
		c.maybe("minReplicas", "1", "2", "null") + c.maybe("metrics", c.several(0, anyMetric)) + c.maybe("behavior", behavior) +
		"maxReplicas: " + c.oneOf("5", "9") + ", scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: " + name + "}}}"
}

func anyResources(c *chooser, name string) string {
	container := func(name string) string {
		requests := "{" + c.maybe("cpu", anyQuantity(c)) + c.maybe("memory", "0", "64Mi") + "}"
		limits := "{" + c.maybe("cpu", "2Gi", "2147483648") + c.maybe("memory", "1Gi") + c.maybe("example.com/gpu", "1", "2") + "}"
		return "{" + c.maybe("requests", requests) + c.maybe("limits", limits) + "name: " + name + "}"
	}
	containers := c.oneOf(container("app"), container("setup")+", "+container("app"))
	return "{apiVersion: scalesync.io/v1, kind: ContainerResources, metadata: {name: " + name + "}, spec: {containers: [" + containers + "]}}"
}

func anyPolicy(c *chooser, group string) string {
	warmup := c.maybe("estimatedInstanceWarmup", "0", "300")
	adjustment := c.oneOf("adjustmentType: ChangeInCapacity, ", "adjustmentType: PercentChangeInCapacity, "+c.maybe("minAdjustmentMagnitude", "1", "2"))
	steps := c.oneOf("{metricIntervalLowerBound: 0, scalingAdjustment: 1}", "{metricIntervalUpperBound: -0.0, scalingAdjustment: -1}",
		"{metricIntervalLowerBound: 0.5, scalingAdjustment: 3}, {metricIntervalLowerBound: 0, metricIntervalUpperBound: 0.5, scalingAdjustment: 0}")
	custom := "{" + c.maybe("period", "10", "60") + c.maybe("dimensions", "[]", "[{name: a, value: 1}, {name: b, value: x}]", "[{name: b, value: y}]") +
		"namespace: Shop, metricName: Jobs, statistic: Sum}"
	metric := c.oneOf("predefinedMetricSpecification: {predefinedMetricType: ASGAverageCPUUtilization}",
		"customizedMetricSpecification: "+custom, "customizedMetricSpecification: {metrics: "+e2e.MetricMath+"}")
	forecast := c.maybe("mode", "ForecastOnly", "ForecastAndScale") + c.maybe("schedulingBufferTime", "0", "300") +
		c.oneOf("", "maxCapacityBreachBehavior: IncreaseMaxCapacity, maxCapacityBuffer: 0, ")
	settings := c.oneOf(
		c.maybe("policyType", "SimpleScaling")+adjustment+c.maybe("cooldown", "0", "60")+"scalingAdjustment: "+c.oneOf("0", "-2"),
		"policyType: StepScaling, "+adjustment+warmup+c.maybe("metricAggregationType", "Average", "Maximum")+"stepAdjustments: ["+steps+"]",
		"policyType: TargetTrackingScaling, "+warmup+"targetTrackingConfiguration: {"+c.maybe("disableScaleIn", "true", "false")+
			"targetValue: "+c.oneOf("60", "0.25", "1e6")+", "+metric+"}",
		"policyType: PredictiveScaling, predictiveScalingConfiguration: {"+forecast+
			"metricSpecifications: [{targetValue: 40, predefinedMetricPairSpecification: {predefinedMetricType: ASGCPUUtilization}}]}")
	return "{apiVersion: aws.scalesync.io/v1, kind: ScalingPolicy, metadata: {name: p}, spec: {" +
		c.maybe("enabled", "true", "false") + "autoScalingGroupName: " + group + ", " + settings + "}}"
}

func anySchedule(c *chooser, group string) string {
	timing := c.oneOf("startTime: 2099-01-01T08:00:00+01:00, ",
		"recurrence: "+c.oneOf("'0 7 * * *'", "'0  7 * * 7'")+", "+c.maybe("timeZone", "UTC", "Etc/UTC", "Europe/Berlin")+
			c.maybe("startTime", "2001-01-01T00:00:00Z", "2098-01-01T00:00:00Z")+c.maybe("endTime", "2099-06-01T00:00:00Z"))
	return "{apiVersion: aws.scalesync.io/v1, kind: ScheduledAction, metadata: {name: s}, spec: {" + timing +
		c.maybe("minSize", "0", "1") + c.maybe("desiredCapacity", "1", "2") + "maxSize: 5, autoScalingGroupName: " + group + "}}"
}
