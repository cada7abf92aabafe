package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func awsDocument(kind, fields string) string { return e2e.AWSDocument(kind, "web", "{"+fields+"}") }

// agree checks each verdict, and holds it against the simulator's, on a group of its own.
func agree(t *testing.T, w *e2e.World, kind string, send func(spec string) error, verdicts []verdict) {
	t.Helper()
	for i, v := range verdicts {
		group := fmt.Sprint("group", i)
		w.Sim.AddGroup(awssim.Group{Name: group, MaxSize: 20})
		v.check(t, awsDocument(kind, "autoScalingGroupName: web, "+v.text))
		if err := send("{autoScalingGroupName: " + group + ", " + v.text + "}"); (err == nil) != v.valid() {
			t.Errorf("%s\nthe simulator disagrees: %v", v.text, err)
		}
	}
}

func TestPolicyVerdictsAreTheSimulators(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	const (
		simple = "adjustmentType: ChangeInCapacity, scalingAdjustment: 1"
		cpu    = "predefinedMetricSpecification: {predefinedMetricType: ASGAverageCPUUtilization}"
		single = "metricName: a, namespace: b"
		stat   = "metricStat: {metric: {" + single + "}, stat: Sum}"
		pair   = "predefinedMetricPairSpecification: {predefinedMetricType: ASGCPUUtilization}"
		load   = "predefinedLoadMetricSpecification: {predefinedMetricType: ASGTotalCPUUtilization}"
	)
	steps := func(bounds ...string) string {
		list := "{scalingAdjustment: 1, " + strings.Join(bounds, "}, {scalingAdjustment: 1, ") + "}"
		list = strings.NewReplacer("from", "metricIntervalLowerBound:", "to", "metricIntervalUpperBound:").Replace(list)
		return "policyType: StepScaling, adjustmentType: ChangeInCapacity, stepAdjustments: [" + list + "]"
	}
	tracking := func(fields string) string {
		return "policyType: TargetTrackingScaling, targetTrackingConfiguration: {" + fields + "}"
	}
	custom := func(fields string) string {
		return tracking("targetValue: 5, customizedMetricSpecification: {" + fields + "}")
	}
	periods := func(a, b string) string {
		metric := func(id, period string) string {
			return "{id: " + id + ", returnData: false, metricStat: {metric: {" + single + "}, stat: Sum, period: " + period + "}}, "
		}
		return "metrics: [" + metric("a", a) + metric("b", b) + "{id: e, expression: a/b}]"
	}
	customized := func(role string) string {
		return ", customized" + role + "MetricSpecification: {metricDataQueries: [{id: m, " + stat + "}]}"
	}
	forecast := func(metrics, fields string) string {
		return "policyType: PredictiveScaling, predictiveScalingConfiguration: {metricSpecifications: [{targetValue: 5, " + metrics + "}], " + fields + "}"
	}
	agree(t, w, "ScalingPolicy", func(spec string) error {
		input := e2e.Input[autoscaling.PutScalingPolicyInput](w, spec)
		input.PolicyName = new("web")
		_, err := w.Scaling(e2e.Operator).PutScalingPolicy(t.Context(), input)
		return err
	}, []verdict{
		{simple + ", cooldown: 0, enabled: false", ""},
		{"adjustmentType: ExactCapacity, scalingAdjustment: 0", ""},
		{"adjustmentType: PercentChangeInCapacity, scalingAdjustment: -10, minAdjustmentMagnitude: 1", ""},
		{"adjustmentType: ExactCapacity, scalingAdjustment: -1", "at least 0"},
		{"adjustmentType: Change, scalingAdjustment: 1", "use one of ChangeInCapacity"},
		{"adjustmentType: ChangeInCapacity", "scalingAdjustment is required"},
		{simple + ", minAdjustmentMagnitude: 1", "PercentChangeInCapacity only"},
		{simple + ", estimatedInstanceWarmup: 60", "does not go with policyType SimpleScaling"},
		{simple + ", cooldown: -1", "at least 0"},
		{"policyType: TargetTracking", "use one of SimpleScaling"},

		{steps("from 10.5", "to 0", "from 0, to 10.5") + ", metricAggregationType: Maximum", ""},
		{steps("from 0, to 10", "from 20"), "no gap or overlap"},
		{steps("from 0, to 30", "from 20"), "no gap or overlap"},
		{steps("from 0, to 10"), "must have no upper bound"},
		{steps("from -10, to 0"), "must have no lower bound"},
		{steps("from 5, to 5"), "above the lower bound"},
		{steps(""), "needs metricIntervalLowerBound or"},
		{steps("from 0") + ", metricAggregationType: Sum", `cannot be "Sum"`},
		{steps("from 0") + ", cooldown: 60", "does not go with policyType StepScaling"},

		{tracking(cpu+", targetValue: 0.5, disableScaleIn: true") + ", estimatedInstanceWarmup: 0", ""},
		{tracking(cpu), "targetValue is required"},
		{tracking("targetValue: 5"), "needs predefinedMetricSpecification or"},
		{tracking("targetValue: 5, predefinedMetricSpecification: {predefinedMetricType: ASGAverageCpuUtilization}"), "did you mean ASGAverageCPUUtilization?"},
		{tracking("targetValue: 5, predefinedMetricSpecification: {predefinedMetricType: ALBRequestCountPerTarget}"), "resourceLabel is required"},
		{tracking(cpu + ", targetValue: 5, customizedMetricSpecification: {" + single + ", statistic: Sum}"), "keep one"},
		{custom(single + ", statistic: Sum, period: 10, dimensions: [{name: a, value: b}]"), ""},
		{custom(single), "statistic is required"},
		{custom(single + ", statistic: Sum, period: 45"), "must be 10, 30 or 60"},
		{custom(single + ", statistic: Sum, dimensions: [{name: a}]"), "value is required"},
		{custom("metrics: [{id: m, " + stat + ", returnData: false}, {id: e, expression: m/2}]"), ""},
		{custom("metrics: [{id: m, " + stat + "}, {id: e, expression: m/2}]"), "2 queries that return data"},
		{custom("metrics: [{id: m, " + stat + ", returnData: false}, {id: m, expression: m/2}]"), "a second time"},
		{custom("metrics: [{id: m, " + stat + ", expression: m/2}]"), "keep one"},
		{custom("namespace: b, metrics: [{id: m, " + stat + "}]"), "does not go with metrics"},
		{tracking("targetValue: 5, predefinedMetricSpecification: {predefinedMetricType: ALBRequestCountPerTarget, resourceLabel: a}"), ""},
		{tracking("targetValue: 5, predefinedMetricSpecification: {predefinedMetricType: ASGAverageNetworkIn, resourceLabel: a}"), "ALBRequestCountPerTarget only"},
		{custom(single + ", statistic: Sum, period: 300"), "must be 10, 30 or 60"},
		{custom("period: 60, metrics: [{id: m, " + stat + "}]"), "period does not go with metrics"},
		{custom(periods("10", "10")), ""},
		{custom(periods("60", "null")), ""},
		{custom(periods("10", "60")), "metrics[1].metricStat.period is 60, but that of a is 10"},
		{custom(periods("null", "10")), "warning: metrics[0].metricStat.period comes to 60"},
		{custom("metrics: [{id: m, metricStat: {metric: {" + single + "}, stat: Sum, period: 300}}]"), "warning: AWS documents only"},

		{forecast(pair, "mode: ForecastAndScale, maxCapacityBreachBehavior: IncreaseMaxCapacity, maxCapacityBuffer: 0"), ""},
		{forecast(load+", customizedScalingMetricSpecification: {metricDataQueries: [{id: m, "+stat+"}]}", ""), ""},
		{forecast("predefinedMetricPairSpecification: {predefinedMetricType: ASGCPUUtilization, resourceLabel: a}", ""), ""},
		{forecast(customized("Load")[2:]+customized("Scaling")+customized("Capacity"), ""), ""},
		{forecast(load+customized("Scaling")+customized("Capacity"), ""), "goes with customizedLoadMetricSpecification only"},
		{forecast(pair+customized("Capacity"), ""), "goes with customizedLoadMetricSpecification only"},
		{forecast(load, ""), "needs predefinedMetricPairSpecification or predefinedScaling"},
		{forecast(pair+", "+load, ""), "keep one"},
		{forecast(pair, "maxCapacityBuffer: 5"), "IncreaseMaxCapacity only"},
		{forecast(pair, "maxCapacityBreachBehavior: IncreaseMaxCapacity"), "maxCapacityBuffer is required"},
		{forecast(pair, "schedulingBufferTime: 3600"), "from 0 to 3599"},
	})
}

func TestScheduleVerdictsAreTheSimulators(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	cron := func(text string) string { return "minSize: 1, recurrence: '" + text + "'" }
	agree(t, w, "ScheduledAction", func(spec string) error {
		input := e2e.Input[autoscaling.PutScheduledUpdateGroupActionInput](w, spec)
		input.ScheduledActionName = new("web")
		_, err := w.Scaling(e2e.Operator).PutScheduledUpdateGroupAction(t.Context(), input)
		return err
	}, []verdict{
		{cron("*/15 7-9 1,15 JAN-jun mon-FRI") + ", timeZone: Asia/Kolkata", ""},
		{cron("0 0 * * 7"), ""},
		{cron("0 0 29 2 5-7"), ""},
		{cron("30 6 * * MON-SUN"), ""},
		{cron("30 6 * * sat-0,1-7/2"), ""},
		{cron("*/0 6 * * *"), "a whole number from 1"},
		{cron("30 6 * * MONDAY"), "a name such as MON"},
		{cron("0 7 * *"), "write five fields"},
		{cron("0 7 ? * MON *"), "write five fields"},
		{cron("@daily"), "write five fields"},
		{cron("0 24 * * *"), "above maximum"},
		{cron("0 7 * * 8"), "above maximum"},
		{cron("0 7 * * *") + ", timeZone: Berlin", "an IANA name"},
		{"desiredCapacity: 0, startTime: '2099-03-02T07:00:00+01:00'", ""},
		{"minSize: 1, startTime: 2099-03-02T07:00:00Z, endTime: 2099-03-03T07:00:00Z", "warning: does not bring the old size back"},
		{cron("0 7 * * *") + ", startTime: 2099-03-02T07:00:00Z, endTime: 2099-03-03T07:00:00Z", ""},
		{"minSize: 1", "needs recurrence, or startTime"},
		{"recurrence: '0 7 * * *'", "at least one of minSize"},
		{cron("0 7 * * *") + ", maxSize: 0", "above maxSize 0"},
		{cron("0 7 * * *") + ", desiredCapacity: 9, maxSize: 5", "above maxSize 5"},
		{cron("0 7 * * *") + ", startTime: 2099-03-02T07:00:00Z, endTime: 2099-03-01T07:00:00Z", "later than startTime"},
	})
}

// These have no request to ask the simulator with, or are rules of our own.
func TestOtherAWSVerdicts(t *testing.T) {
	const inWeb, simple = "autoScalingGroupName: web, ", "adjustmentType: PercentChangeInCapacity, scalingAdjustment: 1"
	for kind, verdicts := range map[string][]verdict{
		"AutoScalingGroup": {
			{"MinSize: 0, maxSize: 0, defaultCooldown: 0, defaultInstanceWarmup: null", ""},
			{"minSize: 3, maxSize: 2", "above maxSize 2"},
			{"minSize: -1", "at least 0"},
			{"minSize: 1, MinSize: 2", "is also set on line"},
			{"maxSize: null", "cannot be unset"},
			{"defaultInstanceWarmup: -1", "or null to have it unset"},
			{"desiredCapacity: 3", "is never managed"},
			{"autoScalingGroupName: other", `but metadata.name is "web"`},
		},
		"ScalingPolicy": {
			{simple, "autoScalingGroupName is required"},
			{inWeb + simple + ", policyName: other", `but metadata.name is "web"`},
			{inWeb + simple + ", minAdjustmentStep: 1, minAdjustmentMagnitude: 1", ""},
			{inWeb + simple + ", minAdjustmentStep: 1, minAdjustmentMagnitude: 2", "differs from it"},
			{inWeb + simple + ", cooldown: 5m", "must be a whole number"},
		},
		"ScheduledAction": {
			{inWeb + "minSize: 1, startTime: 2099-03-02 07:00:00", "write a time with its zone"},
			{inWeb + "minSize: 1, startTime: 03/02/2099", "write a time with its zone"},
			{inWeb + "minSize: 1, recurrence: 0 0 30 2 *", "would never run"},
			{inWeb + "minSize: 1, recurrence: 0 0 * * FRI-MON", "warning: runs backward"},
			{inWeb + "minSize: 1, recurrence: 0 22-2 * * *", "warning: runs backward"},
		},
	} {
		for _, v := range verdicts {
			v.check(t, awsDocument(kind, v.text))
		}
	}
}
