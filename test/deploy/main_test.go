// Package deploy tries what an operator installs: the units, packages, manifests,
// permissions and alerts, and the parts of the daemon that they rely on.
package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func newWorld(t *testing.T, platforms ...*e2e.Platform) *e2e.World {
	t.Helper()
	t.Parallel()
	return e2e.On(t, platforms...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// set returns the distinct items in order.
func set(items ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(items...))))
}

// shipped returns the absolute path of a file of the repository.
func shipped(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", name))
	must(t, err)
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func parse[T any](t testing.TB, text string) (value T) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// need skips the test, or fails it in CI, unless a command succeeds.
func need(t testing.TB, program string, args ...string) {
	t.Helper()
	if err := exec.Command(program, args...).Run(); err != nil {
		testenv.Require(t, fmt.Errorf("%s is %w", program, testenv.ErrNotInstalled))
	}
}

// run requires a command to succeed, and returns all that it printed.
func run(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append(testenv.Env(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

func awaitLog(w *e2e.World, d *e2e.Daemon, text string, times int) {
	w.T.Helper()
	w.Eventually(fmt.Sprintf("%q in the log %d times", text, times), func() bool { return strings.Count(d.Log.String(), text) >= times })
}

// repairHPA edits the HPA "web", declared as 2..10, and waits until its repair is
// on record.
func repairHPA(w *e2e.World) {
	w.T.Helper()
	before := len(w.Records(audit.DriftEnd))
	w.Edit("hpa/web", "spec: {maxReplicas: 5}")
	w.AwaitBounds("web", "2..10")
	w.Eventually("the drift's end", func() bool { return len(w.Records(audit.DriftEnd)) > before })
}
