package aws

import (
	"context"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// probe puts an alarm with no metric, which CloudWatch refuses once it has checked the permission.
func (s *cloudWatch) probe(ctx context.Context, p *prober) {
	c, nowhere := s.client.Load(), alarmRef(p.nowhere)
	_, err := c.describeAlarms(ctx, &pager{}, alarmsNamed(nowhere))
	p.read("cloudwatch:DescribeAlarms", err)
	_, err = c.alarmPause(ctx, fmt.Sprintf("arn:%s:cloudwatch:%s:%s:alarm:%s", c.partition(), c.region, c.account, p.nowhere))
	p.read("cloudwatch:ListTagsForResource", err)
	var policies []policy.Ref
	for _, spec := range p.Specs {
		policies = append(policies, policiesOf(spec)...)
	}
	if i := slices.IndexFunc(policies, func(ref policy.Ref) bool { return ref.Kind == appPolicyKindName }); i >= 0 {
		for _, ref := range []policy.Ref{appParentOf(policies[i]), policies[i]} {
			_, err = c.readApp(ctx, ref)
			p.read(appPrefix+appOperations[ref.Kind].describe, err)
		}
		c.probeTargetTags(ctx, p)
	}
	if slices.ContainsFunc(policies, func(ref policy.Ref) bool { return ref.Kind == policyKind.Name }) {
		p.read("autoscaling:DescribeAutoScalingGroups", c.describe(ctx, groupRef(p.nowhere), poll.Listing{}))
		p.read("autoscaling:DescribePolicies", c.describe(ctx, policy.NewRef(policyKind.Name, p.nowhere, p.nowhere), poll.Listing{}))
	}
	p.writes(alarmKindName, "cloudwatch:", "PutMetricAlarm", "DeleteAlarms", func(action policy.Action) error {
		_, err := s.Send(ctx, policy.Write{Action: action, Live: policy.Live{Ref: nowhere}}, policy.Spec{})
		return err
	})
}
