package gcp

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// cron is what a schedule means. Two are == if they fire at the same times.
type cron struct {
	policy.Cron
	// years is the sixth field, as it is written.
	years string
}

const weekdayField, yearField = 4, 5

var errCronFields = errors.New("write five fields: minute, hour, day of month, month, day of week; a sixth is the year")

func parseCron(text string) (cron, error) {
	fields := strings.Fields(strings.ReplaceAll(text, "?", "*"))
	if len(fields) == yearField {
		fields = append(fields, "*")
	}
	if len(fields) != yearField+1 || strings.ContainsAny(text, "=@") {
		return cron{}, errCronFields
	}
	times, err := policy.ParseCron(strings.Join(fields[:yearField], " "))
	return cron{times, fields[yearField]}, err
}

// sundayLast matches days of the week that take Sunday for the week's end.
var sundayLast = regexp.MustCompile(`(?i)7|-(0|SUN)\b`)

// checkCron only warns of a field that it cannot read, since Google may know more spellings.
func checkCron(text string, c policy.Checker) {
	switch schedule, err := parseCron(text); {
	case errors.Is(err, errCronFields):
		c.Fault("cannot be %q; %v", text, err)
	case err != nil:
		c.Warn("may be refused by Google: %v", err)
	case schedule.Backward || sundayLast.MatchString(strings.Fields(text)[weekdayField]):
		c.Warn("may be refused by Google: write each range from low to high, with Sunday as 0 and first, as in SUN,FRI-SAT")
	}
}

// sameSchedule falls back on the words where it cannot read both.
func sameSchedule(a, b string) bool {
	first, errFirst := parseCron(a)
	second, errSecond := parseCron(b)
	if errFirst != nil || errSecond != nil {
		return slices.Equal(strings.Fields(a), strings.Fields(b))
	}
	return first == second
}
