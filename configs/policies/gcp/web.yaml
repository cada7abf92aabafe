# The autoscaler of a managed instance group. The group itself is never created or resized.
apiVersion: gcp.scalesync.io/v1
kind: Autoscaler
metadata: {name: web}
spec:
  zone: us-central1-a # or region
  target: web # the group's name, or its URL
  autoscalingPolicy:
    minNumReplicas: 2
    maxNumReplicas: 20
    mode: "ON"
    cpuUtilization: {utilizationTarget: 0.6}
    scalingSchedules:
      office-hours: {schedule: "0 8 * * MON-FRI", timeZone: Europe/Berlin, durationSec: 36000, minRequiredReplicas: 6}
