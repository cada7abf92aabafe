package e2e

import "fmt"

// Weekly returns the recurrence of a profile that starts on some days at an hour, in Berlin.
func Weekly(days string, hour int) string {
	return fmt.Sprintf("recurrence: {frequency: Week, schedule: {timeZone: W. Europe Standard Time, days: [%s], hours: [%d], minutes: [0]}}", days, hour)
}

func azureSubjects(site Site) []Subject {
	return []Subject{
		azureSubject(site, "rule", cpuTrigger+"threshold", cpuTrigger+"dividePerInstance", func(value int, withOptional bool) string {
			return site.withThreshold("web", value, when(withOptional, "dividePerInstance: true"))
		}),
		azureSubject(site, "generated profile", "profiles[default for weekend].capacity.maximum", "predictiveAutoscalePolicy.scaleMode", func(value int, withOptional bool) string {
			return site.Properties("web", site.Profile("weekend", 1, 99, Weekly("Saturday", 0)), site.Profile(`{"name": "default", "for": "weekend"}`, 2, value, Weekly("Monday", 0))) +
				when(withOptional, "predictiveAutoscalePolicy: {scaleMode: ForecastOnly}")
		}),
	}
}

func azureSubject(site Site, name, field, optional string, properties func(value int, withOptional bool) string) Subject {
	return Subject{
		Name: "setting's " + name, Kind: "autoscale", Field: field, Optional: optional,
		Declare: func(value int, withOptional bool) string {
			return site.autoscaleSetting("web", properties(value, withOptional))
		},
		Edit: func(w *World, value int) { w.Azure.Put(Operator, "web", properties(value, false)) },
		Read: func(w *World) any { return w.Azure.Live("web") },
	}
}
