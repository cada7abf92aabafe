package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/scalesync/scalesync/internal/policy"
)

func (s autoScaling) Send(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	if write.Action == policy.Create {
		spec = withoutPastStart(spec, time.Now())
	}
	scaling, ref, group := s.client.Load().once.scaling, write.Live.Ref, write.Live.Native.(*record).group
	switch deletes := write.Action == policy.Delete; {
	case ref.Kind == groupKind.Name:
		return send(ctx, scaling.UpdateAutoScalingGroup, groupUpdate(group, write.Fields))
	case ref.Kind == policyKind.Name && deletes:
		return send(ctx, scaling.DeletePolicy, &autoscaling.DeletePolicyInput{AutoScalingGroupName: &group, PolicyName: &ref.Name})
	case ref.Kind == policyKind.Name:
		input := policy.As[autoscaling.PutScalingPolicyInput](sendable(normalized(spec)))
		input.AutoScalingGroupName, input.PolicyName = &group, &ref.Name
		return send(ctx, scaling.PutScalingPolicy, &input)
	case deletes:
		return send(ctx, scaling.DeleteScheduledAction, &autoscaling.DeleteScheduledActionInput{AutoScalingGroupName: &group, ScheduledActionName: &ref.Name})
	}
	input := policy.As[autoscaling.PutScheduledUpdateGroupActionInput](spec)
	input.AutoScalingGroupName, input.ScheduledActionName = &group, &ref.Name
	return send(ctx, scaling.PutScheduledUpdateGroupAction, &input)
}

// groupUpdate holds the changed fields only: this call is a true patch.
func groupUpdate(group string, fields []policy.Field) *autoscaling.UpdateAutoScalingGroupInput {
	changed := policy.Spec{groupField: group}
	for _, field := range fields {
		changed[field.Path.Last()] = field.To
		if field.To == nil && field.Path.Is(warmupField) {
			changed[warmupField] = clearWarmup
		}
	}
	return policy.As[*autoscaling.UpdateAutoScalingGroupInput](changed)
}
