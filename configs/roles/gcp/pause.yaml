title: scalesync pause
description: For people. A pause is a line of an autoscaler's description, so this can change all of one.
stage: GA
includedPermissions:
- compute.autoscalers.get
- compute.autoscalers.update
- compute.instanceGroupManagers.use
- compute.regionOperations.get
- compute.zoneOperations.get
