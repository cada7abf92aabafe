package deploy

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

// wedgedSource heeds no deadline, as a read from a dead disk would not.
type wedgedSource struct {
	syncer.Source
	freed chan struct{}
}

func (s wedgedSource) Read(context.Context) (*syncer.Revision, error) {
	<-s.freed
	return nil, errors.New("the read failed")
}

// It takes many minutes to count as stuck, so this drives the loop behind the
// watchdog's pings on synctest's clock.
func TestPingsStopWhileTheLoopIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := audit.Open(filepath.Join(t.TempDir(), "audit.db"), audit.Options{})
		must(t, err)
		source := wedgedSource{freed: make(chan struct{})}
		s, err := syncer.New(syncer.Options{Source: source, Store: store})
		must(t, err)
		var pings atomic.Int64
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- s.Run(ctx, syncer.Daemon{Interval: time.Minute, Progress: func() { pings.Add(1) }}) }()
		pingsNow := func() bool {
			before := pings.Load()
			time.Sleep(time.Minute)
			return pings.Load() > before
		}

		atFirst := pingsNow()
		time.Sleep(30 * time.Minute)
		whileStuck := pingsNow()
		close(source.freed)
		afterwards := pingsNow()
		stop()
		must(t, errors.Join(<-ended, store.Close()))
		require.Equal(t, []bool{atFirst, whileStuck, afterwards}, []bool{true, false, true})
	})
}
