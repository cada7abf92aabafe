package awssim

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// calendar is the cron of Application Auto Scaling: six fields that end in the
// year, or seven with seconds first. Weekdays run from 1, Sunday, to 7.
type calendar struct {
	seconds, minutes, hours, months, years []int // sorted
	day, weekday                           dateRule
	zone                                   *time.Location
}

// dateRule tells whether a date, given as midnight UTC, matches a day field.
type dateRule func(date time.Time) bool

// cronField is the values that a field takes. Its names start at least.
type cronField struct {
	least, most int
	names       []string
}

var (
	sixtiethField = cronField{0, 59, nil}
	hourField     = cronField{0, 23, nil}
	dayField      = cronField{1, 31, nil}
	monthField    = cronField{1, 12, strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")}
	weekdayField  = cronField{1, 7, strings.Fields("SUN MON TUE WED THU FRI SAT")}
	yearField     = cronField{1970, 2199, nil}
)

// parseCalendar is nil for an invalid spec. One day field must be open, and "*"
// serves as well as "?", because AWS's guide has examples that use it.
func parseCalendar(spec string, zone *time.Location) *calendar {
	parts := strings.Fields(strings.ToUpper(spec))
	if len(parts) == 6 {
		parts = slices.Insert(parts, 0, "0")
	}
	if len(parts) != 7 {
		return nil
	}
	day, weekday := parts[3], parts[5]
	if !isOpen(day) && !isOpen(weekday) || day == "?" && weekday == "?" {
		return nil
	}
	c := &calendar{
		seconds: sixtiethField.parse(parts[0]), minutes: sixtiethField.parse(parts[1]), hours: hourField.parse(parts[2]),
		months: monthField.parse(parts[4]), years: yearField.parse(parts[6]),
		day: parseDay(day), weekday: parseWeekday(weekday), zone: zone,
	}
	if c.seconds == nil || c.minutes == nil || c.hours == nil || c.months == nil || c.years == nil || c.day == nil || c.weekday == nil {
		return nil
	}
	return c
}

func isOpen(field string) bool { return field == "*" || field == "?" }

func (f cronField) value(s string) (int, bool) {
	if i := slices.Index(f.names, s); i >= 0 {
		return f.least + i, true
	}
	n, err := strconv.Atoi(s)
	return n, err == nil && f.least <= n && n <= f.most
}

// parse reads lists, ranges and steps, and is nil for anything else. A backward
// range wraps around.
func (f cronField) parse(field string) []int {
	var values []int
	for item := range strings.SplitSeq(field, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		first, last, step := f.least, f.most, 1
		firstOK, lastOK, stepOK := true, true, true
		if stepped {
			step, stepOK = cronField{1, f.most + 1, nil}.value(stepText)
		}
		if from, to, ranged := strings.Cut(span, "-"); span != "*" {
			first, firstOK = f.value(from)
			if ranged {
				last, lastOK = f.value(to)
			} else if !stepped {
				last = first
			}
		}
		if !firstOK || !lastOK || !stepOK {
			return nil
		}
		size := f.most - f.least + 1
		for offset := 0; offset <= (last-first+size)%size; offset += step {
			values = append(values, f.least+(first-f.least+offset)%size)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// rule is nil for an invalid field.
func (f cronField) rule(field string, of func(time.Time) int) dateRule {
	if isOpen(field) {
		field = "*"
	}
	values := f.parse(field)
	if values == nil {
		return nil
	}
	return func(date time.Time) bool { return slices.Contains(values, of(date)) }
}

func daysInMonth(date time.Time) int {
	return date.AddDate(0, 1, -date.Day()+1).AddDate(0, 0, -1).Day()
}

// parseDay also reads L (the last day), L-2, 15W (the nearest working day) and LW.
func parseDay(field string) dateRule {
	base, working := strings.CutSuffix(field, "W")
	fixed, isFixed := dayField.value(base)
	fromEnd, isFromEnd := 0, base == "L"
	if offset, found := strings.CutPrefix(base, "L-"); found {
		fromEnd, isFromEnd = dayField.value(offset)
	}
	if !isFixed && !isFromEnd {
		return dayField.rule(field, time.Time.Day)
	}
	return func(date time.Time) bool {
		day, last := fixed, daysInMonth(date)
		if isFromEnd {
			day = last - fromEnd
		}
		if working && day >= 1 && day <= last {
			day = nearestWorkingDay(day, last, date.AddDate(0, 0, day-date.Day()).Weekday())
		}
		return date.Day() == day
	}
}

// nearestWorkingDay stays within the month.
func nearestWorkingDay(day, last int, weekday time.Weekday) int {
	switch {
	case weekday == time.Saturday && day == 1:
		return day + 2
	case weekday == time.Saturday:
		return day - 1
	case weekday == time.Sunday && day == last:
		return day - 2
	case weekday == time.Sunday:
		return day + 1
	default:
		return day
	}
}

// parseWeekday also reads 6#3 (the third Friday), 6L (the last one) and L (Saturday).
func parseWeekday(field string) dateRule {
	number := func(date time.Time) int { return int(date.Weekday()) + 1 }
	if field == "L" {
		field = "SAT"
	}
	name, nthText, counted := strings.Cut(field, "#")
	name, last := strings.CutSuffix(name, "L")
	weekday, known := weekdayField.value(name)
	nth, nthOK := cronField{1, 5, nil}.value(nthText)
	switch {
	case known && counted && nthOK && !last:
		return func(date time.Time) bool { return number(date) == weekday && (date.Day()+6)/7 == nth }
	case known && last && !counted:
		return func(date time.Time) bool { return number(date) == weekday && date.Day()+7 > daysInMonth(date) }
	default:
		return weekdayField.rule(field, number)
	}
}
