package aws

import (
	"maps"
	"slices"
	"time"
	_ "time/tzdata" // zones are checked offline, on hosts that may have no database

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
)

// scheduleSpec holds the settings of PutScheduledUpdateGroupAction.
type scheduleSpec struct {
	Recurrence      *string
	TimeZone        *string
	StartTime       *time.Time
	EndTime         *time.Time
	MinSize         *int32
	MaxSize         *int32
	DesiredCapacity *int32
}

// declaredSchedule also takes what a block pasted from describe-scheduled-actions holds.
type declaredSchedule struct {
	AutoScalingGroupName string
	ScheduledActionName  string
	scheduleSpec
	ScheduledActionARN, Time any
}

const utc = "Etc/UTC"

func isUTC(zone string) bool { return zone == utc || zone == "UTC" }

var scheduleKind = &policy.Kind{
	Name:       "schedule",
	Parent:     parentOf,
	MayReplace: policy.HasSameName,
	Schedules:  []policy.Range{{Min: policy.PathOf("minSize"), Max: policy.PathOf("maxSize"), Unit: "instances"}},
	Default: func(path policy.Path) any {
		if path.Is("timeZone") {
			return utc
		}
		return nil
	},
	Same: func(path policy.Path, a, b string) bool {
		if path.Is("timeZone") {
			return isUTC(a) && isUTC(b)
		}
		return path.Is("recurrence") && sameRecurrence(a, b)
	},
	Align: alignSchedule,
	Check: checkSchedule,
	// Raising a schedule's sizes is how people get ready for a peak.
	AddsHeadroom: func(field policy.Field) bool {
		raised := policy.Dig[float64](field.From) > policy.Dig[float64](field.To)
		return raised && field.Path.Is("minSize")
	},
	ScheduledBounds: func(ref policy.Ref, spec policy.Spec) (bounds []policy.ScheduledBound) {
		for _, name := range []string{"minSize", "maxSize"} {
			if spec[name] != nil {
				bounds = append(bounds, policy.ScheduledBound{
					By: ref, Of: parentOf(ref), Bound: policy.PathOf(name), To: spec[name],
					Starts: timeIn(spec, "startTime"), Ends: policy.ClampTime(lastRun(spec)), Runs: timetableOf(spec),
				})
			}
		}
		return bounds
	},
	Expires: lastRun,
}

var scheduleFormat = newFormat[declaredSchedule, scheduleSpec]("ScheduledAction", groupField, scheduleKind, func(declared *policy.Declaration, c policy.Checker) {
	takeScope(declared, groupField, c)
	takeName(declared, "scheduledActionName", c)
})

// lastRun returns when AWS drops the action, or zero if it recurs for good.
func lastRun(spec policy.Spec) time.Time {
	if recurs(spec) {
		return timeIn(spec, "endTime")
	}
	return timeIn(spec, "startTime")
}

func recurs(spec policy.Spec) bool { return spec["recurrence"] != nil }

// timeIn returns a time of a spec, or zero if it is absent.
func timeIn(spec policy.Spec, field string) time.Time {
	at, _ := time.Parse(time.RFC3339, policy.Dig[string](spec, field))
	return at
}

// describedSchedule leaves out a recurring action's start time, which AWS
// computes and moves on after each run.
func describedSchedule(described types.ScheduledUpdateGroupAction) policy.Spec {
	spec := specOf[scheduleSpec](described)
	if recurs(spec) {
		delete(spec, "startTime")
	}
	return spec
}

// withoutPastStart drops a recurring action's start time once it has passed,
// since AWS would refuse it.
func withoutPastStart(declared policy.Spec, now time.Time) policy.Spec {
	if recurs(declared) && !timeIn(declared, "startTime").After(now) {
		return policy.Without(declared, "startTime")
	}
	return declared
}

// alignSchedule compares a recurring action's start time only where someone set
// it: while Git declares one that lies ahead, or the live one is deferred.
func alignSchedule(declared policy.Spec, live policy.Live, now time.Time) (have, want policy.Spec, err error) {
	have, want = live.Spec, withoutPastStart(declared, now)
	if start, deferred := deferredStart(live, now); start != "" && (deferred || recurs(want) && want["startTime"] != nil) {
		have = maps.Clone(have)
		have["startTime"] = start
	}
	return have, want, nil
}

// deferredStart returns an action's start time, or "", and whether it recurs and
// that lies too far ahead to be the one that AWS computed.
func deferredStart(live policy.Live, now time.Time) (start string, deferred bool) {
	read, _ := live.Native.(*record)
	if read == nil || read.start.IsZero() {
		return "", false
	}
	schedule, err := policy.ParseCron(policy.Dig[string](live.Spec, "recurrence"))
	// A day's margin on each side covers every time zone.
	const day = 24 * time.Hour
	return read.start.Format(time.RFC3339), err == nil && read.start.After(schedule.Next(now.Add(day), time.UTC).Add(day))
}

func checkSchedule(spec policy.Spec, c policy.Checker) {
	sizes := []string{"minSize", "desiredCapacity", "maxSize"}
	if !slices.ContainsFunc(sizes, func(size string) bool { return spec[size] != nil || c.At(size).Skipped() }) {
		c.Fault("needs at least one of minSize, maxSize and desiredCapacity")
	}
	checkSizes(spec, c, sizes...)

	if recurrence := policy.Dig[string](spec, "recurrence"); recurrence != "" {
		switch schedule, err := policy.ParseCron(recurrence); {
		case err != nil:
			c.At("recurrence").Fault("cannot be %q: %v", recurrence, err)
		case schedule.Never():
			c.At("recurrence").Fault("names a day that does not exist, so it would never run")
		case schedule.Backward:
			c.At("recurrence").Warn("has a range that runs backward, which AWS may refuse; split it in two, as FRI-SUN,MON for FRI-MON")
		}
	} else if spec["startTime"] == nil && !c.At("startTime").Skipped() && !c.At("recurrence").Skipped() {
		c.Fault("needs recurrence, or startTime to run once")
	}
	checkZone(policy.Dig[string](spec, "timeZone"), c.At("timeZone"))
	if start, end := timeIn(spec, "startTime"), timeIn(spec, "endTime"); !end.IsZero() && !end.After(start) {
		c.At("endTime").Fault("must be later than startTime")
	} else if !end.IsZero() && !start.IsZero() && !recurs(spec) && !c.At("recurrence").Skipped() {
		c.At("endTime").Warn("does not bring the old size back: an action with no recurrence runs once; remove it, and add a second action at that time")
	}
}

func checkZone(zone string, c policy.Checker) {
	if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
		c.Fault("cannot be %q; use an IANA name such as Europe/Berlin", zone)
	}
}
