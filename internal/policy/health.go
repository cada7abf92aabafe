package policy

import (
	"errors"
	"time"
)

// Part is a piece of a view that is read, and can fail, on its own: a cloud
// service, or one kind in one namespace.
type Part struct {
	Name string
	// Kind is set where the part holds just one.
	Kind string
	// Optional is set on a cloud's services but its main one.
	Optional bool
	// LastRead is when its last good read began, and Err is why reads now fail.
	LastRead time.Time
	Err      error
}

// HealthOf returns the oldest of the parts' last reads, and one of their errors,
// always the same. A failure comes before ErrNotRead.
func HealthOf(parts []Part) (lastRead time.Time, worst error) {
	if len(parts) == 0 {
		return time.Time{}, ErrNotRead
	}
	lastRead = parts[0].LastRead
	for _, part := range parts {
		if part.LastRead.Before(lastRead) {
			lastRead = part.LastRead
		}
		switch err := part.Err; {
		case err == nil:
		case worst == nil, errors.Is(worst, ErrNotRead), !errors.Is(err, ErrNotRead) && err.Error() < worst.Error():
			worst = err
		}
	}
	return lastRead, worst
}
