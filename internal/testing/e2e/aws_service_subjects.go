package e2e

import (
	"fmt"
	"strings"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

var serviceSubjects = []Subject{
	{
		Name: "scalable target", Kind: "app-target", Field: "maxCapacity", Optional: "suspendedState.dynamicScalingInSuspended",
		Prepare: func(w *World) { w.Sim.AddService("prod", "web", 3) },
		Declare: func(value int, withOptional bool) string {
			return WebService.Target(2, value, when(withOptional, "suspendedState: {dynamicScalingInSuspended: true}"))
		},
		Edit: func(w *World, value int) { w.Register(WebService, fmt.Sprint("maxCapacity: ", value)) },
		Read: func(w *World) any { return w.LiveTarget(WebService) },
	},
	appPolicySubject("tracking", "targetTrackingScalingPolicyConfiguration", "targetValue", "scaleInCooldown", AppTracking),
	appPolicySubject("step", "stepScalingPolicyConfiguration", "stepAdjustments[0].scalingAdjustment", "cooldown", AppStep),
	appPolicySubject("predictive", "predictiveScalingPolicyConfiguration", "metricSpecifications[0].targetValue", "schedulingBufferTime",
		func(value int, more ...string) string {
			return fmt.Sprintf(`policyType: PredictiveScaling
predictiveScalingPolicyConfiguration:
  metricSpecifications: [{targetValue: %d, predefinedMetricPairSpecification: {predefinedMetricType: ECSServiceCPUUtilization}}]
`, value) + indented(more)
		}),
	actionSubject("bound", "scalableTargetAction.minCapacity", func(value int, withOptional bool) string {
		return fmt.Sprintf("timezone: Europe/Berlin\nscalableTargetAction: {maxCapacity: %d%s}", value, when(withOptional, ", minCapacity: 0"))
	}),
	actionSubject("zone", "timezone", func(value int, withOptional bool) string {
		return fmt.Sprintf("endTime: 2199-01-01T00:00:00Z\nscalableTargetAction: {maxCapacity: %d}\n%s", value, when(withOptional, "timezone: Europe/Berlin"))
	}),
	alarmSubject("single metric", "datapointsToAlarm: 1", QueueMetric),
	alarmSubject("metric math", "treatMissingData: breaching", func(threshold int) string {
		return fmt.Sprintf("metrics: %s\nevaluationPeriods: 2\ncomparisonOperator: GreaterThanThreshold\nthreshold: %d",
			strings.Replace(MetricMath, "stat: Sum", "stat: Sum, period: 300", 1), threshold)
	}),
	{
		Name: "node group", Kind: "nodegroup", NeverDeleted: true, Field: "maxSize",
		Prepare: func(w *World) {
			w.Sim.AddNodeGroup(awssim.NodeGroup{Cluster: "prod", Name: "general", MinSize: 1, MaxSize: 10, DesiredSize: 3})
		},
		Declare: func(value int, _ bool) string { return NodeGroupBounds(1, value) },
		Edit:    func(w *World, value int) { w.UpdateNodeGroup(fmt.Sprint("maxSize: ", value)) },
		Read:    func(w *World) any { return w.NodeGroup().ScalingConfig },
	},
}

func addWebTarget(w *World) { w.AddTarget(WebService, 2, 20, 3) }

func appPolicySubject(name, configuration, field, optional string, spec func(value int, more ...string) string) Subject {
	const policyName = "scale/out: $now"
	return Subject{
		Name: "application " + name + " policy", Kind: "app-policy", Field: configuration + "." + field, Optional: configuration + "." + optional,
		Prepare: addWebTarget,
		Declare: func(value int, withOptional bool) string {
			return WebService.Policy("'"+policyName+"'", spec(value, when(withOptional, optional+": 0")))
		},
		Edit: func(w *World, value int) { w.PutAppPolicy(WebService, "'"+policyName+"'", spec(value)) },
		Read: func(w *World) any {
			live := w.AppPolicy(WebService, policyName)
			if live != nil {
				live.Alarms = nil // target tracking makes new ones at every write
			}
			return live
		},
	}
}

func actionSubject(name, optional string, spec func(value int, withOptional bool) string) Subject {
	const schedule = "schedule: cron(0 7 ? * MON-FRI *)"
	return Subject{
		Name: "application schedule's " + name, Kind: "app-schedule", Field: "scalableTargetAction.maxCapacity", Optional: optional,
		Prepare: addWebTarget,
		Declare: func(value int, withOptional bool) string {
			return WebService.Action("morning", schedule, spec(value, withOptional))
		},
		Edit: func(w *World, value int) { w.PutAction(WebService, "morning", schedule, spec(value, false)) },
		Read: func(w *World) any { return w.Action(WebService, "morning") },
	}
}

func alarmSubject(name, optional string, settings func(threshold int) string) Subject {
	return Subject{
		Name: name + " alarm", Kind: "alarm", Field: "threshold", Optional: strings.Split(optional, ":")[0],
		Prepare: func(w *World) { w.PutPolicy(Operator, "out", Simple(1)) },
		Declare: func(value int, withOptional bool) string {
			return AWSDocument("Alarm", "queue", "policies: [policy/web/out]", settings(value), when(withOptional, optional))
		},
		Edit: func(w *World, value int) {
			w.PutAlarm("queue", w.Alarm("queue").AlarmActions, settings(value), when(w.Alarm("queue").TreatMissingData != nil, "treatMissingData: missing"))
		},
		Read: func(w *World) any {
			live := w.Alarm("queue")
			if live != nil {
				live.AlarmConfigurationUpdatedTimestamp = nil
			}
			return live
		},
	}
}
