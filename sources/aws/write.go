package aws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/scalesync/scalesync/internal/policy"
)

func (s autoScaling) Send(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	if write.Action == policy.Create {
		spec = withoutPastStart(spec, time.Now())
	}
	metadata, err := s.client.Load().send(ctx, write, spec)
	if err != nil && mayHaveApplied(err) {
		return "", fmt.Errorf("%w: %w", policy.ErrUnknown, explain(err))
	} else if err != nil {
		return "", explain(err)
	}
	requestID, _ = awsmiddleware.GetRequestIDMetadata(metadata)
	return requestID, nil
}

func (c *client) send(ctx context.Context, write policy.Write, spec policy.Spec) (middleware.Metadata, error) {
	ref := write.Live.Ref
	var metadata middleware.Metadata
	// The outputs share no interface, so the metadata is taken from the stack.
	keep := autoscaling.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("KeepMetadata",
			func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (out middleware.InitializeOutput, _ middleware.Metadata, err error) {
				out, metadata, err = next.HandleInitialize(ctx, in)
				return out, metadata, err
			}), middleware.Before)
	})
	var err error
	switch deletes := write.Action == policy.Delete; {
	case ref.Kind == groupKind.Name:
		_, err = c.scaling.UpdateAutoScalingGroup(ctx, groupUpdate(ref, write.Fields), once, keep)
	case ref.Kind == policyKind.Name && deletes:
		_, err = c.scaling.DeletePolicy(ctx, &autoscaling.DeletePolicyInput{AutoScalingGroupName: &ref.Scope, PolicyName: &ref.Name}, once, keep)
	case ref.Kind == policyKind.Name:
		input := policy.As[autoscaling.PutScalingPolicyInput](sendable(pruned(spec)))
		input.AutoScalingGroupName, input.PolicyName = &ref.Scope, &ref.Name
		_, err = c.scaling.PutScalingPolicy(ctx, &input, once, keep)
	case deletes:
		input := autoscaling.DeleteScheduledActionInput{AutoScalingGroupName: &ref.Scope, ScheduledActionName: &ref.Name}
		_, err = c.scaling.DeleteScheduledAction(ctx, &input, once, keep)
	default:
		input := policy.As[autoscaling.PutScheduledUpdateGroupActionInput](spec)
		input.AutoScalingGroupName, input.ScheduledActionName = &ref.Scope, &ref.Name
		_, err = c.scaling.PutScheduledUpdateGroupAction(ctx, &input, once, keep)
	}
	return metadata, err
}

// groupUpdate holds the changed fields only: this call is a true patch.
func groupUpdate(ref policy.Ref, fields []policy.Field) *autoscaling.UpdateAutoScalingGroupInput {
	changed := policy.Spec{groupField: ref.Name}
	for _, field := range fields {
		if changed[field.Path.Last()] = field.To; field.To == nil && field.Path.Is(warmupField) {
			changed[warmupField] = clearWarmup
		}
	}
	return policy.As[*autoscaling.UpdateAutoScalingGroupInput](changed)
}

func mayHaveApplied(err error) bool {
	if _, unsent := errors.AsType[smithy.InvalidParamsError](err); unsent {
		return false
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return false
	}
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	return !ok || response.HTTPStatusCode() < http.StatusBadRequest || response.HTTPStatusCode() >= http.StatusInternalServerError
}

// SetPause tags the group, which covers its policies and schedules.
func (p *provider) SetPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (string, *policy.Pause, error) {
	const longestTag = 256
	group := groupOf(ref)
	if pause != nil && len([]rune(pause.Reason)) > longestTag {
		return "", nil, fmt.Errorf("the reason is longer than the %d characters that a tag holds", longestTag)
	}
	fresh, err := p.Read(ctx, groupRef(group))
	if err != nil {
		return "", nil, err
	}
	if fresh.Spec == nil {
		return "", nil, fmt.Errorf("there is no Auto Scaling group %q", group)
	}
	tag := func(key string) types.Tag {
		return types.Tag{ResourceType: new("auto-scaling-group"), ResourceId: &group, Key: &key}
	}
	until, reason := tag(policy.PauseUntilKey), tag(policy.PauseReasonKey)
	scaling := p.client.Load().scaling
	if pause == nil {
		_, err = scaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: []types.Tag{until, reason}})
	} else {
		until.Value, until.PropagateAtLaunch = &pause.Until, new(false)
		reason.Value, reason.PropagateAtLaunch = &pause.Reason, new(false)
		_, err = scaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{until, reason}})
	}
	return fmt.Sprintf("the group %s, with its policies and schedules", group), fresh.Pause, explain(err)
}
