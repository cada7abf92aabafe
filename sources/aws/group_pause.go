package aws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
)

// setPause tags the group, which covers its policies and schedules.
func (s autoScaling) setPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	c := s.client.Load()
	group, err := c.findGroup(ctx, groupOf(ref), s.options.GroupNameTag)
	if err != nil {
		return "", nil, err
	}
	tag := func(key string) types.Tag {
		return types.Tag{ResourceType: new("auto-scaling-group"), ResourceId: &group.group, Key: &key}
	}
	until, reason := tag(policy.PauseUntilKey), tag(policy.PauseReasonKey)
	if pause == nil {
		_, err = c.scaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: []types.Tag{until, reason}})
	} else {
		until.Value, until.PropagateAtLaunch = &pause.Until, new(false)
		reason.Value, reason.PropagateAtLaunch = &pause.Reason, new(false)
		_, err = c.scaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{until, reason}})
	}
	return fmt.Sprintf("the group %s, with its policies and schedules", group.group), policy.PauseIn(group.tags), explain(err)
}
