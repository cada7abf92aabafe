# Small stand-ins for the add-ons' CRDs. They have the same defaults and refuse unknown
# fields in the same places, but hold only the fields that the tests use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &any {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [scaleTargetRef, triggers]
            properties:
              scaleTargetRef: {type: object, properties: {apiVersion: &text {type: string}, kind: *text, name: *text}}
              idleReplicaCount: &count {type: integer, minimum: 0}
              minReplicaCount: *count
              maxReplicaCount: *count
              pollingInterval: *count
              cooldownPeriod: *count
              fallback: {type: object, properties: {failureThreshold: *count, replicas: *count, behavior: {type: string, default: static}}}
              advanced:
                type: object
                properties:
                  restoreToOriginalReplicaCount: {type: boolean}
                  horizontalPodAutoscalerConfig: {type: object, properties: {name: *text, behavior: *any}}
                  scalingModifiers: *any
              triggers:
                type: array
                minItems: 1
                items:
                  type: object
                  required: [type, metadata]
                  properties:
                    type: *text
                    name: *text
                    metricType: *text
                    useCachedMetrics: {type: boolean}
                    metadata: {type: object, additionalProperties: *text}
                    authenticationRef: {type: object, properties: {name: *text, kind: *text}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledjobs.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledJob, plural: scaledjobs}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &any {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [jobTargetRef, triggers]
            properties:
              jobTargetRef: *any
              minReplicaCount: &count {type: integer, minimum: 0}
              maxReplicaCount: *count
              pollingInterval: *count
              rollout: {type: object, properties: {strategy: {type: string, enum: [gradual, immediate]}}}
              scalingStrategy: *any
              triggers: {type: array, minItems: 1, items: *any}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: verticalpodautoscalers.autoscaling.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, as a stand-in for tests"}
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [targetRef]
            properties:
              targetRef: {type: object, properties: {apiVersion: &text {type: string}, kind: *text, name: *text}}
              updatePolicy: {type: object, properties: {updateMode: *text, minReplicas: {type: integer}}}
              resourcePolicy:
                type: object
                properties:
                  containerPolicies:
                    type: array
                    items:
                      type: object
                      properties:
                        containerName: *text
                        mode: *text
                        controlledResources: {type: array, items: *text}
                        minAllowed: &quantities {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                        maxAllowed: *quantities
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodepools.karpenter.sh}
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: NodePool, plural: nodepools}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &any {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [template]
            properties:
              weight: {type: integer}
              replicas: {type: integer}
              limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
              template:
                type: object
                properties:
                  metadata: *any
                  spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {expireAfter: {type: string, default: 720h}}}
              disruption:
                type: object
                default: {consolidateAfter: 0s}
                required: [consolidateAfter] # as up to Karpenter 1.14
                properties:
                  consolidateAfter: &text {type: string}
                  consolidationPolicy: {type: string, default: WhenEmptyOrUnderutilized}
                  budgets:
                    type: array
                    default: [{nodes: 10%}]
                    items:
                      type: object
                      properties: {nodes: {type: string, default: 10%}, schedule: *text, duration: *text, reasons: {type: array, items: *text}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.HPAReplicas}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &any {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec: *any
