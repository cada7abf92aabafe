# The fields that configs/policies does not show.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, annotations: {scalesync.io/ignore: minReplicas}}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
  metrics:
  - {type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 0.5}}}
  behavior:
    scaleUp: {selectPolicy: Min, policies: [{type: Pods, value: 2, periodSeconds: 60}]}
---
apiVersion: scalesync.io/v1
kind: ContainerResources
metadata: {name: db}
spec: {workloadKind: StatefulSet, containers: [{name: db, limits: {cpu: 2}}]}
---
apiVersion: aws.scalesync.io/v1
kind: AutoScalingGroup
metadata: {name: 2024}
spec: {defaultInstanceWarmup: null}
---
apiVersion: aws.scalesync.io/v1
kind: ScalingPolicy
metadata: {name: simple}
spec:
  autoScalingGroupName: web
  adjustmentType: PercentChangeInCapacity
  scalingAdjustment: 10
  minAdjustmentMagnitude: 1
  minAdjustmentStep: 1
  cooldown: 60
---
apiVersion: aws.scalesync.io/v1
kind: ScalingPolicy
metadata: {name: step}
spec:
  autoScalingGroupName: web
  policyType: StepScaling
  adjustmentType: ChangeInCapacity
  metricAggregationType: Maximum
  estimatedInstanceWarmup: 60
  stepAdjustments: [{metricIntervalLowerBound: 0, scalingAdjustment: 1}]
---
apiVersion: aws.scalesync.io/v1
kind: ScalingPolicy
metadata: {name: forecast}
spec:
  autoScalingGroupName: web
  policyType: PredictiveScaling
  predictiveScalingConfiguration:
    mode: ForecastAndScale
    metricSpecifications:
    - targetValue: 50
      predefinedLoadMetricSpecification: {predefinedMetricType: ASGTotalCPUUtilization}
      customizedScalingMetricSpecification:
        metricDataQueries: [{id: m, metricStat: {metric: {namespace: shop, metricName: load}, stat: Average}}]
---
apiVersion: aws.scalesync.io/v1
kind: ScheduledAction
metadata: {name: season}
spec: {autoScalingGroupName: web, recurrence: 0 7 * * *, startTime: "2099-03-02T07:00:00Z", endTime: "2099-04-02T07:00:00Z", minSize: 1}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: import}
spec:
  jobTargetRef: {backoffLimit: 1}
  rollout: {strategy: gradual}
  triggers: [{type: rabbitmq, metadata: {value: "5"}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {kind: StatefulSet, name: web}
  triggers: [{type: rabbitmq, metadata: {value: "5"}}]
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: web}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  updatePolicy: {updateMode: Initial}
  resourcePolicy: {containerPolicies: [{containerName: app, maxAllowed: {cpu: 1, memory: 1Gi}}]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  limits: {cpu: 1000}
  disruption: {consolidationPolicy: WhenEmpty, budgets: [{nodes: 20%}]}
  template: {}
---
apiVersion: gcp.scalesync.io/v1
kind: Autoscaler
metadata: {name: web}
spec: {id: "42", description: The shop, region: us-central1, target: web, autoscalingPolicy: {minNumReplicas: 0, maxNumReplicas: 5}}
---
apiVersion: azure.scalesync.io/v1
kind: AutoscaleSetting
metadata: {name: web}
spec:
  id: pasted
  resourceGroup: shop
  location: westeurope
  targetResourceUri: /subscriptions/s/resourceGroups/shop/providers/Microsoft.Web/serverfarms/web
  enabled: false
  profiles:
  - name: weekly
    capacity: {minimum: "1", maximum: "3", default: "1"}
    recurrence: {frequency: Week, schedule: {timeZone: UTC, days: [Monday], hours: [9], minutes: [0]}}
