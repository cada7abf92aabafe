package e2e

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
)

// readApplicationWrite fills in a write to Application Auto Scaling.
func readApplicationWrite(write *Write, request awssim.Request) {
	sent := policy.As[Map](request.Input)
	resource := strings.Split(policy.Dig[string](sent, "ResourceId"), "/")
	if slices.Contains(resource, "") {
		resource = []string{policy.Dig[string](sent, "ResourceId")}
	}
	segments := slices.Concat([]string{policy.Dig[string](sent, "ServiceNamespace")}, resource, []string{policy.Dig[string](sent, "ScalableDimension")})
	write.Ref = policy.NewRef("app-target", segments...)
	for kind, field := range map[string]string{"app-policy": "PolicyName", "app-schedule": "ScheduledActionName"} {
		if name, set := sent[field].(string); set {
			write.Ref = policy.NewRef(kind, append(segments, name)...)
		}
	}
	if strings.HasPrefix(request.Action, "De") {
		write.Action = policy.Delete
		return
	}
	before, after := AWSSettings(request.Replaces), AWSSettings(request.Input)
	switch request.Action {
	case "RegisterScalableTarget":
		// It is a patch, but the three flags go together.
		maps.DeleteFunc(before, func(name string, _ any) bool { return name != "SuspendedState" || after[name] == nil })
	case "PutScheduledAction":
		after["Timezone"] = cmp.Or(after["Timezone"], before["Timezone"])
	}
	write.replaces(request, before, after)
}

var policyARN = regexp.MustCompile(`:scalingPolicy:[^:]+:(?:autoScalingGroupName/(.+)|resource/ecs/(.+)):policyName/(.+)$`)

// readAlarmWrite fills in a write to CloudWatch. Of the applications' policies, it knows
// those of ECS only, since an ARN lacks the dimension.
func readAlarmWrite(write *Write, request awssim.Request) {
	sent := policy.As[Map](request.Input)
	if names := policy.Dig[[]any](sent, "AlarmNames"); request.Action == "DeleteAlarms" {
		write.Ref, write.Action = policy.NewRef("alarm", policy.Dig[string](names[0])), policy.Delete
		return
	}
	write.Ref = policy.NewRef("alarm", policy.Dig[string](sent, "AlarmName"))
	before, after := AWSSettings(request.Replaces), AWSSettings(request.Input)
	// Left out, the datapoints are as many as the periods.
	if after["DatapointsToAlarm"] == nil && before["DatapointsToAlarm"] == before["EvaluationPeriods"] {
		delete(before, "DatapointsToAlarm")
	} else if after["DatapointsToAlarm"] != nil && before != nil {
		before["DatapointsToAlarm"] = cmp.Or(before["DatapointsToAlarm"], before["EvaluationPeriods"])
	}
	write.replaces(request, withPolicyIDs(before), withPolicyIDs(after))
}

// withPolicyIDs moves the policies from an alarm's actions to a list of their IDs.
func withPolicyIDs(alarm Map) Map {
	var ids, others []any
	for _, action := range policy.Dig[[]any](alarm, "AlarmActions") {
		switch parts := policyARN.FindStringSubmatch(action.(string)); {
		case parts == nil:
			others = append(others, action)
		case parts[1] != "":
			ids = append(ids, policy.NewRef("policy", parts[1], parts[3]).String())
		default:
			ids = append(ids, Scalable{parts[2], WebService.Dimension}.Below("app-policy", strings.ReplaceAll(parts[3], "/", "%2F")))
		}
	}
	moved := Map{}
	maps.Copy(moved, alarm)
	moved["Policies"], moved["AlarmActions"] = ids, others
	return moved
}

func readNodeGroupWrite(write *Write, request awssim.Request) {
	sent := policy.As[Map](request.Input)
	write.Ref = policy.NewRef("nodegroup", policy.Dig[string](sent, "clusterName"), policy.Dig[string](sent, "nodegroupName"))
	write.Action, write.Sets = policy.Update, awsNotation.Leaves(sent["scalingConfig"])
}
