package deploy

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// install runs make install with the test's own binary.
func install(w *e2e.World, variables ...string) {
	w.T.Helper()
	args := []string{"-C", shipped(w.T, "."), "--old-file=build", "install", "BINARY=" + w.Binary}
	run(w.T, []string{"MAKEFLAGS="}, "make", append(args, variables...)...)
}

// installUnits installs where the units' own paths lead, and returns their folder.
func installUnits(w *e2e.World) string {
	w.T.Helper()
	install(w, "DESTDIR=", "PREFIX="+filepath.Join(w.Dir, "usr"), "SYSCONFDIR="+filepath.Join(w.Dir, "etc"))
	return filepath.Join(w.Dir, "usr/lib/systemd/system")
}

func TestUnitsVerifyAndScoreAtMostTwo(t *testing.T) {
	need(t, "systemd-analyze", "--version")
	w := newWorld(t)
	units, err := filepath.Glob(filepath.Join(installUnits(w), "*"))
	w.Must(err)
	require.Equal(t, len(units), 3)
	// An unknown key is only a warning, so any line about our units is a failure.
	if output := run(t, nil, "systemd-analyze", append([]string{"verify", "--man=no"}, units...)...); strings.Contains(output, "scalesync") {
		t.Error(output)
	}
	for _, unit := range units {
		if strings.HasSuffix(unit, ".service") {
			// The threshold is in tenths.
			output := run(t, nil, "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
			t.Log(output[strings.LastIndex(output, "Overall"):])
		}
	}

	root := filepath.Join(w.Dir, "root")
	w.WriteFile("root/etc/passwd", "")
	created := run(t, nil, "systemd-sysusers", "--dry-run", "--root", root, filepath.Join(w.Dir, "usr/lib/sysusers.d/scalesync.conf"))
	w.Contains(created, "Creating group 'scalesync'", "Creating user 'scalesync'")
}

func TestReportUnitWritesADatedReport(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	unit := read(t, filepath.Join(installUnits(w), "scalesync-report.service"))
	quoted := regexp.MustCompile(`(?s)ExecStart=/bin/sh -ec '(.*?)'\n`).FindStringSubmatch(unit)[1]
	script := strings.NewReplacer("\\\n", " ", "$$", "$", "%%", "%").Replace(quoted)

	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Start()
	w.AwaitSync(revision)
	repairHPA(w)
	run(t, []string{"STATE_DIRECTORY=" + w.StateDir, "SCALESYNC_STATE_DIR=" + w.StateDir}, "/bin/sh", "-ec", script)

	reports, err := filepath.Glob(filepath.Join(w.StateDir, "reports", "*"))
	w.Must(err)
	require.Equal(t, len(reports), 1)
	_, err = time.Parse(time.DateOnly+".html", filepath.Base(reports[0]))
	w.Must(err)
	w.Contains(read(t, reports[0]), "<html", string(w.HPAID("web")))

	// The group's way in while the daemon runs.
	socket, err := os.Stat(filepath.Join(w.StateDir, "control.sock"))
	w.Must(err)
	require.Equal(t, socket.Mode().Perm(), 0o660)
}

// notifySocket is systemd's end of sd_notify.
type notifySocket struct {
	w    *e2e.World
	conn net.PacketConn
}

func listenAsSystemd(w *e2e.World) notifySocket {
	w.T.Helper()
	dir, err := os.MkdirTemp("", "notify") // the test's own folder is too long for an address
	w.Must(err)
	conn, err := net.ListenPacket("unixgram", filepath.Join(dir, "socket"))
	w.Must(err)
	w.T.Cleanup(func() { _, _ = conn.Close(), os.RemoveAll(dir) })
	w.Env = append(w.Env, "NOTIFY_SOCKET="+conn.LocalAddr().String())
	return notifySocket{w, conn}
}

// expect requires the next message to start with a text, and returns it. It passes
// over pings, unless it waits for one.
func (s notifySocket) expect(start string) string {
	s.w.T.Helper()
	s.w.Must(s.conn.SetReadDeadline(time.Now().Add(time.Minute)))
	for buffer := make([]byte, 4096); ; {
		n, _, err := s.conn.ReadFrom(buffer)
		s.w.Must(err)
		if message := string(buffer[:n]); strings.HasPrefix(message, start) {
			return message
		} else if message != "WATCHDOG=1" {
			s.w.T.Fatalf("systemd was told %q, want %q", message, start)
		}
	}
}

// reload sends SIGHUP, and returns the message that ends the reload.
func (s notifySocket) reload(d *e2e.Daemon) string {
	s.w.T.Helper()
	s.w.SaveSettings()
	s.w.Must(d.Process.Signal(syscall.SIGHUP))
	s.expect("RELOADING=1\nMONOTONIC_USEC=")
	return s.expect("READY=1")
}

func TestSystemdHearsReadinessPingsAndTheStop(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	systemd := listenAsSystemd(w)
	// A restart would not bring back a target, so its loss must not stop the pings.
	w.AWS["aws"].(e2e.Map)["endpoint"] = "http://127.0.0.1:0"
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	d := w.Start()

	systemd.expect("READY=1")
	require.Equal(t, w.Status().Daemon, true)
	for range 3 {
		systemd.expect("WATCHDOG=1")
	}
	require.Equal(t, w.Status().Targets[0].Reachable, false)
	d.Stop()
	systemd.expect("STOPPING=1")
}

func TestReloadTakesValidSettingsAndKeepsTheOldOnesOtherwise(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	systemd := listenAsSystemd(w)
	w.Kube["mode"] = "observe"
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60))
	d, port := startListening(w.Only(w.Kube))
	systemd.expect("READY=1")
	port.await(`scalesync_resources{state="differs",target="prod"}`, 1)
	require.Equal(t, w.Bounds("web"), "absent")

	w.Only(w.Kube, w.AWS).Kube["mode"] = "enforce"
	require.Equal(t, systemd.reload(d), "READY=1\nSTATUS=running")
	w.AwaitBounds("web", "2..10")
	w.AwaitCPUTarget(60)
	systemd.expect("WATCHDOG=1")

	w.Kube["mode"] = "observe" // which none of these may bring about
	for _, refused := range []struct {
		key   string
		value any
		why   string
	}{
		{"sourse", "typo", "sourse"},
		{"notify", []e2e.Map{{"url_env": "UNSET_WEBHOOK"}}, "UNSET_WEBHOOK"},
		{"log", e2e.Map{"level": "debug"}, "only at a restart"},
	} {
		w.Settings[refused.key] = refused.value
		w.Contains(systemd.reload(d), "STATUS=running on the old settings")
		awaitLog(w, d, refused.why, 1)
		delete(w.Settings, refused.key)
	}
	port.await("scalesync_reload_refused", 1)
	repairHPA(w)

	require.Equal(t, systemd.reload(d), "READY=1\nSTATUS=running")
	require.Equal(t, w.Status().Targets[0].Mode, "observe")
	port.await("scalesync_reload_refused", 0)
	port.await(`scalesync_writes_total{outcome="applied",target="prod"}`, 2)
	require.Equal(t, slices.ContainsFunc(w.Records(audit.Write), func(r audit.Record) bool { return r.Outcome != audit.Applied }), false)
}
