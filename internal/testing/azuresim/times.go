package azuresim

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// parseTime reads RFC 3339 as UTC. A time with no offset keeps its digits.
func parseTime(s string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05", s)
	}
	return t.UTC(), err == nil
}

// The service's durations are XML Schema's, which have no weeks.
var durationPattern = regexp.MustCompile(`^P(?:(\d{1,4})D)?(?:T(?:(\d{1,6})H)?(?:(\d{1,7})M)?(?:(\d{1,9}(?:\.\d+)?)S)?)?$`)

func parseDuration(s string) (time.Duration, bool) {
	m := durationPattern.FindStringSubmatch(s)
	if m == nil || s == "P" || strings.HasSuffix(s, "T") {
		return 0, false
	}
	var total time.Duration
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.ParseFloat(m[i+1], 64) // an absent part is 0
		total += time.Duration(n * float64(unit))
	}
	return total, true
}

// formatDuration spells a positive duration in the largest units that fit.
func formatDuration(d time.Duration) string {
	s := "P"
	if d >= day {
		s += fmt.Sprintf("%dD", d/day)
	}
	s += "T"
	if hours := d % day / time.Hour; hours > 0 {
		s += fmt.Sprintf("%dH", hours)
	}
	if minutes := d % time.Hour / time.Minute; minutes > 0 {
		s += fmt.Sprintf("%dM", minutes)
	}
	if rest := d % time.Minute; rest > 0 {
		s += strconv.FormatFloat(rest.Seconds(), 'f', -1, 64) + "S"
	}
	return strings.TrimSuffix(s, "T")
}
