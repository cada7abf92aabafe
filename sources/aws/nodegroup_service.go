package aws

import (
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"golang.org/x/time/rate"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// nodeGroups is EKS as a poll.Selective. It takes a call for each node group.
type nodeGroups struct {
	*session
	pace *rate.Limiter
	// updates holds the latest update that this process has started, by the node group's ref.
	updates sync.Map
}

func newNodeGroups(s *session) *nodeGroups {
	return &nodeGroups{session: s, pace: rate.NewLimiter(5, 50)}
}

// nodeGroupRecord is what a read gave beside the spec.
type nodeGroupRecord struct {
	arn    string
	status types.NodegroupStatus
	// desired is EKS's own figure, which can lag behind that of the groups.
	desired  int
	groups   []string
	tags     map[string]string
	symptoms []policy.Symptom
}

func (*nodeGroups) Name() string                 { return "EKS" }
func (*nodeGroups) Kinds() []*policy.Kind        { return []*policy.Kind{nodeGroupKind} }
func (*nodeGroups) Related([]string) []string    { return []string{nodeGroupKindName} }
func (*nodeGroups) Holds(policy.Ref) (held bool) { return true }

func (s *nodeGroups) List(ctx context.Context, kinds []string) (poll.Listing, error) {
	c, p := s.client.Load(), &pager{pace: s.pace}
	var clusters []string
	err := eachPage(ctx, p, eks.NewListClustersPaginator(c.eks, &eks.ListClustersInput{}), func(page *eks.ListClustersOutput) {
		clusters = append(clusters, page.Clusters...)
	})
	var refs []policy.Ref
	for i := 0; err == nil && i < len(clusters); i++ {
		err = eachPage(ctx, p, eks.NewListNodegroupsPaginator(c.eks, &eks.ListNodegroupsInput{ClusterName: &clusters[i]}), func(page *eks.ListNodegroupsOutput) {
			for _, name := range page.Nodegroups {
				refs = append(refs, policy.NewRef(nodeGroupKindName, clusters[i], name))
			}
		})
	}
	if err != nil {
		return nil, explain(err)
	}
	return s.ListOnly(ctx, kinds, refs)
}

func (s *nodeGroups) ListOnly(ctx context.Context, _ []string, refs []policy.Ref) (poll.Listing, error) {
	return s.list(ctx, func(c *client, found poll.Listing) error {
		for _, ref := range refs {
			if err := s.pace.Wait(ctx); err != nil {
				return err
			}
			if err := c.describeNodeGroup(ctx, ref, found); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *nodeGroups) Read(ctx context.Context, ref policy.Ref, _ poll.Listing) (*poll.Item, error) {
	found := poll.Listing{}
	err := s.client.Load().describeNodeGroup(ctx, ref, found)
	return found[ref], err
}

// describeNodeGroup adds a node group to found if it exists.
func (c *client) describeNodeGroup(ctx context.Context, ref policy.Ref, found poll.Listing) error {
	reply, err := c.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &ref.Scope, NodegroupName: &ref.Name})
	if isNotFound(err) || err == nil && reply.Nodegroup.Status == types.NodegroupStatusDeleting {
		return nil
	} else if err != nil {
		return explain(err)
	}
	found.Add(ref, func() poll.Item {
		described, sizes := reply.Nodegroup, reply.Nodegroup.ScalingConfig
		r := &nodeGroupRecord{arn: aws.ToString(described.NodegroupArn), status: described.Status, desired: int(aws.ToInt32(sizes.DesiredSize)), tags: described.Tags}
		r.symptoms = nodeGroupSymptoms(described)
		if described.Resources != nil {
			for _, group := range described.Resources.AutoScalingGroups {
				r.groups = append(r.groups, aws.ToString(group.Name))
			}
		}
		return poll.Item{Spec: specOf[nodeGroupSpec](sizes), Native: r}
	})
	return nil
}

func (*nodeGroups) Live(ref policy.Ref, family poll.Listing) (policy.Live, error) {
	live, item := policy.Live{Ref: ref}, family[ref]
	if item == nil {
		live.Obstacle = fmt.Sprintf("the cluster %q has no node group %q, and node groups are never created", ref.Scope, ref.Name)
		return live, nil
	}
	own := item.Native.(*nodeGroupRecord)
	live.Spec, live.UID, live.Native, live.Symptoms = item.Spec, own.arn, own, own.symptoms
	live.Running, live.Pause, live.Partial = own.desired, policy.PauseIn(own.tags), true
	if own.status == types.NodegroupStatusCreating || own.status == types.NodegroupStatusUpdating {
		live.Busy = fmt.Sprintf("EKS to finish with the node group, whose status is %s", own.status)
	}
	return live, nil
}

// Inspect implements policy.Inspector. cluster-autoscaler scales the Auto Scaling group
// behind a node group, so that may run more than EKS says.
func (s *nodeGroups) Inspect(ctx context.Context, live policy.Live, _ *policy.Declaration) (policy.Facts, error) {
	facts, running := live.Facts, 0
	for _, name := range live.Native.(*nodeGroupRecord).groups {
		group, err := s.client.Load().findGroup(ctx, name, "")
		if err != nil {
			return facts, fmt.Errorf("count its nodes: %w", err)
		}
		running += group.desired
	}
	facts.Running, facts.Partial = max(facts.Running, running), false
	return facts, nil
}
