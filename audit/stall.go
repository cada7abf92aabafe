package audit

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// shortestStall is the least time without running that is recorded.
const shortestStall = 10 * time.Second

// RecordStalls records a gap for each time in which the process did not run, as
// under SIGSTOP, until ctx ends. The gap comes before whatever is found on waking.
func (s *Store) RecordStalls(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	s.mu.Lock()
	s.awake = time.Now()
	s.mu.Unlock()
	for running := true; running; {
		select {
		case <-ctx.Done():
			running = false
		case <-ticker.C:
		}
		s.mu.Lock()
		if s.noticeStall(); !running {
			s.awake = time.Time{}
		}
		s.mu.Unlock()
	}
}

// noticeStall puts the gap at the front of the queue. Each commit calls it too, as
// any goroutine may be the first to wake. The caller holds mu.
func (s *Store) noticeStall() {
	if s.awake.IsZero() {
		return
	}
	stall := time.Since(s.awake)
	if s.awake = time.Now(); stall < shortestStall {
		return
	}
	now := s.options.Now().UTC()
	gap := Record{
		Event: Gap, Reason: GapDaemon, Since: now.Add(-stall), Until: now,
		Message: fmt.Sprintf("the daemon did not run for %s: its process was stopped, or its machine was paused or overloaded", stall.Round(time.Second)),
	}
	s.queue = slices.Insert(s.queue, 0, &pending{change: func(tx *Tx) { tx.Append(gap) }})
	s.flushSoon()
}
