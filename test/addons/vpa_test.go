package addons

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func mode(name string) string { return "updatePolicy: {updateMode: '" + name + "'}" }

func policies(entries string) string { return "resourcePolicy: {containerPolicies: [" + entries + "]}" }

func TestAbsentAutoAndRecreateAreEqual(t *testing.T) {
	w := newWorld(t)
	converge(w, e2e.VPA("web", policies("{containerName: '*', maxAllowed: {cpu: 1, memory: 1Gi}}")))
	for _, live := range []string{mode("Recreate"), mode("Auto"), "updatePolicy: null"} {
		w.Edit("vpa/web", "spec: {"+live+"}")
		for _, declared := range []string{"", mode("Auto"), mode("Recreate")} {
			requireInSync(w, e2e.VPA("web", declared, policies("{containerName: '*', mode: Auto, controlledResources: [memory, cpu], maxAllowed: {cpu: 1000m, memory: 1024Mi}}"))+"# "+live)
		}
	}
}

func TestAdmissionControllersOwnConfigurationIsPassedOver(t *testing.T) {
	w := newWorld(t)
	const others = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: vpa-webhook-config}}\n---\n" +
		"{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscalerCheckpoint, metadata: {name: web}}\n---\n"
	require.Equal(t, converge(w, others+e2e.VPA("web")).Targets[0].PassedOver, 2)
}

func TestPlanSaysWhenEvictionsStart(t *testing.T) {
	w := newWorld(t)
	for _, step := range []struct {
		lines  []string
		evicts bool
	}{
		{[]string{mode("Off")}, false},
		{[]string{mode("Initial")}, false},
		{nil, true},
		{[]string{policies("{containerName: '*', mode: 'Off'}")}, false},
		// An entry of mere defaults replaces that of * whole.
		{[]string{policies("{containerName: '*', mode: 'Off'}, {containerName: app}")}, true},
		{[]string{mode("Off")}, false},
		{[]string{mode("InPlaceOrRecreate")}, true},
	} {
		effects := joined(converge(w, e2e.VPA("web", step.lines...)).Changes[0].Effects)
		if strings.Contains(effects, "starts evictions") != step.evicts {
			t.Errorf("the effects of %v are %q", step.lines, effects)
		}
	}
}

func TestOnlyOneVPAActsOnAWorkload(t *testing.T) {
	w := newWorld(t)
	w.Create("vpa", e2e.VPA("adviser", mode("Off")))
	w.Create("hpa", e2e.HPA("web", 2, 10))
	w.Contains(joined(converge(w, e2e.VPA("web")).Changes[0].Effects), "starts evictions")
	w.Commit("second.yaml", e2e.VPA("second"))
	w.Contains(w.Run(1, "sync").Stdout, "held (conflict): "+string(w.ID("vpa", "web")))
}

func TestIncidentFixOfAVPAStands(t *testing.T) {
	w := newWorld(t)
	w.Kube["grace"] = "1h"
	declare := func(most string) string {
		return e2e.VPA("web", policies("{containerName: '*', maxAllowed: {memory: "+most+"}}"))
	}
	converge(w, declare("1Gi"))
	w.Edit("vpa/web/status", "status: {recommendation: {containerRecommendations: [{containerName: app, target: {cpu: 25m, memory: 3Gi}}]}}")
	w.Edit("vpa/web", declare("4Gi"))
	w.Contains(w.Run(1, "sync").Stdout, "held (capacity): the use of memory that VPA recommends for * is 3Gi, and Git's maximum is 1Gi")
	w.Run(0, "sync", "--force")
	w.Start()
	w.Edit("vpa/web", "spec: {"+mode("Off")+"}")
	awaitHold(w, w.ID("vpa", "web"), "grace")
	w.Run(0, "sync")
	w.Edit("vpa/web", "spec: {"+policies("{containerName: '*', maxAllowed: {memory: 1Gi}, controlledResources: []}")+"}")
	awaitHold(w, w.ID("vpa", "web"), "grace")
}
