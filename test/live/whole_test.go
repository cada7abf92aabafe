package main

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

func needWhole(t *testing.T) {
	t.Helper()
	if !*whole {
		t.Skip("run it with make conformance-simulated")
	}
}

// requireWholeRun requires a result for every subject and probe that can run on a real account.
func (s *sandbox) requireWholeRun(p *process) {
	s.T.Helper()
	output := p.end(exitPassed, line(notRun, "every kind: failed read"), "Nothing is left")
	s.T.Log("\n" + output)
	for _, subject := range s.platform.Subjects {
		if subject.NotLive == "" {
			s.Contains(output, line(passed, subject.Name+": sync, stale write, pause, deletion, audit"))
		} else {
			s.Contains(output, line(notRun, subject.Name+" ("+subject.NotLive))
		}
	}
	for _, p := range probesOf[s.platform] {
		switch {
		case p.notRun != "":
			s.Contains(output, line(notRun, p.String()))
		case p.want == "":
			s.Contains(output, line(observed, p.String()))
		default:
			s.Contains(output, line(confirmed, p.String()))
		}
	}
	s.requireTidy(p.prefix())
}

func TestWholeRunOnTheClouds(t *testing.T) {
	needWhole(t)
	onEach(t, clouds, func(_ *testing.T, s *sandbox) { s.requireWholeRun(s.start()) })
}

// The behaviours that are only observed must fail no case.
func TestWholeRunWhereEitherWayWillDo(t *testing.T) {
	needWhole(t)
	onEach(t, clouds, func(t *testing.T, s *sandbox) {
		var args []string
		switch s.platform {
		case e2e.AWS:
			s.switchTo(awssim.Unverified{ResetsOmittedFlags: true, RefusesPastTimes: true})
		case e2e.GCP:
			s.switchTo(gcpsim.Unverified{EchoesDefaults: true, SchedulesGainCPU: true, ReversesMetrics: true})
			s.Google.SetOperationDuration(time.Second / 4)
			s.Google.SetPageSize(2)
			args = []string{"-location", "europe-west1-b"}
		case e2e.Azure:
			s.switchTo(azuresim.Unverified{RefusesTagsCall: true, ShortensDurations: true, ReversesRules: true, LowersResourceIDs: true, ShowsDisplayLocation: true, AddsTypeTag: true})
			s.Azure.SetPageSize(2)
			args = []string{"-location", "westus2"}
		}
		p := s.start(args...)
		s.requireWholeRun(p)
		require.Equal(t, strings.Contains(p.output.String(), "? No."), false)
	})
}

// The cluster has its controllers and a node, so a workload that wanted a pod would ask for one.
func TestWholeRunOnKubernetes(t *testing.T) {
	needWhole(t)
	t.Parallel()
	cluster := e2e.OwnCluster(t, testenv.ClusterOptions{})
	_, err := cluster.StartControllers("namespace-controller", "resourcequota-controller", "deployment-controller", "replicaset-controller",
		"statefulset-controller", "daemonset-controller", "horizontal-pod-autoscaler-controller")
	testenv.Require(t, err)
	w := e2e.NewOn(t, cluster)
	w.Create("/api/v1/nodes", "metadata: {name: idle}")
	w.Edit("/api/v1/nodes/idle", "spec: {taints: null}")

	s := furnish(w, e2e.Kubernetes)
	s.start("-only", "^(vpa|generation|dry-run)$").end(exitPassed, line(notRun, "vpa (the CRD of verticalpodautoscalers is not installed)"), "neither VPA's nor KEDA's")
	s.Must(cluster.InstallAddOns())
	s.seeded += len(s.writes())
	s.requireWholeRun(s.start())

	writes, err := cluster.Writes()
	s.Must(err)
	require.Equal(t, slices.ContainsFunc(writes, func(w testenv.Write) bool { return w.Resource == "pods" && w.Verb == "create" }), false)
}

// We wrote the simulator, so moto gives a second opinion on the calls that make and remove
// things. It does not speak CloudWatch's protocol.
func TestSetUpAndRemovalOnMoto(t *testing.T) {
	needWhole(t)
	t.Parallel()
	url, stop, err := testenv.StartMoto()
	testenv.Require(t, err)
	t.Cleanup(stop)
	s := newSandbox(t, e2e.AWS)
	s.AWS["aws"].(e2e.Map)["endpoint"], s.account = url, "123456789012"
	s.SaveSettings()
	w := e2e.OnAccount(t, s.open().live)
	w.Furnish()
	w.AddWebTarget()
	for _, inventory := range w.Inventories() {
		if inventory.Kind == "alarm" {
			continue
		}
		names := inventory.List(w)
		if len(names) != 1 {
			t.Fatalf("moto lists %q for the kind %s, want one", names, inventory.Kind)
		}
		inventory.Remove(w, names[0])
		if left := inventory.List(w); len(left) > 0 {
			t.Errorf("moto still lists the %s %s", inventory.Kind, left)
		}
	}
}

func TestSignalsThroughMake(t *testing.T) {
	needWhole(t)
	for name, interrupt := range map[string]func(*process){
		"Ctrl-C":          func(p *process) { p.signalGroup(syscall.SIGINT) },
		"SIGTERM to make": func(p *process) { p.w.Must(p.Process.Signal(syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t, e2e.AWS)
			// Other tests are running bin/scalesync, so it is not built again.
			build := exec.Command("make", "-C", "../..", "--assume-old=build", "conformance-live")
			output, _ := build.CombinedOutput() // it builds, and is then refused
			s.Contains(string(output), "give both")

			await, release := s.hold(programsFirstWrite...)
			p := s.launch(exec.Command("make", append(build.Args[1:], "SETTINGS="+s.settings(), "ACCOUNT="+s.account)...))
			await()
			interrupt(p)
			release()
			p.end(-1, "The run was stopped", "Nothing is left")
			s.requireTidy(p.prefix())
		})
	}
}
