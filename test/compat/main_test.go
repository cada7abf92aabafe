// Package compat holds this build against the last release: the release's state
// must resume, and all that it offered must still be there. make compat runs it.
//
// Each check derives the same list of facts from both builds, and requires the
// release's to be among this build's. So additions pass, and no list is kept by hand.
package compat

import (
	"bytes"
	"flag"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var releaseDir = flag.String("release", "", "the `folder` that release.sh printed")

func TestMain(m *testing.M) { e2e.Main(m) }

// build is the root of a source tree that has its program in bin.
type build string

func (b build) binary() string { return filepath.Join(string(b), "bin", "scalesync") }

// builds skips the test unless there is a release to compare with.
func builds(t *testing.T) (released, current build) {
	t.Helper()
	if *releaseDir == "" {
		t.Skip("make compat runs this")
	}
	root, err := filepath.Abs("../..")
	must(t, err)
	return build(*releaseDir), build(root)
}

// facts is a set of statements about a build.
type facts map[string]bool

// missingFrom returns, sorted, the facts that other lacks.
func (f facts) missingFrom(other facts) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(fact string) bool { return other[fact] })
}

func requireKept(t *testing.T, released, current facts) {
	t.Helper()
	if len(released) == 0 {
		t.Fatal("nothing was found in the release, so the check itself is broken")
	}
	if missing := released.missingFrom(current); len(missing) > 0 {
		t.Errorf("true of the release, and not of this build:\n%s", strings.Join(missing, "\n"))
	}
}

// compareBuilds requires that what describe says of the release holds for this build.
func compareBuilds(t *testing.T, describe func(*testing.T, build) facts) {
	t.Helper()
	released, current := builds(t)
	t.Parallel()
	requireKept(t, describe(t, released), describe(t, current))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return stdout
}
