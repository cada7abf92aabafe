package awssim

import (
	"regexp"
	"strconv"
)

const (
	simpleScaling     = "SimpleScaling"
	stepScaling       = "StepScaling"
	targetTracking    = "TargetTrackingScaling"
	predictiveScaling = "PredictiveScaling"
)

var (
	policyType = oneOf(simpleScaling, stepScaling, targetTracking, predictiveScaling)

	// MinAdjustmentStep is left out, and so refused. Describe still returns it,
	// and a client that sends it is echoing a reply without looking.
	putPolicyInput = fields{
		"AutoScalingGroupName":    groupField,
		"PolicyName":              required(shortText),
		"PolicyType":              policyType,
		"Enabled":                 boolean,
		"AdjustmentType":          oneOf("ChangeInCapacity", "ExactCapacity", "PercentChangeInCapacity"),
		"ScalingAdjustment":       signed,
		"Cooldown":                natural,
		"MinAdjustmentMagnitude":  positive,
		"MetricAggregationType":   oneOf("Minimum", "Maximum", "Average"),
		"EstimatedInstanceWarmup": natural,
		"StepAdjustments": list(structure(fields{
			"ScalingAdjustment":        required(signed),
			"MetricIntervalLowerBound": double,
			"MetricIntervalUpperBound": double,
		}), 0, 1000),
		"TargetTrackingConfiguration":    trackingConfiguration,
		"PredictiveScalingConfiguration": predictiveConfiguration,
	}
	deletePolicyInput     = fields{"AutoScalingGroupName": shortText, "PolicyName": required(nameOrARN)}
	describePoliciesInput = merge(pagingFields, fields{
		"AutoScalingGroupName": shortText,
		"PolicyNames":          list(nameOrARN, 0, 50),
		"PolicyTypes":          list(policyType, 0, 4),
	})

	trackingConfiguration = structure(fields{
		"TargetValue":    required(double),
		"DisableScaleIn": boolean,
		"PredefinedMetricSpecification": predefinedMetric("ASGAverageCPUUtilization",
			"ASGAverageCPUUtilizationHighResolution", "ASGAverageNetworkIn", "ASGAverageNetworkOut", "ALBRequestCountPerTarget"),
		"CustomizedMetricSpecification": structure(fields{
			"MetricName": shortText,
			"Namespace":  shortText,
			"Dimensions": dimensions,
			"Statistic":  statistic,
			"Unit":       shortText,
			"Period":     period,
			"Metrics":    metricQueries(fields{"Period": period}),
		}),
	})

	predictiveSettings = fields{
		"Mode":                      oneOf("ForecastAndScale", "ForecastOnly"),
		"SchedulingBufferTime":      integer(0, 3599),
		"MaxCapacityBreachBehavior": oneOf("HonorMaxCapacity", "IncreaseMaxCapacity"),
		"MaxCapacityBuffer":         integer(0, 100),
	}
	customPredictiveMetrics = fields{
		"CustomizedScalingMetricSpecification":  predictiveMetric,
		"CustomizedLoadMetricSpecification":     predictiveMetric,
		"CustomizedCapacityMetricSpecification": predictiveMetric,
	}
	predictiveConfiguration = structure(merge(predictiveSettings, fields{
		"MetricSpecifications": required(list(structure(merge(customPredictiveMetrics, fields{
			"TargetValue": required(double),
			"PredefinedMetricPairSpecification": predefinedMetric(
				"ASGCPUUtilization", "ASGNetworkIn", "ASGNetworkOut", "ALBRequestCount"),
			"PredefinedScalingMetricSpecification": predefinedMetric(
				"ASGAverageCPUUtilization", "ASGAverageNetworkIn", "ASGAverageNetworkOut", "ALBRequestCountPerTarget"),
			"PredefinedLoadMetricSpecification": predefinedMetric(
				"ASGTotalCPUUtilization", "ASGTotalNetworkIn", "ASGTotalNetworkOut", "ALBTargetGroupRequestCount"),
		})), 1, 1)),
	}))
	predictiveMetric = structure(fields{"MetricDataQueries": required(metricQueries(nil))})

	statistic  = oneOf("Average", "Minimum", "Maximum", "SampleCount", "Sum")
	dimensions = list(structure(fields{"Name": required(shortText), "Value": required(text(1, 1024))}), 0, 30)

	// AWS documents 10, 30 and 60, and has been seen to store 300 in a query.
	period = scalar("10, 30, 60 or 300", func(s string) (any, bool) {
		n, _ := strconv.Atoi(s)
		return n, n == 10 || n == 30 || n == 60 || n == 300
	})

	queryID = regexp.MustCompile(`^[a-z]\w{0,254}$`)
)

func predefinedMetric(types ...string) shape {
	return structure(fields{"PredefinedMetricType": required(oneOf(types...)), "ResourceLabel": text(1, 1023)})
}

// metricQueries is a metric math list. The extra fields go on both the query and
// its MetricStat, which is how target tracking differs from predictive scaling.
func metricQueries(extra fields) shape {
	return list(structure(merge(extra, fields{
		"Id":         required(matching(queryID)),
		"Expression": longText,
		"Label":      text(0, 2047),
		"ReturnData": boolean,
		"MetricStat": structure(merge(extra, fields{
			"Stat": required(text(1, 100)),
			"Unit": shortText,
			"Metric": required(structure(fields{
				"MetricName": required(shortText), "Namespace": required(shortText), "Dimensions": dimensions,
			})),
		})),
	})), 1, 100)
}
