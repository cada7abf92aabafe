package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/conformance"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// selfTest is one run, on an account that has been identified.
type selfTest struct {
	options
	*report
	live e2e.Live
	// selects picks subjects and probes by name.
	selects func(string) bool
	worlds  int
}

const (
	reasonStopped    = "the run was stopped"
	reasonUnselected = "ONLY leaves it out"
)

// run returns the exit code.
func (s *selfTest) run(ctx context.Context) int {
	code, started := exitIncomplete, false
	// The world that cleans up is made first, so that a signal or a full disk cannot prevent that.
	whole := try(context.WithoutCancel(ctx), func(t testing.TB) {
		w := e2e.OnAccount(t, s.live)
		w.Unaudited, started = true, true
		if s.remove == "" {
			code = s.testAndSweep(ctx, w)
		} else if s.sweep(w) {
			code = exitPassed
		}
	})
	if whole.Failed() && !started {
		s.say("The self-test did not start, and wrote nothing: %s", whole.problem())
		return exitIncomplete
	} else if whole.Failed() {
		s.say("%s", whole.problem())
		return exitIncomplete
	}
	return code
}

func (s *selfTest) testAndSweep(ctx context.Context, sweeper *e2e.World) (code int) {
	if problems := leftIn(sweeper); len(problems) > 0 {
		s.say("The self-test did not start, and wrote nothing, as it could not clean up afterwards:\n%s", strings.Join(slices.Sorted(maps.Values(problems)), "\n"))
		return exitIncomplete
	}
	s.say("Testing %s %s under the prefix %s. If this run is killed, remove what it made with:\n  %s\n",
		s.live.Account.Platform, s.live.Account.ID, s.live.Prefix, s.removeCommand(s.live.Prefix))

	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("TIMEOUT of %s reached", s.timeout))
	defer cancel()
	tests := try(ctx, func(testing.TB) {
		s.runCases(ctx)
		s.runProbes(ctx)
	})
	if tests.Failed() {
		s.add(failed, "the self-test itself", tests.problem())
	}
	stopped := context.Cause(ctx)
	s.say("\nCleaning up. This takes up to %s, and only SIGKILL stops it.", s.patience)
	clean := s.sweep(sweeper)
	s.say("\n%s.", s.summary())
	switch {
	case stopped != nil:
		s.say("The run was stopped: %v.", stopped)
		return exitIncomplete
	case !clean:
		return exitIncomplete
	case s.count(failed)+s.count(contradicted) > 0:
		return exitFound
	case s.count(passed)+s.count(confirmed)+s.count(observed) == 0:
		s.say("Nothing was tested.")
		return exitIncomplete
	}
	return exitPassed
}

// nextSite returns the account with a prefix that no other world of the run has.
func (s *selfTest) nextSite() e2e.Live {
	s.worlds++
	live := s.live
	live.Prefix += fmt.Sprint("-", s.worlds)
	return live
}

func (s *selfTest) runCases(ctx context.Context) {
	platform := s.live.Platform()
	for _, c := range conformance.Cases {
		if c.NotLive != "" {
			s.add(notRun, fmt.Sprintf("every kind: %s (%s)", c.Name, c.NotLive), "")
		}
	}
	for i := range platform.Subjects {
		live := s.nextSite()
		subject := platform.SubjectsAt(live.Site())[i]
		switch {
		case subject.NotLive != "":
			s.skip(subject.Name, subject.NotLive)
		case !s.selects(subject.Name):
			s.skip(subject.Name, reasonUnselected)
		case ctx.Err() != nil:
			s.skip(subject.Name, reasonStopped)
		default:
			s.runSubject(ctx, live, subject)
		}
	}
}

func (s *selfTest) skip(name, reason string) { s.add(notRun, fmt.Sprintf("%s (%s)", name, reason), "") }

func (s *selfTest) runSubject(ctx context.Context, live e2e.Live, subject e2e.Subject) {
	// Every world ends by matching the writes to their intents.
	steps, done := []string{"set-up"}, 0
	for _, c := range conformance.Cases {
		if c.NotLive == "" {
			steps = append(steps, c.Name)
		}
	}
	steps = append(steps, "audit")
	a := try(ctx, func(t testing.TB) {
		w := e2e.OnAccount(t, live)
		w.Furnish()
		done++
		conformance.Run(w, live.Platform(), subject, func(conformance.Case) { done++ })
	})
	switch {
	case a.Failed() && ctx.Err() != nil:
		s.skip(subject.Name, reasonStopped)
	case a.Failed():
		s.add(failed, subject.Name+": "+steps[done], a.problem())
		if rest := steps[done+1:]; len(rest) > 0 {
			s.skip(subject.Name+": "+strings.Join(rest, ", "), "an earlier case failed")
		}
	case a.skipped != "":
		s.skip(subject.Name, a.skipped)
	default:
		s.add(passed, subject.Name+": "+strings.Join(steps[1:], ", "), "")
	}
}
