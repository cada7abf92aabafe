apiVersion: v1
kind: ServiceAccount
metadata:
  name: scalesync
---
# Enforce and prune add to this one role, so going back to observe takes their
# rights away again.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: scalesync
rules:
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
# Only for ContainerResources.
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [list, watch]
# Optional: counts what an HPA's target runs, where the HPA's status does not say.
- apiGroups: ["*"]
  resources: ["*/scale"]
  verbs: [get]
# Optional: tells a new cluster at the same address from the old one.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: scalesync
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scalesync}
subjects:
- {kind: ServiceAccount, name: scalesync}
