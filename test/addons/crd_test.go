package addons

import (
	"net/http"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
	"github.com/scalesync/scalesync/syncer"
)

type properties = map[string]apiextensionsv1.JSONSchemaProps

// install installs a CRD, after any change to the fields of its spec.
func install(w *e2e.World, plural string, change func(properties)) {
	w.T.Helper()
	crds, err := testenv.CRDs()
	w.Must(err)
	if change != nil {
		change(crds[plural].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties)
	}
	w.Must(w.Cluster.Install(crds[plural]))
}

// The cases share a cluster that starts with no CRD, and each installs one of its own.
func TestCRDs(t *testing.T) {
	t.Parallel()
	cluster := e2e.OwnCluster(t, testenv.ClusterOptions{})
	for name, test := range map[string]func(*testing.T, *e2e.World){
		"missing, installed and deleted": missingCRD, "older than the file": olderCRD, "newer than scalesync": newerCRD,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.NewOn(t, cluster)
			w.UseExtraKinds()
			test(t, w)
		})
	}
}

func missingCRD(t *testing.T, w *e2e.World) {
	const message = "the CRD scaledobjects.keda.sh is not installed"
	other := strings.Replace(e2e.ScaledObject("queue"), "{name: web}", "{name: queue}", 1)
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Start()
	w.AwaitSync(revision)
	w.Run(0, "status")
	w.Contains(w.Run(0, "import", "out").Stderr, message)

	requireUnknown := func(bounds string) {
		t.Helper()
		w.AwaitBounds("web", bounds)
		w.Eventually("the kind to be unknown", func() bool {
			target := w.Status().Targets[0]
			return strings.Contains(target.Error, message) && target.Counts[syncer.Unknown] == 1 && target.Counts[syncer.InSync] == 1
		})
		w.Contains(w.Run(2, "status").Stdout, message)
		result := w.Plan(2, "diff")
		w.Contains(joined(result.Errors), message)
		require.Equal(t, []int{result.Targets[0].InSync, result.Targets[0].Unknown, len(result.Changes)}, []int{1, 1, 0})
		w.Contains(w.Run(1, "doctor").Stdout, message)
	}
	revision = w.Commit("web.yaml", e2e.HPA("web", 2, 11), "queue.yaml", other)
	requireUnknown("2..11")
	install(w, "scaledobjects", nil)
	w.AwaitSync(revision)

	w.Delete("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/scaledobjects.keda.sh")
	w.Commit("web.yaml", e2e.HPA("web", 2, 12))
	requireUnknown("2..12")
	w.AwaitSync(w.Commit("queue.yaml", ""))
	w.Contains(w.AwaitRecord(audit.Release, nil).Message, "no longer installed")

	// The server refuses a user with no role before it looks for the CRD.
	w.Commit("queue.yaml", other)
	kubeconfig, err := w.Cluster.KubeconfigFor("nobody")
	w.Must(err)
	w.UseKubeconfig(kubeconfig)
	w.Contains(w.Run(2, "diff").Stderr, message)
}

func olderCRD(t *testing.T, w *e2e.World) {
	install(w, "nodepools", func(spec properties) { delete(spec["disruption"].Properties, "budgets") })
	w.CreateNodePool(e2e.NodePool("old"))
	w.Commit("pool.yaml", e2e.NodePool("old", "disruption: {consolidateAfter: 0s, budgets: [{nodes: '0'}]}"))
	const message = `the installed CRD refuses it: unknown field "spec.disruption.budgets"`
	errors := w.Plan(2, "sync").Errors
	require.Equal(t, len(errors), 1)
	w.Contains(errors[0], message)
	w.Run(1, "diff")

	w.Start()
	w.Eventually("the pool to be failing", func() bool { return strings.Contains(w.Standing("prod/nodepool/old").Error, message) })
	w.Eventually("three tries", func() bool { return len(w.KubeWrites()) >= 4 })
	writes := w.KubeWrites()
	require.Equal(t, writes[3].Code, http.StatusUnprocessableEntity)
	if first, second := writes[2].Time.Sub(writes[1].Time), writes[3].Time.Sub(writes[2].Time); first.Seconds() < 2 || second.Seconds() < 4 {
		t.Errorf("the tries were %s and %s apart", first, second)
	}
}

func newerCRD(t *testing.T, w *e2e.World) {
	install(w, "verticalpodautoscalers", func(spec properties) {
		spec["novelty"] = apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		spec["resourcePolicy"].Properties["containerPolicies"].Items.Schema.Properties["headroom"] = apiextensionsv1.JSONSchemaProps{
			Type: "integer", Default: &apiextensionsv1.JSON{Raw: []byte("15")},
		}
	})
	declare := func(entry string, more ...string) string {
		return e2e.VPA("web", append(more, policies("{containerName: app, "+entry+"}"))...)
	}
	w.Contains(joined(converge(w, declare("maxAllowed: {cpu: 1}")).Warnings), "containerPolicies[app].headroom is set live, and is left as it is")
	w.Edit("vpa/web", "spec: {novelty: {level: 1}}")
	converge(w, declare("maxAllowed: {cpu: 2}"))
	require.Equal(t, lastPatch(w), []string{"replace /spec/resourcePolicy/containerPolicies/0/maxAllowed/cpu 2"})

	// Once Git declares it, it is a field like any other.
	w.Contains(joined(converge(w, declare("headroom: 15", "novelty: {level: 2}")).Warnings), "spec.novelty is not a field that scalesync knows")
	w.Edit("vpa/web", "spec: {novelty: {level: 3}}")
	w.Run(0, "sync")
	require.Equal(t, lastPatch(w), []string{"replace /spec/novelty/level 2"})
	w.Run(0, "import", "out", "--id", string(w.ID("vpa", "web")))
	w.Run(0, "diff", "out")

	// The default comes back, and is no difference.
	converge(w, declare(""))
	require.Equal(t, specOf(w, "vpa/web", "novelty"), nil)
	converge(w, declare("headroom: 15"))
	w.Commit("subject.yaml", declare("")+"# the only change is to its default\n")
	w.Try("sync")
	written := len(w.KubeWrites())
	w.Run(0, "sync")
	require.Equal(t, len(w.KubeWrites()), written)
}
