package awssim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the same zones on every machine

	"github.com/robfig/cron/v3"
)

var cronParser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// parseZone takes the empty name for UTC.
func parseZone(name string) (*time.Location, *apiError) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, invalid("Given time zone '%s' is not a valid IANA time zone", name)
	}
	return zone, nil
}

// parseRecurrence reads Unix cron, which lacks the parser's "?" and zone prefix.
// The schedule runs in the zone of the time that it is asked about.
func parseRecurrence(spec string, now time.Time) (cron.Schedule, *apiError) {
	parts := strings.Fields(spec)
	if len(parts) == 5 && !strings.ContainsAny(spec, "?=") {
		parts[4] = sundayAsZero(parts[4])
		s, err := cronParser.Parse(strings.Join(parts, " "))
		if err == nil && !s.Next(now).IsZero() {
			return s, nil
		}
	}
	return nil, invalid("Given recurrence string: %s is invalid", spec)
}

var toSunday = regexp.MustCompile(`^(\w+)-(7|0|sun)(?:/([1-9]\d?))?$`)

// sundayAsZero respells day 7 and the ranges that end on Sunday, which AWS allows
// and the parser does not. Other backward ranges stay refused: AWS may do either.
func sundayAsZero(weekdays string) string {
	items := strings.Split(strings.ToLower(weekdays), ",")
	for i, item := range items {
		if item == "7" {
			items[i] = "0"
		}
		parts := toSunday.FindStringSubmatch(item)
		if parts == nil {
			continue
		}
		first := max(slices.Index(strings.Fields("sun mon tue wed thu fri sat"), parts[1]), slices.Index(strings.Fields("0 1 2 3 4 5 6 7"), parts[1]))
		if first < 0 || first == 0 && parts[2] != "7" {
			continue
		}
		step, _ := strconv.Atoi(parts[3])
		var days []string
		for day := first; day <= 7; day += max(step, 1) {
			days = append(days, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}
