title: scalesync enforce
description: All of observe, and create and change autoscalers.
stage: GA
includedPermissions:
- compute.autoscalers.create
- compute.autoscalers.get
- compute.autoscalers.list
- compute.autoscalers.update
- compute.instanceGroupManagers.get
- compute.instanceGroupManagers.list
- compute.instanceGroupManagers.use
- compute.regionOperations.get
- compute.regionOperations.list
- compute.zoneOperations.get
- compute.zoneOperations.list
- logging.logEntries.list
