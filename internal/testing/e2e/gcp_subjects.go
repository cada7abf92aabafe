package e2e

import "fmt"

func gcpSubjects(site Site) []Subject {
	return []Subject{
		gcpSubject(site, "zonal", site.Zone(), "maxNumReplicas", "scaleInControl.timeWindowSec", "maxNumReplicas: %d\nscaleInControl: {maxScaledInReplicas: {percent: 0}, %s}", "timeWindowSec: 0"),
		gcpSubject(site, "regional", site.region(), "customMetricUtilizations[queue].singleInstanceAssignment", "customMetricUtilizations[queue].filter",
			"maxNumReplicas: 9\ncustomMetricUtilizations: [{metric: queue, singleInstanceAssignment: %d, %s}]", "filter: resource.type = pubsub_subscription"),
		gcpSubject(site, "scheduled", site.Zone(), "scalingSchedules.morning.minRequiredReplicas", "scalingSchedules.morning.description",
			"maxNumReplicas: 99\ncpuUtilization: {utilizationTarget: 0.7}\nscalingSchedules: {morning: {schedule: 0 7 * * MON-FRI, durationSec: 3600, minRequiredReplicas: %d, %s}}", "description: rush"),
	}
}

func gcpSubject(site Site, name, scope, field, optional, format, optionalLine string) Subject {
	web := site.Named("web")
	lines := func(value int, withOptional bool) string {
		return site.Idle() + "minNumReplicas: 0\n" + fmt.Sprintf(format, value, when(withOptional, optionalLine))
	}
	return Subject{
		Name: name + " autoscaler", Kind: "autoscaler", Field: "autoscalingPolicy." + field, Optional: "autoscalingPolicy." + optional,
		Prepare: func(w *World) { w.Google.NeedGroup(scope, web) },
		Declare: func(value int, withOptional bool) string { return Autoscaler(scope, web, lines(value, withOptional)) },
		Edit:    func(w *World, value int) { w.Google.Put(scope, web, lines(value, false)) },
		Read:    func(w *World) any { return w.Google.Policy(scope, web) },
	}
}
