package aws

import (
	"context"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// probe aims its write at a cluster that does not exist.
func (s *nodeGroups) probe(ctx context.Context, p *prober) {
	c, nowhere := s.client.Load(), policy.NewRef(nodeGroupKindName, p.nowhere, p.nowhere)
	p.read("eks:DescribeNodegroup", c.describeNodeGroup(ctx, nowhere, poll.Listing{}))
	p.read("autoscaling:DescribeAutoScalingGroups", c.describe(ctx, groupRef(p.nowhere), poll.Listing{}))
	p.writes(nodeGroupKindName, "eks:", "UpdateNodegroupConfig", "", func(policy.Action) error {
		_, err := s.Send(ctx, policy.Write{Live: policy.Live{Ref: nowhere}, Operation: p.nowhere}, nil)
		return err
	})
	if p.Write {
		_, err := s.describeUpdate(ctx, nowhere, p.nowhere)
		p.add(writeFinding("eks:DescribeUpdate", err))
	}
}
