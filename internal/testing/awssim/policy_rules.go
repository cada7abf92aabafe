package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const maxSteps = 20

var commonPolicyFields = []string{"AutoScalingGroupName", "PolicyName", "PolicyType", "Enabled"}

var policyRules = map[string]struct {
	required, optional []string
	check              func(p tree) *apiError
}{
	simpleScaling: {
		[]string{"AdjustmentType", "ScalingAdjustment"},
		[]string{"Cooldown", "MinAdjustmentMagnitude"},
		checkAdjustments,
	},
	stepScaling: {
		[]string{"AdjustmentType", "StepAdjustments"},
		[]string{"EstimatedInstanceWarmup", "MetricAggregationType", "MinAdjustmentMagnitude"},
		checkSteps,
	},
	targetTracking:    {[]string{"TargetTrackingConfiguration"}, []string{"EstimatedInstanceWarmup"}, checkTracking},
	predictiveScaling: {[]string{"PredictiveScalingConfiguration"}, nil, checkPredictive},
}

// checkPolicy applies the rules that concern one policy alone.
func checkPolicy(p tree) *apiError {
	kind := p.text("PolicyType")
	rules := policyRules[kind]
	for _, name := range rules.required {
		if !p.has(name) {
			return invalid("%s is required for policy type %s", name, kind)
		}
	}
	allowed := slices.Concat(commonPolicyFields, rules.required, rules.optional)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if !slices.Contains(allowed, name) {
			return invalid("%s is not supported for policy type %s", name, kind)
		}
	}
	return rules.check(p)
}

func checkAdjustments(p tree) *apiError {
	kind := p.text("AdjustmentType")
	if p.has("MinAdjustmentMagnitude") && kind != "PercentChangeInCapacity" {
		return invalid("MinAdjustmentMagnitude is not supported by the specified adjustment type")
	}
	for _, t := range append(p.children("StepAdjustments"), p) {
		if kind == "ExactCapacity" && t.number("ScalingAdjustment") < 0 {
			return invalid("ScalingAdjustment must not be negative with ExactCapacity")
		}
	}
	return nil
}

func checkSteps(p tree) *apiError {
	type interval struct{ lower, upper float64 }
	var steps []interval
	for _, step := range p.children("StepAdjustments") {
		s := interval{math.Inf(-1), math.Inf(1)}
		lower, hasLower := step["MetricIntervalLowerBound"].(float64)
		if hasLower {
			s.lower = lower
		}
		upper, hasUpper := step["MetricIntervalUpperBound"].(float64)
		if hasUpper {
			s.upper = upper
		}
		if !hasLower && !hasUpper {
			return invalid("Both lower and upper bounds of a StepAdjustment cannot be left unspecified")
		}
		if s.upper <= s.lower {
			return invalid("The upper bound of a StepAdjustment must be greater than its lower bound")
		}
		steps = append(steps, s)
	}
	if len(steps) == 0 {
		return invalid("StepAdjustments must have at least one member")
	}
	if len(steps) > maxSteps {
		return refuse("LimitExceeded", "A policy may not have more than %d step adjustments", maxSteps)
	}

	slices.SortFunc(steps, func(a, b interval) int { return cmp.Compare(a.lower, b.lower) })
	for i, next := range steps[1:] {
		if steps[i].upper > next.lower {
			return invalid("StepAdjustment intervals cannot overlap")
		}
		if steps[i].upper < next.lower {
			return invalid("StepAdjustment intervals cannot have gaps between them")
		}
	}
	if lowest := steps[0].lower; lowest < 0 && !math.IsInf(lowest, -1) {
		return invalid("There must be a StepAdjustment with an unspecified lower bound when one has a negative lower bound")
	}
	if highest := steps[len(steps)-1].upper; highest > 0 && !math.IsInf(highest, 1) {
		return invalid("There must be a StepAdjustment with an unspecified upper bound when one has a positive upper bound")
	}
	return checkAdjustments(p)
}

func checkTracking(p tree) *apiError {
	config := p.child("TargetTrackingConfiguration")
	if config.count("PredefinedMetricSpecification", "CustomizedMetricSpecification") != 1 {
		return invalid("Exactly one of PredefinedMetricSpecification and CustomizedMetricSpecification is required")
	}
	custom := config.child("CustomizedMetricSpecification")
	switch {
	case custom == nil:
		predefined := config.child("PredefinedMetricSpecification")
		if kind := predefined.text("PredefinedMetricType"); kind != "ALBRequestCountPerTarget" && predefined.has("ResourceLabel") {
			return invalid("ResourceLabel is not supported for %s", kind)
		}
		return checkResourceLabel(predefined)
	case custom.has("Metrics"):
		if custom.count("MetricName", "Namespace", "Dimensions", "Statistic", "Unit", "Period") > 0 {
			return invalid("Metrics cannot be combined with the fields of a single metric")
		}
		return cmp.Or(checkQueries(custom.children("Metrics")), checkPeriods(custom.children("Metrics")))
	case custom.number("Period") > 60:
		return invalid("The Period of a customized metric must not be above 60")
	case custom.count("MetricName", "Namespace", "Statistic") != 3:
		return invalid("CustomizedMetricSpecification requires Metrics, or MetricName, Namespace and Statistic")
	}
	return nil
}

func checkPeriods(queries []tree) *apiError {
	periods := map[int]bool{}
	for _, q := range queries {
		if period := cmp.Or(q.child("MetricStat").number("Period"), q.number("Period")); period != 0 && q.has("MetricStat") {
			periods[period] = true
		}
	}
	if len(periods) > 1 {
		return invalid("All metrics in the alarm should have the same period")
	}
	return nil
}

func checkResourceLabel(predefined tree) *apiError {
	if kind := predefined.text("PredefinedMetricType"); strings.Contains(kind, "ALB") && !predefined.has("ResourceLabel") {
		return invalid("ResourceLabel is required for %s", kind)
	}
	return nil
}

func checkQueries(queries []tree) *apiError {
	seen, returning := map[string]bool{}, 0
	for _, q := range queries {
		id := q.text("Id")
		if seen[id] {
			return invalid("The metric data query Id '%s' is not unique", id)
		}
		seen[id] = true
		if q.count("Expression", "MetricStat") != 1 {
			return invalid("The metric data query '%s' requires exactly one of Expression and MetricStat", id)
		}
		if q["ReturnData"] != false {
			returning++
		}
	}
	if returning != 1 {
		return invalid("Exactly one metric data query must return data")
	}
	return nil
}

func checkPredictive(p tree) *apiError {
	config := p.child("PredictiveScalingConfiguration")
	if config.has("MaxCapacityBuffer") != (config.text("MaxCapacityBreachBehavior") == "IncreaseMaxCapacity") {
		return invalid("MaxCapacityBuffer is required by IncreaseMaxCapacity, and cannot be used otherwise")
	}
	spec := config.children("MetricSpecifications")[0]
	scaling := spec.count("PredefinedScalingMetricSpecification", "CustomizedScalingMetricSpecification")
	load := spec.count("PredefinedLoadMetricSpecification", "CustomizedLoadMetricSpecification")
	want := 1 - spec.count("PredefinedMetricPairSpecification")
	if scaling != want || load != want {
		return invalid("A metric specification requires either a metric pair, or one scaling metric and one load metric")
	}
	if spec.has("CustomizedCapacityMetricSpecification") && !spec.has("CustomizedLoadMetricSpecification") {
		return invalid("Capacity metric can only be used when you use customized load metric.")
	}
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		metric := spec.child(name)
		err := checkResourceLabel(metric)
		if metric.has("MetricDataQueries") {
			err = checkQueries(metric.children("MetricDataQueries"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRivals applies the rules between a policy and the others of its group or
// target.
func checkRivals(p tree, policies map[string]policy) *apiError {
	metric := trackedMetric(p)
	for name, other := range policies {
		if name == p.text("PolicyName") {
			continue
		}
		if metric != "" && metric == trackedMetric(other.sent) {
			return invalid("Only one TargetTrackingScaling policy for a given metric specification is allowed.")
		}
		if scalesOnForecast(p) && scalesOnForecast(other.sent) {
			return invalid("Only one PredictiveScaling policy in ForecastAndScale mode is allowed.")
		}
	}
	return nil
}

// configuration returns a policy's configuration of one type, under either
// scaler's name for it.
func configuration(p tree, groupMember, kind string) tree {
	if p.has(groupMember) {
		return p.child(groupMember)
	}
	return p.child(configurationMember(kind))
}

func scalesOnForecast(p tree) bool {
	return configuration(p, "PredictiveScalingConfiguration", predictiveScaling).text("Mode") == "ForecastAndScale"
}

// trackedMetric identifies what a target-tracking policy measures. It is empty
// for the other types.
func trackedMetric(p tree) string {
	config := configuration(p, "TargetTrackingConfiguration", targetTracking)
	if config.has("PredefinedMetricSpecification") {
		return identify(config["PredefinedMetricSpecification"])
	}
	if config.has("CustomizedMetricSpecification") {
		return identify(config["CustomizedMetricSpecification"])
	}
	return ""
}

// identify spells a metric so that order, empty lists and spelt-out defaults
// make no difference.
func identify(value any) string {
	var parts []string
	switch v := value.(type) {
	case tree:
		for name, field := range v {
			isDefault := name == "Period" && field == 60 || name == "ReturnData" && field == true
			if s := identify(field); !isDefault && s != "()" {
				parts = append(parts, name+"="+s)
			}
		}
	case []any:
		for _, item := range v {
			parts = append(parts, identify(item))
		}
	default:
		return fmt.Sprintf("%#v", v)
	}
	slices.Sort(parts)
	return "(" + strings.Join(parts, ",") + ")"
}
