package e2e

import (
	"fmt"
	"maps"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func serviceSubjects(site Site) []Subject {
	service := site.WebService()
	return []Subject{
		{
			Name: "scalable target", Kind: "app-target", Field: "maxCapacity", Optional: "suspendedState.dynamicScalingInSuspended",
			Prepare: (*World).AddWebService,
			Declare: func(value int, withOptional bool) string {
				return service.Target(site.floor(2), value, when(withOptional, "suspendedState: {dynamicScalingInSuspended: true}"))
			},
			Edit: func(w *World, value int) { w.Register(service, fmt.Sprint("maxCapacity: ", value)) },
			Read: func(w *World) any { return w.LiveTarget(service) },
		},
		appPolicySubject(service, "tracking", "targetTrackingScalingPolicyConfiguration", "targetValue", "scaleInCooldown", AppTracking),
		appPolicySubject(service, "step", "stepScalingPolicyConfiguration", "stepAdjustments[0].scalingAdjustment", "cooldown", AppStep),
		appPolicySubject(service, "predictive", "predictiveScalingPolicyConfiguration", "metricSpecifications[0].targetValue", "schedulingBufferTime",
			func(value int, more ...string) string {
				return fmt.Sprintf(`policyType: PredictiveScaling
predictiveScalingPolicyConfiguration:
  metricSpecifications: [{targetValue: %d, predefinedMetricPairSpecification: {predefinedMetricType: ECSServiceCPUUtilization}}]
`, value) + indented(more)
			}),
		actionSubject(service, "bound", "scalableTargetAction.minCapacity", func(value int, withOptional bool) string {
			return fmt.Sprintf("timezone: Europe/Berlin\nscalableTargetAction: {maxCapacity: %d%s}", value, when(withOptional, ", minCapacity: 0"))
		}),
		actionSubject(service, "zone", "timezone", func(value int, withOptional bool) string {
			return fmt.Sprintf("endTime: 2199-01-01T00:00:00Z\nscalableTargetAction: {maxCapacity: %d}\n%s", value, when(withOptional, "timezone: Europe/Berlin"))
		}),
		alarmSubject(site, "single metric", "datapointsToAlarm: 1", QueueMetric),
		alarmSubject(site, "metric math", "treatMissingData: breaching", func(threshold int) string {
			return fmt.Sprintf("metrics: %s\nevaluationPeriods: 2\ncomparisonOperator: GreaterThanThreshold\nthreshold: %d",
				strings.Replace(MetricMath, "stat: Sum", "stat: Sum, period: 300", 1), threshold)
		}),
		{
			Name: "node group", Kind: "nodegroup", NeverDeleted: true, Field: "maxSize",
			NotLive: "it needs an EKS cluster, which costs money",
			Prepare: func(w *World) {
				w.Sim.AddNodeGroup(awssim.NodeGroup{Cluster: "prod", Name: "general", MinSize: 1, MaxSize: 10, DesiredSize: 3})
			},
			Declare: func(value int, _ bool) string { return NodeGroupBounds(1, value) },
			Edit:    func(w *World, value int) { w.UpdateNodeGroup(fmt.Sprint("maxSize: ", value)) },
			Read:    func(w *World) any { return w.NodeGroup().ScalingConfig },
		},
	}
}

func appPolicySubject(service Scalable, name, configuration, field, optional string, spec func(value int, more ...string) string) Subject {
	const policyName = "scale/out: $now"
	return Subject{
		Name: "application " + name + " policy", Kind: "app-policy", Field: configuration + "." + field, Optional: configuration + "." + optional,
		Prepare: (*World).AddWebTarget,
		Declare: func(value int, withOptional bool) string {
			return service.Policy("'"+policyName+"'", spec(value, when(withOptional, optional+": 0")))
		},
		Edit: func(w *World, value int) { w.PutAppPolicy(service, "'"+policyName+"'", spec(value)) },
		Read: func(w *World) any {
			live := w.AppPolicy(service, policyName)
			if live != nil {
				live.Alarms = nil // target tracking makes new ones at every write
			}
			return live
		},
	}
}

func actionSubject(service Scalable, name, optional string, spec func(value int, withOptional bool) string) Subject {
	const schedule = "schedule: cron(0 7 ? * MON-FRI *)"
	return Subject{
		Name: "application schedule's " + name, Kind: "app-schedule", Field: "scalableTargetAction.maxCapacity", Optional: optional,
		Prepare: (*World).AddWebTarget,
		Declare: func(value int, withOptional bool) string {
			return service.Action("morning", schedule, spec(value, withOptional))
		},
		Edit: func(w *World, value int) { w.PutAction(service, "morning", schedule, spec(value, false)) },
		Read: func(w *World) any { return w.Action(service, "morning") },
	}
}

func alarmSubject(site Site, name, optional string, settings func(threshold int) string) Subject {
	alarm := site.Named("queue")
	return Subject{
		Name: name + " alarm", Kind: "alarm", Field: "threshold", Optional: strings.Split(optional, ":")[0],
		Prepare: func(w *World) { w.PutPolicy(Operator, "out", site.Simple(1)) },
		Declare: func(value int, withOptional bool) string {
			return AWSDocument("Alarm", alarm, "policies: [policy/"+site.Named("web")+"/out]", settings(value), when(withOptional, optional))
		},
		Edit: func(w *World, value int) {
			w.PutAlarm(alarm, w.Alarm(alarm).AlarmActions, settings(value), when(w.Alarm(alarm).TreatMissingData != nil, "treatMissingData: missing"))
		},
		Read: func(w *World) any {
			live := policy.As[Map](w.Alarm(alarm))
			// CloudWatch evaluates an alarm whenever it likes.
			maps.DeleteFunc(live, func(name string, _ any) bool {
				return strings.HasPrefix(name, "State") || name == "EvaluationState" || name == "AlarmConfigurationUpdatedTimestamp"
			})
			return live
		},
	}
}
