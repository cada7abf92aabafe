package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// attempt is the testing.TB of one step. The harness reports through it as it would to go test,
// which cannot be used here: at a time-out or a panic, that exits with no clean-up.
type attempt struct {
	// TB is nil, so a method that is missing below panics, which fails the step.
	testing.TB
	ctx context.Context

	mu       sync.Mutex
	errors   []string
	skipped  string
	cleanups []func()
}

// try runs a step and then its clean-ups, and returns how that went.
func try(ctx context.Context, step func(testing.TB)) *attempt {
	a := &attempt{ctx: ctx}
	a.call(func() { step(a) })
	for _, cleanup := range slices.Backward(a.cleanups) {
		a.call(cleanup)
	}
	return a
}

// tryIn is try for a step in a world that outlives it.
func tryIn(w *e2e.World, step func()) *attempt {
	outer := w.T
	defer func() { w.T = outer }()
	return try(outer.Context(), func(t testing.TB) {
		w.T = t
		step()
	})
}

// call gives a function its own goroutine, for FailNow to end.
func (a *attempt) call(f func()) {
	var running sync.WaitGroup
	running.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				a.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		f()
	})
	running.Wait()
}

// problem returns all that went wrong, or "".
func (a *attempt) problem() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return strings.Join(a.errors, "\n")
}

func (a *attempt) Helper()                           {}
func (a *attempt) Context() context.Context          { return a.ctx }
func (a *attempt) Failed() bool                      { return a.problem() != "" }
func (a *attempt) Errorf(format string, args ...any) { a.Error(fmt.Sprintf(format, args...)) }
func (a *attempt) Fatalf(format string, args ...any) { a.Fatal(fmt.Sprintf(format, args...)) }

func (a *attempt) Error(args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.errors = append(a.errors, cmp.Or(fmt.Sprint(args...), "failed"))
}

func (a *attempt) Fatal(args ...any) {
	a.Error(args...)
	runtime.Goexit()
}

func (a *attempt) FailNow() {
	if !a.Failed() {
		a.Error()
	}
	runtime.Goexit()
}

func (a *attempt) Skipf(format string, args ...any) {
	a.skipped = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (a *attempt) Cleanup(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cleanups = append(a.cleanups, f)
}

func (a *attempt) TempDir() string {
	dir, err := os.MkdirTemp("", prefixStart)
	if err != nil {
		a.Fatal(err)
	}
	a.Cleanup(func() { _ = os.RemoveAll(dir) }) // it holds nothing of the account's
	return dir
}
