package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

var whole = flag.Bool("whole", false, "run the whole self-test against the simulators, as make conformance-simulated does")

// programName, as a process's first argument, has the test binary stand in for the program.
const programName = "conformance-live"

func TestMain(m *testing.M) {
	if os.Args[0] == programName {
		main()
	}
	e2e.Main(m)
}

var clouds = []*e2e.Platform{e2e.AWS, e2e.GCP, e2e.Azure}

// otherRun is the prefix of a bystander that looks like a self-test's own.
const otherRun = prefixStart + "otherrun"

// sandbox stands for a user's account: an ordinary world, whose settings are the user's and
// whose resources are bystanders.
type sandbox struct {
	*e2e.World
	platform *e2e.Platform
	account  string
	// seeded counts the writes that made the bystanders.
	seeded int
	// rewrite holds the switch of a proxy before the API server.
	rewrite atomic.Pointer[any]
}

func newSandbox(t *testing.T, platform *e2e.Platform) *sandbox {
	t.Helper()
	return furnish(e2e.On(t, platform), platform)
}

func furnish(w *e2e.World, platform *e2e.Platform) *sandbox {
	w.T.Helper()
	s, h := &sandbox{World: w, platform: platform}, w.HarnessOf(platform)
	w.Unaudited, h.Target()["prune"] = true, true
	h.Put("bystander", 7)
	w.Commit("bystander.yaml", h.Declare("bystander", 8))
	switch platform {
	case e2e.Kubernetes:
		s.account = policy.Dig[string](w.Get("/api/v1/namespaces/kube-system"), "metadata", "uid")
		user, err := w.Cluster.KubeconfigFor(w.Namespace, "system:masters")
		w.Must(err)
		w.UseKubeconfig(user)
	case e2e.AWS:
		s.account = awssim.DefaultAccount
		w.AddWebTarget()
		w.PutAlarm("queue", nil, e2e.QueueMetric(5))
		w.Sim.AddGroup(awssim.Group{Name: otherRun + "-1-web"})
	case e2e.GCP:
		s.account = gcpsim.DefaultProject
		h.Put(otherRun+"-1-web", 7)
	case e2e.Azure:
		s.account = azuresim.DefaultSubscription
		w.Azure.AddResourceGroup(otherRun + "-1-shop")
	}
	w.SaveSettings()
	s.seeded = len(s.writes())
	return s
}

// write is one in a server's own record.
type write struct {
	action, resource, body string
	applied                bool
}

// writes returns those since the bystanders were made.
func (s *sandbox) writes() (writes []write) {
	add := func(counts bool, w write) {
		if counts {
			writes = append(writes, w)
		}
	}
	switch s.platform {
	case e2e.Kubernetes:
		all, err := s.Cluster.Writes()
		s.Must(err)
		for _, r := range all {
			add(r.User == s.Namespace, write{r.Verb + " " + r.Resource, r.Namespace + "/" + r.Name, string(r.Body), r.Code < 300})
		}
	case e2e.AWS:
		for _, r := range s.Sim.Requests() {
			add(r.Write, write{r.Action, string(r.Input), string(r.Input), r.Applied})
		}
	case e2e.GCP:
		for _, r := range s.Google.Requests() {
			add(r.Write, write{r.Method, r.Name, string(r.Body), r.Applied})
		}
	case e2e.Azure:
		for _, r := range s.Azure.Requests() {
			add(r.Write, write{r.Operation, r.ResourceGroup, string(r.Body), r.Applied})
		}
	}
	return writes[s.seeded:]
}

func (s *sandbox) applied(action string) int {
	return len(slices.DeleteFunc(s.writes(), func(w write) bool { return w.action != action || !w.applied }))
}

// removals pairs each call that makes something with the one that removes it.
var removals = map[string]string{
	"create namespaces": "delete namespaces", "group.put": "group.delete",
	"CreateAutoScalingGroup": "DeleteAutoScalingGroup", "CreateLaunchTemplate": "DeleteLaunchTemplate",
	"CreateCluster": "DeleteCluster", "RegisterTaskDefinition": "DeleteTaskDefinitions",
	"autoscalers.insert": "autoscalers.delete", "instanceGroupManagers.insert": "instanceGroupManagers.delete", "instanceTemplates.insert": "instanceTemplates.delete",
}

var aboveZero = regexp.MustCompile(`"(MinSize|MinCapacity|DesiredCapacity|desiredCount|minNumReplicas|targetSize|minimum|default|capacity|replicas)":"?[1-9]`)

// requireTidy requires, from the server's side, that a run made things, all under its prefix and
// at size zero, that it removed them, and that it left the user's own alone.
func (s *sandbox) requireTidy(prefix string) {
	t := s.T
	t.Helper()
	if len(s.writes()) == 0 {
		t.Fatal("the run wrote nothing")
	}
	for _, w := range s.writes() {
		// The ARN of a scalable target holds no name.
		isOwnTarget := strings.Contains(w.resource, ":scalable-target/") && !strings.Contains(w.resource, *s.LiveTarget(e2e.WebService).ScalableTargetARN)
		if !strings.Contains(w.resource, prefix) && !isOwnTarget || aboveZero.MatchString(w.body) {
			t.Errorf("the server received %v", w)
		}
	}
	for creation, removal := range removals {
		if made, gone := s.applied(creation), s.applied(removal); made != gone {
			t.Errorf("%d times %s, and %d times %s", made, creation, gone, removal)
		}
	}
	if s.platform == e2e.AWS {
		require.Equal(t, len(e2e.Call(s.World, s.CloudWatch().DescribeAlarms, "{}").MetricAlarms), 1)
		require.Equal(t, len(e2e.Call(s.World, s.Application().DescribeScalableTargets, "serviceNamespace: ecs").ScalableTargets), 1)
	}
	require.Equal(t, s.HarnessOf(s.platform).Value("bystander"), 7)
	if _, err := os.Stat(s.StateDir); !os.IsNotExist(err) {
		t.Errorf("the user's state folder was used: %v", err)
	}
}

func (s *sandbox) settings() string { return filepath.Join(s.Dir, "scalesync.yaml") }

// open identifies the account inside the test, as the program does at its start.
func (s *sandbox) open() *selfTest {
	s.T.Helper()
	test, err := options{settings: s.settings(), account: s.account, binary: s.Binary, timeout: time.Minute, patience: time.Minute}.open(s.T.Context())
	s.Must(err)
	return test
}

// process is a self-test in a process group of its own, as a shell would start it.
type process struct {
	*exec.Cmd
	output e2e.Output
	w      *e2e.World
}

func (s *sandbox) launch(cmd *exec.Cmd) *process {
	s.T.Helper()
	p := &process{Cmd: cmd, w: s.World}
	cmd.Env = append(append(testenv.Env(), "TMPDIR="+s.T.TempDir()), cmd.Env...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &p.output, &p.output, &syscall.SysProcAttr{Setpgid: true}
	s.Must(cmd.Start())
	s.T.Cleanup(func() {
		if cmd.ProcessState == nil {
			p.signalGroup(syscall.SIGKILL)
			_ = cmd.Wait() // the test has failed already
		}
	})
	return p
}

func (s *sandbox) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	s.Must(err)
	return &exec.Cmd{Path: self, Args: append([]string{programName, "-binary", s.Binary, "-patience", "3m"}, args...), Dir: s.Dir}
}

// start starts the self-test on the sandbox.
func (s *sandbox) start(args ...string) *process {
	s.T.Helper()
	return s.launch(s.command(append([]string{"-settings", s.settings(), "-account", s.account}, args...)...))
}

func (p *process) signalGroup(signal syscall.Signal) { p.w.Must(syscall.Kill(-p.Process.Pid, signal)) }

// end requires an exit code, which is -1 for a signal, and some parts of the output.
func (p *process) end(code int, parts ...string) (output string) {
	p.w.T.Helper()
	_ = p.Wait() // the code is checked below
	if got := p.ProcessState.ExitCode(); got != code {
		p.w.T.Fatalf("the self-test exited %d, want %d:\n%s", got, code, &p.output)
	}
	p.w.Contains(p.output.String(), parts...)
	return p.output.String()
}

func (p *process) prefix() string {
	return regexp.MustCompile(prefixStart + `\w{8}`).FindString(p.output.String())
}

func line(outcome result, subject string) string { return fmt.Sprintf("%-12s  %s", outcome, subject) }

func onEach(t *testing.T, platforms []*e2e.Platform, test func(*testing.T, *sandbox)) {
	t.Helper()
	t.Parallel()
	for _, platform := range platforms {
		t.Run(platform.Model.Name, func(t *testing.T) {
			t.Parallel()
			test(t, newSandbox(t, platform))
		})
	}
}
