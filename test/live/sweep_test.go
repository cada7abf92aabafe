package main

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

// hold keeps the first call of some actions from being applied, until release is called.
func (s *sandbox) hold(actions ...string) (await, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	block := sync.OnceFunc(func() {
		close(arrived)
		<-released
	})
	see := func(action string) {
		if slices.Contains(actions, action) {
			block()
		}
	}
	switch s.platform {
	case e2e.AWS:
		s.Sim.OnRequest(func(r awssim.Request) { see(r.Action) })
	case e2e.GCP:
		s.Google.OnRequest(func(r gcpsim.Request) { see(r.Method) })
	case e2e.Azure:
		s.Azure.OnRequest(func(r azuresim.Request) { see(r.Operation) })
	}
	release = sync.OnceFunc(func() { close(released) })
	s.T.Cleanup(release)
	return func() {
		s.Eventually("the call to arrive", func() bool {
			select {
			case <-arrived:
				return true
			default:
				return false
			}
		})
	}, release
}

// programsFirstWrite is the action of that on each cloud.
var programsFirstWrite = []string{"PutScheduledUpdateGroupAction", "autoscalers.insert", "settings.put"}

func TestCtrlCDuringAWriteLeavesNothing(t *testing.T) {
	onEach(t, clouds, func(_ *testing.T, s *sandbox) {
		await, release := s.hold(programsFirstWrite...)
		p := s.start()
		await()
		p.signalGroup(syscall.SIGINT)
		release()
		s.Eventually("the clean-up", func() bool { return strings.Contains(p.output.String(), "Cleaning up") })
		p.signalGroup(syscall.SIGINT)
		p.end(exitIncomplete, "(the run was stopped)", "Nothing is left", "0 passed, 0 failed")
		s.requireTidy(p.prefix())
	})
}

func TestEveryEndLeavesNothing(t *testing.T) {
	t.Parallel()
	const target = "^scalable target$"
	for name, end := range map[string]func(*sandbox) *process{
		"SIGTERM during a creation": func(s *sandbox) *process {
			await, release := s.hold("CreateService")
			p := s.start("-only", target)
			await()
			s.Must(p.Process.Signal(syscall.SIGTERM))
			release()
			p.end(exitIncomplete, "The run was stopped")
			return p
		},
		"a time-out": func(s *sandbox) *process {
			s.Sim.Inject(awssim.Fault{Kind: awssim.Hang, Action: "DescribeScheduledActions"})
			// On a busy machine, a short one ends before the first write.
			for timeout := time.Second; ; timeout *= 2 {
				p := s.start("-timeout", timeout.String())
				p.end(exitIncomplete, "TIMEOUT of "+timeout.String()+" reached", "0 passed")
				if len(s.writes()) > 0 {
					return p
				}
			}
		},
		"a failed case": func(s *sandbox) *process {
			s.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Action: "RegisterScalableTarget"})
			p := s.start("-only", target)
			p.end(exitFound, line(failed, "scalable target: sync"), line(notRun, "scalable target: stale write, pause, deletion, audit"))
			return p
		},
		"a contradiction": func(s *sandbox) *process {
			s.Sim.SetUnverified(awssim.Unverified{MergesPolicyMembers: true})
			p := s.start("-only", "app-policy-replaced|alarm-tags")
			p.end(exitFound, line(contradicted, "app-policy-replaced"), line(confirmed, "alarm-tags"))
			return p
		},
		"SIGKILL, and then REMOVE": func(s *sandbox) *process {
			await, release := s.hold("RegisterScalableTarget")
			p := s.start("-only", target)
			await()
			p.signalGroup(syscall.SIGKILL)
			p.end(-1, "REMOVE="+p.prefix())
			release()
			s.start("-remove", p.prefix()).end(exitPassed, line(removed, "ECS cluster "+p.prefix()))
			return p
		},
		"a refused removal, and then REMOVE": func(s *sandbox) *process {
			s.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Action: "DeleteAutoScalingGroup"})
			p := s.start("-only", "policy-arn", "-patience", "1s")
			output := p.end(exitIncomplete, "not authorized", line(removed, "launch template"), "To try again")
			s.Contains(output, line(left, "Auto Scaling group "+p.prefix()))
			s.Sim.ClearFaults()
			s.start("-remove", p.prefix()).end(exitPassed)
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, e2e.AWS)
			s.requireTidy(end(s).prefix())
		})
	}
}
