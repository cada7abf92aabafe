package aws

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"

	"github.com/scalesync/scalesync/internal/policy"
)

func (c *client) targetPause(ctx context.Context, arn string) (*policy.Pause, error) {
	tagged, err := c.application.ListTagsForResource(ctx, &applicationautoscaling.ListTagsForResourceInput{ResourceARN: &arn})
	if isNotFound(err) {
		return nil, nil // it has just been deregistered, which a write finds out
	} else if err != nil {
		return nil, explain(err)
	}
	return policy.PauseIn(tagged.Tags), nil
}

// setPause tags the target, which covers its policies and scheduled actions. Unlike
// registering it with tags, that moves no capacity.
func (s application) setPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	if !isWellFormed(ref) {
		return "", nil, errTargetID
	}
	c, target := s.client.Load(), targetOf(ref)
	name := fmt.Sprintf("scalable target %s (%s)", target.resourceID, target.dimension)
	item, err := c.readApp(ctx, target.ref())
	switch {
	case err != nil:
		return "", nil, err
	case item == nil:
		return "", nil, errors.New("there is no " + name)
	case item.Err != nil:
		return "", nil, item.Err
	}
	covers, arn := "the "+name+", with its policies, their alarms and its scheduled actions", item.Native.(*record).arn
	switch {
	case arn == "" && pause == nil:
		return covers, nil, nil
	case arn == "":
		return "", nil, fmt.Errorf("a pause is a tag, and the %s cannot be tagged: it has no ARN, as targets from before March 2023 may not. "+
			"Commit the annotation %s for the fields to leave alone", name, policy.IgnoreKey)
	}
	if former, err = c.targetPause(ctx, arn); err != nil {
		return "", nil, err
	}
	if pause == nil {
		_, err = c.application.UntagResource(ctx, &applicationautoscaling.UntagResourceInput{ResourceARN: &arn, TagKeys: pauseKeys})
	} else {
		_, err = c.application.TagResource(ctx, &applicationautoscaling.TagResourceInput{ResourceARN: &arn, Tags: pauseTags(pause)})
	}
	return covers, former, explain(err)
}
