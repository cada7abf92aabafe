# What extra_kinds and Rollouts need in any mode. Take out the kinds that you do not use.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: ClusterRole, name: scalesync}
  patch: |
    - {op: add, path: /rules/-, value: {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}}
    - {op: add, path: /rules/-, value: {apiGroups: [keda.sh], resources: [scaledjobs], verbs: [list, watch]}}
    - {op: add, path: /rules/-, value: {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list, watch]}}
    - {op: add, path: /rules/-, value: {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}}
    - {op: add, path: /rules/-, value: {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}}
    # Optional: counts what a ScaledJob runs.
    - {op: add, path: /rules/-, value: {apiGroups: [batch], resources: [jobs], verbs: [list]}}
