//go:build linux

package faults

import (
	"sync"
	"sync/atomic"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// trap holds up its first caller until it is released.
type trap struct {
	w       *e2e.World
	sprung  atomic.Bool
	open    chan struct{}
	release func()
}

// newTrap returns a trap that is released when the test ends. Make it after the
// server that it blocks, whose own end waits for that.
func newTrap(w *e2e.World) *trap {
	t := &trap{w: w, open: make(chan struct{})}
	t.release = sync.OnceFunc(func() { close(t.open) })
	w.T.Cleanup(t.release)
	return t
}

// hold blocks its first caller.
func (t *trap) hold() {
	if !t.sprung.Swap(true) {
		<-t.open
	}
}

func (t *trap) await() {
	t.w.T.Helper()
	t.w.Eventually("a request to be held up", t.sprung.Load)
}

// trap holds up the daemon's first update at a moment. It must be called before the
// daemon starts.
func (s *scene) trap(at e2e.Moment) *trap {
	var t *trap
	s.OnNextUpdate(at, func() { t.hold() })
	t = newTrap(s.World)
	return t
}
