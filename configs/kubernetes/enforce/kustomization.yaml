apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: scalesync
resources:
- ../base
images:
- {name: scalesync, newName: registry.example.com/scalesync, newTag: dev}
configMapGenerator:
- name: scalesync
  files: [scalesync.yaml]
patches:
- target: {kind: ClusterRole, name: scalesync}
  path: rules.yaml
# With prune: true in the settings, also:
#components:
#- ../prune
# With extra_kinds or Rollouts, list ../extra-kinds/observe and ../extra-kinds/enforce
# there too, and for pruning ../extra-kinds/prune.
