package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var kubeProbes = []probe{
	{
		name: "hpa-defaults", claim: "an HPA with no minimum and no metrics gets 1, and CPU at 80%",
		want: `[1,[{"resource":{"name":"cpu","target":{"averageUtilization":80,"type":"Utilization"}},"type":"Resource"}]]`,
		observe: func(w *e2e.World) any {
			spec := policy.Dig[e2e.Map](createHPA(w, "defaults", ""), "spec")
			return []any{spec["minReplicas"], spec["metrics"]}
		},
	},
	{
		name: "behavior-defaults", claim: "an empty behavior gets the documented policies, and no scale-down window",
		want: `{"scaleDown":{"policies":[{"periodSeconds":15,"type":"Percent","value":100}],"selectPolicy":"Max"},` +
			`"scaleUp":{"policies":[{"periodSeconds":15,"type":"Pods","value":4},{"periodSeconds":15,"type":"Percent","value":100}],"selectPolicy":"Max","stabilizationWindowSeconds":0}}`,
		observe: func(w *e2e.World) any {
			return policy.Dig[any](createHPA(w, "behavior", "behavior: {}"), "spec", "behavior")
		},
	},
	{
		name: "failed-test", claim: "a JSON patch whose test fails gets 422, and changes nothing", want: `[422,5]`,
		observe: func(w *e2e.World) any {
			createHPA(w, "tested", "")
			code, _ := w.Call(http.MethodPatch, "hpa/tested", "[{op: test, path: /spec/maxReplicas, value: 6}, {op: replace, path: /spec/maxReplicas, value: 7}]")
			return []any{code, policy.Dig[any](w.Get("hpa/tested"), "spec", "maxReplicas")}
		},
	},
	{
		name: "null-test", claim: "a JSON patch's test against null passes where the member is absent", want: `200`,
		observe: func(w *e2e.World) any {
			createHPA(w, "absent", "")
			code, _ := w.Call(http.MethodPatch, "hpa/absent", "[{op: test, path: /metadata/ownerReferences, value: null}]")
			return code
		},
	},
	{
		name: "delete-precondition", claim: "a deletion that names another UID gets 409", want: `409`,
		observe: func(w *e2e.World) any {
			createHPA(w, "kept", "")
			code, _ := w.Call(http.MethodDelete, "hpa/kept", "preconditions: {uid: another}")
			return code
		},
	},
	{
		name: "dry-run", claim: "a dry run stores nothing", want: `5`,
		observe: func(w *e2e.World) any {
			createHPA(w, "dry", "")
			w.Edit("hpa/dry?dryRun=All", "spec: {maxReplicas: 6}")
			return policy.Dig[any](w.Get("hpa/dry"), "spec", "maxReplicas")
		},
	},
	{
		name: "managed-fields", claim: "managedFields names the tool that set a field", want: `["kubectl-edit"]`,
		observe: func(w *e2e.World) any {
			var managers []any
			for _, entry := range policy.Dig[[]any](createHPA(w, "managed", ""), "metadata", "managedFields") {
				if policy.Dig[any](entry, "fieldsV1", "f:spec", "f:maxReplicas") != nil {
					managers = append(managers, policy.Dig[any](entry, "manager"))
				}
			}
			return managers
		},
	},
	{
		name: "watch", claim: "a watch from a resource version delivers the change after it", want: `"MODIFIED"`,
		observe: func(w *e2e.World) any {
			version := policy.Dig[string](createHPA(w, "watched", ""), "metadata", "resourceVersion")
			w.Edit("hpa/watched", "spec: {maxReplicas: 6}")
			return w.Get("/apis/autoscaling/v2/namespaces/" + w.Namespace +
				"/horizontalpodautoscalers?watch=true&timeoutSeconds=30&fieldSelector=metadata.name%3Dwatched&resourceVersion=" + version)["type"]
		},
	},
	{
		name: "strict-validation", claim: "strict validation refuses an unknown field of a custom resource", want: `true`,
		observe: func(w *e2e.World) any {
			object, _ := createCustom(w, "strict")
			code, _ := w.Call(http.MethodPatch, object+"?fieldValidation=Strict", "spec: {noSuchField: 1}")
			return slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity}, code)
		},
	},
	{
		name: "generation", claim: "a custom resource's generation moves with its spec, and not with an annotation", want: `[false,true]`,
		observe: func(w *e2e.World) any {
			object, edit := createCustom(w, "counted")
			after := func(patch string) float64 {
				return policy.Dig[float64](w.Edit(object, patch), "metadata", "generation")
			}
			first, annotated, edited := after("metadata: {annotations: {note: a}}"), after("metadata: {annotations: {note: b}}"), after(edit)
			return []bool{annotated != first, edited != annotated}
		},
	},
	{name: "rescale", claim: "a maximum below the running count removes pods", notRun: needsLoad},
	{name: "audit-log", claim: "the API server's audit log names the person behind a write", notRun: "the API does not serve that log"},
}

// createHPA makes one with a maximum of 5, for a workload that does not exist.
func createHPA(w *e2e.World, name, more string) e2e.Map {
	return w.Create("hpa", fmt.Sprintf("{metadata: {name: %s}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, maxReplicas: 5, %s}}", name, more))
}

// createCustom makes a custom resource of a kind that is installed. It returns its path, and a patch of its spec.
func createCustom(w *e2e.World, name string) (object, edit string) {
	if w.Serves("verticalpodautoscalers") {
		w.Create("vpa", e2e.VPA(name))
		return "vpa/" + name, "spec: {updatePolicy: {updateMode: 'Off'}}"
	}
	if !w.Serves("scaledobjects") {
		w.T.Skipf("neither VPA's nor KEDA's CRD is installed")
	}
	// KEDA lets a workload have one ScaledObject.
	w.Create("scaledobjects", strings.Replace(e2e.ScaledObject(name), "{name: web}", "{name: "+name+"}", 1))
	return "scaledobjects/" + name, "spec: {pollingInterval: 45}"
}
