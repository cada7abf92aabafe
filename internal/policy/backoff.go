package policy

import "time"

// Backoff is a delay that doubles from First up to Longest.
type Backoff struct{ First, Longest time.Duration }

// After returns the delay that follows another. Zero is followed by First.
func (b Backoff) After(previous time.Duration) time.Duration {
	return min(max(2*previous, b.First), b.Longest)
}
