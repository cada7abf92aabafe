package aws

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/scalesync/scalesync/internal/policy"
)

// Count implements policy.Counter. Application Auto Scaling does not tell the capacity, so
// it takes a call to the scaled service.
func (s *session) Count(ctx context.Context, ref policy.Ref, _ policy.Spec) (running int, err error) {
	if ref.Kind != appTargetKindName {
		return 0, policy.ErrNoCount
	}
	c, target := s.client.Load(), targetOf(ref)
	switch parts := strings.Split(target.resourceID, "/"); {
	case target.namespace() == types.ServiceNamespaceEcs && len(parts) == 3:
		running, err = c.countTasks(ctx, parts[1], parts[2])
	case target.namespace() == types.ServiceNamespaceDynamodb && len(parts) >= 2:
		running, err = c.countCapacityUnits(ctx, parts[1], strings.Join(parts[min(3, len(parts)):], ""), target.dimension)
	default:
		return 0, noCount{target.namespace()}
	}
	if isNotFound(err) {
		return 0, policy.ErrNoTarget
	}
	return running, explain(err)
}

// noCount is policy.ErrNoCount for a namespace.
type noCount struct{ namespace types.ServiceNamespace }

func (n noCount) Error() string {
	return fmt.Sprintf("scalesync cannot read the current capacity of %s resources", n.namespace)
}
func (noCount) Unwrap() error { return policy.ErrNoCount }

// countTasks returns the desired count, which is what AWS clamps. Fewer may run.
func (c *client) countTasks(ctx context.Context, cluster, service string) (int, error) {
	found, err := c.ecs.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: []string{service}})
	if err != nil {
		return 0, err
	}
	for _, described := range found.Services {
		if aws.ToString(described.Status) != "INACTIVE" {
			return int(described.DesiredCount), nil
		}
	}
	for _, failure := range found.Failures {
		if reason := aws.ToString(failure.Reason); reason != "MISSING" && reason != "INACTIVE" {
			return 0, fmt.Errorf("DescribeServices: %s", reason)
		}
	}
	return 0, policy.ErrNoTarget
}

// countCapacityUnits returns a table's provisioned capacity, or its index's unless index is "".
func (c *client) countCapacityUnits(ctx context.Context, table, index string, dimension types.ScalableDimension) (int, error) {
	found, err := c.tables.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &table})
	if err != nil {
		return 0, err
	}
	throughput, exists := found.Table.ProvisionedThroughput, index == ""
	for _, described := range found.Table.GlobalSecondaryIndexes {
		if aws.ToString(described.IndexName) == index {
			throughput, exists = described.ProvisionedThroughput, true
		}
	}
	switch {
	case !exists:
		return 0, policy.ErrNoTarget
	case throughput == nil: // it is billed on demand
		return 0, nil
	case strings.HasSuffix(string(dimension), ":ReadCapacityUnits"):
		return int(aws.ToInt64(throughput.ReadCapacityUnits)), nil
	}
	return int(aws.ToInt64(throughput.WriteCapacityUnits)), nil
}
