package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// update pairs the ID that we gave an operation with the one that EKS gave it.
type update struct{ operation, id string }

// Send sends the changed sizes only: this call is a true patch.
func (s *nodeGroups) Send(ctx context.Context, write policy.Write, _ policy.Spec) (requestID string, err error) {
	ref, sizes := write.Live.Ref, policy.Spec{}
	for _, field := range slices.Concat(write.Fields, write.Entailed) {
		sizes[field.Path.Last()] = field.To
	}
	reply, requestID, err := sendFor(ctx, s.client.Load().once.eks.UpdateNodegroupConfig, &eks.UpdateNodegroupConfigInput{
		ClusterName: &ref.Scope, NodegroupName: &ref.Name, ClientRequestToken: &write.Operation, ScalingConfig: policy.As[*types.NodegroupScalingConfig](sizes),
	})
	if err != nil {
		return "", err
	}
	started := update{write.Operation, aws.ToString(reply.Update.Id)}
	s.updates.Store(ref, started)
	return requestID, poll.Await(ctx, poll.AwaitLimit(s.options.Interval), "EKS's update "+started.id, operationOf(reply.Update), func() (policy.Operation, error) {
		return s.describeUpdate(ctx, ref, started.id)
	})
}

// Operation implements policy.OperationTracker.
func (p *provider) Operation(ctx context.Context, ref policy.Ref, id string) (policy.Operation, error) {
	return p.nodeGroups.operation(ctx, ref, id)
}

// operation goes by the node group's status where the reply was lost, or another process
// got it: EKS cannot look an update up by our ID. It runs one at a time.
func (s *nodeGroups) operation(ctx context.Context, ref policy.Ref, id string) (policy.Operation, error) {
	if latest, _ := s.updates.Load(ref); latest != nil && latest.(update).operation == id {
		if operation, err := s.describeUpdate(ctx, ref, latest.(update).id); !isNotFound(err) {
			return operation, err
		}
	}
	item, err := s.Read(ctx, ref, nil)
	if err != nil || item == nil {
		return policy.Operation{}, err
	}
	own, read := item.Native.(*nodeGroupRecord)
	return policy.Operation{Running: read && own.status == types.NodegroupStatusUpdating}, item.Err
}

func (s *nodeGroups) describeUpdate(ctx context.Context, ref policy.Ref, id string) (policy.Operation, error) {
	reply, err := s.client.Load().eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &ref.Scope, NodegroupName: &ref.Name, UpdateId: &id})
	if err != nil {
		return policy.Operation{}, explain(err)
	}
	return operationOf(reply.Update), nil
}

func operationOf(described *types.Update) policy.Operation {
	if described.Status != types.UpdateStatusFailed && described.Status != types.UpdateStatusCancelled {
		return policy.Operation{Running: described.Status != types.UpdateStatusSuccessful}
	}
	words := []string{fmt.Sprintf("EKS's update %s ended as %s", aws.ToString(described.Id), described.Status)}
	for _, detail := range described.Errors {
		words = append(words, aws.ToString(detail.ErrorMessage))
	}
	return policy.Operation{Failure: errors.New(strings.Join(words, ": "))}
}
