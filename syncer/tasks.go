package syncer

import (
	"fmt"
	"sync"
	"time"
)

// tasks tracks the work in hand, each piece with the time by which even a timeout
// would have ended it.
type tasks struct{ running sync.Map }

type task struct {
	what string
	due  time.Time
}

func (t *tasks) begin(what string, limit time.Duration) (done func()) {
	begun := &task{what, time.Now().Add(limit)}
	t.running.Store(begun, nil)
	return func() { t.running.Delete(begun) }
}

// Stuck names work that should long have ended. A target that cannot be reached
// is no such thing: a restart would not mend it.
func (s *Syncer) Stuck() error {
	for key := range s.tasks.running.Range {
		if begun := key.(*task); time.Now().After(begun.due) {
			return fmt.Errorf("%s has not ended", begun.what)
		}
	}
	return nil
}
