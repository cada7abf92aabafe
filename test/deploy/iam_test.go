package deploy

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// IAM lets every principal make this call.
const needsNoPermission = "sts:GetCallerIdentity"

// allowed returns the actions of some of the policies in configs/iam.
func allowed(t testing.TB, policies ...string) (actions []string) {
	t.Helper()
	type statement struct {
		Effect string   `yaml:"Effect"`
		Action []string `yaml:"Action"`
	}
	type document struct {
		Statement []statement `yaml:"Statement"`
	}
	for _, name := range policies {
		for _, s := range parse[document](t, read(t, shipped(t, "configs/iam/"+name+".json"))).Statement {
			require.Equal(t, s.Effect, "Allow")
			actions = set(actions, s.Action)
		}
	}
	return actions
}

// called returns the actions of the requests that keep picks.
func called(w *e2e.World, keep func(awssim.Request) bool) (actions []string) {
	services := map[string]string{"LookupEvents": "cloudtrail", "AssumeRole": "sts", "GetCallerIdentity": "sts"}
	for _, request := range w.Sim.Requests() {
		if action := cmp.Or(services[request.Action], "autoscaling") + ":" + request.Action; keep(request) && action != needsNoPermission {
			actions = append(actions, action)
		}
	}
	return set(actions)
}

func byScalesync(request awssim.Request) bool { return request.AccessKey != e2e.Operator }

// This finds a call on a path that no scenario below takes.
func TestIAMPoliciesNameEveryRequestInTheCode(t *testing.T) {
	files, err := filepath.Glob(shipped(t, "sources/aws/*.go"))
	must(t, err)
	request := regexp.MustCompile(`\b(autoscaling|cloudtrail|sts)\.(\w+)Input\b|\bstscreds\.New(\w+)Provider\b`)
	var actions []string
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		for _, found := range request.FindAllStringSubmatch(read(t, file), -1) {
			actions = append(actions, cmp.Or(found[1], "sts")+":"+found[2]+found[3])
		}
	}
	require.Equal(t, set(actions), set(allowed(t, "observe", "enforce", "prune", "pause", "assume-role"), []string{needsNoPermission}))
}

// runUntilItCalls runs the daemon and doctor, and requires that they make all of
// the policies' calls and no other.
func runUntilItCalls(w *e2e.World, policies ...string) {
	w.T.Helper()
	d, want := w.Start(), allowed(w.T, policies...)
	w.Eventually("every allowed call", func() bool {
		made := called(w, byScalesync)
		return len(set(made, want)) == len(made)
	})
	w.AwaitPolls(2)
	d.Stop()
	w.Run(0, "doctor")
	require.Equal(w.T, called(w, byScalesync), want)
}

func TestIAMObserveIsExact(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.AWS["mode"], w.AWS["prune"] = "observe", true
	declareAWS(w)
	runUntilItCalls(w, "observe")
}

func TestIAMEnforceAndPruneAreExact(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	declareAWS(w)
	runUntilItCalls(w, "enforce")

	w.AWS["prune"] = true
	w.Commit("cpu.yaml", "", "morning.yaml", "")
	runUntilItCalls(w, "enforce", "prune")
	applied := called(w, func(request awssim.Request) bool { return request.Applied })
	require.Equal(t, applied, slices.DeleteFunc(allowed(t, "enforce", "prune"), func(action string) bool { return slices.Contains(allowed(t, "observe"), action) }))
}

func TestIAMPauseIsExact(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Run(0, "pause", "aws/policy/web/cpu", "--reason", "an incident")
	w.Run(0, "resume", "aws/policy/web/cpu")
	require.Equal(t, called(w, byScalesync), allowed(t, "pause"))

	var keys []string
	for _, request := range w.Sim.Requests() {
		for name, values := range request.Params {
			if strings.HasSuffix(name, ".Key") {
				keys = set(keys, values)
			}
		}
	}
	var granted []string
	for _, key := range regexp.MustCompile(`"(scalesync\.io/.*?)"`).FindAllStringSubmatch(read(t, shipped(t, "configs/iam/pause.json")), -1) {
		granted = append(granted, key[1])
	}
	require.Equal(t, keys, granted)
}

func TestIAMAssumeRoleIsAllThatTheFirstPrincipalNeeds(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.AWS["aws"].(e2e.Map)["role_arn"] = "arn:aws:iam::111122223333:role/scalesync"
	declareAWS(w)
	w.Run(0, "doctor")
	require.Equal(t, called(w, func(request awssim.Request) bool { return request.AccessKey == "scalesync" }), allowed(t, "assume-role"))
	require.Equal(t, called(w, func(request awssim.Request) bool { return request.AccessKey != "scalesync" }), allowed(t, "enforce"))
}
