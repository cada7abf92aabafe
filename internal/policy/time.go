package policy

import "time"

var lastTime = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// ClampTime returns a time in UTC, and within the years that JSON can hold. One
// before the year 1 becomes the zero time.
func ClampTime(t time.Time) time.Time {
	switch {
	case t.After(lastTime):
		return lastTime
	case t.Before(time.Time{}):
		return time.Time{}
	}
	return t.UTC()
}
