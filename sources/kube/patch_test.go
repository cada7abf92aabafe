package kube

import (
	"slices"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/scalesync/scalesync/internal/policy"
)

// Servers that stored autoscaling/v1 gave such targets a value of "0". Today's
// refuse to store one, so this case cannot be set up on a real server.
func TestZeroValueFromAnOldConversionIsNoDifferenceAndIsNeverKept(t *testing.T) {
	spec := func(most float64, target policy.Spec) policy.Spec {
		target["type"], target["averageValue"] = "AverageValue", "25"
		return policy.Spec{
			"maxReplicas": most, "scaleTargetRef": policy.Spec{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
			"metrics": []any{policy.Spec{"type": "Object", "object": policy.Spec{
				"describedObject": policy.Spec{"kind": "Service", "name": "web"}, "metric": policy.Spec{"name": "rps"}, "target": target,
			}}},
		}
	}
	stored := &object{body: &hpaBody{policy.As[autoscalingv2.HorizontalPodAutoscalerSpec](spec(10, policy.Spec{"value": "0"}))}}
	live, err := hpas.live(policy.Ref{Kind: hpaKind.Name, Scope: "shop", Name: "web"}, stored)
	if err != nil {
		t.Fatal(err)
	}
	if fields := hpaKind.Diff(live.Spec, spec(10, policy.Spec{})); len(fields) > 0 {
		t.Errorf("it differs in %v", fields)
	}
	if _, document := export(live); policy.Show(document["spec"]) != policy.Show(spec(10, policy.Spec{})) {
		t.Errorf("it is imported as %s", policy.Show(document["spec"]))
	}

	var edits []string
	for _, op := range patchFor(policy.Write{Live: live, Fields: hpaKind.Diff(live.Spec, spec(12, policy.Spec{}))}) {
		if op.Op != test {
			edits = append(edits, string(op.Op)+" "+op.Path)
		}
	}
	if want := []string{"remove /spec/metrics/0/object/target/value", "replace /spec/maxReplicas"}; !slices.Equal(edits, want) {
		t.Errorf("the patch has %q, want %q", edits, want)
	}
}
