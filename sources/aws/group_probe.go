package aws

import (
	"context"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// probe aims its writes at a group that does not exist, since Auto Scaling has no dry
// run. AWS checks the permission first, and then finds no group.
func (s autoScaling) probe(ctx context.Context, p *prober) {
	operations := map[string]struct{ describe, put, remove string }{
		groupKind.Name:    {"DescribeAutoScalingGroups", "UpdateAutoScalingGroup", ""},
		policyKind.Name:   {"DescribePolicies", "PutScalingPolicy", "DeletePolicy"},
		scheduleKind.Name: {"DescribeScheduledActions", "PutScheduledUpdateGroupAction", "DeleteScheduledAction"},
	}
	for _, kind := range s.Related(p.kindsOf(s)) {
		ref, names := policy.Ref{Kind: kind, Scope: p.nowhere, Name: p.nowhere}, operations[kind]
		p.read("autoscaling:"+names.describe, s.client.Load().describe(ctx, ref, poll.Listing{}))
		p.writes(kind, "autoscaling:", names.put, names.remove, func(action policy.Action) error {
			_, err := s.Send(ctx, policy.Write{Action: action, Live: policy.Live{Ref: ref, Native: &record{group: p.nowhere}}}, policy.Spec{})
			return err
		})
	}
}
