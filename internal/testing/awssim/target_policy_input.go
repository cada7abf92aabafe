package awssim

import (
	"regexp"
	"strings"
)

var (
	targetPolicyName = required(matching(regexp.MustCompile(`^[[:print:]]{1,256}$`)))

	putTargetPolicyInput = merge(targetFields, fields{
		"PolicyName": targetPolicyName,
		"PolicyType": oneOf(stepScaling, targetTracking, predictiveScaling),
		configurationMember(stepScaling): structure(fields{
			"AdjustmentType":         putPolicyInput["AdjustmentType"],
			"StepAdjustments":        putPolicyInput["StepAdjustments"],
			"MinAdjustmentMagnitude": positive,
			"MetricAggregationType":  putPolicyInput["MetricAggregationType"],
			"Cooldown":               natural,
		}),
		configurationMember(targetTracking): structure(fields{
			"TargetValue":                   required(double),
			"DisableScaleIn":                boolean,
			"ScaleInCooldown":               natural,
			"ScaleOutCooldown":              natural,
			"PredefinedMetricSpecification": predefinedMetric(targetMetricTypes...),
			"CustomizedMetricSpecification": structure(fields{
				"MetricName": shortText,
				"Namespace":  shortText,
				"Dimensions": dimensions,
				"Statistic":  statistic,
				"Unit":       shortText,
				"Metrics":    metricQueries(nil),
			}),
		}),
		configurationMember(predictiveScaling): structure(merge(predictiveSettings, fields{
			"MetricSpecifications": required(list(structure(merge(customPredictiveMetrics, fields{
				"TargetValue": required(double),
				"PredefinedMetricPairSpecification": predefinedMetric(
					"ECSServiceCPUUtilization", "ECSServiceMemoryUtilization", "ALBRequestCount"),
				"PredefinedScalingMetricSpecification": predefinedMetric(
					"ECSServiceAverageCPUUtilization", "ECSServiceAverageMemoryUtilization", "ALBRequestCountPerTarget"),
				"PredefinedLoadMetricSpecification": predefinedMetric(
					"ECSServiceTotalCPUUtilization", "ECSServiceTotalMemoryUtilization", "TotalALBRequestCount"),
			})), 1, 1)),
		})),
	})
	deleteTargetPolicyInput     = merge(targetFields, fields{"PolicyName": targetPolicyName})
	describeTargetPoliciesInput = merge(childFilters, fields{"PolicyNames": list(nameOrARN, 0, 50), "MaxResults": integer(1, 10)})

	childFilters = fields{
		"ServiceNamespace": namespaceField, "ResourceId": nameOrARN, "ScalableDimension": dimensionField, "NextToken": pageToken,
	}

	targetMetricTypes = strings.Fields(`
		ALBRequestCountPerTarget AppStreamAverageCapacityUtilization
		CassandraReadCapacityUtilization CassandraWriteCapacityUtilization ComprehendInferenceUtilization
		DynamoDBReadCapacityUtilization DynamoDBWriteCapacityUtilization
		EC2SpotFleetRequestAverageCPUUtilization EC2SpotFleetRequestAverageNetworkIn EC2SpotFleetRequestAverageNetworkOut
		ECSServiceAverageCPUUtilization ECSServiceAverageCPUUtilizationHighResolution
		ECSServiceAverageMemoryUtilization ECSServiceAverageMemoryUtilizationHighResolution
		ElastiCacheDatabaseCapacityUsageCountedForEvictPercentage ElastiCacheDatabaseMemoryUsageCountedForEvictPercentage
		ElastiCacheDatabaseMemoryUsagePercentage ElastiCacheEngineCPUUtilization
		ElastiCachePrimaryEngineCPUUtilization ElastiCacheReplicaEngineCPUUtilization
		KafkaBrokerStorageUtilization LambdaProvisionedConcurrencyUtilization NeptuneReaderAverageCPUUtilization
		RDSReaderAverageCPUUtilization RDSReaderAverageDatabaseConnections
		SageMakerInferenceComponentConcurrentRequestsPerCopyHighResolution SageMakerInferenceComponentInvocationsPerCopy
		SageMakerVariantConcurrentRequestsPerModelHighResolution SageMakerVariantInvocationsPerInstance
		SageMakerVariantProvisionedConcurrencyUtilization WorkSpacesAverageUserSessionsCapacityUtilization`)
)

// configurationMember is where an application policy of a type has its configuration.
func configurationMember(policyType string) string { return policyType + "PolicyConfiguration" }
