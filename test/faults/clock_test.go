//go:build linux

package faults

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

const day = 24 * time.Hour

func TestClockStepped(t *testing.T) {
	t.Parallel()
	for direction, step := range map[string]time.Duration{"forward": 400 * day, "back": -400 * day} {
		t.Run(direction, func(t *testing.T) {
			s := newScene(t, e2e.Kubernetes)
			held := s.trap(e2e.InsteadOfRequest)
			s.Put("web", 10)
			revision := s.Commit("web.yaml", s.Declare("web", 10))
			s.StartInProcess()
			s.AwaitSync(revision)

			// The step comes while a write is open, and that write is then lost.
			s.Put("web", 15)
			held.await()
			s.Clock.Move(step)
			held.release()
			s.awaitRepair("web")
			s.AwaitSync(s.Commit("web.yaml", s.Declare("web", 12)))
			s.requireWrites("web=10", "web=12")
			require.Equal(t, s.outcomes(), []audit.Outcome{audit.Failed, audit.Applied, audit.Applied})

			gap := s.AwaitRecord(audit.Gap, func(r audit.Record) bool { return strings.Contains(r.Message, "the clock stepped "+direction) })
			require.Equal(t, gap.Until.Sub(gap.Since).Round(day), max(step, 0))
			status := e2e.Decode[syncer.Status](s.World, s.Run(0, "status", "-o", "json"))
			s.Contains(status.Clock, "the clock stepped "+direction)

			report := e2e.Decode[audit.Report](s.World, s.Run(0, "audit", "report", "-o", "json", "--since", "2000-01-01", "--until", "2200-01-01"))
			require.Equal(t, []int{report.Totals.Drifts, report.Totals.Reverted, report.Totals.Applied}, []int{1, 1, 2})
			if report.Repair.Worst < 0 {
				t.Errorf("the repair took %v seconds", report.Repair.Worst)
			}
		})
	}
}

type noSource struct{ syncer.Source }

func (noSource) Read(context.Context) (*syncer.Revision, error) { return nil, errors.ErrUnsupported }

func TestClockSteppedForwardTrimsNothingEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var offset atomic.Int64
		now := func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }
		store, err := audit.Open(filepath.Join(t.TempDir(), "audit.db"), audit.Options{Now: now})
		require.Equal(t, err, nil)
		daemon, err := syncer.New(syncer.Options{Store: store, Now: now, Source: noSource{}})
		require.Equal(t, err, nil)
		ended := make(chan error)
		go func() {
			ended <- daemon.Run(t.Context(), syncer.Daemon{Interval: time.Hour, Retention: 10 * time.Minute})
		}()
		t.Cleanup(func() { require.Equal(t, errors.Join(<-ended, store.Close()), nil) })
		trimmedAfter := func(wait time.Duration) uint64 {
			time.Sleep(wait) // in the bubble's time
			found, err := store.Verify(t.Context(), "")
			require.Equal(t, err == nil && found.OK, true)
			return found.Trimmed
		}

		require.Equal(t, trimmedAfter(time.Minute), 0)
		offset.Store(int64(400 * day))
		require.Equal(t, trimmedAfter(14*time.Minute), 0)
		require.Equal(t, trimmedAfter(10*time.Minute), 1)
	})
}
