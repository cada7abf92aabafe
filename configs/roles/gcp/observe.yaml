title: scalesync observe
description: Read autoscalers, the sizes of their groups, and the audit log.
stage: GA
includedPermissions:
- compute.autoscalers.get
- compute.autoscalers.list
- compute.instanceGroupManagers.get
- compute.instanceGroupManagers.list
- logging.logEntries.list
