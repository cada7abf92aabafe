package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// The daemons take turns on one audit file, so this is a rollback too.
func TestCommandsWorkWithTheOtherBuildsDaemon(t *testing.T) {
	released, current := builds(t)
	t.Parallel()
	w := e2e.On(t, e2e.Kubernetes)
	w.Kube["mode"] = "observe"
	w.Env = []string{"SCALESYNC_SOURCE_URL=" + w.Repo.Dir}
	for i, pair := range [][2]build{{current, released}, {released, current}, {current, released}} {
		w.Commit("web.yaml", e2e.HPA("web", 2, 10+i))
		w.Binary = pair[0].binary()
		daemon := w.Start()
		w.Binary = pair[1].binary()
		w.Run(0, "sync")
		require.Equal(t, len(w.Writes()), i+1)
		w.Eventually("status to exit 0", func() bool { return w.Try("status").Code == 0 })
		for _, command := range []string{"diff", "doctor", "audit log", "audit report", "audit verify", fmt.Sprint("audit backup copy-", i)} {
			w.Run(0, strings.Fields(command)...)
		}
		if pair[1] == current {
			w.Contains(w.Run(2, "status", "--source-ref", "next").Stderr, "cannot follow --source-ref")
		}
		daemon.Stop()
	}
}
