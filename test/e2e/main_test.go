// Package e2e runs the built program against a real API server and the AWS
// simulator, and judges it by what they received.
package e2e

import (
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func newWorld(t *testing.T, platforms ...*e2e.Platform) *e2e.World {
	t.Helper()
	t.Parallel()
	return e2e.On(t, platforms...)
}

func last[T any](t testing.TB, items []T) T {
	t.Helper()
	if len(items) == 0 {
		t.Fatal("there is none")
	}
	return items[len(items)-1]
}

// fields returns a plan's differences, each as "path from → to".
func fields(result syncer.Result) (lines []string) {
	for _, change := range result.Changes {
		for _, field := range change.Fields {
			lines = append(lines, field.String())
		}
	}
	return lines
}

// converged requires an empty plan, and that a sync then writes nothing.
func converged(t *testing.T, w *e2e.World) {
	t.Helper()
	before := len(w.Writes())
	w.Run(0, "diff")
	w.Run(0, "sync")
	require.Equal(t, len(w.Writes()), before)
}
