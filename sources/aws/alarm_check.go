package aws

import (
	"math"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	maxAlarmActions = 5
	maxDimensions   = 30
)

var (
	singleMetricFields = []string{"namespace", "metricName", "dimensions", "statistic", "extendedStatistic", "period", "unit"}
	thresholdFields    = []string{periodsField, "comparisonOperator", "threshold"}
)

func checkAlarmName(name string, c policy.Checker) {
	if strings.HasPrefix(name, trackingPrefix) {
		c.Fault("starts with %s, as do the alarms that AWS makes and rewrites for target tracking; remove the document, or choose another name", trackingPrefix)
	}
}

func checkAlarm(spec policy.Spec, c policy.Checker) {
	checkPolicyIDs(policy.Dig[[]any](spec, policiesField), c.At(policiesField))
	c.ExactlyOne(spec, "metricName", "metrics", criteriaField)
	c.OneOfIn(spec, "treatMissingData", "breaching", "notBreaching", "ignore", "missing")
	c.OneOfIn(spec, "evaluateLowSampleCountPercentile", "evaluate", "ignore")
	if warmUp, set := spec["warmUpConfiguration"].(policy.Spec); set {
		c.At("warmUpConfiguration").RequireIn(warmUp, "warmUpPeriodDurationInMinutes")
	}
	refuse := func(with string, fields ...string) {
		for _, field := range fields {
			if spec[field] != nil {
				c.At(field).Fault("does not go with %s; remove it", with)
			}
		}
	}
	switch {
	case spec["metricName"] != nil:
		refuse("metricName", "evaluationInterval")
		checkSingleMetric(spec, c)
		checkThreshold(spec, c)
	case spec["metrics"] != nil:
		refuse("metrics", append(slices.Clip(singleMetricFields), "evaluationInterval")...)
		checkAlarmQueries(policy.Dig[[]any](spec, "metrics"), c.At("metrics"))
		checkThreshold(spec, c)
	case spec[criteriaField] != nil:
		refuse(criteriaField, slices.Concat(singleMetricFields, thresholdFields, []string{datapointsField, windowField})...)
		c.RequireIn(spec, "evaluationInterval")
		checkAlarmPeriod(spec["evaluationInterval"], c.At("evaluationInterval"))
		c.At(criteriaField, "promQLCriteria").RequireIn(policy.Dig[policy.Spec](spec, criteriaField, "promQLCriteria"), "query")
	}
}

func checkPolicyIDs(ids []any, c policy.Checker) {
	if len(ids) == 0 {
		c.Fault("is required, since only alarms that trigger a scaling policy are managed; list at least one, such as policy/web/scale-out")
	} else if len(ids) > maxAlarmActions {
		c.Fault("has %d items; an alarm takes at most %d actions", len(ids), maxAlarmActions)
	}
	for i, id := range ids {
		text := policy.Dig[string](id)
		if _, wellFormed := parsePolicyID(text); !wellFormed {
			c.Item(i).Fault("cannot be %q; write a policy's ID without the target's name, as policy/GROUP/NAME or "+
				"app-policy/ecs/service/CLUSTER/SERVICE/ecs:service:DesiredCount/NAME, with %%2F for a / in a name", text)
		} else if slices.Index(ids, id) < i {
			c.Item(i).Fault("is %s a second time; remove one", text)
		}
	}
}

func checkSingleMetric(spec policy.Spec, c policy.Checker) {
	checkMetric(spec, c)
	c.RequireIn(spec, "period")
	checkAlarmPeriod(spec["period"], c.At("period"))
	c.ExactlyOne(spec, "statistic", "extendedStatistic")
	if count := len(policy.Dig[[]any](spec, "dimensions")); count > maxDimensions {
		c.At("dimensions").Fault("has %d items; the most allowed is %d", count, maxDimensions)
	}
}

func checkAlarmQueries(queries []any, c policy.Checker) {
	checkQueries(queries, c, func(object policy.Spec, c policy.Checker) { checkAlarmPeriod(object["period"], c.At("period")) })
	for i, query := range queries {
		if stat := policy.Dig[policy.Spec](query, "metricStat"); stat != nil {
			c.Item(i).At("metricStat").RequireIn(stat, "period")
		}
	}
}

func checkAlarmPeriod(value any, c policy.Checker) {
	if seconds, set := value.(float64); set && !slices.Contains([]float64{10, 20, 30}, seconds) && (seconds <= 0 || math.Mod(seconds, 60) != 0) {
		c.Fault("is %v; it must be 10, 20, 30 or a multiple of 60", seconds)
	}
}

func checkThreshold(spec policy.Spec, c policy.Checker) {
	if spec["thresholdMetricId"] != nil {
		c.At("thresholdMetricId").Fault("makes an anomaly alarm, which cannot trigger a scaling policy; use threshold")
		return
	}
	c.RequireIn(spec, thresholdFields...)
	if operator := policy.Dig[string](spec, "comparisonOperator"); strings.Contains(operator, "Upper") || strings.Contains(operator, "Lower") {
		c.At("comparisonOperator").Fault("is %s, which only anomaly alarms take; compare with the threshold, as GreaterThanThreshold does", operator)
	}
	c.At(periodsField).AtLeast(spec[periodsField], 1)
	if periods, set := spec[periodsField].(float64); set && periods >= 1 {
		c.At(datapointsField).Between(spec[datapointsField], 1, periods)
	}
}
