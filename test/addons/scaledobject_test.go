package addons

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestOperatorsRewriteIsNoDrift(t *testing.T) {
	w := newWorld(t)
	manifest := e2e.ScaledObject("web", "fallback: {failureThreshold: 3, replicas: 6}",
		"advanced: {restoreToOriginalReplicaCount: false, horizontalPodAutoscalerConfig: {name: '', behavior: {scaleDown: {policies: [], tolerance: 0.05}}}}",
		"triggers: [{type: rabbitmq, useCachedMetrics: false, metricType: AverageValue, metadata: {value: '5'}, authenticationRef: {name: queue}}]")
	revision := w.Commit("subject.yaml", manifest)
	w.Start()
	w.AwaitSync(revision)
	w.Edit("scaledobjects/web", `
metadata: {finalizers: [finalizer.keda.sh], labels: {scaledobject.keda.sh/name: web}}
spec:
  advanced: {restoreToOriginalReplicaCount: null, scalingModifiers: {}, horizontalPodAutoscalerConfig: {name: null, behavior: {scaleDown: {policies: null, tolerance: 50m}}}}
  triggers: [{type: rabbitmq, metadata: {value: '5'}, authenticationRef: {name: queue}}]`)
	requireInSync(w, manifest+"  pollingInterval: 30\n  minReplicaCount: 0\n  maxReplicaCount: 100\n")
	require.Equal(t, w.Plan(0, "diff").Changes, nil)
	require.Equal(t, w.Records(audit.Drift), nil)
	require.Equal(t, sent(w), []string{"create scaledobjects/web 201"})
}

func TestWhatKEDATellsApartIsADifference(t *testing.T) {
	w := newWorld(t)
	converge(w, e2e.ScaledObject("web", "minReplicaCount: 2"))
	for line, path := range map[string]string{
		"idleReplicaCount: 0": "idleReplicaCount",
		"advanced: {horizontalPodAutoscalerConfig: {behavior: {}}}":                      "advanced.horizontalPodAutoscalerConfig.behavior",
		"triggers: [{type: rabbitmq, metadata: {queueName: orders, value: '5.0'}}]":      "triggers[rabbitmq].metadata.value",
		"triggers: [{type: rabbitmq, metadata: {queueName: orders, value: '5', a: ''}}]": "triggers[rabbitmq].metadata.a",
	} {
		w.Commit("subject.yaml", e2e.ScaledObject("web", "minReplicaCount: 2", line))
		require.Equal(t, w.Plan(1, "diff").Changes[0].Fields[0].Path.String(), path)
	}
}

func TestFieldThatLeavesGitIsRemovedLive(t *testing.T) {
	w := newWorld(t)
	converge(w, e2e.ScaledObject("web", "cooldownPeriod: 60", "advanced: {restoreToOriginalReplicaCount: true}", "fallback: {failureThreshold: 3, replicas: 6}"))
	converge(w, e2e.ScaledObject("web"))
	require.Equal(t, lastPatch(w), []string{"remove /spec/advanced", "remove /spec/cooldownPeriod", "remove /spec/fallback"})
}

func TestTriggersKeepTheirLiveOrder(t *testing.T) {
	w := newWorld(t)
	const cron = "{type: cron, metadata: {desiredReplicas: '3'}}"
	declare := func(triggers ...string) string {
		return e2e.ScaledObject("web", "triggers: ["+strings.Join(triggers, ", ")+"]")
	}
	orders, mail := e2e.QueueTrigger("orders", 5), e2e.QueueTrigger("mail", 7)
	converge(w, declare(orders, cron, mail))
	requireInSync(w, declare(mail, orders, cron))

	orders = e2e.QueueTrigger("orders", 6)
	w.Commit("subject.yaml", declare(mail, orders, cron))
	if plan := w.Run(1, "diff").Stdout; strings.Contains(plan, "mail") {
		t.Errorf("the plan shows a trigger that stays as it is:\n%s", plan)
	}
	converge(w, declare(mail, orders, cron)+"# again\n")
	require.Equal(t, lastPatch(w), []string{"replace /spec/triggers/0/metadata/value 6"})

	orders, mail = e2e.QueueTrigger("orders", 8), e2e.QueueTrigger("mail", 9)
	converge(w, declare(mail, cron, orders))
	require.Equal(t, lastPatch(w), []string{"replace /spec/triggers/0/metadata/value 8", "replace /spec/triggers/2/metadata/value 9"})

	converge(w, declare(cron, e2e.QueueTrigger("mail", 10)))
	require.Equal(t, lastPatch(w), []string{"replace /spec/triggers/2/metadata/value 10", "remove /spec/triggers/0"})
	w.Edit("scaledobjects/web", declare(orders, cron, mail))

	orders = strings.Replace(orders, "{", "{name: main, ", 1)
	converge(w, declare(mail, cron, orders))
	require.Equal(t, lastPatch(w), []string{"add /spec/triggers/0/name main"})

	converge(w, declare(orders, mail))
	require.Equal(t, lastPatch(w), []string{"remove /spec/triggers/1"})
}

func TestKEDAsPauseWarnsAndHoldsNothing(t *testing.T) {
	w := newWorld(t)
	converge(w, e2e.ScaledObject("web"))
	w.Edit("scaledobjects/web", "metadata: {annotations: {autoscaling.keda.sh/paused-replicas: '0', autoscaling.keda.sh/paused: 'false'}}")
	w.Edit("scaledobjects/web/status", "status: {conditions: [{type: Paused, status: 'True'}]}")
	warnings := converge(w, e2e.ScaledObject("web", "maxReplicaCount: 200")).Warnings
	require.Equal(t, len(warnings), 1)
	w.Contains(warnings[0], "KEDA has paused all scaling", "paused-replicas")
	require.Equal(t, len(policy.Dig[e2e.Map](w.Get("scaledobjects/web"), "metadata", "annotations")), 2)

	// The condition stays true.
	w.Edit("scaledobjects/web", "metadata: {annotations: {autoscaling.keda.sh/paused-replicas: null}}")
	require.Equal(t, w.Plan(0, "diff").Warnings, nil)

	w.Commit("subject.yaml", annotated(e2e.ScaledObject("web", "maxReplicaCount: 200"), "autoscaling.keda.sh/paused: 'true'"))
	w.Contains(w.Run(0, "diff").Stderr, "is in Git and not in force")
}

func TestWorkloadAtZeroStaysThere(t *testing.T) {
	w := newWorld(t)
	w.Create("deployments", e2e.Deployment("web", 0, "{}"))
	const resources = "apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: web}\nspec: {containers: [{name: app, requests: {cpu: 1}}]}\n---\n"
	converge(w, resources+e2e.Deployment("web", 5, "{}")+"---\n"+e2e.ScaledObject("web", "maxReplicaCount: 10"))
	require.Equal(t, specOf(w, "deployments/web", "replicas"), any(0.0))
	// Zero is a count, so nothing holds the revert.
	w.Edit("scaledobjects/web", "spec: {maxReplicaCount: 50}")
	w.Run(0, "sync")
	require.Equal(t, specOf(w, "scaledobjects/web", "maxReplicaCount"), any(10.0))
}

func TestIncidentFixOfAScaledObjectStands(t *testing.T) {
	w := newWorld(t)
	w.Kube["grace"] = "1h"
	w.Create("deployments", e2e.Deployment("web", 43, "{}"))
	w.Contains(joined(converge(w, e2e.ScaledObject("web", "maxReplicaCount: 10")).Changes[0].Effects), "sheds 33 of the 43")
	w.Start()
	id := w.ID("scaledobject", "web")

	w.Edit("scaledobjects/web", "spec: {maxReplicaCount: null}")
	w.Contains(awaitHold(w, id, "capacity").Message, "43 replicas are running")
	require.Equal(t, w.AwaitRecord(audit.Drift, nil).Fields[0].String(), "maxReplicaCount 10 → 100")
	w.Edit("deployments/web", "spec: {replicas: 3}")
	awaitHold(w, id, "grace")
	w.Run(0, "sync")

	w.Edit("scaledobjects/web", "spec: {minReplicaCount: 4}")
	awaitHold(w, id, "grace")
	require.Equal(t, w.AwaitRecord(audit.Drift, func(r audit.Record) bool { return r.Fields[0].Path.Is("minReplicaCount") }).Actor.Name, "kubectl-edit")
	w.Run(0, "sync")
	w.Edit("scaledobjects/web", "spec: {advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {selectPolicy: Disabled}}}}}")
	awaitHold(w, id, "grace")
}

func TestRaisedCountsThatActAsMinimumsGetGrace(t *testing.T) {
	w := newWorld(t)
	w.Kube["grace"] = "1h"
	cron := func(count string) string { return "{type: cron, metadata: {desiredReplicas: '" + count + "'}}" }
	converge(w, e2e.ScaledObject("web", "fallback: {failureThreshold: 3, replicas: 2}", "triggers: ["+cron("2")+"]"))
	w.Start()
	for _, fix := range []string{"fallback: {replicas: 10}", "triggers: [" + cron("10") + "]", "triggers: [" + cron("2") + ", " + cron("10") + "]"} {
		w.Edit("scaledobjects/web", "spec: {"+fix+"}")
		awaitHold(w, w.ID("scaledobject", "web"), "grace")
		w.Run(0, "sync")
	}
}

func TestRepairDoesNotBringAPausedCountIntoForce(t *testing.T) {
	w := newWorld(t)
	w.Create("deployments", e2e.Deployment("web", 10, "{}"))
	created := converge(w, annotated(e2e.ScaledObject("web"), "autoscaling.keda.sh/paused-replicas: '0'"))
	w.Contains(joined(created.Changes[0].Effects), "keeps the replicas at 0")
	w.Delete("scaledobjects/web")
	w.Contains(w.Run(1, "sync").Stdout, "held (capacity): 10 replicas are running, and the annotation autoscaling.keda.sh/paused-replicas would keep them at 0")
	require.Equal(t, sent(w), []string{"create scaledobjects/web 201"})
	w.Edit("deployments/web", "spec: {replicas: 0}")
	w.Run(0, "sync")
}

func TestRolloutIsCountedAtItsScale(t *testing.T) {
	w := newWorld(t)
	w.Create("rollouts", e2e.Rollout("web", 2, "{}"))
	converge(w, strings.Replace(e2e.ScaledObject("web", "maxReplicaCount: 10"), "{name: web}", "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}", 1))
	w.Edit("scaledobjects/web", "spec: {maxReplicaCount: 50}")
	w.Edit("rollouts/web/status", "status: {HPAReplicas: 30}")
	w.Contains(w.Run(1, "sync").Stdout, "held (capacity): 30 replicas")
	// The server then answers with 500.
	w.Edit("rollouts/web", "spec: {replicas: null}")
	w.Contains(w.Run(1, "sync").Stdout, "held (capacity): the number of running replicas is unknown")
}

func TestUnfilledVariableIsNotWrittenOverATriggerThatWorks(t *testing.T) {
	w := newWorld(t)
	converge(w, e2e.ScaledObject("web"))
	for _, metadata := range []string{"queueName: '${QUEUE}'", "queueName: '{{ .Values.queue }}'", "host: 'amqp://app:${PASSWORD}@queue'"} {
		w.Commit("subject.yaml", e2e.ScaledObject("web", "triggers: [{type: rabbitmq, metadata: {value: '5', "+metadata+"}}]"))
		result := w.Run(1, "sync", "--force")
		w.Contains(result.Stdout, "held (conflict)", "placeholder")
		w.Contains(result.Stderr, "which scalesync does not fill in")
	}
	require.Equal(t, len(w.KubeWrites()), 1)
}
