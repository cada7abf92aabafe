package aws

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/google/go-cmp/cmp"

	"github.com/scalesync/scalesync/internal/policy"
)

// On a write that replaces, a field that we do not know would be erased. So an
// upgrade of the SDK that adds one must be looked at.
func TestEveryRequestFieldIsSupportedOrLeftOutOnPurpose(t *testing.T) {
	const identity = "ServiceNamespace ResourceId ScalableDimension "
	for _, request := range []struct {
		input   any
		format  *policy.Format
		leftOut string
	}{
		// The names are in the ID, and the other two are deprecated.
		{autoscaling.PutScalingPolicyInput{}, policyFormat, "AutoScalingGroupName PolicyName MinAdjustmentStep"},
		{autoscaling.PutScheduledUpdateGroupActionInput{}, scheduleFormat, "AutoScalingGroupName ScheduledActionName Time"},
		{applicationautoscaling.PutScalingPolicyInput{}, appPolicyFormat, identity + "PolicyName"},
		{applicationautoscaling.PutScheduledActionInput{}, appScheduleFormat, identity + "ScheduledActionName"},
		{applicationautoscaling.RegisterScalableTargetInput{}, appTargetFormat, identity + "Tags"},
		// An update ignores Tags, and the rest are carried over from the live alarm.
		{cloudwatch.PutMetricAlarmInput{}, alarmFormat, "AlarmName Tags ActionConfiguration AlarmActions InsufficientDataActions OKActions"},
		// This call is a true patch, and the rest of a group is another tool's.
		{autoscaling.UpdateAutoScalingGroupInput{}, groupFormat, `AutoScalingGroupName AvailabilityZoneDistribution AvailabilityZoneIds
			AvailabilityZoneImpairmentPolicy AvailabilityZones CapacityRebalance CapacityReservationSpecification Context DeletionProtection
			DesiredCapacity DesiredCapacityType HealthCheckGracePeriod HealthCheckType InstanceLifecyclePolicy InstanceMaintenancePolicy
			LaunchConfigurationName LaunchTemplate MaxInstanceLifetime MixedInstancesPolicy NewInstancesProtectedFromScaleIn PlacementGroup
			ServiceLinkedRoleARN SkipZonalShiftValidation TerminationPolicies VPCZoneIdentifier`},
	} {
		var unsupported []string
		for field := range reflect.TypeOf(request.input).Fields() {
			if _, supported := request.format.SpecSchema.Member(field.Name, true); field.IsExported() && !supported {
				unsupported = append(unsupported, field.Name)
			}
		}
		leftOut := strings.Fields(request.leftOut)
		slices.Sort(unsupported)
		slices.Sort(leftOut)
		if diff := cmp.Diff(leftOut, unsupported); diff != "" {
			t.Errorf("%T: support each new field, or list it here (-listed +found):\n%s", request.input, diff)
		}
	}
}

// Nested fields come with the SDK's types, and so are carried. A new one may still
// need a default, a key or a check.
func TestNestedFieldsAreAllKnown(t *testing.T) {
	var names []string
	var walk func(*policy.Schema)
	walk = func(schema *policy.Schema) {
		if schema.Elem != nil {
			walk(schema.Elem)
		}
		for _, member := range schema.Members {
			names = append(names, member.Name)
			walk(member.Schema)
		}
	}
	for _, member := range policyFormat.SpecSchema.Members {
		walk(member.Schema)
	}
	slices.Sort(names)
	known := strings.Fields(`customizedCapacityMetricSpecification customizedLoadMetricSpecification customizedMetricSpecification
		customizedScalingMetricSpecification dimensions disableScaleIn expression id label maxCapacityBreachBehavior maxCapacityBuffer metric
		metricDataQueries metricIntervalLowerBound metricIntervalUpperBound metricName metricSpecifications metricStat metrics mode name namespace
		period predefinedLoadMetricSpecification predefinedMetricPairSpecification predefinedMetricSpecification predefinedMetricType
		predefinedScalingMetricSpecification resourceLabel returnData scalingAdjustment schedulingBufferTime stat statistic targetValue unit value`)
	if diff := cmp.Diff(known, slices.Compact(names)); diff != "" {
		t.Errorf("(-known +found):\n%s", diff)
	}
}
