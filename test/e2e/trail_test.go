package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

const onCall = "arn:aws:sts::111122223333:assumed-role/oncall/night-shift"

// trailWorld has the policy "cpu" at 60, in sync, and a console user "oncall".
func trailWorld(t *testing.T) (*e2e.World, *e2e.Daemon) {
	t.Helper()
	w := newWorld(t, e2e.AWS)
	w.Sim.AddIdentity("oncall", awssim.Identity{ARN: onCall, Console: true})
	revision := w.Commit("cpu.yaml", e2e.CPUPolicy(60), "group.yaml", e2e.GroupBounds(2, 20))
	daemon := w.Start()
	w.AwaitSync(revision)
	return w, daemon
}

func hasSuspects(record audit.Record) bool { return len(record.Suspects()) > 0 }

// awaitTrail waits for a read of the trail that began after a time.
func awaitTrail(w *e2e.World, after time.Time) {
	w.T.Helper()
	w.Eventually("a read of the trail", func() bool {
		trail := w.Status().Targets[0].Trail
		return trail != nil && trail.LastRead.After(after)
	})
}

func TestRepairDoesNotWaitForTheActor(t *testing.T) {
	w, _ := trailWorld(t)
	w.Sim.SetTrailDelay(time.Hour)
	// Neither a failed call nor Application Auto Scaling's gets the blame.
	_, err := w.Scaling("clumsy").PutScalingPolicy(t.Context(), e2e.Input[autoscaling.PutScalingPolicyInput](w, e2e.Tracking(85), "policyName: cpu", "cooldown: 5"))
	if err == nil {
		t.Fatal("the simulator took a cooldown on a target-tracking policy")
	}
	w.Sim.AddTrailEvent(fmt.Appendf(nil, `{"eventID": "app", "eventName": "PutScalingPolicy", "eventSource": "autoscaling.amazonaws.com", "eventTime": %q,
		"userIdentity": {"arn": "arn:aws:iam::111122223333:user/ecs"}, "additionalEventData": {"service": "application-autoscaling"},
		"requestParameters": {"autoScalingGroupName": "web", "policyName": "cpu", "policyType": "TargetTrackingScaling",
		"targetTrackingConfiguration": {"targetValue": 85}}}`, time.Now().UTC().Format(time.RFC3339)))
	w.PutPolicy("oncall", "cpu", e2e.Tracking(85))
	w.AwaitRecord(audit.DriftEnd, nil)
	require.Equal(t, w.CPUTarget(), 60)
	require.Equal(t, hasSuspects(w.Records(audit.Drift)[0]), false)

	w.Sim.SetTrailDelay(0)
	w.AwaitRecord(audit.Drift, hasSuspects)
	awaitTrail(w, time.Now().Add(6*time.Second))
	drifts := w.Records(audit.Drift, audit.Change)
	require.Equal(t, len(drifts), 1)
	actor := drifts[0].Actor
	require.Equal(t, []string{actor.Name, actor.Via, drifts[0].Fields[0].String()}, []string{onCall, "console", "targetTrackingConfiguration.targetValue 60 → 85"})
	w.Contains(actor.Evidence+" "+actor.Address, "cloudtrail:", "127.0.0.1")
	w.Contains(w.Run(0, "audit", "log", "--actor", "NIGHT-shift").Stdout, onCall)
	for _, request := range w.Sim.Requests() {
		if request.Action == "LookupEvents" && request.ErrorCode != "" {
			t.Fatalf("a lookup got %s", request.ErrorCode)
		}
	}
}

func TestDowntimeLosesAndRepeatsNoCall(t *testing.T) {
	w, daemon := trailWorld(t)
	awaitTrail(w, time.Time{})
	daemon.Stop()
	w.PutPolicy("oncall", "cpu", e2e.Tracking(85))
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
	w.UpdateGroup("oncall", "web", "maxSize: 33")
	w.UpdateGroup("oncall", "web", "maxSize: 20")
	w.UpdateGroup("autoscaler", "web", "desiredCapacity: 4")
	const undeclared = 55 // more than a page
	for i := range undeclared {
		w.PutPolicy("oncall", "other", "autoScalingGroupName: web", "adjustmentType: ChangeInCapacity", fmt.Sprint("scalingAdjustment: ", i))
	}
	daemon = w.Start()
	w.Eventually("every call to be recorded", func() bool { return len(w.Records(audit.Change)) == undeclared+1 })
	daemon.Stop()
	before := w.Records(audit.Drift, audit.Change)
	w.Start()
	awaitTrail(w, time.Now())
	require.Equal(t, policy.As[any](w.Records(audit.Drift, audit.Change)), policy.As[any](before))

	drifts := w.Records(audit.Drift)
	require.Equal(t, len(drifts), 2)
	require.Equal(t, drifts[0].Actor, nil)
	require.Equal(t, len(drifts[0].Candidates), 2)
	require.Equal(t, []string{string(drifts[1].ID), drifts[1].Fields[0].String(), drifts[1].Actor.Name}, []string{"aws/asg/web", "maxSize 20 → 33", onCall})
	require.Equal(t, last(t, w.Records(audit.DriftEnd)).Reason, audit.Undone)
}

func TestUndeclaredChangeThatAPollSawIsRecordedOnceWithItsActor(t *testing.T) {
	w, _ := trailWorld(t)
	w.PutSchedule("oncall", "sale", e2e.Weekdays(20, false), "endTime: 2099-01-01T00:00:00Z")
	require.Equal(t, w.AwaitRecord(audit.Change, hasSuspects).Action, policy.Create)
	_, err := w.Scaling("oncall").DeletePolicy(t.Context(), &autoscaling.DeletePolicyInput{PolicyName: w.Policy("web", "cpu").PolicyARN})
	w.Must(err)
	require.Equal(t, w.AwaitRecord(audit.Drift, hasSuspects).Actor.Name, onCall)
	require.Equal(t, len(w.Records(audit.Change)), 1)
}

func TestOurOwnCallWithALostReplyGetsNoBlame(t *testing.T) {
	w, _ := trailWorld(t)
	w.Sim.Inject(awssim.Fault{Action: "PutScalingPolicy", Kind: awssim.LostReply, Times: 1})
	w.AwaitSync(w.Commit("cpu.yaml", e2e.CPUPolicy(70)))
	awaitTrail(w, time.Now().Add(7*time.Second))
	require.Equal(t, len(w.Records(audit.Drift, audit.Change)), 0)
	require.Equal(t, len(w.AWSWrites()), 2)
}

func TestSyncingGoesOnWithoutCloudTrail(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Sim.Inject(awssim.Fault{Action: "LookupEvents", Kind: awssim.AccessDenied})
	revision := w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	daemon := w.Start()
	w.AwaitSync(revision)
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
	w.AwaitCPUTarget(60)
	w.Eventually("a second refused lookup", func() bool {
		return len(slices.DeleteFunc(w.Sim.Requests(), func(r awssim.Request) bool { return r.Action != "LookupEvents" })) > 1
	})
	w.AwaitSync(revision)
	w.Contains(w.Run(0, "status").Stdout, "CloudTrail", "AccessDenied")
	require.Equal(t, strings.Count(daemon.Log.String(), "level=WARN"), 1)

	w.Sim.ClearFaults()
	awaitStory(w, []audit.Event{audit.Gap, audit.GapEnd}, "gap cloudtrail", "gap-end cloudtrail")
	w.AwaitRecord(audit.Drift, hasSuspects)
}

func TestWriteCausedByGitNamesItsCommits(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	const shop, platform = "Shop Team <shop@example.com>", "Platform Team <platform@example.com>"
	commit := func(author, file, content string) string {
		id, err := w.Repo.Commit(author, "Tune "+file, map[string]string{file: content})
		w.Must(err)
		return id
	}
	commit(shop, "web.yaml", e2e.HPA("web", 2, 10))
	w.Run(0, "sync")
	raised := commit(platform, "web.yaml", e2e.HPA("web", 2, 12))
	commit(shop, "README.md", "unrelated")
	w.Run(0, "sync")
	write := last(t, w.Records(audit.Write))
	require.Equal(t, []any{write.Cause, write.Actor.Name, len(write.Commits), write.Commits[0].ID}, []any{audit.CauseGit, platform, 1, raised})

	commit(platform, "web.yaml", e2e.HPA("web", 2, 13))
	commit(shop, "web.yaml", e2e.HPA("web", 3, 13))
	w.Run(0, "sync")
	write = last(t, w.Records(audit.Write))
	require.Equal(t, write.Actor, nil)
	require.Equal(t, len(write.Commits), 2)

	w.Edit("hpa/web", "spec: {maxReplicas: 15}")
	w.Run(0, "sync")
	write = last(t, w.Records(audit.Write))
	require.Equal(t, []any{write.Cause, hasSuspects(write), len(write.Commits)}, []any{audit.CauseDrift, false, 0})
}

func TestKubernetesNamesOnlyAToolThatOwnsTheField(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("deployments", e2e.Deployment("web", 1, "{requests: {cpu: 1}}"))
	w.Commit("web.yaml", e2e.HPA("web", 2, 10, "behavior: {scaleDown: {stabilizationWindowSeconds: 60}}"), "resources.yaml", containerResources("requests: {cpu: 1}"))
	w.Run(0, "sync")
	for _, edit := range []struct{ object, patch, blamed string }{
		{"hpa/web", "spec:\n  metrics:\n  " + resourceMetric("cpu", "50"), "kubectl-edit (a tool)"},
		{"hpa/web", "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: null}}}", ""},
		{"/apis/autoscaling/v1/namespaces/" + w.Namespace + "/horizontalpodautoscalers/web", "spec: {targetCPUUtilizationPercentage: 40}", "kubectl-edit (a tool)"},
		{"deployments/web", "spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}}}", "kubectl-edit (a tool)"},
	} {
		w.Edit(edit.object, edit.patch)
		w.Run(0, "sync")
		blamed := ""
		if actor := last(t, w.Records(audit.Drift)).Actor; actor != nil {
			blamed = actor.String()
		}
		require.Equal(t, blamed, edit.blamed)
	}
}
