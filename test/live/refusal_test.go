package main

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestAnotherAccountIsRefused(t *testing.T) {
	onEach(t, e2e.Platforms, func(t *testing.T, s *sandbox) {
		s.start("-account", "another").end(exitIncomplete, `leads to "`+s.account+`"`, `may use only "another"`)
		s.start("-account", "another", "-remove", otherRun).end(exitIncomplete, `may use only "another"`)
		require.Equal(t, len(s.writes()), 0)
	})
}

func TestItStartsOnlyWhenToldEverything(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, e2e.AWS)
	calls := len(s.Sim.Requests())
	for _, args := range [][]string{nil, {"-settings", s.settings()}, {"-account", s.account}} {
		cmd := s.command(args...) // its folder has a scalesync.yaml too
		cmd.Env = []string{"SETTINGS=" + s.settings(), "SCALESYNC_CONFIG=" + s.settings(), "ACCOUNT=" + s.account}
		s.launch(cmd).end(exitIncomplete, "give both SETTINGS=FILE and ACCOUNT=ID")
	}
	s.start("-settings", s.WriteFile("empty.yaml", "{}")).end(exitIncomplete, "has no target")
	s.start("-target", "prod").end(exitIncomplete, "has no target prod")
	for _, prefix := range []string{"web", prefixStart, "scalesync-test"} {
		s.start("-remove", prefix).end(exitIncomplete, "must be one run's prefix")
	}
	s.Only(s.AWS, e2e.Map{"name": "second", "aws": s.AWS["aws"]}).SaveSettings()
	s.start().end(exitIncomplete, "name one with TARGET")
	require.Equal(t, len(s.Sim.Requests()), calls)

	s.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Action: "ListClusters"})
	s.start("-target", "second").end(exitIncomplete, "could not clean up afterwards", "ecs:ListClusters")
	require.Equal(t, len(s.writes()), 0)
}

func TestARegionIsNoZone(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, e2e.GCP)
	s.start("-location", "us-central1").end(exitIncomplete, "did not start", "must be a zone")
	require.Equal(t, len(s.writes()), 0)
}

func TestMakeTakesNothingFromTheEnvironment(t *testing.T) {
	t.Parallel()
	flagsOf := func(args ...string) string {
		cmd := exec.Command("make", append([]string{"-C", "../..", "--dry-run", "conformance-live"}, args...)...)
		cmd.Env = append(cmd.Environ(), "MAKEFLAGS=", "SETTINGS=sandbox.yaml", "ACCOUNT=1", "REMOVE="+otherRun)
		output, err := cmd.Output()
		require.Equal(t, err, nil)
		_, flags, _ := strings.Cut(string(output), "exec bin/conformance-live")
		flags, _, _ = strings.Cut(flags, "make")
		return strings.Join(strings.Fields(strings.ReplaceAll(flags, `\`, "")), " ")
	}
	require.Equal(t, flagsOf(), "")
	require.Equal(t, flagsOf("ACCOUNT=2"), `-account "$ACCOUNT"`)
}

// The program is given a manifest of a bystander, as a faulty case might give it.
func TestTheProgramCannotWriteOutsideThePrefix(t *testing.T) {
	onEach(t, e2e.Platforms, func(t *testing.T, s *sandbox) {
		manifest := s.HarnessOf(s.platform).Declare("bystander", 8)
		a := try(t.Context(), func(t testing.TB) {
			w := e2e.OnAccount(t, s.open().live)
			w.Unaudited = true
			switch s.platform {
			case e2e.Kubernetes:
				settings := w.Kube["kubernetes"].(e2e.Map)
				settings["namespaces"], settings["default_namespace"] = []string{s.Namespace}, s.Namespace
			case e2e.Azure:
				delete(w.Azure.Settings["azure"].(e2e.Map), "resource_groups")
			}
			w.Commit("bystander.yaml", manifest)
			w.Run(2, "sync")
		})
		s.Contains(a.problem(), "the self-test refused", "is not under the prefix")
		require.Equal(t, len(s.writes()), 0)
	})
}

// refusedSteps holds, by what the refusal says, steps of the harness in a world that has been furnished.
var refusedSteps = map[*e2e.Platform]map[string]func(*e2e.World){
	e2e.Kubernetes: {
		`"default" is not under`: func(w *e2e.World) { w.Create("/api/v1/namespaces", "metadata: {name: default}") },
		"replicas is 1":          func(w *e2e.World) { w.Create("deployments", e2e.Deployment("web", 1, "{}")) },
		"nodepools: it is not a": func(w *e2e.World) { w.Create("nodepools", e2e.NodePool(w.Site.Named("web"))) },
		"pods: it is not a":      func(w *e2e.World) { w.Create("/api/v1/namespaces/"+w.Namespace+"/pods", "{}") },
	},
	e2e.AWS: {
		`0-web" is not under`:  func(w *e2e.World) { w.UpdateGroup(e2e.Operator, w.Site.Prefix+"0-web", "maxSize: 0") },
		`"web" is not under`:   func(w *e2e.World) { w.TagGroup("web", "note", "set") },
		`"prod" is not under`:  func(w *e2e.World) { w.Register(e2e.WebService, "maxCapacity: 3") },
		`"queue" is not under`: func(w *e2e.World) { e2e.Call(w, w.CloudWatch().DeleteAlarms, "alarmNames: ["+w.Site.Prefix+", queue]") },
		"MinSize is 1":         func(w *e2e.World) { w.UpdateGroup(e2e.Operator, w.Site.Named("web"), "minSize: 1", "maxSize: 1") },
		"Config: it is not a":  func(w *e2e.World) { w.UpdateNodeGroup("maxSize: 3") },
		"no known action":      func(w *e2e.World) { e2e.Call(w, w.ECS().RunTask, "taskDefinition: "+w.Site.Prefix) },
		"DeletePolicy: it is n": func(w *e2e.World) {
			e2e.Call(w, w.Scaling(e2e.Operator).DeletePolicy, "autoScalingGroupName: "+w.Site.Named("web"), "policyName: "+*w.Policy("web", "bystander").PolicyARN)
		},
		`PutMetricAlarm: "web" is not under`: func(w *e2e.World) {
			w.PutAlarm(w.Site.Named("queue"), []string{*w.Policy("web", "bystander").PolicyARN}, e2e.QueueMetric(5))
		},
		`TagResource: "arn:`: func(w *e2e.World) {
			e2e.Call(w, w.Application().TagResource, "resourceARN: "+*w.LiveTarget(e2e.WebService).ScalableTargetARN, "tags: {note: set}")
		},
	},
	e2e.GCP: {
		`"web" is not under`: func(w *e2e.World) { w.Google.Do(http.MethodDelete, e2e.Zone+"/instanceGroupManagers/web", nil) },
		`"bystander" is not under`: func(w *e2e.World) {
			w.Google.Patch(e2e.Operator, e2e.Zone, w.Site.Named("web"), "target: "+e2e.Zone+"/instanceGroupManagers/bystander")
		},
		"mode is ON": func(w *e2e.World) {
			w.Google.Patch(e2e.Operator, e2e.Zone, w.Site.Named("web"), "autoscalingPolicy: {mode: 'ON'}")
		},
		"with no mode": func(w *e2e.World) {
			w.Google.Send(e2e.Operator, http.MethodPost, e2e.Zone, "", e2e.Map{"name": w.Site.Prefix})
		},
	},
	e2e.Azure: {
		`"shop" is not under`: func(w *e2e.World) {
			w.Azure.Put(e2e.Operator, "web", strings.Replace(withRules(w), w.Site.ScaleSet("web"), e2e.ScaleSet("web"), 1))
		},
		"enabled is true": func(w *e2e.World) {
			w.Azure.Put(e2e.Operator, "web", strings.Replace(withRules(w), "false", "true", 1))
		},
		"capacity is 1": func(w *e2e.World) {
			w.Azure.Do(http.MethodPatch, w.Site.ScaleSet("web"), e2e.Map{"sku": e2e.Map{"capacity": 1}})
		},
		"register: it is not a": func(w *e2e.World) {
			w.Azure.Do(http.MethodPost, "/subscriptions/"+w.Site.Account+"/providers/Microsoft.Insights/register", nil)
		},
	},
}

func TestTheHarnessCannotWriteOutsideThePrefixOrAboveZero(t *testing.T) {
	onEach(t, e2e.Platforms, func(t *testing.T, s *sandbox) {
		test := s.open()
		for refusal, step := range refusedSteps[s.platform] {
			furnished := -1
			a := try(t.Context(), func(t testing.TB) {
				w := e2e.OnAccount(t, test.nextSite())
				w.Furnish()
				furnished = len(s.writes())
				step(w)
			})
			s.Contains(a.problem(), "the self-test refused", refusal)
			require.Equal(t, len(s.writes()), furnished)
		}
	})
}

func TestTheGatewayServesOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, e2e.Azure)
	w, calls := e2e.OnAccount(t, s.open().live), len(s.Azure.Requests())
	code, _ := s.CallJSON(e2e.Operator, http.MethodGet, w.Gateway.URL+s.Site.Setting("bystander")+e2e.SettingVersion, nil)
	require.Equal(t, []int{code, len(s.Azure.Requests())}, []int{http.StatusForbidden, calls})
}
