package awssim

import (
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

// sundayAsZero respells day 7, which Unix cron allows and the parser does not.
func sundayAsZero(weekdays string) string {
	days := strings.Split(weekdays, ",")
	for i, day := range days {
		if day == "7" {
			days[i] = "0"
		} else if first, ok := strings.CutSuffix(day, "-7"); ok {
			days[i] = first + "-6,0"
		}
	}
	return strings.Join(days, ",")
}
