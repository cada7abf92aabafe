package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

const (
	autoscalerID = policy.ID("gcp/autoscaler/us-central1-a/web")
	twoToTen     = "minNumReplicas: 2\nmaxNumReplicas: 10"
	queueMetric  = "customMetricUtilizations: [{metric: queue, utilizationTarget: 5, utilizationTargetType: GAUGE%s}]"
	morning      = "scalingSchedules: {morning: {schedule: '0 7 * * 1-5', durationSec: 3600, minRequiredReplicas: 5%s}}"
)

func declareWeb(w *e2e.World, settings ...string) (revision string) {
	return w.Commit("web.yaml", e2e.Autoscaler(e2e.Zone, "web", settings...))
}

// syncedAutoscaler returns a pruning world in which the autoscaler "web" is declared and in sync.
func syncedAutoscaler(t *testing.T, settings ...string) *e2e.World {
	t.Helper()
	w := pruning(t, e2e.GCP)
	w.Google.Put(e2e.Zone, "web", settings...)
	declareWeb(w, settings...)
	converged(t, w)
	return w
}

// lastPatch returns the policy in the body of the program's last write.
func lastPatch(w *e2e.World) string {
	body := policy.As[map[string]json.RawMessage](last(w.T, w.Google.Writes()).Body)
	return string(body["autoscalingPolicy"])
}

func TestPatchHoldsTheChangedFieldsWithZerosAndNulls(t *testing.T) {
	t.Parallel()
	cpu, metric := "\ncpuUtilization: {utilizationTarget: 0.7}", "\n"+fmt.Sprintf(queueMetric, "")
	for name, c := range map[string]struct{ live, git, patch string }{
		"one of two signals is dropped": {twoToTen + cpu + metric, twoToTen + metric, `{"cpuUtilization":null}`},
		"every signal is dropped":       {twoToTen + metric, twoToTen, `{"cpuUtilization":{"utilizationTarget":0.6},"customMetricUtilizations":null}`},
		"both bounds become zero":       {twoToTen, "minNumReplicas: 0\nmaxNumReplicas: 0", `{"maxNumReplicas":0,"minNumReplicas":0}`},
		"the limit on scaling in goes":  {twoToTen + "\nscaleInControl: {maxScaledInReplicas: {fixed: 1}, timeWindowSec: 60}", twoToTen, `{"scaleInControl":null}`},
		"fixed gives way to percent": {twoToTen + "\nscaleInControl: {maxScaledInReplicas: {fixed: 1}}", twoToTen + "\nscaleInControl: {maxScaledInReplicas: {percent: 5}}",
			`{"scaleInControl":{"maxScaledInReplicas":{"fixed":null,"percent":5}}}`},
		"the last schedule goes":   {twoToTen + cpu + "\n" + fmt.Sprintf(morning, ""), twoToTen + cpu, `{"scalingSchedules":{"morning":null}}`},
		"a constant default comes": {twoToTen + "\nmode: 'OFF'", twoToTen, `{"mode":"ON"}`},
		"a filter goes": {twoToTen + "\n" + fmt.Sprintf(queueMetric, ", filter: resource.type = global"), twoToTen + "\n" + fmt.Sprintf(queueMetric, ", filter: ''"),
			`{"customMetricUtilizations":[{"metric":"queue","utilizationTarget":5,"utilizationTargetType":"GAUGE"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := syncedAutoscaler(t, c.live)
			declareWeb(w, c.git)
			w.Run(0, "sync")
			require.Equal(t, []string{lastPatch(w), w.Google.Writes()[0].Query.Get("autoscaler")}, []string{c.patch, "web"})
			converged(t, w)
		})
	}
}

func TestAutoscalerIsCreatedWithItsZerosWhateverGoogleEchoes(t *testing.T) {
	t.Parallel()
	for name, echoes := range map[string]gcpsim.Unverified{"as sent": {}, "with defaults": {EchoesDefaults: true, EchoesOnlyUp: true, ReversesMetrics: true}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, e2e.GCP)
			w.Google.SetUnverified(echoes)
			w.Google.NeedGroup(e2e.Region, "web")
			w.Commit("web.yaml", e2e.Autoscaler(e2e.Region, "web", e2e.Replicas(0, 10), "mode: ONLY_SCALE_OUT\ncpuUtilization: {}", fmt.Sprintf(morning, ""),
				"customMetricUtilizations:", "- {metric: a, singleInstanceAssignment: 5, filter: 'resource.type = \"pubsub_subscription\"'}",
				"- {metric: b, utilizationTarget: 5, utilizationTargetType: GAUGE}"))
			w.Run(0, "sync")
			w.Contains(lastPatch(w), `"minNumReplicas":0`, `"singleInstanceAssignment":5`, "pubsub_subscription")
			require.Equal(t, w.Google.Policy(e2e.Region, "web")["minNumReplicas"], 0.0)
			converged(t, w)
			w.Run(0, "import", "imported")
			require.Equal(t, w.Plan(0, "diff", "imported").Targets[0].InSync, 1)
		})
	}
}

func TestSpellingsOfAnAutoscalerMakeNoDifference(t *testing.T) {
	w := newWorld(t, e2e.GCP)
	for _, pair := range [][2]string{
		{"mode: ONLY_UP", "mode: ONLY_SCALE_OUT"},
		{"cpuUtilization: {utilizationTarget: 0.6, predictiveMethod: NONE}\ncoolDownPeriodSec: 60", ""},
		{fmt.Sprintf(queueMetric, ", filter: resource.type = gce_instance"), fmt.Sprintf(queueMetric, "")},
		{fmt.Sprintf(queueMetric, ""), fmt.Sprintf(queueMetric, `, filter: 'resource.type="gce_instance"'`)},
		{fmt.Sprintf(morning, ", timeZone: UTC, disabled: false"), strings.Replace(fmt.Sprintf(morning, ""), "1-5", "mon-fri *", 1)},
	} {
		w.Google.Put(e2e.Zone, "web", twoToTen, pair[0])
		declareWeb(w, twoToTen, pair[1])
		converged(t, w)
	}
	const link = "target: https://compute.googleapis.com/compute/v1/projects/%s/zones/us-central1-a/instanceGroupManagers/web"
	w.Google.Put(e2e.Zone, "web", twoToTen)
	for project, code := range map[string]int{"shop-prod": 0, "shop-test": 2} {
		w.Commit("web.yaml", strings.Replace(e2e.Autoscaler(e2e.Zone, "web", twoToTen), "target: web", fmt.Sprintf(link, project), 1))
		w.Run(code, "diff")
	}
}

func TestSignalThatGoogleKeepsOrAddsIsReportedAndNotSentAgain(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen, "cpuUtilization: {utilizationTarget: 0.7}", fmt.Sprintf(queueMetric, ""))
	w.Google.SetUnverified(gcpsim.Unverified{IgnoresNullSignals: true, SchedulesGainCPU: true})
	w.Google.NeedGroup(e2e.Zone, "timed")
	w.Commit("timed.yaml", e2e.Autoscaler(e2e.Zone, "timed", twoToTen, fmt.Sprintf(morning, "")))
	declareWeb(w, twoToTen, fmt.Sprintf(queueMetric, ""))
	w.StartInProcess()
	awaitHold(w, autoscalerID, "dropped")
	awaitHold(w, "gcp/autoscaler/us-central1-a/timed", "dropped")
	require.Equal(t, len(w.Writes()), 2)
}

func TestRevertToZeroOrToScalingIsHeldWhileInstancesRun(t *testing.T) {
	w := syncedAutoscaler(t, e2e.Replicas(0, 0))
	w.Google.Put(e2e.Zone, "web", twoToTen)
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "capacity")
	require.Equal(t, w.Google.TargetSize(e2e.Zone, "web"), 2)

	w.Google.Put(e2e.Zone, "web", e2e.Replicas(0, 0), "mode: 'OFF'")
	w.Google.SetTargetSize(e2e.Zone, "web", 43)
	change := w.Plan(1, "sync").Changes[0]
	require.Equal(t, []any{change.Held, change.Fields[0].Path.Last(), w.Google.TargetSize(e2e.Zone, "web")}, []any{"capacity", "mode", 43})
	require.Equal(t, w.Plan(0, "sync", "--force").Changes[0].Effects, []string{"sheds 43 of the 43 running instances"})
}

func TestGroupThatCannotBeListedIsAskedAndNotTakenAsEmpty(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	w.Google.Put(e2e.Zone, "web", e2e.Replicas(2, 50))
	w.Google.SetTargetSize(e2e.Zone, "web", 43)
	w.Google.Deny(e2e.ProgramKey, "compute.instanceGroupManagers.list")
	w.Contains(w.Plan(1, "sync").Changes[0].Message, "43 instances")
	w.Google.SetTargetSize(e2e.Zone, "web", 3)
	w.Run(0, "sync")

	w.Google.Put(e2e.Zone, "web", e2e.Replicas(2, 50))
	w.Google.Deny(e2e.ProgramKey, "compute.instanceGroupManagers.get")
	w.Contains(w.Plan(1, "sync").Changes[0].Message, "is unknown")
}

func TestOperationThatIsDoneWithAnErrorIsAFailure(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	declareWeb(w, e2e.Replicas(2, 20))
	for _, duration := range []time.Duration{0, 3 * time.Second} {
		w.Google.SetOperationDuration(duration)
		w.Google.FailNextOperation("QUOTA_EXCEEDED", "no more CPUs")
		change := w.Plan(2, "sync").Changes[0]
		require.Equal(t, change.Outcome, audit.Failed)
		w.Contains(change.Error, "QUOTA_EXCEEDED: no more CPUs")
	}
	require.Equal(t, w.Plan(0, "sync").Changes[0].Outcome, audit.Applied)
}

func TestEditBeforeTheReadBackIsDriftAndNoDroppedValue(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	var edited atomic.Bool
	w.Google.OnRequest(func(r gcpsim.Request) {
		if r.Method == "operations.get" && !edited.Swap(true) {
			w.Google.Put(e2e.Zone, "web", e2e.Replicas(2, 3))
		}
	})
	revision := declareWeb(w, e2e.Replicas(2, 20))
	w.Start()
	w.AwaitSync(revision)
	require.Equal(t, []any{len(w.Writes()), w.Google.Policy(e2e.Zone, "web")["maxNumReplicas"]}, []any{2, 20.0})
}

func TestRestartFollowsAnOperationWhoseReplyWasLost(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	var clock e2e.Clock
	w.Google.SetClock(clock.Now)
	w.Google.SetOperationDuration(time.Hour)
	w.Google.Inject(gcpsim.Fault{Kind: gcpsim.LostReply, Method: "autoscalers.patch", Times: 1})
	r, revision := newRig(w, 0), declareWeb(w, e2e.Replicas(2, 20))
	for range 2 {
		r.restart()
		w.Eventually("the operation to be followed", func() bool { return strings.Contains(w.Standing(autoscalerID).Message, "still running") })
	}
	clock.Move(2 * time.Hour)
	w.AwaitSync(revision)
	require.Equal(t, []any{len(w.Writes()), w.Records(audit.Write)[0].Outcome}, []any{1, audit.Applied})
}

func TestThrottlingIsNoMissingPermissionAndKeepsTheRequestID(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	declareWeb(w, e2e.Replicas(2, 20))
	w.Google.Inject(gcpsim.Fault{Kind: gcpsim.Throttle, Method: "autoscalers.patch", Times: 2})
	w.Run(0, "sync")
	ids := map[string]int{}
	for _, write := range w.Google.Writes() {
		ids[write.Query.Get("requestId")]++
	}
	require.Equal(t, []int{len(ids), len(w.Writes())}, []int{1, 3})

	w.Google.Inject(gcpsim.Fault{Kind: gcpsim.Throttle, Method: "autoscalers.aggregatedList"})
	out := w.Run(2, "doctor").All()
	w.Contains(out, "throttling")
	require.Equal(t, strings.Contains(out, "grant the principal"), false)
}

func TestUnreachableZoneIsUnknownAndLeavesTheOthersWorking(t *testing.T) {
	const other = "zones/europe-west1-b"
	w := syncedAutoscaler(t, twoToTen)
	w.Google.SetPageSize(1)
	w.Google.Put(other, "far", twoToTen)
	w.Google.Put(other, "old", twoToTen)
	w.Google.SetUnreachable(other)
	w.Run(0, "diff") // Git declares nothing there
	w.Contains(w.Run(2, "import", "imported").All(), "europe-west1-b")

	w.Google.SetUnreachable()
	revision := w.Commit("far.yaml", e2e.Autoscaler(other, "far", twoToTen), "old.yaml", e2e.Autoscaler(other, "old", twoToTen))
	w.StartInProcess()
	w.AwaitSync(revision)
	w.Google.SetUnreachable(other)
	w.Eventually("the zone to be unknown", func() bool { return w.Status().Targets[0].Counts[syncer.Unknown] == 2 })
	revision = w.Commit("old.yaml", "", "web.yaml", e2e.Autoscaler(e2e.Zone, "web", e2e.Replicas(2, 20)))
	w.Eventually("the other zone's commit", func() bool { return w.HarnessOf(e2e.GCP).LiveBounds() == "2..20" })
	w.Contains(w.Run(2, "status").Stdout, "europe-west1-b could not be listed")
	require.Equal(t, w.Records(audit.Drift, audit.Release, audit.Change), nil)

	w.Google.SetUnreachable()
	w.AwaitSync(revision)
	require.Equal(t, []any{w.Google.Live(other, "old"), len(w.Writes())}, []any{e2e.Map(nil), 2})
}

func TestPauseKeepsTheUsersDescription(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	const text = "Owned by the shop team.\n\nAsk before you change it. "
	w.Google.Patch(e2e.Operator, e2e.Zone, "web", fmt.Sprintf("description: %q", text))
	converged(t, w)
	for _, reason := range []string{"a sale", "two\nlines"} {
		w.Run(0, "pause", string(autoscalerID), "--reason", reason)
	}
	description := w.Google.Live(e2e.Zone, "web")["description"].(string)
	require.Equal(t, []any{strings.HasPrefix(description, text+"\n"), strings.Count(description, "pause-until")}, []any{true, 1})
	w.Contains(w.Run(0, "status").Stdout, "two lines")
	w.Run(0, "import", "imported")
	w.Run(0, "resume", string(autoscalerID))
	require.Equal(t, w.Google.Live(e2e.Zone, "web")["description"], text)
	w.Run(0, "diff", "imported")

	w.Google.Patch(e2e.Operator, e2e.Zone, "web", "description: Theirs. scalesync.io/pause-until=2020-01-01T00:00:00Z")
	require.Equal(t, len(fields(w.Plan(0, "sync", "imported"))), 1)
	w.Contains(w.Google.Live(e2e.Zone, "web")["description"].(string), text, "pause-until=2020")
}

func TestGroupOfGKEIsHeldAsOwner(t *testing.T) {
	w := newWorld(t, e2e.GCP)
	w.Google.NeedGroup(e2e.Zone, "gke-prod-pool-1a2b3c4d-grp")
	w.Google.Put(e2e.Zone, "gk3-prod-nap-0f-grp", twoToTen)
	w.Commit("new.yaml", e2e.Autoscaler(e2e.Zone, "gke-prod-pool-1a2b3c4d-grp", twoToTen), "live.yaml", e2e.Autoscaler(e2e.Zone, "gk3-prod-nap-0f-grp", e2e.Replicas(2, 20)))
	changes := w.Plan(1, "sync", "--force").Changes
	require.Equal(t, []any{changes[0].Held, changes[1].Held, len(w.Writes())}, []any{"owner", "owner", 0})
	w.Contains(w.Run(0, "import", "imported").Stdout, "GKE generates it")
}

func TestGroupHasOneAutoscalerWhateverItsName(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	named := func(name string) string {
		return strings.Replace(e2e.Autoscaler(e2e.Zone, "web", twoToTen), "name: web", "name: "+name, 1)
	}
	w.Commit("second.yaml", named("web-x7k2"))
	w.Contains(w.Plan(2, "sync").Errors[0], "both scale the group web")

	w.Commit("web.yaml", "")
	w.Run(0, "sync")
	require.Equal(t, []string{w.Google.Writes()[0].Method, w.Google.Writes()[1].Method}, []string{"autoscalers.delete", "autoscalers.insert"})

	w.Google.Settings["prune"] = false
	w.Commit("second.yaml", named("third"))
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "conflict")
}

func TestWhatGoogleAcceptsAndCannotUseIsAWarning(t *testing.T) {
	w := newWorld(t, e2e.GCP)
	w.Google.AddGroup(gcpsim.Group{Scope: e2e.Zone, Name: "web", TargetSize: 3})
	declareWeb(w, twoToTen, "loadBalancingUtilization: {utilizationTarget: 0.7}")
	w.Contains(strings.Join(w.Plan(0, "sync").Warnings, "\n"), "Google reports BACKEND_SERVICE_DOES_NOT_EXIST")
}

func TestCloudAuditLogsNameWhoChangedAnAutoscaler(t *testing.T) {
	w := syncedAutoscaler(t, twoToTen)
	w.Google.SetEmptyLogPages(true)
	w.Google.AddIdentity("oncall", gcpsim.Identity{Email: "deploy@shop-prod.iam.gserviceaccount.com", ImpersonatedBy: "night-shift@example.com"})
	w.Start()
	awaitTrail(w, time.Now())
	w.Google.FailNextOperation("QUOTA_EXCEEDED", "no")
	w.Google.Patch("clumsy", e2e.Zone, "web", "autoscalingPolicy: {maxNumReplicas: 7}")
	w.Google.Patch("bystander", e2e.Zone, "web", "autoscalingPolicy: {coolDownPeriodSec: 60}")
	w.Google.Patch("oncall", e2e.Zone, "web", "autoscalingPolicy: {maxNumReplicas: 7}")
	actor := w.AwaitRecord(audit.Drift, hasSuspects).Actor
	require.Equal(t, actor.String(), "night-shift@example.com as deploy@shop-prod.iam.gserviceaccount.com")
	w.AwaitRecord(audit.DriftEnd, nil)

	w.Run(0, "pause", string(autoscalerID), "--reason", "x")
	w.Run(0, "resume", string(autoscalerID))
	w.Google.Send("tidy", http.MethodDelete, e2e.Zone, "web", nil)
	w.AwaitRecord(audit.Drift, func(r audit.Record) bool {
		return r.Action == policy.Delete && r.Actor != nil && strings.HasPrefix(r.Actor.Name, "tidy@")
	})
	awaitTrail(w, time.Now().Add(6*time.Second))
	// Our own repairs and pauses are nobody's change, and nor is the call that failed.
	require.Equal(t, slices.ContainsFunc(w.Records(audit.Change, audit.Drift), func(r audit.Record) bool {
		return strings.Contains(fmt.Sprint(r.Suspects()), "scalesync@") || strings.Contains(fmt.Sprint(r.Suspects()), "clumsy")
	}), false)
}
