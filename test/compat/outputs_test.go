package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// TestOutputsAreKept has both programs answer the same commands about the same
// drift. The daemon is this build's, so the release's commands also try its socket.
func TestOutputsAreKept(t *testing.T) {
	released, current := builds(t)
	t.Parallel()
	w := e2e.On(t, e2e.Kubernetes)
	h := w.HarnessOf(e2e.Kubernetes)
	h.Target()["grace"] = "1h"
	w.Binary = current.binary()
	revision := w.Commit("web.yaml", h.DeclareBounds(2, 10))
	w.Start()
	w.AwaitSync(revision)
	h.PutBounds(5, 10)
	awaitHold(w, h.ScalerID(), "grace")

	id := string(h.ScalerID())
	describe := func(b build, dir string) facts {
		w.Binary = b.binary()
		checkout, found := filepath.Join(w.Dir, dir, "checkout"), facts{}
		w.Must(os.CopyFS(checkout, os.DirFS(w.Repo.Dir)))
		for _, c := range []struct {
			command string
			args    []string
		}{
			{"version", nil}, {"doctor", nil}, {"validate", []string{checkout}}, {"status", nil}, {"diff", nil},
			{"import", []string{filepath.Join(dir, "imported")}}, {"adopt", []string{checkout, id}},
			// The pause keeps the sync from reverting the drift.
			{"pause", []string{id, "--reason", "incident"}}, {"sync", nil}, {"resume", []string{id}},
			{"audit log", nil}, {"audit report", nil}, {"audit verify", nil}, {"audit backup", []string{filepath.Join(dir, "backup.db")}},
		} {
			result := w.Try(append(append(strings.Fields(c.command), c.args...), "-o", "json")...)
			if result.Code > 1 {
				t.Fatalf("%s of %s failed:\n%s", c.command, b, result.All())
			}
			found[fmt.Sprintf("%s exits %d", c.command, result.Code)] = true
			walkJSON(e2e.Decode[any](w, result), "$", func(path string, value any) {
				found[fmt.Sprintf("%s prints %s as a %T", c.command, path, value)] = true
			})
			if c.command == "pause" {
				awaitHold(w, h.ScalerID(), "paused")
			}
		}
		awaitHold(w, h.ScalerID(), "grace")
		return found
	}
	before := describe(released, "released")
	requireKept(t, before, describe(current, "current"))
}
