package addons

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

// keda is a world with the Deployment "web", which prunes, and has KEDA's webhook.
type keda struct{ *e2e.World }

func newKEDA(t *testing.T) keda {
	t.Helper()
	k := keda{newWorld(t)}
	k.Kube["prune"] = true
	k.Create("deployments", e2e.Deployment("web", 3, "{}"))
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var review e2e.Map
		_ = json.NewDecoder(r.Body).Decode(&review) // without the UID, the server refuses the answer
		refusal := k.admit(policy.Dig[e2e.Map](review, "request", "object"))
		_ = json.NewEncoder(reply).Encode(e2e.Map{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": e2e.Map{
			"uid": policy.Dig[string](review, "request", "uid"), "allowed": refusal == "", "status": e2e.Map{"message": refusal},
		}})
	}))
	t.Cleanup(webhook.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	k.Create("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", fmt.Sprintf(`
metadata: {name: %[1]s}
webhooks:
- name: keda.example.com
  sideEffects: None
  admissionReviewVersions: [v1]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [keda.sh], apiVersions: ["*"], resources: [scaledobjects], operations: [CREATE]}]
  clientConfig: {url: %q, caBundle: %s}`, k.Namespace, webhook.URL, base64.StdEncoding.EncodeToString(authority)))
	k.Eventually("the webhook to be called", func() bool {
		_, reply := k.Call(http.MethodPost, "scaledobjects/?dryRun=All", e2e.ScaledObject("refused"))
		return strings.Contains(policy.Dig[string](reply, "message"), "this name is refused")
	})
	return k
}

func nameOf(object any) string { return policy.Dig[string](object, "metadata", "name") }

func ownerOf(hpa any) string {
	if owners := policy.Dig[[]any](hpa, "metadata", "ownerReferences"); len(owners) > 0 {
		return policy.Dig[string](owners[0], "name")
	}
	return ""
}

func hpaNameOf(object any) string {
	return cmp.Or(policy.Dig[string](object, "spec", "advanced", "horizontalPodAutoscalerConfig", "name"), "keda-hpa-"+nameOf(object))
}

func (k keda) all(resource string) []any { return policy.Dig[[]any](k.Get(resource), "items") }

// admit refuses a second autoscaler for a workload, but for an HPA that is handed over.
func (k keda) admit(object e2e.Map) (refusal string) {
	if nameOf(object) == "refused" {
		return "this name is refused"
	}
	workload := func(of any) string { return policy.Dig[string](of, "spec", "scaleTargetRef", "name") }
	transfers := policy.Dig[string](object, "metadata", "annotations", "scaledobject.keda.sh/transfer-hpa-ownership") == "true"
	for _, other := range slices.Concat(k.all("scaledobjects"), k.all("hpa")) {
		if workload(other) == workload(object) && (!transfers || nameOf(other) != hpaNameOf(object)) {
			return "the workload has an autoscaler, " + nameOf(other)
		}
	}
	return ""
}

// operate does one step of what KEDA's operator and the garbage collector do.
func (k keda) operate() {
	objects := k.all("scaledobjects")
	for _, hpa := range k.all("hpa") {
		if owner := ownerOf(hpa); owner != "" && !slices.ContainsFunc(objects, func(o any) bool { return nameOf(o) == owner }) {
			k.Delete("hpa/" + nameOf(hpa))
		}
	}
	for _, object := range objects {
		name, hpa := nameOf(object), hpaNameOf(object)
		owner := fmt.Sprintf("ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: %s, uid: %s, controller: true}]",
			name, policy.Dig[string](object, "metadata", "uid"))
		switch {
		case policy.Dig[any](object, "metadata", "deletionTimestamp") != nil:
			k.Edit("scaledobjects/"+name, "metadata: {finalizers: null}")
		case policy.Dig[any](object, "metadata", "finalizers") == nil:
			// With no finalizer, it may have been deleted since the list. Any other failure is tried again.
			k.Call(http.MethodPatch, "scaledobjects/"+name, "metadata: {finalizers: [finalizer.keda.sh]}")
		case k.Get("hpa/"+hpa) == nil:
			k.Create("hpa", strings.Replace(e2e.HPA("web", 1, 100), "  name: web\n", "  name: "+hpa+"\n  "+owner+"\n", 1))
		case ownerOf(k.Get("hpa/"+hpa)) == "":
			k.Edit("hpa/"+hpa, "{metadata: {"+owner+"}, spec: {maxReplicas: 100}}")
		}
	}
}

// autoscalers lists what is live, with each HPA's owner.
func (k keda) autoscalers() (names []string) {
	for _, object := range k.all("scaledobjects") {
		names = append(names, "ScaledObject "+nameOf(object))
	}
	for _, hpa := range k.all("hpa") {
		names = append(names, strings.TrimSuffix("HPA "+nameOf(hpa)+" of "+ownerOf(hpa), " of "))
	}
	return names
}

func (k keda) operateUntil(want ...string) {
	k.T.Helper()
	k.Eventually(fmt.Sprint("the autoscalers to be ", want), func() bool {
		k.operate()
		return slices.Equal(k.autoscalers(), want)
	})
}

// mover commits one file, and has it applied until the autoscalers are as wanted.
type mover func(manifest string, want ...string)

func byDaemonAndBySync(t *testing.T, play func(*testing.T, keda, mover)) {
	t.Parallel()
	t.Run("daemon", func(t *testing.T) {
		k := newKEDA(t)
		k.Start()
		play(t, k, func(manifest string, want ...string) {
			t.Helper()
			revision := k.Commit("subject.yaml", manifest)
			k.operateUntil(want...)
			k.AwaitSync(revision)
			// It reads the cluster by itself, so the daemon has had the operator's writes by its end.
			require.Equal(t, k.Plan(0, "diff").Changes, nil)
		})
	})
	t.Run("sync", func(t *testing.T) {
		k := newKEDA(t)
		play(t, k, func(manifest string, want ...string) {
			t.Helper()
			k.Commit("subject.yaml", manifest)
			_, wait := k.Background("sync")
			k.operateUntil(want...)
			if result := wait(); result.Code != 0 {
				t.Fatalf("sync exited %d:\n%s", result.Code, result.All())
			}
			require.Equal(t, k.Plan(0, "diff").Changes, nil)
		})
	})
}

func TestRenameWaitsForTheOldScaledObjectAndItsHPA(t *testing.T) {
	byDaemonAndBySync(t, func(t *testing.T, k keda, move mover) {
		move(e2e.ScaledObject("a"), "ScaledObject a", "HPA keda-hpa-a of a")
		move(e2e.ScaledObject("b"), "ScaledObject b", "HPA keda-hpa-b of b")
		require.Equal(t, sent(k.World), []string{"create scaledobjects/a 201", "delete scaledobjects/a 200", "create scaledobjects/b 201"})
	})
}

func TestMoveFromAnHPAToAScaledObjectAndBack(t *testing.T) {
	byDaemonAndBySync(t, func(t *testing.T, k keda, move mover) {
		move(e2e.HPA("web", 2, 10), "HPA web")
		move(e2e.ScaledObject("web"), "ScaledObject web", "HPA keda-hpa-web of web")
		move(e2e.HPA("web", 2, 10), "HPA web")
		require.Equal(t, sent(k.World), []string{
			"create horizontalpodautoscalers/web 201", "delete horizontalpodautoscalers/web 200", "create scaledobjects/web 201",
			"delete scaledobjects/web 200", "create horizontalpodautoscalers/web 201",
		})
	})
}

func TestHPAThatKEDATakesOverIsNotPruned(t *testing.T) {
	byDaemonAndBySync(t, func(t *testing.T, k keda, move mover) {
		move(e2e.HPA("web", 2, 10), "HPA web")
		move(takingOver("web"), "ScaledObject queue", "HPA web of queue")
		k.Contains(k.AwaitRecord(audit.Release, nil).Message, "takes it over")
		require.Equal(t, e2e.Decode[syncer.Status](k.World, k.Run(0, "status", "-o", "json")).Targets[0].Undeclared, nil)
		move(e2e.HPA("web", 2, 10), "HPA web")
		require.Equal(t, k.Bounds("web"), "2..10")
		require.Equal(t, sent(k.World), []string{
			"create horizontalpodautoscalers/web 201", "create scaledobjects/queue 201", "delete scaledobjects/queue 200", "create horizontalpodautoscalers/web 201",
		})
		require.Equal(t, k.Records(audit.Drift), nil)
	})
}

func TestSecondAutoscalerIsHeldAndNamesTheFirst(t *testing.T) {
	k := newKEDA(t)
	k.Kube["prune"] = false
	converge(k.World, e2e.ScaledObject("a"))
	k.operateUntil("ScaledObject a", "HPA keda-hpa-a of a")
	k.Start()
	for id, manifest := range map[policy.ID]string{k.ID("scaledobject", "b"): e2e.ScaledObject("b"), k.HPAID("web"): e2e.HPA("web", 2, 10)} {
		k.Commit("subject.yaml", manifest)
		k.Contains(awaitHold(k.World, id, "conflict").Message, string(k.ID("scaledobject", "a"))+" already scales on Deployment web")
		k.Run(1, "sync", "--force")
	}
	k.Commit("subject.yaml", strings.Replace(e2e.HPA("web", 2, 10), "name: web\n", "name: keda-hpa-a\n", 1))
	k.Contains(awaitHold(k.World, k.HPAID("keda-hpa-a"), "owner").Message, "ScaledObject a generates this")
	k.Run(1, "sync", "--force")
	require.Equal(t, sent(k.World), []string{"create scaledobjects/a 201"})
}

func TestOldAutoscalerStaysWhereTheNewOneWouldBeRefused(t *testing.T) {
	k := newKEDA(t)
	converge(k.World, e2e.HPA("web", 2, 10))
	for manifest, why := range map[string]string{
		e2e.ScaledObject("refused"):           "this name is refused",
		e2e.ScaledObject("web", "novelty: 1"): `unknown field "spec.novelty"`,
		e2e.ScaledObject("web", "triggers: [{type: cpu, metricType: Utilization, metadata: {value: '50'}}]"): "minReplicaCount is 0",
	} {
		k.Commit("subject.yaml", manifest)
		k.Contains(k.Run(2, "sync").Stdout, "could not take its place", why)
	}
	k.Edit("hpa/web", "spec: {maxReplicas: 50}")
	k.Edit("deployments/web", "spec: {replicas: 43}")
	k.Commit("subject.yaml", e2e.ScaledObject("web", "maxReplicaCount: 10"))
	k.Contains(k.Run(1, "sync").Stdout, "held (capacity): 43 replicas")
	require.Equal(t, k.autoscalers(), []string{"HPA web"})
}

func TestWorkloadAtZeroDoesNotPassToAnHPA(t *testing.T) {
	k := newKEDA(t)
	converge(k.World, e2e.ScaledObject("web"))
	k.Edit("deployments/web", "spec: {replicas: 0}")
	k.Commit("subject.yaml", e2e.HPA("web", 2, 10))
	k.Contains(k.Run(1, "sync").Stdout, "held (capacity): no replicas run")
	k.Start()
	awaitHold(k.World, k.ID("scaledobject", "web"), "capacity")
	k.Edit("deployments/web", "spec: {replicas: 1}")
	k.operateUntil("HPA web")
}

func TestNoHPAIsCreatedWhileScaledObjectsCannotBeRead(t *testing.T) {
	w := newWorld(t)
	deny, allow := w.HarnessOf(e2e.Kubernetes).ReadOutage("scaledobject")
	deny()
	w.Commit("subject.yaml", e2e.HPA("web", 2, 10))
	w.Contains(w.Run(2, "sync").Stderr, "it waits for a read of what else may scale on Deployment web", "forbidden")
	require.Equal(t, sent(w), nil)
	allow()
	w.Run(0, "sync")
}

func takingOver(hpa string) string {
	return annotated(e2e.ScaledObject("queue", "advanced: {horizontalPodAutoscalerConfig: {name: "+hpa+"}}"), "scaledobject.keda.sh/transfer-hpa-ownership: 'true'")
}

func TestTakeoverWaitsForAPauseAndForAnIncidentFix(t *testing.T) {
	t.Parallel()
	for _, prune := range []bool{true, false} {
		t.Run(fmt.Sprint("prune ", prune), func(t *testing.T) {
			k := newKEDA(t)
			k.Kube["prune"], k.Kube["grace"] = prune, "1h"
			converge(k.World, e2e.HPA("web", 2, 10))
			k.Run(0, "pause", string(k.HPAID("web")), "--for", "1h")
			k.Edit("hpa/web", "spec: {minReplicas: 4}")
			k.Commit("subject.yaml", takingOver("web"))
			k.Contains(k.Run(1, "sync", "--force").Stdout, "held (paused): paused until", "which is held (paused)")
			k.Start()
			awaitHold(k.World, k.HPAID("web"), "paused")
			require.Equal(t, k.Records(audit.Resume), nil)

			k.Run(0, "resume", string(k.HPAID("web")))
			awaitHold(k.World, k.HPAID("web"), "grace")
			awaitHold(k.World, k.ID("scaledobject", "queue"), "conflict")
			require.Equal(t, k.autoscalers(), []string{"HPA web"})
			k.Edit("hpa/web", "spec: {minReplicas: 2}")
			k.operateUntil("ScaledObject queue", "HPA web of queue")
		})
	}
}

func TestPausedHPAThatGitNeverDeclaredIsNotTakenOver(t *testing.T) {
	k := newKEDA(t)
	k.Create("hpa", annotated(e2e.HPA("web", 2, 10), policy.PauseUntilKey+": '2999-01-01T00:00:00Z'"))
	k.Commit("subject.yaml", takingOver("web"))
	k.Contains(k.Run(1, "sync").Stdout, "which is held (paused)")
	require.Equal(t, sent(k.World), nil)
}

func TestMoveIsHeldWhereKEDAWouldRestoreFewerReplicas(t *testing.T) {
	const restores = "advanced: {restoreToOriginalReplicaCount: true}"
	k := newKEDA(t)
	converge(k.World, e2e.ScaledObject("a", restores))
	k.Edit("scaledobjects/a/status", "status: {originalReplicaCount: 0}")
	for _, successor := range []string{e2e.ScaledObject("b", restores), e2e.HPA("web", 2, 10)} {
		k.Commit("subject.yaml", successor)
		k.Contains(k.Run(1, "sync").Stdout, "held (capacity): 3 replicas are running, and deleting it restores the original count of 0")
	}
	require.Equal(t, k.autoscalers(), []string{"ScaledObject a"})

	k.Edit("deployments/web", "spec: {replicas: 0}")
	k.Edit("scaledobjects/a/status", "status: {originalReplicaCount: 2}")
	k.Contains(k.Run(0, "sync").Stdout, "sets the replicas back to 2")
	require.Equal(t, k.autoscalers(), []string{"HPA web"})
}
