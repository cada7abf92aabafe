package aws

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	simpleScaling     = "SimpleScaling"
	stepScaling       = "StepScaling"
	targetTracking    = "TargetTrackingScaling"
	predictiveScaling = "PredictiveScaling"

	trackingField   = "targetTrackingConfiguration"
	predictiveField = "predictiveScalingConfiguration"
	predefinedField = "predefinedMetricSpecification"
	customField     = "customizedMetricSpecification"
	capacityMetric  = "customizedCapacityMetricSpecification"
	magnitudeField  = "minAdjustmentMagnitude"
	oldStepField    = "minAdjustmentStep"
	percentChange   = "PercentChangeInCapacity"

	defaultPeriod = 60.0
)

// policySpec holds the settings of PutScalingPolicy. The nested parts are the
// SDK's own types, so none of their fields can be lost in a rewrite.
type policySpec struct {
	PolicyType                     *string
	Enabled                        *bool
	AdjustmentType                 *string
	ScalingAdjustment              *int32
	MinAdjustmentMagnitude         *int32
	Cooldown                       *int32
	MetricAggregationType          *string
	EstimatedInstanceWarmup        *int32
	StepAdjustments                []types.StepAdjustment
	TargetTrackingConfiguration    *types.TargetTrackingConfiguration
	PredictiveScalingConfiguration *types.PredictiveScalingConfiguration
}

// declaredPolicy also takes what a block pasted from describe-policies holds.
type declaredPolicy struct {
	AutoScalingGroupName string
	PolicyName           string
	policySpec
	MinAdjustmentStep *int32
	PolicyARN, Alarms any
}

// policyFields lists what each type requires and allows, beside policyType and enabled.
var policyFields = map[string]struct{ required, optional []string }{
	simpleScaling:     {[]string{"adjustmentType", "scalingAdjustment"}, []string{"cooldown", magnitudeField}},
	stepScaling:       {[]string{"adjustmentType", "stepAdjustments"}, []string{"estimatedInstanceWarmup", "metricAggregationType", magnitudeField}},
	targetTracking:    {[]string{trackingField}, []string{"estimatedInstanceWarmup"}},
	predictiveScaling: {[]string{predictiveField}, nil},
}

// policyDefaults holds constants only. An absent warmup or cooldown is inherited
// from the group, so it equals no number.
var policyDefaults = policy.Spec{
	"policyType": simpleScaling, "enabled": true, "metricAggregationType": "Average",
	"disableScaleIn": false, "returnData": true, "period": defaultPeriod,
	"mode": "ForecastOnly", "schedulingBufferTime": 300.0, "maxCapacityBreachBehavior": "HonorMaxCapacity",
}

var policyKind = &policy.Kind{
	Name:         "policy",
	ItemKey:      policyItemKey,
	Default:      policyDefault,
	Check:        checkPolicy,
	AddsHeadroom: turnsScaleInOff,
	Parent:       parentOf,
	MayReplace:   policy.HasSameName,
	ExclusiveKey: func(spec policy.Spec) string { return trackedMetric(policy.Dig[policy.Spec](spec, trackingField)) },
	ScheduledBounds: func(ref policy.Ref, spec policy.Spec) []policy.ScheduledBound {
		if spec["enabled"] == false || !raisesMaximum(policy.Dig[policy.Spec](spec, predictiveField)) {
			return nil
		}
		return []policy.ScheduledBound{{By: ref, Of: parentOf(ref), Bound: policy.PathOf("maxSize")}}
	},
}

var policyFormat = newFormat[declaredPolicy, policySpec]("ScalingPolicy", groupField, policyKind, func(declared *policy.Declaration, c policy.Checker) {
	takeScope(declared, groupField, c)
	takeName(declared, "policyName", c)
	switch step := declared.Spec[oldStepField]; {
	case step == nil || step == declared.Spec[magnitudeField]:
	case declared.Spec[magnitudeField] == nil:
		declared.Spec[magnitudeField] = step
		c.At(oldStepField).Warn("is deprecated, and is read as %s; rename it", magnitudeField)
	default:
		c.At(oldStepField).Fault("is the old name of %s, and differs from it; remove it", magnitudeField)
	}
	delete(declared.Spec, oldStepField)
})

// raisesMaximum reports whether a predictive configuration may do that by itself.
func raisesMaximum(forecast policy.Spec) bool {
	return forecast["mode"] == "ForecastAndScale" && forecast["maxCapacityBreachBehavior"] == "IncreaseMaxCapacity"
}

func policyDefault(path policy.Path) any { return policyDefaults[path.Last()] }

func policyItemKey(list string, item any) string {
	switch list {
	case "stepAdjustments":
		return policy.Show(cmp.Or[any](policy.Dig[any](item, lowerBound), "-inf"))
	case "dimensions":
		return policy.Dig[string](item, "name")
	case "metricSpecifications":
		return "0" // there is exactly one
	}
	return policy.Dig[string](item, "id")
}

func typeOf(spec policy.Spec) string {
	return cmp.Or(policy.Dig[string](spec, "policyType"), simpleScaling)
}

func goesWith(policyType, field string) bool {
	fields, known := policyFields[policyType]
	return !known || field == "policyType" || field == "enabled" || slices.Contains(fields.required, field) || slices.Contains(fields.optional, field)
}

// sendable drops what Describe may echo, or a change of type leave behind, but
// Put would refuse.
func sendable(spec policy.Spec) policy.Spec {
	spec = maps.Clone(spec)
	policyType := typeOf(spec)
	maps.DeleteFunc(spec, func(field string, _ any) bool { return !goesWith(policyType, field) })
	spec = withoutIdleMagnitude(spec)
	if forecast, set := spec[predictiveField].(policy.Spec); set {
		spec[predictiveField] = withoutIdleBuffer(forecast)
	}
	if custom := policy.Dig[policy.Spec](spec, trackingField, customField); custom["metrics"] != nil && custom["period"] == defaultPeriod {
		tracking := maps.Clone(policy.Dig[policy.Spec](spec, trackingField))
		tracking[customField], spec[trackingField] = policy.Without(custom, "period"), tracking
	}
	return spec
}

func withoutIdleMagnitude(steps policy.Spec) policy.Spec {
	if steps["adjustmentType"] != percentChange || steps[magnitudeField] == 0.0 {
		return policy.Without(steps, magnitudeField)
	}
	return steps
}

func withoutIdleBuffer(forecast policy.Spec) policy.Spec {
	if forecast["maxCapacityBreachBehavior"] != "IncreaseMaxCapacity" {
		return policy.Without(forecast, "maxCapacityBuffer")
	}
	return forecast
}

func describedPolicy(described types.ScalingPolicy) policy.Spec {
	//nolint:staticcheck // old policies have the deprecated field only
	described.MinAdjustmentMagnitude = cmp.Or(described.MinAdjustmentMagnitude, described.MinAdjustmentStep)
	return sendable(specOf[policySpec](described))
}

// turnsScaleInOff counts a disabled policy, which is the console's way to stop
// one from scaling in.
func turnsScaleInOff(field policy.Field) bool {
	return field.Path.Last() == "disableScaleIn" && field.From == true || field.Path.Is("enabled") && field.From == false
}

// trackedMetric names the metric of a target-tracking configuration. A group or a scalable
// target takes only one such policy for each metric.
func trackedMetric(tracking policy.Spec) string {
	if predefined := policy.Dig[policy.Spec](tracking, predefinedField); predefined != nil {
		if label := policy.Dig[string](predefined, "resourceLabel"); label != "" {
			return policy.Dig[string](predefined, "predefinedMetricType") + " of " + label
		}
		return policy.Dig[string](predefined, "predefinedMetricType")
	}
	custom := policy.Dig[policy.Spec](tracking, customField)
	if custom == nil {
		return ""
	}
	// Leaves come with keyed paths, so sorting them undoes the order of any list.
	var parts []string
	shape := policy.Kind{ItemKey: policyItemKey, Default: policyDefault}
	for _, leaf := range shape.Leaves(policy.Dig[policy.Spec](shape.Compact(nil, custom))) {
		parts = append(parts, leaf.Path.String()+"="+policy.Show(leaf.To))
	}
	slices.Sort(parts)
	return "the metric " + strings.Join(parts, " ")
}
