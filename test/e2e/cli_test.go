package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestWithNoSettingsOnlyNamedPlatformsAreContacted(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	w.Settings, w.StateDir = nil, filepath.Join(w.Dir, "home", ".local", "state", "scalesync")
	w.Env = []string{"KUBECONFIG=" + w.Cluster.Kubeconfig, "AWS_ENDPOINT_URL=" + w.SimURL}
	w.WriteFile("policies/web.yaml", strings.Replace(e2e.HPA("web", 2, 10), "metadata:\n", "metadata:\n  namespace: "+w.Namespace+"\n", 1))
	w.WriteFile("policies/service.yaml", "apiVersion: v1\nkind: Service\n")
	w.Contains(w.Run(1, "diff", "policies").Stdout,
		"kubernetes: cluster lab (https://127.0.0.1:", "1 document read, 1 of other kinds skipped; no history", "+ kubernetes/hpa/"+w.Namespace+"/web  policies/web.yaml:1")
	if _, err := os.Stat(w.StateDir); err == nil {
		t.Fatal("diff made a state folder")
	}
	w.Run(0, "sync", "policies")
	require.Equal(t, len(w.Sim.Requests()), 0)

	w.Env[0] = "KUBECONFIG=" + filepath.Join(w.Dir, "absent")
	cmd := w.Command("sync", "-")
	cmd.Stdin = strings.NewReader(e2e.CPUPolicy(60))
	require.Equal(t, w.Finish(cmd).Code, 0)
	require.Equal(t, w.CPUTarget(), 60)
	w.Contains(w.Run(2, "diff", "policies").All(), "no kubeconfig was found", "1 unknown")
}

func TestJSONPlanHasTheDocumentedKeys(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	w.Create("hpa", e2e.HPA("web", 2, 50, "behavior: {}"))
	w.SetRunning("web", 43)
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	plan := e2e.Decode[e2e.Map](w, w.Run(1, "diff", "--target", "prod", "-o", "json"))
	require.Equal(t, []any{plan["revision"], plan["errors"], plan["warnings"]}, []any{revision, []any{}, []any{}})
	change := plan["changes"].([]any)[0].(e2e.Map)
	require.Equal(t, []any{change["id"], change["action"], change["held"]}, []any{string(w.HPAID("web")), "update", "capacity"})
	removed, bound := change["fields"].([]any)[0].(e2e.Map), change["fields"].([]any)[1].(e2e.Map)
	require.Equal(t, []any{bound["path"], bound["from"], bound["to"]}, []any{"maxReplicas", 50.0, 10.0})
	if _, has := removed["to"]; has || removed["path"] != "behavior" {
		t.Fatalf("the removed field reads %v", removed)
	}
	require.Equal(t, len(w.Sim.Requests()), 0)

	w.Settings["typo"] = true
	w.Contains(w.Plan(2, "diff").Errors[0], "unknown field typo")
}

func TestSelectionNarrowsByWholeSegments(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "web2.yaml", e2e.HPA("web2", 2, 10), "cpu.yaml", e2e.CPUPolicy(60))
	require.Equal(t, len(w.Plan(0, "sync", "--id", string(w.HPAID("web"))).Changes), 1)
	require.Equal(t, []string{w.Bounds("web"), w.Bounds("web2")}, []string{"2..10", "absent"})
	require.Equal(t, len(w.Sim.Requests()), 0)
	w.Contains(w.Run(2, "sync", "--id", "prod/hp").Stderr, "nothing is declared under prod/hp")
	w.Contains(w.Run(2, "diff", "--target", "prd").Stderr, "did you mean prod?")
}

func TestLoneFileMustSayWhichClusterItIsFor(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Only(w.Kube, e2e.Map{"name": "staging", "kubernetes": w.Kube["kubernetes"]})
	file := w.WriteFile("web.yaml", e2e.HPA("web", 2, 10))
	w.Contains(w.Run(2, "sync", file).Stderr, "say which with --target")
	w.Run(0, "sync", file, "--target", "staging")
}

func TestUnreviewedFilesAreRefusedBesideADaemonAndAreNoHistoryForGit(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Run(0, "sync")
	fix := w.WriteFile("fix.yaml", e2e.HPA("web", 2, 50))
	w.Run(0, "sync", fix)
	w.SetRunning("web", 43)
	w.Start()
	awaitHold(w, w.HPAID("web"), "capacity")
	w.Contains(w.Run(2, "sync", fix).Stderr, "a daemon serves")
	require.Equal(t, w.Plan(1, "diff").Targets[0].History, true)
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	w := newWorld(t)
	for _, command := range []string{
		"validate", "diff", "sync", "run", "status", "import", "adopt", "pause", "resume", "doctor", "version",
		"audit log", "audit report", "audit verify", "audit backup",
	} {
		w.Contains(w.Run(0, append(strings.Fields(command), "--help")...).Stdout, "Examples:\n  scalesync "+command)
	}
	w.Contains(w.Run(0, "completion", "bash").Stdout, "__start_scalesync")
	w.Only(e2e.Map{"name": "prod", "kubernetes": e2e.Map{}}, e2e.Map{"name": "aws", "aws": e2e.Map{}})
	w.Contains(w.Run(0, "__complete", "diff", "--target", "").Stdout, "prod\naws\n")
	w.Contains(w.Run(0, "version").Stdout, "scalesync ")
	w.Contains(w.Run(2, "audit", "lgo").Stderr, "did you mean log?")
	w.Contains(w.Run(2, "diff", "-o", "yaml").Stderr, "use one of text, json, markdown")
}
