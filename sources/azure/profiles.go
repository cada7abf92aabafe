package azure

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

var weekdays = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}

// weekdayOf returns -1 for anything but a day's name.
func weekdayOf(day any) time.Weekday {
	return time.Weekday(slices.Index(weekdays, policy.Dig[string](day)))
}

// rangesInForce returns the range of the profile that Azure uses at a time: the first fixed
// date that holds, else the recurrence that began last, else the one with no schedule. Where
// a schedule cannot be read, it may be any.
func rangesInForce(spec policy.Spec, now time.Time) []policy.Range {
	if spec[enabledField] != true {
		return nil
	}
	var fixed, recurring, unscheduled []policy.Range
	var latest time.Time
	for _, profile := range inProfileOrder(profilesOf(spec), spec) {
		dates, recurrence := policy.Dig[policy.Spec](profile, "fixedDate"), policy.Dig[policy.Spec](profile, "recurrence", "schedule")
		start, end, datesRead := periodOf(dates)
		began, recurrenceRead := lastStart(recurrence, now)
		switch {
		case dates != nil && !datesRead, recurrence != nil && !recurrenceRead:
			return rangesOf(spec)
		case dates != nil:
			if !now.Before(start) && now.Before(end) {
				fixed = append(fixed, rangeOf(profile))
			}
		case recurrence == nil:
			unscheduled = append(unscheduled, rangeOf(profile))
		case began.After(latest):
			latest, recurring = began, []policy.Range{rangeOf(profile)}
		case began.Equal(latest):
			recurring = append(recurring, rangeOf(profile))
		}
	}
	if len(fixed) > 0 {
		return fixed[:1]
	} else if len(recurring) > 0 {
		return recurring
	}
	return unscheduled
}

// periodOf returns the instants at which a fixed date starts and ends.
func periodOf(dates policy.Spec) (start, end time.Time, ok bool) {
	zone := zoneNamed(cmp.Or(policy.Dig[string](dates, "timeZone"), "UTC"))
	start, startRead := parseClock(policy.Dig[string](dates, "start"))
	end, endRead := parseClock(policy.Dig[string](dates, "end"))
	if zone == nil || !startRead || !endRead {
		return start, end, false
	}
	inZone := func(clock time.Time) time.Time {
		return time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, zone)
	}
	return inZone(start), inZone(end), true
}

// lastStart returns when a recurrence last began. It has no end, but lasts until another begins.
func lastStart(schedule policy.Spec, now time.Time) (began time.Time, ok bool) {
	zone := zoneNamed(policy.Dig[string](schedule, "timeZone"))
	if zone == nil {
		return began, false
	}
	year, month, today := now.In(zone).Date()
	for daysAgo := 0; daysAgo <= len(weekdays) && began.IsZero(); daysAgo++ {
		weekday := time.Date(year, month, today-daysAgo, 12, 0, 0, 0, zone).Weekday()
		if !slices.ContainsFunc(policy.Dig[[]any](schedule, "days"), func(day any) bool { return weekdayOf(day) == weekday }) {
			continue
		}
		for _, hour := range policy.Dig[[]any](schedule, "hours") {
			for _, minute := range policy.Dig[[]any](schedule, "minutes") {
				if at := time.Date(year, month, today-daysAgo, int(policy.Dig[float64](hour)), int(policy.Dig[float64](minute)), 0, 0, zone); !at.After(now) && at.After(began) {
					began = at
				}
			}
		}
	}
	return began, !began.IsZero()
}

// orderField is a field of plans alone. Profiles are compared in any order, but of fixed dates
// that overlap, the first wins. So where Git has such, it holds their names in order.
const orderField, orderSeparator = "profileOrder", ", then "

// overlapping returns the keys of the profiles whose fixed date overlaps another's, in order.
func overlapping(spec policy.Spec) (keys []string) {
	profiles := profilesOf(spec)
	for i, profile := range profiles {
		start, end, ok := periodOf(policy.Dig[policy.Spec](profile, "fixedDate"))
		if ok && slices.ContainsFunc(slices.Delete(slices.Clone(profiles), i, i+1), func(other any) bool {
			otherStart, otherEnd, ok := periodOf(policy.Dig[policy.Spec](other, "fixedDate"))
			return ok && start.Before(otherEnd) && otherStart.Before(end)
		}) {
			keys = append(keys, itemKey(profilesField, profile))
		}
	}
	return keys
}

func withProfileOrder(declared policy.Spec, live policy.Live, _ time.Time) (have, want policy.Spec, err error) {
	wanted := overlapping(declared)
	if wanted == nil {
		return live.Spec, declared, nil
	}
	var had []string
	for _, profile := range profilesOf(live.Spec) {
		if key := itemKey(profilesField, profile); slices.Contains(wanted, key) {
			had = append(had, key)
		}
	}
	order := func(keys []string) policy.Spec { return policy.Spec{orderField: strings.Join(keys, orderSeparator)} }
	return policy.Merged(live.Spec, order(had)), policy.Merged(declared, order(wanted)), nil
}

// inProfileOrder returns profiles with those that a spec's orderField names in that order, in
// the places that they have between them.
func inProfileOrder(profiles []any, spec policy.Spec) []any {
	order := strings.Split(policy.Dig[string](spec, orderField), orderSeparator)
	rank := func(profile any) int { return slices.Index(order, itemKey(profilesField, profile)) }
	named := slices.DeleteFunc(slices.Clone(profiles), func(profile any) bool { return rank(profile) < 0 })
	slices.SortStableFunc(named, func(a, b any) int { return cmp.Compare(rank(a), rank(b)) })
	ordered := slices.Clone(profiles)
	for i, profile := range profiles {
		if rank(profile) >= 0 {
			ordered[i], named = named[0], named[1:]
		}
	}
	return ordered
}
