package aws

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

const (
	// appPageSize is the longest page of targets or actions, and the most targets that one
	// request can name. Policies come ten to a page.
	appPageSize       = 50
	appPolicyPageSize = 10
)

// appQuery selects resources of one kind in a namespace. Each further field narrows it.
type appQuery struct {
	kind      string
	namespace types.ServiceNamespace
	// resourceIDs has at most one, unless the kind is that of targets.
	resourceIDs []string
	dimension   types.ScalableDimension
	names       []string
}

// queryOf returns the query for one resource.
func queryOf(ref policy.Ref) appQuery {
	target := targetOf(ref)
	return appQuery{ref.Kind, target.namespace(), []string{target.resourceID}, target.dimension, []string{ref.Name}}
}

// describeApp adds what a query selects to found.
func (c *client) describeApp(ctx context.Context, p *pager, q appQuery, found poll.Listing) error {
	var resourceID *string
	if len(q.resourceIDs) > 0 {
		resourceID = &q.resourceIDs[0]
	}
	switch q.kind {
	case appPolicyKindName:
		return c.describeAppPolicies(ctx, p, found, &applicationautoscaling.DescribeScalingPoliciesInput{
			ServiceNamespace: q.namespace, ResourceId: resourceID, ScalableDimension: q.dimension, PolicyNames: q.names, MaxResults: aws.Int32(appPolicyPageSize),
		})
	case appScheduleKindName:
		return c.describeAppSchedules(ctx, p, found, &applicationautoscaling.DescribeScheduledActionsInput{
			ServiceNamespace: q.namespace, ResourceId: resourceID, ScalableDimension: q.dimension, ScheduledActionNames: q.names, MaxResults: aws.Int32(appPageSize),
		})
	}
	return c.describeAppTargets(ctx, p, found, &applicationautoscaling.DescribeScalableTargetsInput{
		ServiceNamespace: q.namespace, ResourceIds: q.resourceIDs, ScalableDimension: q.dimension, MaxResults: aws.Int32(appPageSize),
	})
}

func (c *client) describeAppTargets(ctx context.Context, p *pager, found poll.Listing, input *applicationautoscaling.DescribeScalableTargetsInput) error {
	pages := applicationautoscaling.NewDescribeScalableTargetsPaginator(c.application, input)
	return eachPage(ctx, p, pages, func(page *applicationautoscaling.DescribeScalableTargetsOutput) {
		for _, described := range page.ScalableTargets {
			target := scalable{aws.ToString(described.ResourceId), described.ScalableDimension}
			settings := appTargetSpec{described.MinCapacity, described.MaxCapacity, described.SuspendedState, described.RoleARN}
			r := &record{uid: c.uid(target.ref()), arn: aws.ToString(described.ScalableTargetARN)}
			found.Add(target.ref(), func() poll.Item {
				return poll.Item{Spec: target.withoutIdleRole(specOf[appTargetSpec](settings)), Native: r}
			})
		}
	})
}

func (c *client) describeAppPolicies(ctx context.Context, p *pager, found poll.Listing, input *applicationautoscaling.DescribeScalingPoliciesInput) error {
	pages := applicationautoscaling.NewDescribeScalingPoliciesPaginator(c.application, input)
	return eachPage(ctx, p, pages, func(page *applicationautoscaling.DescribeScalingPoliciesOutput) {
		for _, described := range page.ScalingPolicies {
			ref := scalable{aws.ToString(described.ResourceId), described.ScalableDimension}.child(appPolicyKindName, aws.ToString(described.PolicyName))
			r := &record{uid: c.uid(ref), arn: aws.ToString(described.PolicyARN)}
			for _, alarm := range described.Alarms {
				r.alarms = append(r.alarms, aws.ToString(alarm.AlarmName))
			}
			slices.Sort(r.alarms)
			found.Add(ref, func() poll.Item {
				return poll.Item{Spec: sendableAppPolicy(specOf[appPolicySpec](described)), Native: r}
			})
		}
	})
}

func (c *client) describeAppSchedules(ctx context.Context, p *pager, found poll.Listing, input *applicationautoscaling.DescribeScheduledActionsInput) error {
	pages := applicationautoscaling.NewDescribeScheduledActionsPaginator(c.application, input)
	return eachPage(ctx, p, pages, func(page *applicationautoscaling.DescribeScheduledActionsOutput) {
		for _, described := range page.ScheduledActions {
			ref := scalable{aws.ToString(described.ResourceId), described.ScalableDimension}.child(appScheduleKindName, aws.ToString(described.ScheduledActionName))
			found.Add(ref, func() poll.Item {
				settings := appScheduleSpec{described.Schedule, described.Timezone, inSeconds(described.StartTime), inSeconds(described.EndTime), described.ScalableTargetAction}
				return poll.Item{Spec: specOf[appScheduleSpec](settings), Native: &record{uid: c.uid(ref)}}
			})
		}
	})
}

// inSeconds returns a time, which may be nil, as a file's is read.
func inSeconds(at *time.Time) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.UTC().Truncate(time.Second))
}

// readApp returns one resource, or nil if it does not exist.
func (c *client) readApp(ctx context.Context, ref policy.Ref) (*poll.Item, error) {
	found := poll.Listing{}
	err := c.describeApp(ctx, &pager{}, queryOf(ref), found)
	return found[ref], explain(err)
}

// describeChildren adds the policies or the actions of some resources to found, and
// perhaps others, in as few calls as it can.
func (s *session) describeChildren(ctx context.Context, costs *costs, q appQuery, found poll.Listing) error {
	c := s.client.Load()
	return costs.cheapest(s.applicationPace, q.resourceIDs, func(p *pager, resourceID string) error {
		one := appQuery{kind: q.kind, namespace: q.namespace}
		if resourceID != "" {
			one.resourceIDs = []string{resourceID}
		}
		return c.describeApp(ctx, p, one, found)
	})
}
