# What they need in enforce mode as well. Take out the kinds that you do not use.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: ClusterRole, name: scalesync}
  patch: |
    - {op: add, path: /rules/-, value: {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [create, get, patch]}}
    - {op: add, path: /rules/-, value: {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [create, get, patch]}}
    # Whoever may patch these may run anything in their namespace, or on new nodes.
    - {op: add, path: /rules/-, value: {apiGroups: [keda.sh], resources: [scaledjobs], verbs: [get, patch]}}
    - {op: add, path: /rules/-, value: {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, patch]}}
    - {op: add, path: /rules/-, value: {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, patch]}}
