package addons

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// pool is a world with a NodePool, named after its namespace.
type pool struct {
	*e2e.World
	object string
	id     policy.ID
}

func newPool(t *testing.T, lines ...string) pool {
	t.Helper()
	w := newWorld(t)
	p := pool{w, "nodepools/" + w.Namespace, policy.ID("prod/nodepool/" + w.Namespace)}
	w.CreateNodePool(p.declare(lines...))
	return p
}

func (p pool) declare(lines ...string) string { return e2e.NodePool(p.Namespace, lines...) }

func TestNodePoolIsComparedByMeaning(t *testing.T) {
	p := newPool(t, "limits: {cpu: 1k, memory: 1024Gi}",
		"disruption: {consolidateAfter: 168h0m0s, budgets: [{nodes: '0', schedule: '@daily', duration: 1h0m0s, reasons: [Empty, Drifted]}, {nodes: 10%}]}")
	const disruption = "disruption: {consolidateAfter: 168h, budgets: [{}, {nodes: '0', schedule: '@daily', duration: 60m, reasons: [Drifted, Empty]}]}"
	for _, cpu := range []string{`"1000"`, "1000", "1e3"} {
		// Kustomize gives a namespace to what it does not know.
		requireInSync(p.World, strings.Replace(p.declare("limits: {cpu: "+cpu+", memory: 1Ti}", disruption), "metadata:\n", "metadata:\n  namespace: elsewhere\n", 1))
	}
	converge(p.World, p.declare(`limits: {cpu: "1001", memory: 1Ti}`, disruption))
	require.Equal(t, lastPatch(p.World), []string{"replace /spec/limits/cpu 1001"})
}

func TestNoBudgetsIsNotTheDefaultBudget(t *testing.T) {
	p := newPool(t)
	requireInSync(p.World, p.declare())
	converge(p.World, p.declare("disruption: {consolidateAfter: 1m, budgets: []}"))
	require.Equal(t, specOf(p.World, p.object, "disruption", "budgets"), any([]any{}))
	converge(p.World, p.declare("disruption: {budgets: [{nodes: '2', reasons: []}]}"))
	converge(p.World, p.declare("disruption: {budgets: [{nodes: '2'}]}"))
	converge(p.World, p.declare())
	require.Equal(t, policy.Show(specOf(p.World, p.object, "disruption", "budgets")), "[{nodes: 10%}]")
}

func TestLimitBelowTheUseIsNotRestored(t *testing.T) {
	p := newPool(t, "limits: {cpu: 100, memory: 400Gi}")
	requireInSync(p.World, p.declare("limits: {cpu: 100, memory: 400Gi}"))
	p.Start()
	p.Edit(p.object, "spec: {limits: {cpu: 500}}")
	p.Contains(awaitHold(p.World, p.id, "capacity").Message, "the use of cpu is unknown", "no status")

	p.Edit(p.object+"/status", "status: {resources: {cpu: '64', memory: 512Gi}}")
	p.Eventually("the revert", func() bool { return specOf(p.World, p.object, "limits", "cpu") == "100" })
	p.Edit(p.object, "spec: {limits: {memory: null}}")
	p.Contains(awaitHold(p.World, p.id, "capacity").Message, "the use of memory is 512Gi, and Git's maximum is 400Gi")
	p.Eventually("an Event", func() bool {
		return strings.Contains(policy.Show(p.Get("/api/v1/namespaces/default/events?fieldSelector=involvedObject.name="+p.Namespace)), "512Gi")
	})
	p.Edit(p.object+"/status", "status: {resources: {memory: 300Gi}}")
	p.Eventually("the revert", func() bool { return specOf(p.World, p.object, "limits", "memory") == "400Gi" })

	p.WriteFile("draft/pool.yaml", p.declare("limits: {cpu: 100, memory: 200Gi}"))
	p.Contains(p.Run(1, "diff", "draft").Stdout, "caps memory at 200Gi, below the use of 300Gi: no node is removed")
}

func TestFreezeOfAPoolGetsItsGrace(t *testing.T) {
	p := newPool(t)
	p.Kube["grace"] = "1h"
	requireInSync(p.World, p.declare())
	p.Start()
	p.Edit(p.object, "spec: {disruption: {budgets: [{nodes: '0'}]}}")
	awaitHold(p.World, p.id, "grace")
	require.Equal(t, p.AwaitRecord(audit.Drift, nil).Actor.Name, "kubectl-edit")
}

func TestNodeTemplateIsComparedAndNeverWritten(t *testing.T) {
	p := newPool(t)
	p.Edit(p.object, "spec: {template: {spec: {expireAfter: 720h0m0s}}}")
	requireInSync(p.World, strings.Replace(p.declare(), "amd64, arm64", "arm64, amd64", 1))
	before := specOf(p.World, p.object, "template")
	warnings := converge(p.World, strings.Replace(p.declare("weight: 5"), "{spec: {", "{spec: {expireAfter: 24h, ", 1)).Warnings
	p.Contains(joined(warnings), "what scalesync does not write", "template.spec.expireAfter")
	require.Equal(t, lastPatch(p.World), []string{"add /spec/weight 5"})
	require.Equal(t, specOf(p.World, p.object, "template"), before)
}
