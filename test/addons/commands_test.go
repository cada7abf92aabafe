package addons

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func setExtraKinds(w *e2e.World, kinds ...string) {
	w.Kube["kubernetes"].(e2e.Map)["extra_kinds"] = kinds
}

func TestKindsAreSkippedUntilTheyAreAskedFor(t *testing.T) {
	w := newWorld(t)
	setExtraKinds(w)
	const auth = "{apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, metadata: {name: queue}, spec: {podIdentity: {provider: gcp}}}"
	w.Commit("hpa.yaml", e2e.HPA("other", 2, 10), "web.yaml", e2e.ScaledObject("web"), "auth.yaml", auth,
		"broken.yaml", e2e.VPA("web", "updatePolicy: nonsense")+"---\n"+strings.Replace(e2e.VPA("old"), "/v1\n", "/v1beta2\n", 1))
	const note = "1 ScaledObject, 2 VerticalPodAutoscalers; to manage them, set kubernetes.extra_kinds: [scaledobject, vpa]"
	result := w.Plan(0, "sync")
	require.Equal(t, result.Warnings, nil)
	require.Equal(t, []int{result.Targets[0].Documents, result.Targets[0].PassedOver}, []int{1, 4})
	for _, command := range []string{"diff", "diff -o json", "status", "validate repo"} {
		w.Contains(w.Run(0, strings.Fields(command)...).Stdout, note)
	}
	w.Contains(w.Run(0, "diff", "-o", "markdown").Stdout, "Skipped 1 ScaledObject")
	w.Contains(w.Run(1, "validate", "repo", "--extra-kinds", "vpa").Stdout, "broken.yaml:7:3: spec.updatePolicy must be a mapping", `apiVersion cannot be "autoscaling.k8s.io/v1beta2"`)
	require.Equal(t, sent(w), []string{"create horizontalpodautoscalers/other 201"})

	setExtraKinds(w, "scaledobject")
	w.Kube["prune"] = true
	require.Equal(t, w.Plan(0, "sync").Targets[0].PassedOver, 3)
	setExtraKinds(w)
	w.Run(0, "sync")
	require.Equal(t, w.Records(audit.Release)[0].ID, w.ID("scaledobject", "web"))
	require.Equal(t, sent(w)[1:], []string{"create scaledobjects/web 201"})
}

func TestFlagStandsInForTheSetting(t *testing.T) {
	w := newWorld(t)
	w.WriteFile("policies/web.yaml", strings.Replace(e2e.ScaledObject("web"), "metadata:\n", "metadata:\n  namespace: "+w.Namespace+"\n", 1))
	w.Contains(w.Run(2, "diff", "policies", "--extra-kinds", "scaledobject").Stderr, "would have no effect")
	w.Must(os.Remove(filepath.Join(w.Dir, "scalesync.yaml")))
	w.Settings, w.Env = nil, []string{"KUBECONFIG=" + w.Cluster.Kubeconfig, "SCALESYNC_STATE_DIR=" + w.StateDir}
	require.Equal(t, len(w.Plan(2, "diff", "policies").Errors), 1)
	w.Contains(w.Run(2, "diff", "policies").Stderr, "--extra-kinds scaledobject")
	w.Contains(w.Run(2, "diff", "policies", "--extra-kinds", "scaledobjects").Stderr, "did you mean scaledobject?")
	w.Run(0, "validate", "policies", "--extra-kinds", "vpa,scaledobject")
	w.Run(0, "sync", "policies", "--extra-kinds", "scaledobject")
	w.Run(0, "diff", "policies", "--extra-kinds", "scaledobject")
	w.Contains(w.Run(0, "pause", "kubernetes/scaledobject/"+w.Namespace+"/web").Stdout, "Paused ScaledObject "+w.Namespace+"/web")
}

func TestImportAndAdoptLeadToAnEmptyDiff(t *testing.T) {
	w := newWorld(t)
	w.Create("scaledobjects", strings.Replace(e2e.ScaledObject("web", "maxReplicaCount: 100", "advanced: {scalingModifiers: {}}",
		"triggers: ["+e2e.QueueTrigger("orders", 5)+", "+e2e.QueueTrigger("mail", 7)+"]"),
		"metadata:\n", "metadata:\n  labels: {team: shop, scaledobject.keda.sh/name: web}\n  annotations: {autoscaling.keda.sh/paused: 'true'}\n", 1))
	w.Create("scaledjobs", e2e.ScaledJob("import", "rollout: {}"))
	w.Create("scaledjobs", strings.Replace(e2e.ScaledJob("private"), "image: app", "image: app, env: [{name: DB_PASSWORD, value: "+secretMark+"}]", 1))
	w.Create("vpa", e2e.VPA("web", mode("Off"), policies("{containerName: '*', maxAllowed: {cpu: 1}}")))
	w.Create("rollouts", e2e.Rollout("web", 2, "{requests: {cpu: 1}}"))
	w.CreateNodePool(e2e.NodePool(w.Namespace, "limits: {cpu: 1000}"))
	args := []string{"import", "out", "--container-resources", "--id", "prod/nodepool/" + w.Namespace}
	for _, kind := range []string{"scaledobject", "scaledjob", "vpa", "rollout"} {
		args = append(args, "--id", "prod/"+kind)
	}
	w.Contains(w.Run(0, args...).Stdout, "Wrote 6 files")
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(w.Dir, "out", "prod", w.Namespace, name))
		w.Must(err)
		return strings.ReplaceAll(string(content), w.Namespace, "NAMESPACE")
	}
	const imported = `apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
  namespace: NAMESPACE
  labels:
    team: shop
spec:
  scaleTargetRef:
    name: web
  maxReplicaCount: 100
  triggers:
  - type: rabbitmq
    metadata:
      queueName: orders
      value: "5"
  - type: rabbitmq
    metadata:
      queueName: mail
      value: "7"
`
	require.Equal(t, read("scaledobject-web.yaml"), imported)
	requireNoSecret(t, "the ScaledJob's file", read("scaledjob-private.yaml"))
	w.Contains(read("scaledjob-import.yaml")+read("nodepool.yaml")+read("vpa-web.yaml")+read("rollout-web.yaml"),
		"jobTargetRef:", "nodeClassRef:", `updateMode: "Off"`, "workloadKind: Rollout")
	result := w.Plan(0, "diff", "out")
	require.Equal(t, []int{result.Targets[0].InSync, len(result.Warnings)}, []int{6, 1})

	w.Edit("scaledobjects/web", "spec: {maxReplicaCount: 150, triggers: ["+e2e.QueueTrigger("orders", 6)+", "+e2e.QueueTrigger("mail", 7)+"]}")
	w.Edit("scaledjobs/import", "spec: {rollout: {strategy: gradual}}")
	w.Edit("vpa/web", "spec: {updatePolicy: null, "+policies("{containerName: '*', maxAllowed: {cpu: 2500m}}")+"}")
	w.Edit("nodepools/"+w.Namespace, "spec: {limits: {cpu: 2000, nvidia.com/gpu: 4}, disruption: {budgets: [{nodes: '0'}]}}")
	w.Edit("rollouts/web", e2e.Rollout("web", 2, "{requests: {cpu: 2}}"))
	w.Run(0, "adopt", "out", "prod")
	w.Run(0, "diff", "out")
	require.Equal(t, read("scaledobject-web.yaml"), strings.NewReplacer("100", "150", `"5"`, `"6"`).Replace(imported))
}

func TestIgnoredTriggerFieldStaysAsItIsLive(t *testing.T) {
	w := newWorld(t)
	declare := func(most string) string {
		return annotated(e2e.ScaledObject("web", "maxReplicaCount: "+most), "scalesync.io/ignore: 'triggers[rabbitmq].metadata.value, minReplicaCount'")
	}
	converge(w, declare("10"))
	w.Edit("scaledobjects/web", "spec: {minReplicaCount: 3, triggers: ["+e2e.QueueTrigger("orders", 9)+"]}")
	converge(w, declare("20"))
	require.Equal(t, lastPatch(w), []string{"replace /spec/maxReplicaCount 20"})

	w.Edit("scaledobjects/web", "spec: {triggers: ["+e2e.QueueTrigger("orders", 9)+", "+e2e.QueueTrigger("mail", 9)+"]}")
	writes := sent(w)
	w.Contains(w.Run(2, "sync").Stderr, "triggers[rabbitmq] matches 2 live and 1 in Git")
	require.Equal(t, sent(w), writes)
}

func TestRolloutThatBorrowsItsTemplateSaysWhere(t *testing.T) {
	w := newWorld(t)
	w.Create("rollouts", "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {workloadRef: {kind: Deployment, name: base}}}")
	w.Commit("web.yaml", "apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: web}\nspec: {workloadKind: Rollout, containers: [{name: app}]}\n")
	w.Contains(w.Run(2, "diff").Stderr, "takes its pod template from Deployment base", `no container "app"`)
}
