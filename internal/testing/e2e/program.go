package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/testenv"
	"github.com/scalesync/scalesync/syncer"
)

// Command returns the program, not yet started, with a home of its own.
func (w *World) Command(args ...string) *exec.Cmd {
	w.T.Helper()
	w.SaveSettings()
	cmd := exec.Command(w.Binary, args...)
	cmd.Dir = w.Dir
	home := filepath.Join(w.Dir, "home")
	cmd.Env = append(testenv.Env(), "HOME="+home, "XDG_CONFIG_HOME=", "XDG_CACHE_HOME=", "XDG_STATE_HOME=", "STATE_DIRECTORY=", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, w.Env...)
	return cmd
}

// Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// All returns both outputs.
func (r Result) All() string { return r.Stdout + r.Stderr }

// Try runs a command to its end, whatever its exit code.
func (w *World) Try(args ...string) Result {
	w.T.Helper()
	return w.Finish(w.Command(args...))
}

// Finish runs a prepared command to its end.
func (w *World) Finish(cmd *exec.Cmd) Result {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.Must(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Background starts a command, and returns its process and what waits for its end.
// One that still runs when the test ends is killed.
func (w *World) Background(args ...string) (process *os.Process, wait func() Result) {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := w.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	w.Must(cmd.Start())
	wait = sync.OnceValue(func() Result {
		_ = cmd.Wait() // the result has the exit code
		return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	})
	w.T.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		wait()
	})
	return cmd.Process, wait
}

// CPUTime returns what a process has used on Linux, with its finished git processes.
func (w *World) CPUTime(process *os.Process) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Pid))
	w.Must(err)
	for _, field := range strings.Fields(string(stat))[13:17] {
		ticks, err := strconv.Atoi(field)
		w.Must(err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

// Run runs a command, and ends the test unless it exits with the code.
func (w *World) Run(code int, args ...string) Result {
	w.T.Helper()
	result := w.Try(args...)
	if result.Code != code {
		w.T.Fatalf("scalesync %s exited %d, want %d:\n%s", strings.Join(args, " "), result.Code, code, result.All())
	}
	return result
}

// Decode reads a command's JSON output.
func Decode[T any](w *World, result Result) (value T) {
	w.T.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil {
		w.T.Fatalf("the output is not the expected JSON: %v\n%s", err, result.All())
	}
	return value
}

// Plan runs diff or sync with -o json, and requires the exit code.
func (w *World) Plan(code int, args ...string) syncer.Result {
	w.T.Helper()
	return Decode[syncer.Result](w, w.Run(code, append(args, "-o", "json")...))
}

// Contains ends the test unless text holds each of the parts.
func (w *World) Contains(text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// Output collects what a running process prints.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Daemon is a running scalesync run.
type Daemon struct {
	Process *os.Process
	Log     *Output
	w       *World
	cmd     *exec.Cmd
	ended   chan struct{}
	stopped bool
}

// Start starts the daemon, and waits until it runs. Unless the test ends it
// first, it is stopped at the end, and must then exit 0.
func (w *World) Start(args ...string) *Daemon {
	w.T.Helper()
	d := &Daemon{w: w, cmd: w.Command(append([]string{"run"}, args...)...), Log: &Output{}, ended: make(chan struct{})}
	d.cmd.Stdout, d.cmd.Stderr = d.Log, d.Log
	w.outputs = append(w.outputs, d.Log)
	w.Must(d.cmd.Start())
	d.Process = d.cmd.Process
	go func() {
		_ = d.cmd.Wait() // Stop reads the exit code
		close(d.ended)
	}()
	w.T.Cleanup(d.Stop)
	w.Eventually("the daemon to run", func() bool {
		if d.hasEnded() {
			w.T.Fatalf("the daemon exited at its start:\n%s", d.Log)
		}
		return strings.Contains(d.Log.String(), "state_dir")
	})
	return d
}

func (d *Daemon) hasEnded() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

// Stop sends SIGTERM, and requires exit code 0.
func (d *Daemon) Stop() {
	d.w.T.Helper()
	if d.stopped {
		return
	}
	defer d.Kill()
	_ = d.Process.Signal(syscall.SIGTERM) // if it has ended, its code says how
	d.w.Eventually("the daemon to stop", d.hasEnded)
	if code := d.cmd.ProcessState.ExitCode(); code != 0 {
		d.w.T.Errorf("the daemon exited %d", code)
	}
}

// Kill sends SIGKILL, and waits for the end.
func (d *Daemon) Kill() {
	d.stopped = true
	if d.hasEnded() {
		return
	}
	_ = d.Process.Kill() // it may have ended
	<-d.ended
	// A child that it had forked keeps its socket open until that child starts git.
	d.w.Eventually("its socket is closed", func() bool {
		daemon, err := control.Dial(context.Background(), d.w.StateDir)
		return daemon == nil && err == nil
	})
}

// Status returns the running daemon's status, straight from its socket.
func (w *World) Status() syncer.Status {
	w.T.Helper()
	daemon, err := control.Dial(context.Background(), w.StateDir)
	w.Must(err)
	if daemon == nil {
		w.T.Fatal("no daemon listens")
	}
	status, err := daemon.Status(context.Background(), syncer.Selection{})
	w.Must(err)
	return status
}

// AwaitsCount reports whether a hold is one that status gives while a reconcile counts what runs.
// The capacity guard and the rules each have their own words for that.
func AwaitsCount(s syncer.Standing) bool {
	return strings.Contains(s.Message, "being counted") || strings.Contains(s.Message, "not been counted yet")
}

// Standing returns how a resource stands with the daemon, or zero if it is in sync.
func (w *World) Standing(id policy.ID) syncer.Standing {
	for _, target := range w.Status().Targets {
		if i := slices.IndexFunc(target.Resources, func(s syncer.Standing) bool { return s.ID == id }); i >= 0 {
			return target.Resources[i]
		}
	}
	return syncer.Standing{}
}

// AwaitSync waits until the daemon has every target in sync at a revision.
func (w *World) AwaitSync(revision string) {
	w.T.Helper()
	w.Eventually("every target to be in sync at "+revision, func() bool {
		status := w.Status()
		return len(status.Targets) > 0 && !slices.ContainsFunc(status.Targets, func(t syncer.TargetStatus) bool {
			return t.Revision != revision || !t.Reachable || len(t.Resources)+t.Counts[syncer.Unknown] > 0
		})
	})
}

// withLog opens the audit log through the daemon or from its file. It does
// nothing if there is none.
func (w *World) withLog(use func(control.Log) error) {
	w.T.Helper()
	daemon, err := control.Dial(context.Background(), w.StateDir)
	w.Must(err)
	if daemon != nil {
		w.Must(use(daemon))
		return
	}
	store, err := audit.Open(filepath.Join(w.StateDir, "audit.db"), audit.Options{ReadOnly: true})
	if !errors.Is(err, os.ErrNotExist) {
		w.Must(err)
		w.Must(errors.Join(use(store), store.Close()))
	}
}

// Records returns the audit log's records of some events, or of all.
func (w *World) Records(events ...audit.Event) (records []audit.Record) {
	w.T.Helper()
	w.withLog(func(log control.Log) error {
		return log.Records(context.Background(), audit.Query{Events: events}, func(record audit.Record) error {
			records = append(records, record)
			return nil
		})
	})
	return records
}

// AwaitRecord waits for the first record of an event that matches, which may be nil.
func (w *World) AwaitRecord(event audit.Event, matches func(audit.Record) bool) (found audit.Record) {
	w.T.Helper()
	w.Eventually("a matching "+string(event)+" record", func() bool {
		for _, found = range w.Records(event) {
			if matches == nil || matches(found) {
				return true
			}
		}
		return false
	})
	return found
}
