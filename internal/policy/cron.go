package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Cron is what a cron expression means. Two are == if they name the same
// minutes, however they are spelt.
type Cron struct {
	minutes, hours uint64
	// days holds the days of the month that run, by month and by their weekday.
	days [12][7]uint32
	// disputed holds the five fields' values where crons differ on a spelling, as a
	// platform may not say which it follows. Such a one equals only its like.
	disputed [5]uint64
	// Backward is set by a range such as FRI-MON, which is read as wrapping round.
	Backward bool
}

// CronField is one of the five. Its names count from its least value.
type CronField struct {
	Name        string
	Least, Most int
	Names       []string
}

const dayField, monthField, weekdayField = 2, 3, 4

// CronFields are the minute, the hour, the day of the month, the month and the day of the week.
var CronFields = [5]CronField{
	{"minute", 0, 59, nil},
	{"hour", 0, 23, nil},
	{"day of month", 1, 31, nil},
	{"month", 1, 12, strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")},
	{"day of week", 0, 7, strings.Fields("SUN MON TUE WED THU FRI SAT")},
}

// ParseCron reads the five fields of a Unix cron line.
func ParseCron(text string) (Cron, error) {
	fields := strings.Fields(text)
	if len(fields) != len(CronFields) || strings.ContainsAny(text, "?@=") {
		return Cron{}, errors.New("write five fields, with no ? and no year: minute, hour, day of month, month, day of week")
	}
	var r Cron
	var values [5]uint64
	disputed := false
	for i, field := range CronFields {
		for item := range strings.SplitSeq(fields[i], ",") {
			if item == "" && strings.Trim(fields[i], ",") != "" {
				continue // a stray comma
			}
			span, err := field.parse(item)
			if err != nil {
				return Cron{}, err
			}
			values[i] |= span.values
			r.Backward, disputed = r.Backward || span.backward, disputed || span.disputed
		}
	}
	// Where both day fields are restricted, a day runs if either names it. Some
	// crons count */2 as a restriction, and some do not.
	isFree := func(field string) bool { return field == "*" || field == "*/1" }
	either := !isFree(fields[dayField]) && !isFree(fields[weekdayField])
	if disputed || r.Backward || either && strings.Contains(fields[dayField]+fields[weekdayField], "*") {
		r.disputed = values
	}
	r.minutes, r.hours, r.days = values[0], values[1], cronDays(values, either)
	return r, nil
}

// cronDays leaves out the days that no year has.
func cronDays(values [5]uint64, either bool) (days [12][7]uint32) {
	for month, length := range [12]int{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31} {
		if !hasBit(values[monthField], month+1) {
			continue
		}
		all := uint32(1<<length-1) << 1
		for weekday := range days[month] {
			switch named := hasBit(values[weekdayField], weekday); {
			case named && either:
				days[month][weekday] = all
			case named || either:
				days[month][weekday] = all & uint32(values[dayField])
			}
		}
	}
	return days
}

func hasBit(set uint64, value int) bool { return set>>value&1 == 1 }

// cronSpan is one item of a field's list.
type cronSpan struct {
	values             uint64
	backward, disputed bool
}

func (f CronField) parse(item string) (span cronSpan, err error) {
	bounds, every, stepped := strings.Cut(item, "/")
	step := uint64(1)
	if stepped {
		step, err = strconv.ParseUint(every, 10, 16)
		if err != nil || step == 0 {
			return span, fmt.Errorf("the %s has the step %q; write a whole number from 1", f.Name, every)
		}
	}
	period := f.Most - f.Least + 1
	isWeekday := f.Name == CronFields[weekdayField].Name
	if isWeekday {
		period = 7 // 0 and 7 are both Sunday
	}
	first, last := f.Least, f.Least+period-1
	if bounds != "*" {
		from, to, ranged := strings.Cut(bounds, "-")
		if first, err = f.Value(from); err != nil {
			return span, err
		}
		switch {
		case ranged:
			if last, err = f.Value(to); err != nil {
				return span, err
			}
		case stepped:
			// MON/2 has Sunday in it if the week is taken to end on 7.
			last, span.disputed = max(first, last), isWeekday && first > 0
		default:
			last = first
		}
	}
	if last < first {
		span.backward = !isWeekday || last != 0
		last += period
	}
	for value := first; value <= last; value += int(step) {
		span.values |= 1 << (f.Least + (value-f.Least)%period)
	}
	return span, nil
}

// Value reads a number or a name.
func (f CronField) Value(text string) (int, error) {
	if i := slices.Index(f.Names, strings.ToUpper(text)); i >= 0 {
		return f.Least + i, nil
	}
	switch value, err := strconv.Atoi(text); {
	case err != nil && f.Names != nil:
		return 0, fmt.Errorf("the %s is %q; write a number from %d to %d, or a name such as %s", f.Name, text, f.Least, f.Most, f.Names[1])
	case err != nil || value < f.Least:
		return 0, fmt.Errorf("the %s is %q; write a number from %d to %d", f.Name, text, f.Least, f.Most)
	case value > f.Most:
		return 0, fmt.Errorf("the %s is %d, above maximum %d", f.Name, value, f.Most)
	default:
		return value, nil
	}
}

// Never reports whether it names no day that exists.
func (r Cron) Never() bool { return r.days == [12][7]uint32{} }

// Next returns the first run after a time, in UTC, or zero if there is none. It
// goes by the zone's clock, so an hour that is skipped has no run.
func (r Cron) Next(after time.Time, zone *time.Location) time.Time {
	if r.Never() {
		return time.Time{}
	}
	// Leap days are at most eight years apart.
	limit := after.AddDate(9, 0, 0)
	for at := after.Truncate(time.Minute).Add(time.Minute).In(zone); at.Before(limit); {
		_, month, day := at.Date()
		switch hour, minute, _ := at.Clock(); {
		case !hasBit(uint64(r.days[month-1][at.Weekday()]), day) || !hasBit(r.hours, hour):
			at = at.Add(time.Duration(60-minute) * time.Minute)
		case !hasBit(r.minutes, minute):
			at = at.Add(time.Minute)
		default:
			return at.UTC()
		}
	}
	return time.Time{}
}
