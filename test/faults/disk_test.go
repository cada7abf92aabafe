//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func (s *scene) auditFile() string { return filepath.Join(s.StateDir, "audit.db") }

func (s *scene) read(path string) []byte {
	s.T.Helper()
	content, err := os.ReadFile(path)
	s.Must(err)
	return content
}

// limitFiles makes the daemon's writes fail beyond an offset in any file. Without
// root, that stands in for a full disk, and at zero for a read-only one.
func (s *scene) limitFiles(size uint64) (lift func()) {
	s.T.Helper()
	pid := s.daemon.Process.Pid
	var old unix.Rlimit
	s.Must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &old))
	s.Must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: old.Max}, nil))
	return func() { s.Must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &old, nil)) }
}

func (s *scene) awaitAuditError() {
	s.T.Helper()
	s.Eventually("the audit log to fail", func() bool { return s.Status().AuditError != "" })
}

// endureDiskFault requires that an edit stands while the log cannot be written.
func (s *scene) endureDiskFault() {
	s.T.Helper()
	s.Put("web", 15)
	s.awaitAuditError()
	for range 3 {
		s.awaitReads()
		s.requireTrouble("the audit log cannot be written")
	}
	s.requireWrites()
	require.Equal(s.T, strings.Count(s.daemon.Log.String(), "writes to platforms stop"), 1)
	s.Run(0, "audit", "verify")
}

func (s *scene) requireOneAuditGap() {
	s.T.Helper()
	var gaps []audit.Record
	for _, gap := range s.Records(audit.Gap) {
		if gap.Reason == audit.GapAudit {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) != 1 || !gaps[0].Until.After(gaps[0].Since) {
		s.T.Fatalf("want one gap of the log itself, and have %+v", gaps)
	}
}

func TestDiskRefusesEveryWrite(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, s *scene) {
		s.begin()
		lift := s.limitFiles(0)
		s.endureDiskFault()
		revision := s.Commit("new.yaml", s.Declare("new", 7))
		s.Eventually("the fetch to fail too", func() bool { return s.Status().Source.Error != "" })
		lift()
		s.requireRecovered(revision, "web=10", "new=7")
		s.requireOneAuditGap()
	})
}

// declareLarge returns HPAs that outgrow a new audit file, in which smaller changes
// would still fit, and the writes that create them.
func (s *scene) declareLarge() (manifests string, writes []string) {
	annotations := "metadata:\n  annotations: {note: " + strings.Repeat("x", 200_000) + "}"
	var large []string
	for i := range 10 {
		large = append(large, strings.Replace(s.Declare(fmt.Sprint("large-", i), 5), "metadata:", annotations, 1))
		writes = append(writes, fmt.Sprint("large-", i, "=5"))
	}
	return strings.Join(large, "---\n"), writes
}

func TestDiskIsFull(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.begin()
	lift := s.limitFiles(uint64(len(s.read(s.auditFile()))))
	large, writes := s.declareLarge()
	revision := s.Commit("large.yaml", large)
	s.awaitAuditError()
	s.endureDiskFault()
	lift()
	s.requireRecovered(revision, append(writes, "web=10")...)
	s.requireOneAuditGap()
}

func TestDiskFailsBetweenRequestAndOutcome(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	held := s.trap(e2e.BeforeReply)
	revision := s.begin()
	s.Put("web", 15)
	held.await()
	lift := s.limitFiles(0)
	held.release()
	s.awaitAuditError()
	s.awaitReads()
	require.Equal(t, s.outcomes(), []audit.Outcome{audit.Unknown})
	lift()
	s.requireRecovered(revision, "web=10")
	require.Equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
	s.requireOneAuditGap()
}

func TestNothingStartsOnADiskThatRefusesWrites(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.begin()
	s.daemon.Stop()
	s.Put("web", 15)
	shell, err := exec.LookPath("sh")
	s.Must(err)
	for _, command := range []string{"run", "sync"} {
		cmd := s.Command(command)
		cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", `ulimit -f 0 && exec "$@"`, "sh"}, cmd.Args...)
		result := s.Finish(cmd)
		require.Equal(t, result.Code, 2)
		s.Contains(result.Stderr, "audit.db", "file too large")
	}
	s.requireWrites()
}

// tamper changes a closed database as someone who can write the file might.
func tamper(w *e2e.World, path string, change func(*bolt.Tx) error) {
	w.T.Helper()
	db, err := bolt.Open(path, 0o600, nil)
	w.Must(err)
	w.Must(db.Update(change))
	w.Must(db.Close())
}

func TestBadFileIsRefusedAndLeftAlone(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.begin()
	s.daemon.Stop()
	s.Put("web", 15)
	sound, head := s.read(s.auditFile()), 2*os.Getpagesize()
	tamper(s.World, s.auditFile(), func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("2")) })
	garbage := bytes.Repeat([]byte("garbage "), len(sound)/8)

	for name, c := range map[string]struct {
		content []byte
		says    string
	}{
		"newer":       {s.read(s.auditFile()), "upgrade scalesync"},
		"no database": {garbage, "restore a backup"},
		"cut short":   {sound[:head+100], "restore a backup"},
		"overwritten": {append(sound[:head:head], garbage[head:]...), "restore a backup"},
	} {
		s.Must(os.WriteFile(s.auditFile(), c.content, 0o600))
		for _, command := range []string{"run", "sync", "status", "audit log", "audit report", "audit verify"} {
			s.Contains(s.Run(2, strings.Fields(command)...).Stderr, s.auditFile(), "left as it is", c.says)
			if !bytes.Equal(s.read(s.auditFile()), c.content) {
				t.Fatalf("%s changed the file that is %s", command, name)
			}
		}
	}
	s.requireWrites()
	s.Must(os.WriteFile(s.auditFile(), sound, 0o600))
}
