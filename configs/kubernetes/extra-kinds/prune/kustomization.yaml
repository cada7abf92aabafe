# What they need with prune: true as well. The other kinds are never deleted.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: ClusterRole, name: scalesync}
  patch: |
    - {op: add, path: /rules/-, value: {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [delete]}}
    - {op: add, path: /rules/-, value: {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [delete]}}
