package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

func TestCapacityIsCountedAtTheWorkloadWhereTheHPADoesNotSay(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("deployments", e2e.Deployment("web", 12, "{}"))
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	require.Equal(t, w.Plan(0, "sync").Changes[0].Effects, []string{"sheds 2 of the 12 running replicas"})
	w.Start()
	w.AwaitSync(revision)

	w.Edit("deployments/web", "spec: {replicas: 40}")
	w.Delete("hpa/web")
	require.Equal(t, awaitHold(w, w.HPAID("web"), "capacity").Action, policy.Create)
	w.Create("hpa", e2e.HPA("web", 2, 50)) // it has no status yet
	w.Eventually("the new HPA to be seen", func() bool { return w.Standing(w.HPAID("web")).Action == policy.Update })
	w.Contains(awaitHold(w, w.HPAID("web"), "capacity").Message, "40 replicas")
	require.Equal(t, w.Plan(1, "diff").Changes[0].Held, "capacity")
	w.Edit("deployments/web", "spec: {replicas: 4}")
	w.AwaitBounds("web", "2..10")
}

// The real controller scales the Deployment to the HPA's bounds, with no metrics.
func TestIncidentFixSurvivesAnUnrelatedCommit(t *testing.T) {
	t.Parallel()
	cluster := e2e.OwnCluster(t, testenv.ClusterOptions{})
	stop, err := cluster.StartControllers("horizontal-pod-autoscaler-controller")
	testenv.Require(t, err)
	t.Cleanup(stop)
	r := newRig(e2e.NewOn(t, cluster), time.Hour)
	r.Create("deployments", e2e.Deployment("web", 2, "{}"))
	revision := r.Commit("web.yaml", e2e.HPA("web", 2, 10))
	r.restart()
	r.AwaitSync(revision)
	replicas := func() any { return policy.Dig[any](r.Get("deployments/web"), "spec", "replicas") }

	r.Edit("hpa/web", "spec: {minReplicas: 30, maxReplicas: 50}")
	r.Eventually("the controller to scale out", func() bool { return replicas() == 30.0 })
	revision = r.Commit("web.yaml", e2e.HPA("web", 2, 12))
	r.Eventually("both fields to be held against the new commit", func() bool {
		held := r.Standing(r.HPAID("web"))
		return len(held.Holds()) == 2 && strings.Contains(held.Holds()["capacity"], "maximum is 12")
	})
	require.Equal(t, r.Bounds("web"), "30..50")

	r.Clock.Move(time.Hour)
	r.AwaitBounds("web", "2..50")
	awaitHold(r.World, r.HPAID("web"), "capacity")
	require.Equal(t, replicas(), any(30.0))

	r.Edit("deployments/web", "spec: {replicas: 4}") // the load falls
	awaitHold(r.World, r.HPAID("web"), "grace")
	r.Clock.Move(time.Hour)
	r.AwaitSync(revision)
	require.Equal(t, r.Bounds("web"), "2..12")
	writes, err := cluster.Writes()
	r.Must(err)
	var scaledTo []any
	for _, write := range writes {
		if write.Subresource == "scale" && write.Code == http.StatusOK {
			scaledTo = append(scaledTo, policy.Dig[any](policy.As[any](write.Body), "spec", "replicas"))
		}
	}
	require.Equal(t, scaledTo, []any{30.0})
}

func TestRenameDoesNotUndoAnIncidentFixOrLeaveNoHPA(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Run(0, "sync")
	renamed := func(least int, more ...string) string {
		return strings.Replace(e2e.HPA("web", least, 10, more...), "name: web\n", "name: web2\n", 1)
	}
	// Offline, only a warning can be given: the server's feature gate decides.
	toZero := renamed(0, "metrics: [{type: External, external: {metric: {name: queue}, target: {type: Value, value: 1}}}]")
	w.Commit("web.yaml", toZero)
	w.Contains(w.Run(2, "sync").Stderr, "it stays, as "+string(w.HPAID("web2"))+" could not take its place")

	w.Edit("hpa/web", "spec: {maxReplicas: 50}")
	w.SetRunning("web", 40)
	w.Commit("web.yaml", renamed(2))
	changes := w.Plan(1, "sync").Changes
	require.Equal(t, []string{changes[0].Held, changes[1].Held}, []string{"capacity", "conflict"})
	require.Equal(t, len(w.KubeWrites()), 1)
	w.Run(0, "sync", "--force")
	require.Equal(t, []string{w.Bounds("web"), w.Bounds("web2")}, []string{"absent", "2..10"})
}

func TestRaiseThatUndoesAWriteWithALostReplyIsNotShed(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.UpdateGroup(e2e.Operator, "web", "maxSize: 50")
	revision := w.Commit("web.yaml", e2e.GroupBounds(2, 50))
	w.Start()
	w.AwaitSync(revision)
	raise := sync.OnceFunc(func() { w.UpdateGroup(e2e.Operator, "web", "maxSize: 50", "desiredCapacity: 40") })
	w.Sim.OnRequest(func(request awssim.Request) {
		if writes := w.AWSWrites(); request.AccessKey == "scalesync" && !request.Write && len(writes) > 0 && writes[0].Applied {
			raise()
		}
	})
	w.Sim.Inject(awssim.Fault{Action: "UpdateAutoScalingGroup", Kind: awssim.LostReply, Times: 1})
	w.Commit("web.yaml", e2e.GroupBounds(2, 10))
	awaitHold(w, "aws/asg/web", "capacity")
	require.Equal(t, *w.Group("web").DesiredCapacity, 40)
}

func TestRivalThatIsQuickerThanTheReadBackIsNoDroppedField(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	revision := w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	w.Start()
	w.AwaitSync(revision)
	var undone atomic.Bool
	w.Sim.OnRequest(func(request awssim.Request) {
		if writes := w.AWSWrites(); request.Action == "DescribePolicies" && len(writes) == 2 && writes[1].Applied && undone.CompareAndSwap(false, true) {
			w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
		}
	})
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
	awaitStory(w, driftEvents, "drift", "drift-end reverted", "drift", "drift-end reverted")
	require.Equal(t, w.CPUTarget(), 60)
}

func TestWhatAOneOffScheduleSetIsHeldAfterItHasVanished(t *testing.T) {
	r := newRig(newWorld(t, e2e.AWS), 0)
	runs := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	r.PutSchedule(e2e.Operator, "sale", "autoScalingGroupName: web", "startTime: "+runs, "maxSize: 100")
	// A declared one that has long run holds nothing.
	r.Commit("web.yaml", e2e.GroupBounds(2, 20),
		"old.yaml", e2e.AWSDocument("ScheduledAction", "old", "autoScalingGroupName: web", "startTime: 2020-01-01T00:00:00Z", "minSize: 10"))
	r.Run(0, "sync")

	// The simulator runs no schedule, so this stands in for the run.
	_, err := r.Scaling(e2e.Operator).DeleteScheduledAction(t.Context(),
		&autoscaling.DeleteScheduledActionInput{AutoScalingGroupName: new("web"), ScheduledActionName: new("sale")})
	r.Must(err)
	r.UpdateGroup(e2e.Operator, "web", "minSize: 0", "maxSize: 100")
	r.Clock.Move(24 * time.Hour)
	r.restart()
	r.Contains(awaitHold(r.World, "aws/asg/web", "scheduled").Message, "schedule/web/sale")
	require.Equal(t, r.HarnessOf(e2e.AWS).LiveBounds(), "2..100")
	r.UpdateGroup(e2e.Operator, "web", "maxSize: 33")
	r.Eventually("another value to be reverted", func() bool { return r.HarnessOf(e2e.AWS).LiveBounds() == "2..20" })
}

func TestLoadThatHoversAtGitsMaximumIsNotRecordedAtEachTurn(t *testing.T) {
	onEachPlatform(t, time.Hour, func(t *testing.T, l timeline) {
		l.SetLoad(10)
		l.PutBounds(2, 50)
		for range 3 {
			awaitHold(l.World, l.ScalerID(), "capacity")
			l.SetLoad(9)
			awaitHold(l.World, l.ScalerID(), "grace")
			l.SetLoad(10)
		}
		awaitHold(l.World, l.ScalerID(), "capacity")
		require.Equal(t, story(l.World, holdEvents...), []string{"hold capacity", "hold-end capacity", "hold grace", "hold capacity"})
		l.PutBounds(2, 10)
		l.Eventually("every hold to end", func() bool { return len(story(l.World, holdEvents...)) == 6 })
	})
}

func TestHPAThatWorksIsNotPointedAtNothing(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("deployments", e2e.Deployment("web", 3, "{}"))
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Run(0, "sync")
	w.SetRunning("web", 3)
	for _, target := range []string{"{apiVersion: argoproj.io/v1alpha1, kind: Rolout, name: web}", "{apiVersion: apps/v1, kind: Deployment, name: next}"} {
		w.Commit("web.yaml", strings.Replace(e2e.HPA("web", 2, 10), "{apiVersion: apps/v1, kind: Deployment, name: web}", target, 1))
		w.Contains(w.Run(1, "sync").Stdout, "held (conflict): it would break an autoscaler that works", "does not exist")
	}
	require.Equal(t, len(w.KubeWrites()), 1)
	w.Start()
	awaitHold(w, w.HPAID("web"), "conflict")
	w.Create("deployments", e2e.Deployment("next", 3, "{}"))
	w.Eventually("the new target", func() bool { return policy.Dig[string](w.Get("hpa/web"), "spec", "scaleTargetRef", "name") == "next" })
}
