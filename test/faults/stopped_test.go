//go:build linux

package faults

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestStoppedDaemonIsGivenUpOnAndLeavesAGap(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.Target()["mode"] = "observe" // so any write is a sync's
	s.begin()
	follower, followed := s.Command("audit", "log", "--follow"), &e2e.Output{}
	follower.Stdout, follower.Stderr = followed, followed
	s.Must(follower.Start())
	defer func() { _ = follower.Process.Kill() }() // it has ended if all went well
	s.Eventually("the follower to print", func() bool { return strings.Contains(followed.String(), "start") })

	s.Must(s.daemon.Process.Signal(syscall.SIGSTOP))
	defer func() { _ = s.daemon.Process.Signal(syscall.SIGCONT) }() // for a test that fails early
	s.Eventually("the daemon to stand still", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.daemon.Process.Pid))
		return err == nil && strings.Contains(string(stat), ") T ")
	})
	stopped := time.Now()
	s.Put("web", 15)
	waits := map[string]func() e2e.Result{}
	for _, command := range []string{"status", "diff", "sync --force", "doctor", "adopt repo prod", "audit log", "audit report", "audit verify", "audit backup copy.db"} {
		_, waits[command] = s.Background(strings.Fields(command)...)
	}
	for command, wait := range waits {
		if result := wait(); result.Code != 2 || !strings.Contains(result.All(), "the daemon does not answer") {
			t.Errorf("%s exited %d:\n%s", command, result.Code, result.All())
		}
	}
	require.Equal(t, follower.Wait() != nil, true)
	s.Contains(followed.String(), "the daemon does not answer")
	if took := time.Since(stopped); took > 30*time.Second {
		t.Errorf("the commands took %s to give up", took)
	}

	s.Must(s.daemon.Process.Signal(syscall.SIGCONT))
	drift := s.AwaitRecord(audit.Drift, nil)
	gap := s.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapDaemon })
	if gap.Seq > drift.Seq || gap.Since.After(stopped) || gap.Until.Sub(gap.Since) < 15*time.Second {
		t.Errorf("the gap does not come first, or does not cover the stop: %+v", gap)
	}
	s.awaitReads()
	s.requireWrites()
	s.Run(0, "sync", "--force")
	s.requireWrites("web=10")
	s.Contains(s.Run(0, "audit", "report").Stdout, "First seen after a gap of")
}
