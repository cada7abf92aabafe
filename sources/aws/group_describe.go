package aws

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

const pageSize = 100

// describe adds one resource to found if it exists, or all of a kind if ref has
// no name.
func (c *client) describe(ctx context.Context, ref policy.Ref, found poll.Listing) (err error) {
	var group *string
	var names []string
	if ref.Name != "" {
		group, names = &ref.Scope, []string{ref.Name}
	}
	switch ref.Kind {
	case groupKind.Name:
		err = c.describeGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names}, found)
	case policyKind.Name:
		err = c.describePolicies(ctx, &pager{}, group, names, found)
	case scheduleKind.Name:
		err = c.describeSchedules(ctx, group, names, found)
	}
	if ref.Name != "" && isNotFound(err) {
		return nil
	}
	return explain(err)
}

func (c *client) describeGroups(ctx context.Context, input *autoscaling.DescribeAutoScalingGroupsInput, found poll.Listing) error {
	input.MaxRecords, input.IncludeInstances = aws.Int32(pageSize), new(false)
	return eachPage(ctx, &pager{}, autoscaling.NewDescribeAutoScalingGroupsPaginator(c.scaling, input), func(page *autoscaling.DescribeAutoScalingGroupsOutput) {
		for _, group := range page.AutoScalingGroups {
			if aws.ToString(group.Status) != "Delete in progress" {
				found.Add(groupRef(aws.ToString(group.AutoScalingGroupName)), func() poll.Item { return groupItem(group) })
			}
		}
	})
}

func groupItem(group types.AutoScalingGroup) poll.Item {
	spec := specOf[groupSpec](groupSpec{group.MinSize, group.MaxSize, group.DefaultCooldown, group.DefaultInstanceWarmup})
	if spec[warmupField] == clearWarmup {
		delete(spec, warmupField)
	}
	r := &record{
		uid: aws.ToString(group.AutoScalingGroupARN), group: aws.ToString(group.AutoScalingGroupName),
		desired: int(aws.ToInt32(group.DesiredCapacity)), tags: map[string]string{}, symptoms: groupSymptoms(group),
	}
	for _, tag := range group.Tags {
		r.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	if group.Operator != nil {
		r.operator = aws.ToString(group.Operator.Principal)
	}
	return poll.Item{Spec: spec, Native: r}
}

func (c *client) describePolicies(ctx context.Context, p *pager, group *string, names []string, found poll.Listing) error {
	input := &autoscaling.DescribePoliciesInput{AutoScalingGroupName: group, PolicyNames: names, MaxRecords: aws.Int32(pageSize)}
	return eachPage(ctx, p, autoscaling.NewDescribePoliciesPaginator(c.scaling, input), func(page *autoscaling.DescribePoliciesOutput) {
		for _, described := range page.ScalingPolicies {
			ref := policy.Ref{Kind: policyKind.Name, Scope: aws.ToString(described.AutoScalingGroupName), Name: aws.ToString(described.PolicyName)}
			r := &record{uid: c.uid(ref), group: ref.Scope, arn: aws.ToString(described.PolicyARN)}
			for _, alarm := range described.Alarms {
				r.alarms = append(r.alarms, aws.ToString(alarm.AlarmName))
			}
			slices.Sort(r.alarms)
			found.Add(ref, func() poll.Item { return poll.Item{Spec: describedPolicy(described), Native: r} })
		}
	})
}

func (c *client) describeSchedules(ctx context.Context, group *string, names []string, found poll.Listing) error {
	input := &autoscaling.DescribeScheduledActionsInput{AutoScalingGroupName: group, ScheduledActionNames: names, MaxRecords: aws.Int32(pageSize)}
	return eachPage(ctx, &pager{}, autoscaling.NewDescribeScheduledActionsPaginator(c.scaling, input), func(page *autoscaling.DescribeScheduledActionsOutput) {
		for _, described := range page.ScheduledUpdateGroupActions {
			ref := policy.Ref{Kind: scheduleKind.Name, Scope: aws.ToString(described.AutoScalingGroupName), Name: aws.ToString(described.ScheduledActionName)}
			r := &record{uid: c.uid(ref), group: ref.Scope, start: aws.ToTime(described.StartTime).UTC()}
			found.Add(ref, func() poll.Item { return poll.Item{Spec: describedSchedule(described), Native: r} })
		}
	})
}
