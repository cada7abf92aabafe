package e2e

import (
	"sync"
	"time"
)

// Clock is the time of a daemon that runs inside the test. The zero value is the
// machine's time. It is safe for concurrent use.
type Clock struct {
	mu    sync.Mutex
	moves []clockMove
}

type clockMove struct {
	at time.Time
	by time.Duration
}

// Now returns the clock's time. It has no monotonic reading, which would hide a step.
func (c *Clock) Now() time.Time { return c.at(time.Now()).Round(0) }

// Move steps the clock forward, or back.
func (c *Clock) Move(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moves = append(c.moves, clockMove{time.Now(), by})
}

// at returns what the clock showed at a time of the machine's.
func (c *Clock) at(machine time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	shown := machine
	for _, move := range c.moves {
		if !move.at.After(machine) {
			shown = shown.Add(move.by)
		}
	}
	return shown
}
