package audit

import (
	"math"
	"time"
)

// earliest returns the earlier of two times, where zero is no time at all.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// secondsBetween does not overflow, as a Duration would after 292 years.
func secondsBetween(from, to time.Time) float64 {
	return float64(to.UnixMilli()-from.UnixMilli()) / 1000
}

func toMillisecond(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }
