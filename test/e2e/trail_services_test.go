package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

const operatorARN = "arn:aws:iam::111122223333:user/" + e2e.Operator

// awaitActors waits until there are some drifts, all named as the operator's, and returns their IDs.
func awaitActors(w *e2e.World, count int) (ids []policy.ID) {
	w.T.Helper()
	w.Eventually("each drift to have its actor", func() bool {
		drifts := w.Records(audit.Drift)
		return len(drifts) >= count && !slices.ContainsFunc(drifts, func(r audit.Record) bool { return r.Actor == nil || r.Actor.Name != operatorARN })
	})
	for _, drift := range w.Records(audit.Drift) {
		ids = append(ids, drift.ID)
	}
	slices.Sort(ids)
	return ids
}

func TestCloudTrailNamesWhoChangedEachService(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Sim.AddNodeGroup(awssim.NodeGroup{Cluster: "prod", Name: "general", MinSize: 1, MaxSize: 10, DesiredSize: 3})
	declareChain(w)
	// The group has a policy with the name of the application's.
	revision := w.Commit("nodes.yaml", e2e.NodeGroupBounds(1, 10), "simple.yaml", e2e.SimplePolicy("out", 1))
	w.Start()
	w.AwaitSync(revision)

	w.Register(web, "maxCapacity: 7")
	w.PutAppPolicy(web, "out", e2e.AppStep(5))
	e2e.Call(w, w.Application().DeleteScheduledAction, web.Names(), "scheduledActionName: daily")
	w.PutAlarm("queue", w.Alarm("queue").AlarmActions, e2e.QueueMetric(7))
	w.PutAlarm("unrelated", []string{topic}, e2e.QueueMetric(7))
	w.UpdateNodeGroup("maxSize: 7")
	require.Equal(t, awaitActors(w, 5), []policy.ID{
		queueID, web.ID("app-policy", "out"), web.ID("app-schedule", "daily"), web.ID("app-target"), e2e.NodeGroupID,
	})
	awaitTrail(w, time.Now())
	require.Equal(t, w.Records(audit.Change), nil)
}

func TestDeregisteringIsTheCauseOfItsChildrensDeletion(t *testing.T) {
	w := syncedTarget(t, web, 3)
	revision := w.Commit("cpu.yaml", web.Policy("cpu", e2e.AppTracking(60)))
	w.Start()
	w.AwaitSync(revision)
	e2e.Call(w, w.Application().DeregisterScalableTarget, web.Names())
	require.Equal(t, awaitActors(w, 2), []policy.ID{web.ID("app-policy", "cpu"), web.ID("app-target")})
	w.AwaitSync(revision)
	for _, request := range w.Sim.Requests() {
		require.Equal(t, request.Service != "autoscaling" && request.Params.Get("LookupAttributes.member.1.AttributeValue") != "UpdateAutoScalingGroup", true)
	}
}
