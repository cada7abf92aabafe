package addons

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestChangeThatDeletesJobsSaysSoAndIsNoRevert(t *testing.T) {
	w := newWorld(t)
	w.Create("scaledjobs", e2e.ScaledJob("import", "pollingInterval: 5", "rollout: {}", "scalingStrategy: {}"))
	requireInSync(w, e2e.ScaledJob("import", "pollingInterval: 5"))
	w.Contains(joined(converge(w, e2e.ScaledJob("import", "pollingInterval: 10")).Changes[0].Effects), "deletes the running Jobs")

	w.Edit("scaledjobs/import", "spec: {pollingInterval: 2}")
	w.Contains(w.Run(1, "sync").Stdout, "held (capacity): a revert deletes the running Jobs")
	// KEDA goes by the strategy that the write leaves.
	w.Edit("scaledjobs/import", "spec: {rollout: {strategy: gradual}}")
	w.Run(1, "sync")
	require.Equal(t, len(w.KubeWrites()), 1)
	w.Contains(w.Run(0, "sync", "--force").Stdout, "! deletes the running Jobs")

	require.Equal(t, converge(w, e2e.ScaledJob("import", "pollingInterval: 20", "rollout: {strategy: gradual}")).Changes[0].Effects, nil)
	w.Edit("scaledjobs/import", "spec: {pollingInterval: 2}")
	require.Equal(t, w.Plan(0, "sync").Changes[0].Effects, nil)
}

func TestMaximumOfJobsInUseIsNotReverted(t *testing.T) {
	w := newWorld(t)
	manifest := e2e.ScaledJob("import", "maxReplicaCount: 2", "rollout: {strategy: gradual}")
	w.Create("scaledjobs", manifest)
	requireInSync(w, manifest)
	for i, owner := range []string{"import", "import", "import", "other"} {
		w.Create("jobs", fmt.Sprintf("{metadata: {name: job-%d, labels: {scaledjob.keda.sh/name: %s}}, "+
			"spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}", i, owner))
	}
	w.Edit("scaledjobs/import", "spec: {maxReplicaCount: 20}")
	w.Contains(w.Run(1, "sync").Stdout, "held (capacity): 3 Jobs are running")
	for _, job := range []string{"job-0", "job-1"} {
		w.Edit("jobs/"+job+"/status", "status: {startTime: '2030-01-01T00:00:00Z', conditions: [{type: FailureTarget, status: 'True'}, {type: Failed, status: 'True'}]}")
	}
	w.Run(0, "sync")
}

func TestJobTemplateIsComparedAndNeverWritten(t *testing.T) {
	w := newWorld(t)
	withResources := func(resources string, more ...string) string {
		return strings.Replace(e2e.ScaledJob("import", more...), "image: app", "image: app, env: [{name: TOKEN, value: "+secretMark+"}], "+resources, 1)
	}
	// This is as the CRD and the operator leave it.
	w.Create("scaledjobs", strings.Replace(withResources("resources: {requests: {cpu: 500m}, limits: {}}"), "80}", "80, protocol: TCP}", 1))
	requireInSync(w, withResources("tty: false, resources: {requests: {cpu: 0.5}}"))
	w.Start()

	changed := strings.NewReplacer("image: app", "image: next", secretMark, secretMark+"2").Replace(withResources("resources: {requests: {cpu: 500m}}"))
	w.Commit("subject.yaml", changed)
	const warning = "jobTargetRef.template.spec.containers[app].env[TOKEN].value, jobTargetRef.template.spec.containers[app].image"
	w.Eventually("status to warn", func() bool { return strings.Contains(w.Try("status").Stdout, warning) })
	output := converge(w, changed+"  pollingInterval: 5\n")
	w.Contains(joined(output.Warnings), "what scalesync does not write", warning)
	requireNoSecret(t, "a warning", joined(output.Warnings))
	require.Equal(t, lastPatch(w), []string{"add /spec/pollingInterval 5"})

	// A document with only the scaling fields says nothing of the rest.
	requireInSync(w, "apiVersion: keda.sh/v1alpha1\nkind: ScaledJob\nmetadata: {name: import}\nspec: {pollingInterval: 5, triggers: ["+e2e.QueueTrigger("orders", 5)+"]}")
}

func TestScaledJobAndNodePoolAreNeverCreated(t *testing.T) {
	w := newWorld(t)
	w.Commit("job.yaml", e2e.ScaledJob("import"), "pool.yaml", e2e.NodePool(w.Namespace))
	w.Contains(w.Run(2, "sync", "--force").Stderr, "ScaledJob "+w.Namespace+"/import does not exist", "NodePool "+w.Namespace+" does not exist")
	require.Equal(t, w.Get("nodepools/"+w.Namespace), nil)
	require.Equal(t, sent(w), nil)
}
