package aws

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	lowerBound = "metricIntervalLowerBound"
	upperBound = "metricIntervalUpperBound"
	maxSteps   = 20
)

func checkPolicy(spec policy.Spec, c policy.Checker) {
	policyType := typeOf(spec)
	if !c.At("policyType").OneOf(policyType, simpleScaling, stepScaling, targetTracking, predictiveScaling) || c.At("policyType").Skipped() {
		return
	}
	for _, field := range slices.Sorted(maps.Keys(spec)) {
		// A change of type leaves this field at its default, which is never sent.
		if !goesWith(policyType, field) && (field != "metricAggregationType" || c.At(field).Node() != nil) {
			c.At(field).Fault("does not go with policyType %s; remove it or change the type", policyType)
		}
	}
	c.RequireIn(spec, policyFields[policyType].required...)
	c.At("cooldown").AtLeast(spec["cooldown"], 0)
	c.At("estimatedInstanceWarmup").AtLeast(spec["estimatedInstanceWarmup"], 0)
	c.OneOfIn(spec, "metricAggregationType", "Average", "Minimum", "Maximum")
	checkAdjustments(spec, c)
	if tracking, set := spec[trackingField].(policy.Spec); set {
		checkTracking(tracking, c.At(trackingField))
	}
	if forecast, set := spec[predictiveField].(policy.Spec); set {
		checkPredictive(forecast, c.At(predictiveField))
	}
}

func checkAdjustments(spec policy.Spec, c policy.Checker) {
	adjustment, set := spec["adjustmentType"].(string)
	if !set || !c.At("adjustmentType").OneOf(adjustment, "ChangeInCapacity", "ExactCapacity", percentChange) {
		return
	}
	c.At(magnitudeField).AtLeast(spec[magnitudeField], 1)
	if spec[magnitudeField] != nil && adjustment != percentChange {
		c.At(magnitudeField).Fault("goes with adjustmentType %s only; remove it", percentChange)
	}
	least := math.Inf(-1)
	if adjustment == "ExactCapacity" {
		least = 0
	}
	c.At("scalingAdjustment").AtLeast(spec["scalingAdjustment"], least)
	steps := policy.Dig[[]any](spec, "stepAdjustments")
	for i, step := range steps {
		amount, at := policy.Dig[any](step, "scalingAdjustment"), c.At("stepAdjustments").Item(i).At("scalingAdjustment")
		at.Require(amount != nil)
		at.AtLeast(amount, least)
	}
	if len(steps) > 0 {
		checkSteps(steps, c.At("stepAdjustments"))
	}
}

func checkSteps(steps []any, c policy.Checker) {
	if len(steps) > maxSteps {
		c.Fault("has %d steps; the most allowed is %d", len(steps), maxSteps)
	}
	type interval struct {
		low, high float64
		at        policy.Checker
	}
	intervals := make([]interval, len(steps))
	for i, step := range steps {
		bound := func(field string, open int) float64 {
			return cmp.Or[any](policy.Dig[any](step, field), math.Inf(open)).(float64)
		}
		next := interval{bound(lowerBound, -1), bound(upperBound, 1), c.Item(i)}
		switch {
		case next.at.At(lowerBound).Skipped() || next.at.At(upperBound).Skipped():
			return
		case math.IsInf(next.low, 0) && math.IsInf(next.high, 0):
			next.at.Fault("needs %s or %s", lowerBound, upperBound)
			return
		case next.high <= next.low:
			next.at.At(upperBound).Fault("is %v; it must be above the lower bound %v", next.high, next.low)
			return
		}
		intervals[i] = next
	}
	slices.SortStableFunc(intervals, func(a, b interval) int { return cmp.Compare(a.low, b.low) })
	for i, next := range intervals[1:] {
		if end := intervals[i].high; next.low != end {
			next.at.Fault("starts at %v, but the step below ends at %v; steps must meet, with no gap or overlap", next.low, end)
		}
	}
	if first := intervals[0]; first.low < 0 && !math.IsInf(first.low, 0) {
		first.at.At(lowerBound).Fault("is negative, so a step below it must have no lower bound; add one, or remove this bound")
	}
	if last := intervals[len(intervals)-1]; last.high > 0 && !math.IsInf(last.high, 0) {
		last.at.At(upperBound).Fault("is positive, so a step above it must have no upper bound; add one, or remove this bound")
	}
}

func checkTargetValue(object policy.Spec, c policy.Checker) {
	if value, set := object["targetValue"].(float64); c.At("targetValue").Require(set) && value <= 0 {
		c.At("targetValue").Fault("is %v; it must be above zero", value)
	}
}

func checkTracking(tracking policy.Spec, c policy.Checker) {
	checkTargetValue(tracking, c)
	c.ExactlyOne(tracking, predefinedField, customField)
	predefined := policy.Dig[policy.Spec](tracking, predefinedField)
	checkPredefined(predefined, c.At(predefinedField))
	if metricType := policy.Dig[string](predefined, "predefinedMetricType"); strings.HasPrefix(metricType, "ASG") && predefined["resourceLabel"] != nil {
		c.At(predefinedField, "resourceLabel").Fault("goes with ALBRequestCountPerTarget only, not %s; remove it", metricType)
	}

	custom := policy.Dig[policy.Spec](tracking, customField)
	c = c.At(customField)
	if custom == nil {
		return
	}
	queries := policy.Dig[[]any](custom, "metrics")
	if queries == nil {
		if period := policy.Dig[float64](custom, "period"); period > defaultPeriod {
			c.At("period").Fault("is %v; it must be 10, 30 or 60", period)
		} else {
			checkPeriod(custom, c)
		}
		checkMetric(custom, c)
		c.RequireIn(custom, "statistic")
		return
	}
	for _, field := range []string{"metricName", "namespace", "statistic", "dimensions", "unit"} {
		if custom[field] != nil {
			c.At(field).Fault("does not go with metrics; move it into a query's metricStat")
		}
	}
	// A change to metrics leaves the period at its default, which is never sent.
	if period := custom["period"]; period != nil && (period != defaultPeriod || c.At("period").Node() != nil) {
		c.At("period").Fault("does not go with metrics; move it into each query's metricStat")
	}
	checkQueries(queries, c.At("metrics"), checkPeriod)
	checkSamePeriods(queries, c.At("metrics"))
}

// checkSamePeriods refuses metrics with different periods, since they share one
// alarm. What AWS makes of an expression's period, or of one that is left out
// beside others, is not known, so those get a warning.
func checkSamePeriods(queries []any, c policy.Checker) {
	type period struct {
		id      string
		seconds float64
		at      policy.Checker
	}
	var sure, unsure []period
	for i, query := range queries {
		id, c := policy.Dig[string](query, "id"), c.Item(i)
		inner, outer := policy.Dig[float64](query, "metricStat", "period"), policy.Dig[float64](query, "period")
		switch isMetric := policy.Dig[any](query, "metricStat") != nil; {
		case inner != 0:
			sure = append(sure, period{id, inner, c.At("metricStat", "period")})
		case outer != 0 && isMetric:
			sure = append(sure, period{id, outer, c.At("period")})
		case outer != 0:
			unsure = append(unsure, period{id, outer, c.At("period")})
		case isMetric:
			unsure = append(unsure, period{id, defaultPeriod, c.At("metricStat", "period")})
		}
	}
	periods := slices.Concat(sure, unsure)
	for i, p := range periods {
		switch first := periods[0]; {
		case p.seconds == first.seconds:
		case i < len(sure):
			p.at.Fault("is %v, but that of %s is %v; give all queries the same period", p.seconds, first.id, first.seconds)
		default:
			p.at.Warn("comes to %v, but that of %s is %v, which AWS may refuse; give all queries the same period", p.seconds, first.id, first.seconds)
		}
	}
}

func checkPredefined(metric policy.Spec, c policy.Checker) {
	if metric == nil {
		return
	}
	c.RequireIn(metric, "predefinedMetricType")
	if metricType := policy.Dig[string](metric, "predefinedMetricType"); strings.HasPrefix(metricType, "ALB") && metric["resourceLabel"] == nil {
		c.At("resourceLabel").Fault("is required with %s; add the load balancer's and target group's label", metricType)
	}
}

func checkPredictive(forecast policy.Spec, c policy.Checker) {
	c.At("schedulingBufferTime").Between(forecast["schedulingBufferTime"], 0, 3599)
	c.At("maxCapacityBuffer").Between(forecast["maxCapacityBuffer"], 0, 100)
	if forecast["maxCapacityBreachBehavior"] == "IncreaseMaxCapacity" {
		c.RequireIn(forecast, "maxCapacityBuffer")
	} else if forecast["maxCapacityBuffer"] != nil && !c.At("maxCapacityBreachBehavior").Skipped() {
		c.At("maxCapacityBuffer").Fault("goes with maxCapacityBreachBehavior IncreaseMaxCapacity only; remove it")
	}
	specifications := policy.Dig[[]any](forecast, "metricSpecifications")
	c = c.At("metricSpecifications")
	if len(specifications) != 1 {
		c.Fault("must have exactly one item, not %d", len(specifications))
		return
	}
	metrics, c := policy.Dig[policy.Spec](specifications[0]), c.Item(0)
	checkTargetValue(metrics, c)
	const pair, customLoad = "predefinedMetricPairSpecification", "customizedLoadMetricSpecification"
	c.ExactlyOne(metrics, pair, "predefinedScalingMetricSpecification", "customizedScalingMetricSpecification")
	if metrics[pair] == nil || metrics["predefinedLoadMetricSpecification"] != nil || metrics[customLoad] != nil {
		c.ExactlyOne(metrics, pair, "predefinedLoadMetricSpecification", customLoad)
	}
	if metrics[capacityMetric] != nil && metrics[customLoad] == nil && !c.At(customLoad).Skipped() {
		c.At(capacityMetric).Fault("goes with %s only; remove it, or use a customized load metric", customLoad)
	}
	for _, field := range slices.Sorted(maps.Keys(metrics)) {
		if strings.HasPrefix(field, "predefined") {
			checkPredefined(policy.Dig[policy.Spec](metrics, field), c.At(field))
		} else if strings.HasPrefix(field, "customized") {
			checkQueries(policy.Dig[[]any](metrics, field, "metricDataQueries"), c.At(field, "metricDataQueries"), checkPeriod)
		}
	}
}
