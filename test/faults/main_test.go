//go:build linux

// Package faults runs the built daemon through failures of the servers, Git, its
// disk and its own process, and judges it by what the servers received. It needs
// Linux for /proc and prlimit.
package faults

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func TestMain(m *testing.M) {
	// These tests wait far more than they work. A -parallel flag still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	e2e.Main(m)
}

func newWorld(t *testing.T, platforms ...*e2e.Platform) *e2e.World {
	t.Helper()
	t.Parallel()
	return e2e.On(t, platforms...)
}

// processesIn returns the IDs of the processes that work in or below a folder.
// Unlike a list of children, it has those whose parent is gone.
func processesIn(dir string) (ids []string) {
	dir, _ = filepath.EvalSymlinks(dir)
	links, _ := filepath.Glob("/proc/[0-9]*/cwd") // the pattern is valid
	for _, link := range links {
		if cwd, err := os.Readlink(link); err == nil && strings.HasPrefix(cwd+"/", dir+"/") {
			ids = append(ids, filepath.Base(filepath.Dir(link)))
		}
	}
	return ids
}

// childrenOf returns the IDs of a process's children, with those not yet reaped.
func childrenOf(parent *os.Process) (ids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent.Pid))
	for _, list := range lists {
		content, _ := os.ReadFile(list) // the thread may have ended
		ids = append(ids, strings.Fields(string(content))...)
	}
	return ids
}

// awaitNoStrays waits for a moment at which the daemon has no process but itself.
func awaitNoStrays(w *e2e.World, d *e2e.Daemon) {
	w.T.Helper()
	w.Eventually("the daemon to have no git process", func() bool {
		return len(childrenOf(d.Process)) == 0 && slices.Equal(processesIn(w.Dir), []string{fmt.Sprint(d.Process.Pid)})
	})
}
