//go:build linux

package faults

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

// spoil replaces some text in the stopped daemon's file.
func (s *scene) spoil(text, with string) []byte {
	s.T.Helper()
	s.daemon.Stop()
	content := s.read(s.auditFile())
	require.Equal(s.T, bytes.Contains(content, []byte(text)), true)
	content = bytes.ReplaceAll(content, []byte(text), []byte(with))
	s.Must(os.WriteFile(s.auditFile(), content, 0o600))
	return content
}

func (s *scene) scrape() string {
	s.T.Helper()
	address := regexp.MustCompile(`serving metrics.*?(127\.0\.0\.1:\d+)`).FindStringSubmatch(s.daemon.Log.String())[1]
	response, err := http.Get("http://" + address + "/metrics")
	s.Must(err)
	defer func() { s.Must(response.Body.Close()) }()
	body, err := io.ReadAll(response.Body)
	s.Must(err)
	return string(body)
}

func TestDamagedChainIsReportedAndRepairsGoOn(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.Settings["listen"] = "127.0.0.1:0"
	revision := s.begin()
	s.Contains(s.scrape(), "scalesync_audit_damaged 0")
	s.spoil(`"event":"start"`, `"event":"stast"`)
	requireReported := func() {
		t.Helper()
		s.Contains(s.Run(2, "status").Stdout, "The audit log is damaged", "record 1 was altered")
		s.Contains(e2e.Decode[syncer.Status](s.World, s.Run(2, "status", "-o", "json")).AuditDamage, "record 1")
		s.Contains(s.Run(1, "doctor").Stdout, "record 1 was altered", "restore a backup")
	}
	requireReported()

	s.revive()
	s.Eventually("the damage to be found", func() bool { return s.Status().AuditDamage != "" })
	s.Contains(s.scrape(), "scalesync_audit_damaged 1", "scalesync_audit_writable 1")
	requireReported()
	s.Contains(s.Run(0, "audit", "backup", "copy.db").Stderr, "the copy will be too")
	s.Put("web", 15)
	s.awaitRepair("web")
	s.AwaitSync(revision)
	require.Equal(t, s.Violations(s.Records(audit.Write)), nil)

	s.daemon.Stop()
	s.Must(os.Rename(s.auditFile(), s.auditFile()+".damaged"))
	s.daemon, s.Unaudited = s.Start(), true // the repair went with the log
	s.AwaitSync(revision)
	s.Run(0, "status")
}

func TestDamagedWorkingStateIsNeverEnforced(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.Unaudited = true // the closing check needs a sound file
	s.begin()
	content := s.spoil(`"maxReplicas":10`, `"maxReplicas":90`)
	for _, command := range []string{"run", "sync", "status"} {
		s.Contains(s.Run(2, command).Stderr, "do not match their checksum", "restore a backup")
	}
	s.Contains(s.Run(1, "doctor").Stdout, "do not match their checksum")
	s.Contains(s.Run(0, "audit", "log").Stdout, "start")
	require.Equal(t, bytes.Equal(s.read(s.auditFile()), content), true)
	s.requireWrites()
}
