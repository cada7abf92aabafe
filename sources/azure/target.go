package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

const scaleSetType = "Microsoft.Compute/virtualMachineScaleSets"

// countedTypes holds the API version of each type of target whose count is in sku.capacity.
var countedTypes = map[string]string{scaleSetType: "2024-07-01", "Microsoft.Web/serverfarms": "2024-04-01"}

// countedType returns a resource's type if that is one of countedTypes, or "".
func countedType(id string) string {
	parts := resourceID.FindStringSubmatch(id)
	for name := range countedTypes {
		if parts != nil && parts[4] == "" && strings.EqualFold(parts[2], name) {
			return name
		}
	}
	return ""
}

// target is what we read of a setting's target.
type target struct {
	SKU  struct{ Capacity *int }
	Tags map[string]any
}

// readTarget returns policy.ErrNoCount for a type that is not counted.
func (c *client) readTarget(ctx context.Context, id string) (read target, err error) {
	resourceType := countedType(id)
	if resourceType == "" {
		return read, uncounted{}
	}
	switch err = c.call(ctx, newRequest("target.get", http.MethodGet, strings.TrimSuffix(id, "/"), countedTypes[resourceType]), &read); {
	case notFoundAs(err) == noResource, notFoundAs(err) == noGroup:
		return read, policy.ErrNoTarget
	case err == nil && read.SKU.Capacity == nil:
		return read, errNoCapacity
	}
	return read, err
}

var errNoCapacity = errors.New("the target has no sku.capacity")

// uncounted is policy.ErrNoCount, with the reason.
type uncounted struct{}

func (uncounted) Error() string { return "scalesync counts only scale sets and App Service plans" }
func (uncounted) Unwrap() error { return policy.ErrNoCount }

// Count implements policy.Counter. It is asked only where Inspect could not count.
func (s *session) Count(ctx context.Context, _ policy.Ref, spec policy.Spec) (running int, err error) {
	read, err := s.client.Load().readTarget(ctx, policy.Dig[string](spec, targetField))
	if err != nil {
		return 0, err
	}
	return *read.SKU.Capacity, nil
}

// Inspect implements policy.Inspector. Compute allows few reads, so a target is read only
// for a setting that differs. A scale set that cannot be read may be AKS's, so that fails.
func (s monitor) Inspect(ctx context.Context, live policy.Live, declared *policy.Declaration) (policy.Facts, error) {
	facts, spec := live.Facts, live.Spec
	facts.Partial = false
	if spec == nil && declared != nil {
		spec = declared.Spec
	}
	// Only a read of the setting itself tells that its resource group is missing, or out of reach.
	if live.Spec == nil {
		switch item, err := s.Read(ctx, live.Ref, nil); {
		case err != nil:
			return facts, err
		case item == nil:
		case item.Err != nil:
			return facts, item.Err
		case item.Native.(*record).raw == nil:
			facts.Obstacle = noGroupObstacle(live.Ref)
			return facts, nil
		}
	}
	id := policy.Dig[string](spec, targetField)
	read, err := s.client.Load().readTarget(ctx, id)
	switch {
	case err == nil:
		facts.Running, facts.Uncounted = *read.SKU.Capacity, false
	case errors.Is(err, policy.ErrNoTarget):
		facts.Uncounted = false
		if declared != nil {
			facts.Obstacle = fmt.Sprintf("its target, %s, does not exist; create that, or correct %s", id, targetField)
		}
	case countedType(id) == scaleSetType && !errors.Is(err, errNoCapacity):
		return facts, err
	}
	if _, isAKS := tagNamed(read.Tags, "aks-managed-poolName"); isAKS || aksScaleSet.MatchString(id) {
		facts.Owner = "AKS"
	}
	return facts, nil
}
