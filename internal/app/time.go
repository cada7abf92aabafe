package app

import (
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// ParseDuration reads a flag's duration as the settings' are read.
func ParseDuration(text string) (time.Duration, error) { return policy.ParseDuration(text) }

// timeLayouts has every form in which a command prints a time, so that any can be pasted into a flag.
var timeLayouts = []string{
	time.DateOnly, "20060102T150405Z",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05", "2006-01-02 15:04Z07:00", "2006-01-02 15:04",
}

// ParseTime reads a flag's time: an age, which counts back from now, a date, or a date
// with a time. One with no zone is in UTC. Of the zones' names only UTC is read, since
// the others are ambiguous.
func ParseTime(text string, now time.Time) (at time.Time, ok bool) {
	text = strings.TrimSpace(text)
	if age, err := ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-age).UTC(), true
	}
	text = strings.TrimSuffix(text, " UTC")
	for _, layout := range timeLayouts {
		for _, form := range []string{layout, strings.Replace(layout, " ", "T", 1), "Mon " + layout} {
			at, err := time.Parse(form, text)
			// Parse does not hold a weekday against its date.
			if err == nil && (!strings.HasPrefix(form, "Mon") || strings.EqualFold(text[:3], at.Format("Mon"))) {
				return at.UTC(), true
			}
		}
	}
	return time.Time{}, false
}
