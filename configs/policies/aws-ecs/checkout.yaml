# An ECS service. The target gives its bounds, and metadata.name is only a label.
apiVersion: aws.scalesync.io/v1
kind: ScalableTarget
metadata: {name: checkout}
spec: {resourceId: service/prod/checkout, scalableDimension: "ecs:service:DesiredCount", minCapacity: 2, maxCapacity: 20}
---
apiVersion: aws.scalesync.io/v1
kind: ApplicationScalingPolicy
metadata: {name: scale-out}
spec:
  resourceId: service/prod/checkout
  scalableDimension: ecs:service:DesiredCount
  policyType: StepScaling
  stepScalingPolicyConfiguration:
    adjustmentType: ChangeInCapacity
    stepAdjustments:
    - {metricIntervalLowerBound: 0, metricIntervalUpperBound: 500, scalingAdjustment: 2}
    - {metricIntervalLowerBound: 500, scalingAdjustment: 5}
---
# A step policy does nothing until an alarm triggers it.
apiVersion: aws.scalesync.io/v1
kind: Alarm
metadata: {name: checkout-queue-high}
spec:
  policies: ["app-policy/ecs/service/prod/checkout/ecs:service:DesiredCount/scale-out"]
  namespace: AWS/SQS
  metricName: ApproximateNumberOfMessagesVisible
  dimensions: [{name: QueueName, value: orders}]
  statistic: Average
  period: 60
  evaluationPeriods: 2
  comparisonOperator: GreaterThanThreshold
  threshold: 100
