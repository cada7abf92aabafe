package deploy

import (
	"net/http"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestReadyzFailsWhileTheLogCannotBeWritten(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	d, port := startListening(w)
	w.AwaitSync(revision)
	port.await("scalesync_audit_writable", 1)

	var usual unix.Rlimit
	w.Must(unix.Prlimit(d.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	w.Must(unix.Prlimit(d.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: usual.Max}, nil))
	w.Edit("hpa/web", "spec: {maxReplicas: 5}")
	w.Eventually("/readyz to fail", func() bool { return port.code("/readyz") == http.StatusServiceUnavailable })
	port.await("scalesync_audit_writable", 0)
	require.Equal(t, port.code("/healthz"), http.StatusOK)
	require.Equal(t, doctor(w, 1, "failed")[0].Subject, "state")

	// A reload could not record its start, and must not end the daemon.
	w.Must(d.Process.Signal(syscall.SIGHUP))
	port.await("scalesync_reload_refused", 1)
	require.Equal(t, w.Bounds("web"), "2..5")

	w.Must(unix.Prlimit(d.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	w.Eventually("/readyz to recover", func() bool { return port.code("/readyz") == http.StatusOK })
	w.AwaitBounds("web", "2..10")
}
