title: scalesync prune
description: Delete autoscalers. Grant it beside enforce.
stage: GA
includedPermissions:
- compute.autoscalers.delete
