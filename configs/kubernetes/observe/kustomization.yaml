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
# With extra_kinds in the settings, or Rollouts in Git, also:
#components:
#- ../extra-kinds/observe
