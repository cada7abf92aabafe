//go:build linux

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func TestAllowSyncKeepsWritesToTheOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run a command as another member of the daemon's group")
	}
	s := newScene(t, e2e.Kubernetes)
	s.Target()["mode"], s.Settings["allow_sync"] = "observe", "owner"
	s.begin()
	public := filepath.Join(s.Dir, "public")
	s.Must(os.Mkdir(public, 0o750))
	s.Must(os.WriteFile(filepath.Join(public, "scalesync"), s.read(s.Binary), 0o750))
	s.Must(os.WriteFile(filepath.Join(public, "scalesync.yaml"), []byte("{}"), 0o640))
	s.Must(os.Chmod(filepath.Dir(s.Dir), 0o750))
	s.Must(os.Chmod(s.Dir, 0o750))
	asMember := func(command string) e2e.Result {
		cmd := exec.Command(filepath.Join(public, "scalesync"), command, "--state-dir", s.StateDir)
		cmd.Dir, cmd.Env = public, s.Command().Env
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: uint32(os.Getegid())}}
		return s.Finish(cmd)
	}

	s.Put("web", 7)
	s.AwaitRecord(audit.Drift, nil)
	s.Contains(asMember("sync").All(), "allow_sync is owner", "uid 54321", "Nothing was written")
	s.Contains(asMember("status").Stdout, "Not everything is as Git says")
	s.requireWrites()
	s.Run(0, "sync")

	s.Put("old", 7)
	delete(s.Settings, "allow_sync")
	s.SaveSettings()
	s.Must(s.daemon.Process.Signal(syscall.SIGHUP))
	s.Eventually("the reload", func() bool { return strings.Count(s.daemon.Log.String(), "msg=running") == 2 })
	s.Eventually("the member's sync", func() bool { return asMember("sync").Code == 0 && s.Value("old") == 10 })
	s.AwaitRecord(audit.Write, func(r audit.Record) bool { return r.Caller == "uid 54321" })
	s.requireWrites("web=10", "old=10")
}
