//go:build linux

package faults

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// revive restarts a killed daemon, and requires that the time between is a gap.
func (s *scene) revive() {
	s.T.Helper()
	s.daemon = s.Start()
	s.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapDaemon })
}

func TestKilledBeforeTheIntent(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, s *scene) {
		revision := s.begin()
		s.Must(s.daemon.Process.Signal(syscall.SIGSTOP))
		s.Eventually("the daemon to stand still", func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.daemon.Process.Pid))
			return err == nil && strings.Contains(string(stat), ") T ")
		})
		s.Put("web", 15)
		s.daemon.Kill()
		require.Equal(t, s.outcomes(), nil)
		s.requireWrites()

		s.revive()
		s.requireRecovered(revision, "web=10")
		require.Equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
	})
}

// killAt kills the daemon during a repair, and returns the revision.
func (s *scene) killAt(at e2e.Moment) string {
	s.T.Helper()
	held := s.trap(at)
	revision := s.begin()
	s.Put("web", 15)
	held.await()
	s.daemon.Kill()
	held.release()
	require.Equal(s.T, s.outcomes(), []audit.Outcome{audit.Unknown})
	return revision
}

func TestKilledBetweenIntentAndRequest(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, s *scene) {
		revision := s.killAt(e2e.InsteadOfRequest)
		s.requireWrites()
		s.revive()
		s.requireRecovered(revision, "web=10")
		require.Equal(t, s.outcomes(), []audit.Outcome{audit.Failed, audit.Applied})
		require.Equal(t, len(s.Records(audit.Drift)), 1)
	})
}

func TestKilledBetweenRequestAndOutcome(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, s *scene) {
		revision := s.killAt(e2e.BeforeReply)
		s.awaitRepair("web")
		s.revive()
		s.requireRecovered(revision, "web=10")
		require.Equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
		require.Equal(t, s.AwaitRecord(audit.DriftEnd, nil).Reason, audit.Reverted)
	})
}

func TestTerminatedWithAWriteInFlight(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, s *scene) {
		// What the daemon tells systemd shows that the signal has arrived.
		socket := "@scalesync-" + rand.Text()
		systemd, err := net.ListenPacket("unixgram", socket)
		s.Must(err)
		defer func() { s.Must(systemd.Close()) }()
		told := &e2e.Output{}
		go func() { _, _ = io.Copy(told, systemd.(net.Conn)) }() // it ends when the socket is closed
		s.Env = append(s.Env, "NOTIFY_SOCKET="+socket)

		held := s.trap(e2e.BeforeReply)
		s.begin()
		s.Put("web", 15)
		held.await()
		go func() {
			for !strings.Contains(told.String(), "STOPPING=1") && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			held.release()
		}()
		s.daemon.Stop()

		s.requireWrites("web=10")
		require.Equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
		records := s.Records()
		require.Equal(t, records[len(records)-1].Event, audit.Stop)
	})
}

func TestSecondDaemonIsRefused(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	revision := s.begin()
	s.Contains(s.Run(2, "run").Stderr, "another daemon is already running", s.StateDir)

	// With the socket gone, the file's lock is what refuses it.
	socket := filepath.Join(s.StateDir, "control.sock")
	s.Must(os.Rename(socket, socket+".away"))
	s.Contains(s.Run(2, "run").Stderr, "another scalesync process is using it")
	s.Must(os.Rename(socket+".away", socket))

	s.requireLastGoodEnforced(revision)
	s.requireRecovered(revision, "web=10")
	require.Equal(t, len(s.Records(audit.Start)), 1)
}
