package gcp

import (
	"maps"
	"slices"
	"time"
	_ "time/tzdata" // zones are checked offline, on hosts that may have no database

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	maxSchedules     = 128
	shortestSchedule = 300
)

func check(spec policy.Spec, c policy.Checker) {
	c.RequireIn(spec, targetField, policyField)
	if _, pause := splitDescription(policy.Dig[string](spec, descriptionField)); pause != nil {
		c.At(descriptionField).Fault("holds the mark of a pause; remove that line, and use scalesync pause")
	}
	settings, set := spec[policyField].(policy.Spec)
	c = c.At(policyField)
	if !set {
		return
	}
	// Google picks a minimum that is left out by a rule that it does not publish.
	c.RequireIn(settings, minField, maxField)
	for _, field := range []string{minField, maxField, "coolDownPeriodSec", "stabilizationPeriodSec"} {
		c.At(field).AtLeast(settings[field], 0)
	}
	if maximum, set := settings[maxField].(float64); set && policy.Dig[float64](settings, minField) > maximum && maximum >= 0 {
		c.At(minField).Fault("is %v, above %s %v; lower the one or raise the other", settings[minField], maxField, maximum)
	}
	c.OneOfIn(settings, "mode", "ON", "OFF", "ONLY_SCALE_OUT", "ONLY_UP")
	checkSignals(settings, c)
	if limit, set := policy.Dig[any](settings, controlField, "maxScaledInReplicas").(policy.Spec); set {
		at := c.At(controlField, "maxScaledInReplicas")
		at.ExactlyOne(limit, "fixed", "percent")
		at.At("fixed").AtLeast(limit["fixed"], 0)
		at.At("percent").Between(limit["percent"], 0, 100)
	}
	c.At(controlField, "timeWindowSec").AtLeast(policy.Dig[any](settings, controlField, "timeWindowSec"), 0)
	checkSchedules(settings, c.At(schedulesField))
}

func aboveZero(object policy.Spec, field string, c policy.Checker) {
	if value, set := object[field].(float64); set && value <= 0 {
		c.At(field).Fault("is %v; it must be above zero", value)
	}
}

func checkSignals(settings policy.Spec, c policy.Checker) {
	cpu := policy.Dig[policy.Spec](settings, cpuField)
	if target := policy.Dig[float64](cpu, utilizationField); target > 1 {
		c.At(cpuField, utilizationField).Fault("is %v; write a fraction up to 1, such as 0.6 for 60%%", target)
	}
	aboveZero(cpu, utilizationField, c.At(cpuField))
	c.At(cpuField).OneOfIn(cpu, "predictiveMethod", "NONE", "OPTIMIZE_AVAILABILITY")
	aboveZero(policy.Dig[policy.Spec](settings, loadField), utilizationField, c.At(loadField))
	for _, signal := range []string{cpuField, loadField} {
		if written := c.At(signal).Node(); written != nil && written.Type == policy.Null {
			c.At(signal).Warn("is empty, which is read as no such signal; give it a %s, or remove it", utilizationField)
		}
	}
	for i, item := range policy.Dig[[]any](settings, metricsField) {
		metric, at := policy.Dig[policy.Spec](item), c.At(metricsField).Item(i)
		at.RequireIn(metric, "metric")
		at.ExactlyOne(metric, utilizationField, "singleInstanceAssignment")
		aboveZero(metric, utilizationField, at)
		aboveZero(metric, "singleInstanceAssignment", at)
		at.OneOfIn(metric, "utilizationTargetType", "GAUGE", "DELTA_PER_SECOND", "DELTA_PER_MINUTE")
		if metric[utilizationField] != nil && metric["utilizationTargetType"] == nil && !at.At("utilizationTargetType").Skipped() {
			at.Warn("has no utilizationTargetType, and Google does not say what that means; add it")
		}
	}
}

func checkSchedules(settings policy.Spec, c policy.Checker) {
	schedules := policy.Dig[policy.Spec](settings, schedulesField)
	if len(schedules) > maxSchedules {
		c.Fault("has %d schedules; the most allowed is %d", len(schedules), maxSchedules)
	}
	if len(schedules) > 0 && !hasSignal(settings) {
		c.Warn("is the only signal, and Google may then add CPU at 0.6, which would be held as a difference; declare %s if it does", cpuField)
	}
	for _, name := range slices.Sorted(maps.Keys(schedules)) {
		schedule, at := policy.Dig[policy.Spec](schedules, name), c.At(name)
		if !resourceName.MatchString(name) {
			at.Fault("is not a valid name for a schedule; %s", nameRule)
		}
		at.RequireIn(schedule, "schedule", "durationSec", "minRequiredReplicas")
		at.At("durationSec").AtLeast(schedule["durationSec"], shortestSchedule)
		at.At("minRequiredReplicas").AtLeast(schedule["minRequiredReplicas"], 0)
		if maximum, set := settings[maxField].(float64); set && policy.Dig[float64](schedule, "minRequiredReplicas") > maximum {
			at.At("minRequiredReplicas").Warn("is above %s %v, which is then all that runs", maxField, maximum)
		}
		if zone, set := schedule["timeZone"].(string); set {
			if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
				at.At("timeZone").Fault("cannot be %q; use an IANA name such as Europe/Berlin", zone)
			}
		}
		if text, set := schedule["schedule"].(string); set {
			checkCron(text, at.At("schedule"))
		}
	}
}
