# The autoscale setting of a scale set: its properties, with its resource group and location.
apiVersion: azure.scalesync.io/v1
kind: AutoscaleSetting
metadata: {name: web}
spec:
  resourceGroup: shop
  location: westeurope
  targetResourceUri: &web /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.Compute/virtualMachineScaleSets/web
  enabled: true
  profiles:
  - name: default
    capacity: {minimum: 2, maximum: 20, default: 2}
    rules:
    - metricTrigger: {metricName: Percentage CPU, metricResourceUri: *web, timeGrain: PT1M, statistic: Average, timeWindow: PT5M, timeAggregation: Average, operator: GreaterThan, threshold: 70}
      scaleAction: {direction: Increase, type: ChangeCount, value: 2, cooldown: PT5M}
    - metricTrigger: {metricName: Percentage CPU, metricResourceUri: *web, timeGrain: PT1M, statistic: Average, timeWindow: PT15M, timeAggregation: Average, operator: LessThan, threshold: 30}
      scaleAction: {direction: Decrease, type: ChangeCount, value: 1, cooldown: PT10M}
  - name: black-friday
    capacity: {minimum: 10, maximum: 40, default: 10}
    fixedDate: {timeZone: W. Europe Standard Time, start: "2030-11-29T05:00:00", end: "2030-12-02T23:00:00"}
