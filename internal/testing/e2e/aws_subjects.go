package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func awsSubjects(site Site) []Subject {
	return slices.Concat(groupSubjects(site), policySubjects(site), serviceSubjects(site))
}

func groupSubjects(site Site) []Subject {
	group := site.Named("web")
	return []Subject{
		{
			Name: "schedule", Kind: "schedule", Field: "maxSize", Optional: "minSize",
			Declare: func(value int, withOptional bool) string {
				return AWSDocument("ScheduledAction", "morning", weekdays(group, value, withOptional))
			},
			Edit: func(w *World, value int) { w.PutSchedule(Operator, "morning", weekdays(group, value, false)) },
			Read: func(w *World) any { return w.Schedule(group, "morning") },
		},
		{
			Name: "group", Kind: "asg", NeverDeleted: true, Field: "maxSize", Optional: "defaultInstanceWarmup",
			Declare: func(value int, withOptional bool) string {
				return AWSDocument("AutoScalingGroup", group, fmt.Sprint("maxSize: ", value), "defaultInstanceWarmup: "+cmp.Or(when(withOptional, "0"), "null"))
			},
			Edit: func(w *World, value int) { w.UpdateGroup(Operator, group, fmt.Sprint("maxSize: ", value)) },
			Read: func(w *World) any { return w.Group(group) },
		},
	}
}

func policySubject(group, name, spec, field, optional string) Subject {
	lines := func(value int, withOptional bool) string {
		return "autoScalingGroupName: " + group + "\n" + fmt.Sprintf(spec, value, when(withOptional, optional[strings.LastIndex(optional, ".")+1:]+": 0"))
	}
	return Subject{
		Name: name + " policy", Kind: "policy", Field: field, Optional: optional,
		Declare: func(value int, withOptional bool) string {
			return AWSDocument("ScalingPolicy", "'scale/out now'", lines(value, withOptional))
		},
		Edit: func(w *World, value int) { w.PutPolicy(Operator, "scale/out now", lines(value, false)) },
		Read: func(w *World) any {
			live := w.Policy(group, "scale/out now")
			if live == nil {
				return nil
			}
			live.Alarms = nil
			// The simulator turns the steps round at every write.
			slices.SortFunc(live.StepAdjustments, func(a, b types.StepAdjustment) int {
				return int(*a.MetricIntervalLowerBound - *b.MetricIntervalLowerBound)
			})
			return live
		},
	}
}

const tracked = "policyType: TargetTrackingScaling\ntargetTrackingConfiguration:\n  targetValue: %d\n  "

// MetricMath is a list of metric queries, in YAML.
const MetricMath = `[{id: load, returnData: false, metricStat: {stat: Sum, metric: {namespace: Shop, metricName: Jobs, dimensions: [{name: b, value: "1"}, {name: a, value: x}]}}},
    {id: each, expression: load / 2, returnData: true}]`

func policySubjects(site Site) []Subject {
	group := site.Named("web")
	return []Subject{
		policySubject(group, "simple", "adjustmentType: ChangeInCapacity\nscalingAdjustment: %d\n%s", "scalingAdjustment", "cooldown"),
		policySubject(group, "step", `policyType: StepScaling
adjustmentType: PercentChangeInCapacity
minAdjustmentMagnitude: 2
stepAdjustments:
- {metricIntervalLowerBound: 0, metricIntervalUpperBound: 10.5, scalingAdjustment: 0}
- {metricIntervalLowerBound: 10.5, scalingAdjustment: %d}
%s`, "stepAdjustments[10.5].scalingAdjustment", "estimatedInstanceWarmup"),
		policySubject(group, "predefined metric", tracked+"predefinedMetricSpecification: {predefinedMetricType: ASGAverageNetworkIn}\n%s",
			"targetTrackingConfiguration.targetValue", "estimatedInstanceWarmup"),
		policySubject(group, "custom metric", tracked+"customizedMetricSpecification: {namespace: Shop, metricName: Jobs, statistic: Average, period: 10}\n%s",
			"targetTrackingConfiguration.targetValue", "estimatedInstanceWarmup"),
		policySubject(group, "metric math", tracked+"customizedMetricSpecification: {metrics: "+MetricMath+"}\n%s",
			"targetTrackingConfiguration.targetValue", "estimatedInstanceWarmup"),
		policySubject(group, "predictive", `policyType: PredictiveScaling
predictiveScalingConfiguration:
  metricSpecifications: [{targetValue: %d, predefinedMetricPairSpecification: {predefinedMetricType: ASGCPUUtilization}}]
  %s`, "predictiveScalingConfiguration.metricSpecifications[0].targetValue", "predictiveScalingConfiguration.schedulingBufferTime"),
	}
}

// Weekdays returns the spec of a schedule of the group "web", with or without a minimum.
func Weekdays(most int, withMinimum bool) string { return weekdays("web", most, withMinimum) }

func weekdays(group string, most int, withMinimum bool) string {
	return fmt.Sprintf("autoScalingGroupName: %s\nrecurrence: 0 7 * * 1-5\ntimeZone: Europe/Berlin\nmaxSize: %d\n%s", group, most, when(withMinimum, "minSize: 0"))
}
