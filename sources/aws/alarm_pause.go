package aws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/scalesync/scalesync/internal/policy"
)

func (c *client) alarmPause(ctx context.Context, arn string) (*policy.Pause, error) {
	tagged, err := c.alarms.ListTagsForResource(ctx, &cloudwatch.ListTagsForResourceInput{ResourceARN: &arn})
	if isNotFound(err) {
		return nil, nil // it has just been deleted, which a write finds out
	} else if err != nil {
		return nil, explain(err)
	}
	tags := map[string]string{}
	for _, tag := range tagged.Tags {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return policy.PauseIn(tags), nil
}

func (s *cloudWatch) setPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	c := s.client.Load()
	alarms, err := c.describeAlarms(ctx, &pager{}, alarmsNamed(ref))
	switch {
	case err != nil:
		return "", nil, explain(err)
	case len(alarms) == 0:
		return "", nil, fmt.Errorf("there is no alarm %q; to keep it from being created, pause its policy", ref.Name)
	case alarmOwner(ref.Name) != "":
		return "", nil, fmt.Errorf("%s generates this alarm, and scalesync never writes it; pause its policy", alarmOwner(ref.Name))
	}
	arn := alarms[0].AlarmArn
	if former, err = c.alarmPause(ctx, aws.ToString(arn)); err != nil {
		return "", nil, err
	}
	if pause == nil && former == nil {
		return "the alarm " + ref.Name, nil, s.checkNotPausedWithPolicy(ctx, ref)
	} else if pause == nil {
		_, err = c.alarms.UntagResource(ctx, &cloudwatch.UntagResourceInput{ResourceARN: arn, TagKeys: pauseKeys})
	} else {
		input := &cloudwatch.TagResourceInput{ResourceARN: arn}
		for _, key := range pauseKeys {
			input.Tags = append(input.Tags, types.Tag{Key: &key, Value: new(pauseTags(pause)[key])})
		}
		_, err = c.alarms.TagResource(ctx, input)
	}
	return "the alarm " + ref.Name, former, explain(err)
}

// checkNotPausedWithPolicy fails where resuming an alarm would leave it paused. Someone who
// may not read its policies is not told.
func (s *cloudWatch) checkNotPausedWithPolicy(ctx context.Context, ref policy.Ref) error {
	var facts policy.Facts
	if item, _ := s.Read(ctx, ref, nil); item != nil && s.inheritFacts(ctx, policiesOf(item.Spec), &facts) == nil && facts.Pause != nil {
		return fmt.Errorf("it has no pause of its own, and is paused with %s; resume that", facts.PausedWith)
	}
	return nil
}
