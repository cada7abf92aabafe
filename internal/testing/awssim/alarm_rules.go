package awssim

import (
	"cmp"
	"slices"
	"strings"
)

// In seconds: the longest that an alarm may look back, and the longest if its
// period is under an hour.
const (
	maxWindow      = 7 * 86400
	maxShortWindow = 86400
)

var (
	singleMetricMembers = []string{"Namespace", "MetricName", "Dimensions", "Period", "Unit", "Statistic", "ExtendedStatistic"}
	thresholdMembers    = []string{"Threshold", "ThresholdMetricId", "ComparisonOperator", "EvaluationPeriods", "DatapointsToAlarm"}
)

// checkAlarm applies the rules between the members of PutMetricAlarm's input.
func checkAlarm(in tree) *apiError {
	if len(in.children("Dimensions")) == 0 { // Describe returns the empty list for every kind of alarm
		in = in.without("Dimensions")
	}
	switch {
	case in.count("MetricName", "Metrics", "EvaluationCriteria") != 1:
		return invalid("Exactly one of MetricName, Metrics and EvaluationCriteria is required")
	case in.has("EvaluationInterval") != in.has("EvaluationCriteria"):
		return invalid("EvaluationInterval is required by EvaluationCriteria, and cannot be used otherwise")
	case in.child("ActionConfiguration").child("AlarmTagsPropagation").count("IncludedTagKeys", "ExcludedTagKeys") == 2:
		return invalid("IncludedTagKeys cannot be combined with ExcludedTagKeys")
	case in.has("MetricName"):
		return cmp.Or(checkSingleMetric(in), checkThreshold(in))
	case in.count(singleMetricMembers...) > 0:
		return invalid("The fields of a single metric cannot be combined with Metrics or EvaluationCriteria")
	case in.has("Metrics"):
		return cmp.Or(checkAlarmQueries(in), checkThreshold(in))
	case in.count(thresholdMembers...) > 0 || in.has("EvaluationWindow"):
		return invalid("EvaluationCriteria cannot be combined with a threshold, evaluation periods or a window")
	}
	return nil
}

func checkSingleMetric(in tree) *apiError {
	switch {
	case in.count("Namespace", "Period") != 2:
		return invalid("Namespace and Period are required with MetricName")
	case in.count("Statistic", "ExtendedStatistic") != 1:
		return invalid("Exactly one of Statistic and ExtendedStatistic is required with MetricName")
	case in.has("ThresholdMetricId"):
		return invalid("ThresholdMetricId requires Metrics")
	}
	return checkWindow(in.number("Period"), in.number("EvaluationPeriods"))
}

func checkWindow(period, periods int) *apiError {
	if window := period * periods; window > maxWindow || period < 3600 && window > maxShortWindow {
		return invalid("Period times EvaluationPeriods must be at most a day, or a week for periods of an hour or more")
	}
	return nil
}

func checkAlarmQueries(in tree) *apiError {
	queries := in.children("Metrics")
	if in.has("ThresholdMetricId") {
		band := slices.IndexFunc(queries, func(q tree) bool { return q["Id"] == in["ThresholdMetricId"] })
		if band < 0 {
			return invalid("ThresholdMetricId must be the Id of one of the Metrics")
		}
		// The band returns data too, beside the one query that is watched.
		queries[band] = merge(queries[band], tree{"ReturnData": false})
	}
	for _, q := range queries {
		if err := checkWindow(q.child("MetricStat").number("Period"), in.number("EvaluationPeriods")); err != nil {
			return err
		}
	}
	return cmp.Or(checkQueries(queries), checkPeriods(queries))
}

func checkThreshold(in tree) *apiError {
	anomaly := in.has("ThresholdMetricId")
	scales := slices.ContainsFunc(alarm{settings: in}.actions(), func(arn string) bool { return strings.Contains(arn, ":scalingPolicy:") })
	switch {
	case in.count("ComparisonOperator", "EvaluationPeriods") != 2:
		return invalid("ComparisonOperator and EvaluationPeriods are required")
	case in.count("Threshold", "ThresholdMetricId") != 1:
		return invalid("Exactly one of Threshold and ThresholdMetricId is required")
	case anomaly != slices.Contains(bandComparisons, in.text("ComparisonOperator")):
		return invalid("ComparisonOperator %s does not suit this kind of threshold", in.text("ComparisonOperator"))
	case anomaly && scales:
		return invalid("An anomaly detection alarm cannot have Auto Scaling actions")
	case in.number("DatapointsToAlarm") > in.number("EvaluationPeriods"):
		return invalid("DatapointsToAlarm must not be greater than EvaluationPeriods")
	}
	return nil
}
