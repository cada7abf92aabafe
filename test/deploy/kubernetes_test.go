package deploy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

const clusterRole = "/apis/rbac.authorization.k8s.io/v1/clusterroles/scalesync"

func kubectl(w *e2e.World, args ...string) {
	w.T.Helper()
	run(w.T, []string{"KUBECONFIG=" + w.Cluster.Kubeconfig, "HOME=" + w.Dir}, "kubectl", args...)
}

// deploy applies a Kustomize folder, and gives the program what its pod would get:
// the settings in the ConfigMap, and the service account's token. It returns the pod.
func deploy(w *e2e.World, folder string) e2e.Map {
	w.T.Helper()
	// A pod that breaks the namespace's security standard is only a warning here.
	kubectl(w, "apply", "--warnings-as-errors", "--kustomize", folder)
	spec := policy.Dig[e2e.Map](w.Get("/apis/apps/v1/namespaces/scalesync/statefulsets/scalesync"), "spec")
	require.Equal(w.T, spec["replicas"], any(1.0))
	pod := policy.Dig[e2e.Map](spec, "template", "spec")

	settings := policy.Dig[string](policy.Dig[[]any](pod, "volumes")[0], "configMap", "name")
	w.Settings = nil
	w.WriteFile("scalesync.yaml", policy.Dig[string](w.Get("/api/v1/namespaces/scalesync/configmaps/"+settings), "data", "scalesync.yaml"))
	token := w.Create("/api/v1/namespaces/scalesync/serviceaccounts/"+policy.Dig[string](pod, "serviceAccountName")+"/token", "spec: {}")
	kubeconfig, err := w.Cluster.KubeconfigForToken(policy.Dig[string](token, "status", "token"))
	w.Must(err)
	w.Env = []string{"KUBECONFIG=" + kubeconfig, "SCALESYNC_STATE_DIR=" + w.StateDir, "SCALESYNC_SOURCE_URL=" + w.Repo.Dir, "SCALESYNC_SOURCE_INTERVAL=1s"}
	return pod
}

type rule struct{ Resources, Verbs []string }

// requireExactRole requires that the role grants all that doctor asks for, and no more.
func requireExactRole(w *e2e.World) {
	w.T.Helper()
	var granted, asked []string
	for _, rule := range policy.As[[]rule](w.Get(clusterRole)["rules"]) {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				granted = append(granted, verb+" "+resource)
			}
		}
	}
	// The authorizer learns of a role a moment after it is stored.
	w.Eventually("doctor to pass", func() bool { return w.Try("doctor").Code == 0 })
	for _, c := range doctor(w, 0, "ok") {
		if permission, _, found := strings.Cut(c.Check, " in "); found && c.Subject == "prod" {
			asked = append(asked, permission)
		}
	}
	require.Equal(w.T, set(granted), set(asked))
}

// declareEveryKind commits an HPA, and resources for each kind of workload.
func declareEveryKind(w *e2e.World) string {
	w.T.Helper()
	w.Create("deployments", e2e.Deployment("web", 1, "{}"))
	w.Create("statefulsets", strings.Replace(e2e.Deployment("web", 1, "{}"), "Deployment", "StatefulSet", 1))
	w.Create("daemonsets", strings.NewReplacer("Deployment", "DaemonSet", "replicas: 1", "").Replace(e2e.Deployment("web", 1, "{}")))
	var resources string
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		resources += "---\napiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: web, namespace: " + w.Namespace + "}\n" +
			"spec: {workloadKind: " + kind + ", containers: [{name: app, requests: {cpu: 250m}}]}\n"
	}
	hpa := strings.Replace(e2e.HPA("web", 2, 10), "metadata:\n", "metadata:\n  namespace: "+w.Namespace+"\n", 1)
	return w.Commit("clusters/prod/web.yaml", hpa, "clusters/prod/resources.yaml", resources)
}

// The modes share their objects' names, so they take turns, as in a real roll-out.
func TestKustomizeFoldersServeUnderTheirOwnToken(t *testing.T) {
	need(t, "kubectl", "version", "--client")
	w := newWorld(t, e2e.Kubernetes)
	revision := declareEveryKind(w)

	pod := deploy(w, shipped(t, "configs/kubernetes/observe"))
	requireExactRole(w)
	w.Create("hpa", e2e.HPA("web", 2, 10))
	d, port := startListening(w)
	port.await(`scalesync_resources{state="differs",target="prod"}`, 3)
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		require.Equal(t, port.code(policy.Dig[string](policy.Dig[[]any](pod, "containers")[0], probe, "httpGet", "path")), http.StatusOK)
	}
	w.Edit("hpa/web", "spec: {maxReplicas: 5}")
	w.AwaitRecord(audit.Drift, func(r audit.Record) bool { return r.ID == w.HPAID("web") })
	d.Stop()
	require.Equal(t, len(w.KubeWrites()), 0)
	w.Contains(w.Run(2, "sync").All(), "forbidden")
	require.Equal(t, len(w.KubeWrites()), 4)
	for _, write := range w.KubeWrites() {
		require.Equal(t, write.Code, http.StatusForbidden)
	}

	deploy(w, shipped(t, "configs/kubernetes/enforce"))
	requireExactRole(w)
	w.Delete("hpa/web")
	d = w.Start()
	w.AwaitSync(revision)
	repairHPA(w)
	w.Eventually("an Event", func() bool { return len(policy.Dig[[]any](w.Get("events"), "items")) > 0 })

	events := slices.IndexFunc(policy.As[[]rule](w.Get(clusterRole)["rules"]), func(r rule) bool { return slices.Equal(r.Resources, []string{"events"}) })
	kubectl(w, "patch", "clusterrole", "scalesync", "--type=json", fmt.Sprintf(`--patch=[{"op": "remove", "path": "/rules/%d"}]`, events))
	w.Eventually("doctor's warning", func() bool {
		return slices.Equal(names(doctor(w, 0, "warning")), []string{"create events in " + w.Namespace})
	})
	repairHPA(w)
	w.AwaitSync(revision)
	d.Stop()
	if log := d.Log.String(); strings.Contains(log, `"ERROR"`) || strings.Contains(log, "forbidden") {
		t.Errorf("the log complains:\n%s", log)
	}

	// Pruning is switched on as the folder's comment says.
	w.Must(os.CopyFS(filepath.Join(w.Dir, "copy"), os.DirFS(shipped(t, "configs/kubernetes"))))
	folder := filepath.Join(w.Dir, "copy", "enforce")
	w.WriteFile("copy/enforce/kustomization.yaml", strings.NewReplacer("#components", "components", "#- ", "- ").Replace(read(t, folder+"/kustomization.yaml")))
	w.WriteFile("copy/enforce/scalesync.yaml", read(t, folder+"/scalesync.yaml")+"  prune: true\n")
	deploy(w, folder)
	requireExactRole(w)
	w.Commit("clusters/prod/web.yaml", "")
	w.Run(0, "sync")
	require.Equal(t, w.Bounds("web"), "absent")
	for _, write := range w.KubeWrites() {
		require.Equal(t, write.User, "system:serviceaccount:scalesync:scalesync")
	}
}

// It has a cluster of its own, as the role's name is the same.
func TestComponentsGrantWhatExtraKindsNeed(t *testing.T) {
	need(t, "kubectl", "version", "--client")
	t.Parallel()
	w := e2e.NewOn(t, e2e.OwnCluster(t, testenv.ClusterOptions{}))
	w.UseAddOns()
	w.Create("scaledjobs", e2e.ScaledJob("import"))
	w.Create("rollouts", e2e.Rollout("web", 1, "{}"))
	w.CreateNodePool(e2e.NodePool("general"))
	declareEveryKind(w)
	const rollout = "apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata:\n  name: web\nspec: {workloadKind: Rollout, containers: [{name: app}]}\n"
	inNamespace := strings.NewReplacer("\nmetadata:\n", "\nmetadata:\n  namespace: "+w.Namespace+"\n", "{name: web}", "{name: worker}").Replace
	w.Commit("clusters/prod/custom.yaml", inNamespace(strings.Join([]string{
		e2e.ScaledObject("worker"), e2e.ScaledJob("import", "rollout: {strategy: gradual}"), e2e.VPA("web"), e2e.NodePool("general", "weight: 5"), rollout,
	}, "---\n")))
	w.Must(os.CopyFS(filepath.Join(w.Dir, "copy"), os.DirFS(shipped(t, "configs/kubernetes"))))

	for _, c := range []struct{ mode, components, settings string }{
		{"observe", "../extra-kinds/observe", ""},
		{"enforce", "../prune, ../extra-kinds/observe, ../extra-kinds/enforce, ../extra-kinds/prune", "  prune: true\n"},
	} {
		folder := filepath.Join(w.Dir, "copy", c.mode)
		w.WriteFile("copy/"+c.mode+"/kustomization.yaml", read(t, folder+"/kustomization.yaml")+"components: ["+c.components+"]\n")
		settings := regexp.MustCompile(`(?m)^  kubernetes:.*`).ReplaceAllString(read(t, folder+"/scalesync.yaml"), "  kubernetes: {extra_kinds: [scaledobject, scaledjob, vpa, nodepool]}")
		w.WriteFile("copy/"+c.mode+"/scalesync.yaml", settings+c.settings)
		deploy(w, folder)
		requireExactRole(w)
		w.Run(1, "diff")
	}
	w.Run(0, "sync")
}
