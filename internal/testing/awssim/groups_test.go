package awssim_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func TestUpdateIsAPatchThatDragsCapacity(t *testing.T) {
	l := newLab(t)
	sizes := func() []int32 {
		g := l.group()
		return []int32{*g.MinSize, *g.DesiredCapacity, *g.MaxSize, int32(len(g.Instances))}
	}
	wantCode(t, l.setMax(3), "")
	wantEqual(t, sizes(), []int32{1, 3, 3, 3})
	wantCode(t, l.update(autoscaling.UpdateAutoScalingGroupInput{MinSize: aws.Int32(5), MaxSize: aws.Int32(9)}), "")
	wantInvalid(t, l.setMax(4), "min bound")
	wantEqual(t, sizes(), []int32{5, 5, 9, 5})

	for size, code := range map[int32]string{7: "", 10: "ValidationError"} {
		_, err := l.client.SetDesiredCapacity(t.Context(),
			&autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: web, DesiredCapacity: &size})
		wantCode(t, err, code)
	}
	wantEqual(t, sizes(), []int32{5, 7, 9, 7})
}

func TestZeroWarmupIsAValueAndMinusOneClears(t *testing.T) {
	l := newLab(t)
	wantCode(t, l.update(autoscaling.UpdateAutoScalingGroupInput{DefaultInstanceWarmup: aws.Int32(0)}), "")
	wantCode(t, l.setMax(20), "")
	wantEqual(t, l.group().DefaultInstanceWarmup, aws.Int32(0))
	wantCode(t, l.update(autoscaling.UpdateAutoScalingGroupInput{DefaultInstanceWarmup: aws.Int32(-1)}), "")
	wantEqual(t, l.group().DefaultInstanceWarmup, nil)
}

func (l *lab) groupNames(in autoscaling.DescribeAutoScalingGroupsInput) []string {
	l.t.Helper()
	out, err := l.client.DescribeAutoScalingGroups(l.t.Context(), &in)
	wantCode(l.t, err, "")
	var names []string
	for _, g := range out.AutoScalingGroups {
		names = append(names, *g.AutoScalingGroupName)
	}
	return names
}

func TestCreateAndDeleteGroup(t *testing.T) {
	l := newLab(t)
	create := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: aws.String("api"), MinSize: aws.Int32(1), MaxSize: aws.Int32(2),
		Tags: []types.Tag{{Key: aws.String("team"), Value: aws.String("shop")}},
	}
	for _, code := range []string{"", "AlreadyExists"} {
		_, err := l.client.CreateAutoScalingGroup(t.Context(), create)
		wantCode(t, err, code)
	}
	byTag := []types.Filter{{Name: aws.String("tag:team"), Values: []string{"shop"}}}
	wantEqual(t, l.groupNames(autoscaling.DescribeAutoScalingGroupsInput{Filters: byTag}), []string{"api"})

	for i, code := range []string{"ResourceInUse", "", "ValidationError"} {
		_, err := l.client.DeleteAutoScalingGroup(t.Context(),
			&autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: aws.String("api"), ForceDelete: aws.Bool(i > 0)})
		wantCode(t, err, code)
	}
	wantEqual(t, l.groupNames(autoscaling.DescribeAutoScalingGroupsInput{}), []string{"web"})
}

func TestTagsAreWrittenAllOrNothing(t *testing.T) {
	l := newLab(t)
	tag := func(group string) types.Tag {
		return types.Tag{ResourceId: &group, ResourceType: aws.String("auto-scaling-group"), Key: aws.String("why"), Value: aws.String("<a & b>")}
	}
	_, err := l.client.CreateOrUpdateTags(t.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{tag("web"), tag("gone")}})
	wantInvalid(t, err, "not found")
	wantEqual(t, l.group().Tags, nil)

	_, err = l.client.CreateOrUpdateTags(t.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{tag("web")}})
	wantCode(t, err, "")
	wantEqual(t, *l.group().Tags[0].Value, "<a & b>")
	_, err = l.client.DeleteTags(t.Context(), &autoscaling.DeleteTagsInput{Tags: []types.Tag{tag("web")}})
	wantCode(t, err, "")
	wantEqual(t, l.group().Tags, nil)
}

func TestOperatorsGroupIsReadOnlyAndCanBeHidden(t *testing.T) {
	l := newLab(t)
	l.AddGroup(awssim.Group{Name: "web", MaxSize: 1, Operator: "eks.amazonaws.com"})
	wantCode(t, l.setMax(2), "AccessDenied")
	wantEqual(t, *l.group().Operator.Principal, "eks.amazonaws.com")
	wantEqual(t, l.groupNames(autoscaling.DescribeAutoScalingGroupsInput{IncludeManagedResources: aws.Bool(false)}), nil)
}
