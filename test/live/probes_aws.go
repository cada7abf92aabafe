package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	apptypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	alarmtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var awsProbes = []probe{
	{
		name: "policy-replaced", claim: "PutScalingPolicy clears a field that it omits", want: `null`,
		observe: func(w *e2e.World) any {
			putPolicy(w, "replaced", 1, "cooldown: 45")
			return putPolicy(w, "replaced", 2, "").Cooldown
		},
	},
	{
		name: "policy-arn", claim: "an updated policy keeps its ARN, and so its alarms", want: `true`,
		observe: func(w *e2e.World) any {
			return *putPolicy(w, "named", 1, "").PolicyARN == *putPolicy(w, "named", 2, "").PolicyARN
		},
	},
	{
		name: "policy-warmup", claim: "a policy's absent warmup stays absent, and 0 stays 0", want: `[null,0]`,
		observe: func(w *e2e.World) any {
			warmupOf := func(name, line string) *int32 {
				group := w.Site.Named("web")
				w.PutPolicy(e2e.Operator, name, "autoScalingGroupName: "+group, "policyType: StepScaling", "adjustmentType: ChangeInCapacity",
					"stepAdjustments: [{metricIntervalLowerBound: 0, scalingAdjustment: 1}]", line)
				return awaitRead(w, func() *types.ScalingPolicy { return w.Policy(group, name) }, always).EstimatedInstanceWarmup
			}
			return []*int32{warmupOf("absent", ""), warmupOf("zero", "estimatedInstanceWarmup: 0")}
		},
	},
	{
		name: "group-patched", claim: "UpdateAutoScalingGroup keeps a field that it omits", want: `45`,
		observe: func(w *e2e.World) any {
			updateGroup(w, 1, "defaultCooldown: 45")
			return updateGroup(w, 2, "").DefaultCooldown
		},
	},
	{
		name: "group-warmup", claim: "a default warmup of -1 removes it", want: `true`,
		observe: func(w *e2e.World) any {
			updateGroup(w, 3, "defaultInstanceWarmup: 45")
			warmup := updateGroup(w, 4, "defaultInstanceWarmup: -1").DefaultInstanceWarmup
			return warmup == nil || *warmup == -1
		},
	},
	{
		name: "schedule-replaced", claim: "PutScheduledUpdateGroupAction clears a size that it omits", want: `null`,
		observe: func(w *e2e.World) any {
			group := w.Site.Named("web")
			w.PutSchedule(e2e.Operator, "replaced", "autoScalingGroupName: "+group, "recurrence: 0 7 * * 1", "maxSize: 1", "minSize: 0")
			w.PutSchedule(e2e.Operator, "replaced", "autoScalingGroupName: "+group, "recurrence: 0 7 * * 1", "maxSize: 0")
			read := func() *types.ScheduledUpdateGroupAction { return w.Schedule(group, "replaced") }
			return awaitRead(w, read, func(s *types.ScheduledUpdateGroupAction) bool { return *s.MaxSize == 0 }).MinSize
		},
	},
	{
		name: "missing-group", claim: `a write to a missing group gets ValidationError with "not found"`, want: `["ValidationError",true]`,
		observe: func(w *e2e.World) any {
			input := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: new(w.Site.Named("missing"))}
			_, err := w.Scaling(e2e.Operator).UpdateAutoScalingGroup(w.T.Context(), input)
			code := codeOf(w, err)
			return []any{code, code != "" && strings.Contains(err.Error(), "not found")}
		},
	},
	{
		name: "target-patched", claim: "RegisterScalableTarget keeps the suspensions when it is sent none", want: `true`,
		observe: func(w *e2e.World) any {
			register(w, 1, "suspendedState: {dynamicScalingInSuspended: true, dynamicScalingOutSuspended: true, scheduledScalingSuspended: true}")
			return register(w, 2, "").SuspendedState.DynamicScalingInSuspended
		},
	},
	{
		name: "app-policy-replaced", claim: "an application policy loses a member that a Put omits", want: `true`,
		observe: func(w *e2e.World) any {
			service := needTarget(w)
			w.PutAppPolicy(service, "replaced", e2e.AppStep(1, "cooldown: 45"))
			w.PutAppPolicy(service, "replaced", e2e.AppStep(2))
			live := awaitRead(w, func() *apptypes.ScalingPolicy { return w.AppPolicy(service, "replaced") }, func(p *apptypes.ScalingPolicy) bool {
				return *p.StepScalingPolicyConfiguration.StepAdjustments[0].ScalingAdjustment == 2
			})
			return aws.ToInt32(live.StepScalingPolicyConfiguration.Cooldown) != 45
		},
	},
	{
		name: "action-bound", claim: "an application schedule loses a bound that a Put omits", want: `null`,
		observe: func(w *e2e.World) any {
			putAction(w, "bound", 1, "minCapacity: 0", "")
			return putAction(w, "bound", 2, "", "").ScalableTargetAction.MinCapacity
		},
	},
	{
		name: "action-times", claim: "an application schedule loses an end time that a Put omits", want: `null`,
		observe: func(w *e2e.World) any {
			putAction(w, "times", 1, "", "endTime: "+time.Now().UTC().AddDate(1, 0, 0).Format(time.RFC3339))
			return putAction(w, "times", 2, "", "").EndTime
		},
	},
	{
		name: "alarm-replaced", claim: "PutMetricAlarm clears a field that it omits", want: `true`,
		observe: func(w *e2e.World) any {
			putAlarm(w, "replaced", 1, "treatMissingData: ignore")
			return aws.ToString(putAlarm(w, "replaced", 2, "").TreatMissingData) != "ignore"
		},
	},
	{
		name: "alarm-tags", claim: "PutMetricAlarm keeps an alarm's tags, and so its pause", want: `[{"Key":"note","Value":"kept"}]`,
		observe: func(w *e2e.World) any {
			putAlarm(w, "tagged", 1, "tags: [{key: note, value: kept}]")
			return e2e.Call(w, w.CloudWatch().ListTagsForResource, "resourceARN: "+*putAlarm(w, "tagged", 2, "").AlarmArn).Tags
		},
	},
	{
		name: "omitted-flag", claim: "does a SuspendedState reset the flags that it omits?",
		observe: func(w *e2e.World) any {
			register(w, 3, "suspendedState: {dynamicScalingInSuspended: true}")
			return !aws.ToBool(register(w, 4, "suspendedState: {dynamicScalingOutSuspended: true}").SuspendedState.DynamicScalingInSuspended)
		},
	},
	{
		name: "past-start", claim: "is an application schedule with a past start refused?",
		observe: func(w *e2e.World) any {
			_, err := w.Application().PutScheduledAction(w.T.Context(), e2e.Input[applicationautoscaling.PutScheduledActionInput](w, needTarget(w).Names(),
				"scheduledActionName: past", weekly, "startTime: 2020-01-01T00:00:00Z", "scalableTargetAction: {maxCapacity: 1}"))
			if codeOf(w, err) != "ValidationException" {
				w.Must(err)
			}
			return err != nil
		},
	},
	{name: "cloudtrail", claim: "CloudTrail has a write under the request ID of its reply", want: `true`, observe: observeCloudTrail},
	{name: "clamping", claim: "new bounds drag a group's or a service's capacity along", notRun: needsLoad},
	{name: "node-group-bounds", claim: "EKS refuses bounds that exclude the desired size", notRun: "it needs an EKS cluster, which costs money"},
}

const weekly = "schedule: cron(0 7 ? * MON *)"

func always[T any](*T) bool { return true }

// codeOf returns that of AWS's refusal, or "" for a success. A refusal of the caller answers no probe.
func codeOf(w *e2e.World, err error) string {
	refusal, refused := errors.AsType[smithy.APIError](err)
	if !refused || strings.HasPrefix(refusal.ErrorCode(), "AccessDenied") || strings.HasPrefix(refusal.ErrorCode(), "Throttling") {
		w.Must(err)
		return ""
	}
	return refusal.ErrorCode()
}

// The functions below make a write with some number, and return the first read that has it.

func putPolicy(w *e2e.World, name string, adjustment int32, more string) *types.ScalingPolicy {
	w.PutPolicy(e2e.Operator, name, w.Site.Simple(int(adjustment)), more)
	read := func() *types.ScalingPolicy { return w.Policy(w.Site.Named("web"), name) }
	return awaitRead(w, read, func(p *types.ScalingPolicy) bool { return *p.ScalingAdjustment == adjustment })
}

func updateGroup(w *e2e.World, grace int32, more string) *types.AutoScalingGroup {
	w.UpdateGroup(e2e.Operator, w.Site.Named("web"), fmt.Sprint("healthCheckGracePeriod: ", grace), more)
	read := func() *types.AutoScalingGroup { return new(w.Group(w.Site.Named("web"))) }
	return awaitRead(w, read, func(g *types.AutoScalingGroup) bool { return aws.ToInt32(g.HealthCheckGracePeriod) == grace })
}

func register(w *e2e.World, most int32, more string) *apptypes.ScalableTarget {
	service := needTarget(w)
	w.Register(service, fmt.Sprint("maxCapacity: ", most), more)
	read := func() *apptypes.ScalableTarget { return w.LiveTarget(service) }
	return awaitRead(w, read, func(t *apptypes.ScalableTarget) bool { return *t.MaxCapacity == most })
}

func putAction(w *e2e.World, name string, most int32, otherBound, more string) *apptypes.ScheduledAction {
	service := needTarget(w)
	w.PutAction(service, name, weekly, fmt.Sprintf("scalableTargetAction: {maxCapacity: %d, %s}", most, otherBound), more)
	read := func() *apptypes.ScheduledAction { return w.Action(service, name) }
	return awaitRead(w, read, func(a *apptypes.ScheduledAction) bool { return *a.ScalableTargetAction.MaxCapacity == most })
}

func putAlarm(w *e2e.World, name string, threshold int, more string) *alarmtypes.MetricAlarm {
	w.PutAlarm(w.Site.Named(name), nil, e2e.QueueMetric(threshold), more)
	read := func() *alarmtypes.MetricAlarm { return w.Alarm(w.Site.Named(name)) }
	return awaitRead(w, read, func(a *alarmtypes.MetricAlarm) bool { return *a.Threshold == float64(threshold) })
}

func needTarget(w *e2e.World) e2e.Scalable {
	if w.LiveTarget(w.Site.WebService()) == nil {
		w.AddWebTarget()
	}
	return w.Site.WebService()
}

func observeCloudTrail(w *e2e.World) any {
	name, since := w.Site.Named("logged"), time.Now().Add(-5*time.Minute)
	reply := e2e.Call(w, w.Scaling(e2e.Operator).PutScalingPolicy, "policyName: "+name, w.Site.Simple(1))
	id, _ := middleware.GetRequestIDMetadata(reply.ResultMetadata)
	trail := cloudtrail.NewFromConfig(w.AWSConfig(e2e.Operator))
	input := e2e.Input[cloudtrail.LookupEventsInput](w, "lookupAttributes: [{attributeKey: EventName, attributeValue: PutScalingPolicy}]")
	input.StartTime = &since
	return awaitLog(w, id, func() (ids []string) {
		for _, page := range e2e.Pages(w, cloudtrail.NewLookupEventsPaginator(trail, input)) {
			for _, event := range page.Events {
				if record := policy.As[e2e.Map](json.RawMessage(*event.CloudTrailEvent)); policy.Dig[string](record, "requestParameters", "policyName") == name {
					ids = append(ids, policy.Dig[string](record, "requestID"))
				}
			}
		}
		return ids
	})
}
