//go:build linux

package faults

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

const day = 24 * time.Hour

// runWithClock runs the daemon's parts in this process, as only there can the
// clock be stepped without stepping the machine's. Commands reach it as usual.
func (s *scene) runWithClock(now func() time.Time) {
	s.Must(os.Mkdir(s.StateDir, 0o750))
	store, err := audit.Open(s.auditFile(), audit.Options{Now: now})
	s.Must(err)
	cluster := kube.Options{
		Kubeconfig: s.Kube["kubernetes"].(e2e.Map)["kubeconfig"].(string), Namespaces: []string{s.Namespace},
		DefaultNamespace: s.Namespace, Interval: time.Second,
	}
	daemon, err := syncer.New(syncer.Options{
		Store: store, Now: now,
		Targets: []syncer.Target{{Name: "prod", Platform: kube.Platform, Provider: kube.New(cluster), Enforce: true, Settle: time.Second, WriteRate: 100}},
		Source: &source.Git{
			Repository: git.New(git.Options{URL: s.Repo.Dir, CacheDir: filepath.Join(s.StateDir, "git")}),
			Reader:     manifest.NewReader(kube.Platform),
			Targets:    []source.Target{{Name: "prod", Platform: kube.Platform, Path: ".", Locate: cluster.Locate}},
		},
	})
	s.Must(err)
	socket, err := control.Listen(s.T.Context(), s.StateDir)
	s.Must(err)
	server := control.NewServer(context.Background(), store, func() *syncer.Syncer { return daemon })
	ended := make(chan error)
	go func() {
		ended <- daemon.Run(s.T.Context(), syncer.Daemon{Interval: time.Second, Started: func() {
			go func() { _ = server.Serve(socket) }() // it ends when it is closed
		}})
	}()
	s.T.Cleanup(func() { s.Must(errors.Join(<-ended, server.Close(), store.Close())) })
}

func TestClockStepped(t *testing.T) {
	t.Parallel()
	for direction, step := range map[string]time.Duration{"forward": 400 * day, "back": -400 * day} {
		t.Run(direction, func(t *testing.T) {
			s := newScene(newWorld(t), kubeSide)
			held := s.trap(beforeRequest)
			var offset atomic.Int64
			s.put("web", 10)
			revision := s.Commit("web.yaml", s.manifest("web", 10))
			s.runWithClock(func() time.Time { return time.Now().Round(0).Add(time.Duration(offset.Load())) })
			s.AwaitSync(revision)

			// The step comes while a write is open, and that write is then lost.
			s.put("web", 15)
			held.await()
			offset.Store(int64(step))
			held.release()
			s.awaitRepair("web")
			s.AwaitSync(s.Commit("web.yaml", s.manifest("web", 12)))
			s.requireWrites("web=10", "web=12")
			equal(t, s.outcomes(), []audit.Outcome{audit.Failed, audit.Applied, audit.Applied})

			gap := s.AwaitRecord(audit.Gap, func(r audit.Record) bool { return strings.Contains(r.Message, "the clock stepped "+direction) })
			equal(t, gap.Until.Sub(gap.Since).Round(day), max(step, 0))
			status := e2e.Decode[syncer.Status](s.World, s.Run(0, "status", "-o", "json"))
			s.Contains(status.Clock, "the clock stepped "+direction)

			report := e2e.Decode[audit.Report](s.World, s.Run(0, "audit", "report", "-o", "json", "--since", "2000-01-01", "--until", "2200-01-01"))
			equal(t, []int{report.Totals.Drifts, report.Totals.Reverted, report.Totals.Applied}, []int{1, 1, 2})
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
		equal(t, err, nil)
		daemon, err := syncer.New(syncer.Options{Store: store, Now: now, Source: noSource{}})
		equal(t, err, nil)
		ended := make(chan error)
		go func() {
			ended <- daemon.Run(t.Context(), syncer.Daemon{Interval: time.Hour, Retention: 10 * time.Minute})
		}()
		t.Cleanup(func() { equal(t, errors.Join(<-ended, store.Close()), nil) })
		trimmedAfter := func(wait time.Duration) uint64 {
			time.Sleep(wait) // in the bubble's time
			found, err := store.Verify(t.Context(), "")
			equal(t, err == nil && found.OK, true)
			return found.Trimmed
		}

		equal(t, trimmedAfter(time.Minute), 0)
		offset.Store(int64(400 * day))
		equal(t, trimmedAfter(14*time.Minute), 0)
		equal(t, trimmedAfter(10*time.Minute), 1)
	})
}
