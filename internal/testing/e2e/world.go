// Package e2e gives a test the built program and all that it talks to: a Git
// repository, a state folder, and a server for each platform that the test names.
package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/gateway"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// Map is a part of the settings, or of a JSON document.
type Map = map[string]any

var (
	scratch string
	// exitHooks stop the servers that a package's tests share.
	exitHooks   []func()
	exitHooksMu sync.Mutex

	binary = sync.OnceValues(func() (string, error) {
		if builtAlready != "" {
			return builtAlready, nil
		}
		path := filepath.Join(scratch, "scalesync")
		build := exec.Command("go", "build", "-o", path, "github.com/scalesync/scalesync/cmd/scalesync")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build scalesync: %w\n%s", err, output)
		}
		return path, nil
	})
	// builtAlready lets one build serve every test package.
	builtAlready = os.Getenv("TEST_SCALESYNC_BINARY")
)

// Main is the TestMain of a package that uses worlds. It also gives the test
// process itself an environment that can reach no real cluster or account.
func Main(m *testing.M) {
	env := testenv.Env()
	os.Clearenv()
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // it was a valid variable a moment ago
	}
	var err error
	if scratch, err = os.MkdirTemp("", "scalesync-test-"); err != nil {
		panic(err)
	}
	code := m.Run()
	for _, hook := range exitHooks {
		hook()
	}
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func atExit(hook func()) {
	exitHooksMu.Lock()
	defer exitHooksMu.Unlock()
	exitHooks = append(exitHooks, hook)
}

// World is one test's surroundings. The fields of a platform that it lacks are zero.
type World struct {
	T         testing.TB
	Cluster   *testenv.Cluster
	Namespace string
	Sim       *awssim.Server
	SimURL    string
	Google    *Google
	Azure     *Subscription
	Repo      *testenv.Repo
	// Dir is the program's working directory, where its settings file is written.
	Dir, StateDir string
	Binary        string
	// Env is added to the program's environment.
	Env []string

	// Settings are written out before each start of the program, unless they are
	// nil. Kube and AWS are its two targets, "prod" and "aws", which enforce with
	// no grace and poll every second.
	Settings, Kube, AWS Map
	// Unaudited turns off the closing check that every write was recorded.
	Unaudited bool

	// Site and Gateway are zero, but on a real account. There the simulators are nil.
	Site    Site
	Gateway *gateway.Gateway
	live    Live

	// Clock is that of a daemon inside the test.
	Clock Clock

	platforms []*Platform
	harnesses map[*Platform]Harness
	outputs   []*Output
	// proxied handles the program's Kubernetes requests, once a test interposes.
	proxied atomic.Pointer[http.HandlerFunc]
	proxy   *httptest.Server
	// outsiders holds the access keys of the test's own AWS calls.
	outsiders sync.Map
	// groupNameTags holds the Name tag of each group that has one.
	groupNameTags map[string]string
	// nodePools holds the names of the world's own, as they have no namespace.
	nodePools sync.Map
}

// New returns a world with every platform.
func New(t testing.TB) *World {
	t.Helper()
	return On(t, Platforms...)
}

// On returns a world with just these platforms, and starts no other's server.
func On(t testing.TB, platforms ...*Platform) *World {
	t.Helper()
	return newWorld(t, nil, platforms)
}

// OwnCluster starts an API server that a test may disturb.
func OwnCluster(t testing.TB, options testenv.ClusterOptions) *testenv.Cluster {
	t.Helper()
	cluster, err := testenv.StartCluster(options)
	testenv.Require(t, err)
	t.Cleanup(func() { _ = cluster.Stop() }) // the test is over
	return cluster
}

// NewOn returns a world with Kubernetes on the given API server, and any other platforms.
func NewOn(t testing.TB, cluster *testenv.Cluster, others ...*Platform) *World {
	t.Helper()
	return newWorld(t, cluster, append([]*Platform{Kubernetes}, others...))
}

func newWorld(t testing.TB, cluster *testenv.Cluster, platforms []*Platform) *World {
	t.Helper()
	w := &World{T: t, Cluster: cluster}
	var err error
	w.Binary, err = binary()
	w.Must(err)
	w.assemble(platforms, func(platform *Platform) Harness { return platform.start(w) })
	return w
}

// assemble gives a world its folder, its repository, its harnesses and its settings.
func (w *World) assemble(platforms []*Platform, start func(*Platform) Harness) {
	w.T.Helper()
	w.Dir, w.platforms, w.harnesses = w.T.TempDir(), platforms, map[*Platform]Harness{}
	var err error
	w.Repo, err = testenv.NewRepo(filepath.Join(w.Dir, "repo"))
	w.Must(err)
	w.StateDir = filepath.Join(w.Dir, "state")

	targets := []Map{}
	for _, platform := range platforms {
		w.harnesses[platform] = start(platform)
		targets = append(targets, w.harnesses[platform].Target())
	}
	w.Settings = Map{"state_dir": w.StateDir, "source": Map{"url": w.Repo.Dir, "interval": "1s"}, "targets": targets}
	w.T.Cleanup(w.finish)
}

// HarnessOf returns the harness of one of the world's platforms.
func (w *World) HarnessOf(platform *Platform) Harness {
	w.T.Helper()
	if w.harnesses[platform] == nil {
		w.T.Fatalf("the world was made without %s", platform.Model.Name)
	}
	return w.harnesses[platform]
}

// Harnesses returns those of all the world's platforms.
func (w *World) Harnesses() (harnesses []Harness) {
	for _, platform := range w.platforms {
		harnesses = append(harnesses, w.harnesses[platform])
	}
	return harnesses
}

// Writes returns the program's writes that any of the world's servers received.
func (w *World) Writes() (writes []Write) {
	for _, harness := range w.Harnesses() {
		writes = append(writes, harness.Received()...)
	}
	return writes
}

// AppliedWrites counts those that the servers applied.
func (w *World) AppliedWrites() int {
	return len(slices.DeleteFunc(w.Writes(), func(write Write) bool { return write.Outcome != audit.Applied }))
}

// Only leaves just the given targets in the settings.
func (w *World) Only(targets ...Map) *World {
	w.Settings["targets"] = targets
	return w
}

// Must ends the test on an error.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Eventually waits for a condition, and ends the test if it does not come.
func (w *World) Eventually(what string, condition func() bool) {
	w.T.Helper()
	if !w.Site.Live() {
		testenv.Eventually(w.T, what, condition)
	} else if !w.Poll(condition) {
		w.T.Fatalf("gave up waiting for %s", what)
	}
}

// Commit commits files, given as pairs of name and content, and returns the
// commit's ID. An empty content deletes the file.
func (w *World) Commit(namesAndContents ...string) string {
	w.T.Helper()
	files := map[string]string{}
	for i := 0; i+1 < len(namesAndContents); i += 2 {
		files[namesAndContents[i]] = namesAndContents[i+1]
	}
	id, err := w.Repo.Commit("", "Change the policies", files)
	w.Must(err)
	return id
}

// WriteFile writes a file below Dir, and returns its path.
func (w *World) WriteFile(name, content string) string {
	w.T.Helper()
	path := filepath.Join(w.Dir, name)
	w.Must(os.MkdirAll(filepath.Dir(path), 0o750))
	w.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// SaveSettings writes the settings file, in one step, as a daemon may be reading it.
func (w *World) SaveSettings() {
	w.T.Helper()
	if w.Settings != nil {
		content, err := json.Marshal(w.Settings)
		w.Must(err)
		file, err := os.CreateTemp(w.Dir, ".settings")
		w.Must(err)
		_, err = file.Write(content)
		w.Must(errors.Join(err, file.Close(), os.Rename(file.Name(), filepath.Join(w.Dir, "scalesync.yaml"))))
	}
}

func (w *World) finish() {
	if !w.Unaudited && !w.T.Failed() {
		w.RequireEveryWriteRecorded()
	}
	if w.T.Failed() {
		for _, output := range w.outputs {
			text := output.String()
			w.T.Logf("the daemon's log ends:\n%s", text[max(len(text)-6000, 0):])
		}
	}
}
