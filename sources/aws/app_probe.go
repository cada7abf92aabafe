package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

const appPrefix = "application-autoscaling:"

var appOperations = map[string]struct{ describe, put, remove string }{
	appTargetKindName:   {"DescribeScalableTargets", "RegisterScalableTarget", "DeregisterScalableTarget"},
	appPolicyKindName:   {"DescribeScalingPolicies", "PutScalingPolicy", "DeleteScalingPolicy"},
	appScheduleKindName: {"DescribeScheduledActions", "PutScheduledAction", "DeleteScheduledAction"},
}

var countOperations = map[types.ServiceNamespace]string{"ecs": "ecs:DescribeServices", "dynamodb": "dynamodb:DescribeTable"}

// probe aims its writes at an ECS service that does not exist, whatever the namespace, and
// registers it with no bounds. AWS checks the permission first, and then refuses.
func (s application) probe(ctx context.Context, p *prober) {
	c, kinds := s.client.Load(), p.kindsOf(s)
	nowhere := scalable{"service/" + p.nowhere + "/" + p.nowhere, types.ScalableDimensionECSServiceDesiredCount}
	for _, kind := range s.Related(kinds) {
		ref, names := nowhere.child(kind, p.nowhere), appOperations[kind]
		if kind == appTargetKindName {
			ref = nowhere.ref()
		}
		p.read(appPrefix+names.describe, c.describeApp(ctx, &pager{}, queryOf(ref), poll.Listing{}))
		p.writes(kind, appPrefix, names.put, names.remove, func(action policy.Action) error {
			_, err := s.sendOnce(ctx, policy.Write{Action: action, Live: policy.Live{Ref: ref}}, policy.Spec{})
			return err
		})
	}
	c.probeTargetTags(ctx, p)
	i := slices.IndexFunc(p.Refs, func(ref policy.Ref) bool { return ref.Kind == appTargetKindName && s.Holds(ref) })
	if i < 0 {
		return
	}
	if _, err := s.Count(ctx, p.Refs[i], nil); errors.Is(err, policy.ErrNoTarget) {
		p.read(countOperations[s.namespace], nil)
	} else if !errors.Is(err, policy.ErrNoCount) {
		p.read(countOperations[s.namespace], err)
	}
	if p.Write {
		p.add(policy.Finding{
			What: fmt.Sprintf("let Application Auto Scaling change %s resources", s.namespace), Optional: true,
			Err:  errors.New("not tried: AWS checks this only when a real target is registered, which moves its capacity"),
			Mend: "see that the principal has the permissions that docs/aws-services.md lists for this namespace; a missing one shows as ValidationException",
		})
	}
}

func (c *client) probeTargetTags(ctx context.Context, p *prober) {
	arn := fmt.Sprintf("arn:%s:application-autoscaling:%s:%s:scalable-target/%s", c.partition(), c.region, c.account, p.nowhere)
	_, err := c.application.ListTagsForResource(ctx, &applicationautoscaling.ListTagsForResourceInput{ResourceARN: &arn})
	p.add(writeFinding(appPrefix+"ListTagsForResource", err))
}
