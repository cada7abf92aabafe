package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

var (
	web      = e2e.WebService
	orders   = e2e.Scalable{ResourceID: "table/orders", Dimension: "dynamodb:table:ReadCapacityUnits"}
	byDate   = e2e.Scalable{ResourceID: "table/orders/index/by-date", Dimension: "dynamodb:index:WriteCapacityUnits"}
	function = e2e.Scalable{ResourceID: "function:resize:live", Dimension: "lambda:function:ProvisionedConcurrency"}
)

const readTracking = `policyType: TargetTrackingScaling
targetTrackingScalingPolicyConfiguration: {targetValue: 70, predefinedMetricSpecification: {predefinedMetricType: DynamoDBReadCapacityUtilization}}`

// syncedTarget returns a pruning world in which a target of 2 to 10 is declared and in sync.
func syncedTarget(t *testing.T, s e2e.Scalable, capacity int) *e2e.World {
	t.Helper()
	w := pruning(t, e2e.AWS)
	w.Sim.AddTable("orders", 5, "by-date")
	w.AddTarget(s, 2, 10, capacity)
	w.Commit("target.yaml", s.Target(2, 10))
	w.Run(0, "sync")
	return w
}

// sent returns the names of the program's writes.
func sent(w *e2e.World) (actions []string) {
	for _, request := range w.AWSWrites() {
		actions = append(actions, request.Action)
	}
	return actions
}

// calls counts the program's calls by service and action, from the request at an index on.
func calls(w *e2e.World, from int) map[string]int {
	counts := map[string]int{}
	for _, request := range w.Sim.Requests()[from:] {
		if request.AccessKey == e2e.ProgramKey && request.Service != "sts" {
			counts[request.Service+":"+request.Action]++
		}
	}
	return counts
}

func TestEveryDimensionIsCreatedImportedAndPruned(t *testing.T) {
	w := pruning(t, e2e.AWS)
	w.AWS["prune_limit"] = 100
	w.Sim.AddService("prod", "web", 3)
	w.Sim.AddTable("orders", 5, "by-date")
	const arn = "arn:aws:%s:us-east-1:111122223333:%s"
	resources := map[string]string{
		"ecs:service": web.ResourceID, "dynamodb:table": orders.ResourceID, "dynamodb:index": byDate.ResourceID, "lambda:function": function.ResourceID,
		"ec2:spot-fleet-request": "spot-fleet-request/sfr-1", "elasticmapreduce:instancegroup": "instancegroup/j-1/ig-1", "appstream:fleet": "fleet/f",
		"rds:cluster": "cluster:db", "neptune:cluster": "cluster:db", "sagemaker:variant": "endpoint/e/variant/v", "cassandra:table": "keyspace/k/table/t",
		"sagemaker:inference-component": "inference-component/c", "workspaces:workspacespool": "workspacespool/wspool-1",
		"elasticache:cache-cluster": "cache-cluster/c", "elasticache:replication-group": "replication-group/g",
		"custom-resource:ResourceType":            "https://example.execute-api.us-east-1.amazonaws.com/prod/scalableTargetDimensions/1",
		"comprehend:document-classifier-endpoint": fmt.Sprintf(arn, "comprehend", "document-classifier-endpoint/e"),
		"comprehend:entity-recognizer-endpoint":   fmt.Sprintf(arn, "comprehend", "entity-recognizer-endpoint/e"),
		"kafka:broker-storage":                    fmt.Sprintf(arn, "kafka", "cluster/c/1"),
	}
	var documents []string
	for _, dimension := range types.ScalableDimension("").Values() {
		s, role := e2e.Scalable{ResourceID: resources[string(dimension[:strings.LastIndex(string(dimension), ":")])], Dimension: string(dimension)}, ""
		if strings.HasPrefix(s.Dimension, "elasticmapreduce") {
			role = "roleARN: arn:aws:iam::111122223333:role/emr"
		}
		documents = append(documents, s.Target(1, 10, role))
	}
	w.Commit("targets.yaml", strings.Join(documents, "---\n"), "group.yaml", e2e.GroupBounds(2, 20))
	require.Equal(t, len(w.Plan(0, "sync").Changes), len(documents))
	converged(t, w)

	w.Contains(w.Run(0, "import", "imported").Stdout, fmt.Sprintf("Wrote %d files", len(documents)+1))
	require.Equal(t, w.Plan(0, "diff", "imported").Targets[0].InSync, len(documents)+1)

	w.Commit("targets.yaml", "")
	require.Equal(t, len(w.Plan(0, "sync").Changes), len(documents))
	require.Equal(t, w.AppliedWrites(), 2*len(documents))
}

func TestChangingATargetKeepsItsPolicies(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.PutAppPolicy(web, "cpu", e2e.AppTracking(60))
	w.PutAppPolicy(web, "out", e2e.AppStep(1))
	w.Commit("target.yaml", web.Target(2, 14))
	w.Run(0, "sync")
	require.Equal(t, sent(w), []string{"RegisterScalableTarget"})
	require.Equal(t, e2e.Parameters(w.AWSWrites()[0]), []string{"MaxCapacity=14", "ResourceId=service/prod/web", "ScalableDimension=ecs:service:DesiredCount", "ServiceNamespace=ecs"})
	require.Equal(t, w.AppPolicy(web, "cpu") != nil && w.AppPolicy(web, "out") != nil, true)
}

func TestRevertOfAnyFieldIsHeldWhereItWouldCutWhatRuns(t *testing.T) {
	t.Parallel()
	for _, s := range []e2e.Scalable{web, orders, byDate} {
		for _, edit := range []string{"maxCapacity: 50", "maxCapacity: 5", "minCapacity: 1", "suspendedState: {dynamicScalingInSuspended: true}"} {
			t.Run(s.Dimension+"/"+edit, func(t *testing.T) {
				w := syncedTarget(t, s, 3)
				w.Register(s, edit)
				w.SetCapacity(s, 43)
				change := w.Plan(1, "sync").Changes[0]
				require.Equal(t, []any{change.Held, len(w.Writes()), w.Capacity(s)}, []any{"capacity", 0, 43})
				w.Contains(change.Message, "43 ", " are running")

				w.SetCapacity(s, 9)
				w.Run(0, "sync")
				require.Equal(t, []any{w.TargetBounds(s), w.Capacity(s)}, []any{"2..10", 9})
			})
		}
	}
}

func TestMinimumIsRevertedBesideAMaximumThatIsHeld(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.Register(web, "minCapacity: 1", "maxCapacity: 50")
	w.SetCapacity(web, 43)
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "capacity")
	require.Equal(t, []any{w.TargetBounds(web), w.Capacity(web)}, []any{"2..50", 43})
}

func TestOnlyACommitThatLowersTheMaximumSheds(t *testing.T) {
	w := syncedTarget(t, web, 43)
	w.Commit("target.yaml", web.Target(3, 10))
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "capacity")
	require.Equal(t, w.Plan(0, "sync", "--force").Changes[0].Effects, []string{"sheds 33 of the 43 running tasks"})
	w.SetCapacity(web, 43)

	w.Commit("target.yaml", web.Target(3, 8))
	require.Equal(t, w.Plan(0, "sync").Changes[0].Effects, []string{"sheds 35 of the 43 running tasks"})
	require.Equal(t, w.Capacity(web), 8)

	w.SetCapacity(web, 0)
	w.Commit("target.yaml", web.Target(3, 9))
	require.Equal(t, w.Plan(1, "diff").Changes[0].Effects, []string{"raises the running tasks from 0 to 3"})
}

func TestScaleOutBetweenThePlanAndTheWriteIsNotCut(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.Register(web, "minCapacity: 1")
	w.HarnessOf(e2e.AWS).OnNextUpdate(e2e.BeforeRequest, func() { w.SetCapacity(web, 43) })
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "capacity")
	require.Equal(t, []int{len(w.Writes()), w.Capacity(web)}, []int{0, 43})
}

func TestCountThatFailsIsNotZero(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.Register(web, "minCapacity: 1")
	w.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Service: "ecs"})
	change := w.Plan(1, "sync").Changes[0]
	require.Equal(t, []any{change.Held, len(w.Writes())}, []any{"capacity", 0})
	w.Contains(change.Message, "unknown", "DescribeServices: AccessDenied")
}

func TestWhereNothingCanBeCountedOnlyALowerMaximumIsHeld(t *testing.T) {
	w := syncedTarget(t, function, 3)
	w.Register(function, "minCapacity: 1")
	w.Contains(w.Plan(0, "sync").Changes[0].Effects[0], "clamps the units of capacity to between 2 and 10", "current capacity of lambda")

	w.Register(function, "maxCapacity: 50")
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "capacity")
	w.Run(0, "sync", "--force")

	w.Commit("target.yaml", function.Target(2, 6))
	w.Contains(w.Plan(0, "sync").Changes[0].Effects[0], "between 2 and 6, which may shed")
}

func TestSuspendedTargetIsAnIncidentFix(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Sim.SetUnverified(awssim.Unverified{ResetsOmittedFlags: true})
	w.AddTarget(web, 2, 10, 3)
	declared := "suspendedState: {scheduledScalingSuspended: true}"
	r, revision := newRig(w, time.Hour), w.Commit("target.yaml", web.Target(2, 10, declared))
	r.restart()
	w.AwaitSync(revision)

	w.Register(web, "suspendedState: {dynamicScalingInSuspended: true, scheduledScalingSuspended: true}")
	awaitHold(w, web.ID("app-target"), "grace")
	w.Commit("target.yaml", web.Target(2, 12, declared))
	w.Eventually("the commit", func() bool { return w.TargetBounds(web) == "2..12" })
	require.Equal(t, *w.LiveTarget(web).SuspendedState.DynamicScalingInSuspended, true)

	w.Clock.Move(2 * time.Hour)
	w.Eventually("the revert", func() bool { return !*w.LiveTarget(web).SuspendedState.DynamicScalingInSuspended })
	require.Equal(t, *w.LiveTarget(web).SuspendedState.ScheduledScalingSuspended, true)
}

func TestTargetWithNoARNSyncsAndCannotBePaused(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Sim.AddTarget(awssim.Target{ResourceID: web.ResourceID, Dimension: web.Dimension, Min: 2, Max: 6, NoARN: true})
	w.Commit("target.yaml", web.Target(2, 10), "cpu.yaml", web.Policy("cpu", e2e.AppTracking(60)))
	w.Run(0, "sync")
	converged(t, w)
	w.Contains(w.Run(2, "pause", string(web.ID("app-policy", "cpu")), "--reason", "an incident").Stderr, "has no ARN", "March 2023")
	for call := range calls(w, 0) {
		require.Equal(t, strings.Contains(call, "Tag"), false)
	}
}

func TestPauseMovesNoCapacityAndIsRecorded(t *testing.T) {
	w := syncedTarget(t, web, 43)
	id := string(web.ID("app-target"))
	w.Run(0, "pause", id, "--reason", "an incident")
	require.Equal(t, []int{len(w.Writes()), w.Capacity(web)}, []int{0, 43})

	w.Register(web, "minCapacity: 1")
	w.StartInProcess()
	w.Contains(awaitHold(w, policy.ID(id), "paused").Message, "an incident")
	require.Equal(t, len(w.Status().Targets[0].Pauses), 1)
	w.Contains(w.Run(0, "resume", id).Stdout, "service/prod/web")
	w.Eventually("the revert", func() bool { return w.TargetBounds(web) == "2..10" })
	awaitStory(w, []audit.Event{audit.Pause, audit.Resume}, "pause", "resume early")

	for _, malformed := range []string{"aws/app-target/ecs/web", "aws/app-policy/ecs/service/prod/web/cpu", "aws/app-target/ecss/service/prod/web/ecs:service:DesiredCount"} {
		w.Contains(w.Run(2, "pause", malformed, "--reason", "x").Stderr, "ecs/service/prod/web/ecs:service:DesiredCount")
	}
}

func TestNothingIsWrittenWhileAPauseCannotBeRead(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Action: "ListTagsForResource"})
	w.Run(0, "sync")
	w.Commit("target.yaml", web.Target(2, 12))
	w.Contains(w.Plan(2, "sync", "--force").Errors[0], "not known whether it may be written", "ListTagsForResource")
	require.Equal(t, len(w.Writes()), 0)
}

func TestWritesToOneTargetGoInTurnAndAreRetried(t *testing.T) {
	w := syncedTarget(t, web, 3)
	var files []string
	for i := range 6 {
		files = append(files, fmt.Sprint(i, ".yaml"), web.Policy(fmt.Sprint("step-", i), e2e.AppStep(i+1)))
	}
	w.Commit(files...)
	w.Sim.Inject(awssim.Fault{Kind: awssim.ConcurrentUpdate, Action: "PutScalingPolicy", Skip: 2, Times: 2})
	w.Run(0, "sync")
	require.Equal(t, []int{len(w.Writes()), w.AppliedWrites()}, []int{8, 6})
	converged(t, w)
}

func TestRetryDoesNotOverwriteTheUpdateThatItMet(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.PutAppPolicy(web, "cpu", e2e.AppTracking(50))
	w.Commit("cpu.yaml", web.Policy("cpu", e2e.AppTracking(60)))
	w.Sim.Inject(awssim.Fault{Kind: awssim.ConcurrentUpdate, AccessKey: e2e.ProgramKey, Action: "PutScalingPolicy", Times: 1})
	w.HarnessOf(e2e.AWS).OnNextUpdate(e2e.BeforeReply, func() { w.PutAppPolicy(web, "cpu", e2e.AppTracking(85)) })
	require.Equal(t, w.Plan(2, "sync").Changes[0].Outcome, audit.Unknown)
	require.Equal(t, *w.AppPolicy(web, "cpu").TargetTrackingScalingPolicyConfiguration.TargetValue, 85)
}

func TestThrottledAlarmsOfATrackingPolicyAreAPassingFault(t *testing.T) {
	w := syncedTarget(t, orders, 5)
	w.Commit("reads.yaml", orders.Policy("reads", readTracking))
	w.Sim.Inject(awssim.Fault{Kind: awssim.AlarmsThrottled, Action: "PutScalingPolicy", Times: 2})
	require.Equal(t, w.Plan(0, "sync").Changes[0].Outcome, audit.Applied)
	require.Equal(t, len(w.Writes()), 3)
}

func TestMemberThatAWSKeepsIsReportedAndNotSentAgain(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.Sim.SetUnverified(awssim.Unverified{MergesPolicyMembers: true})
	w.PutAppPolicy(web, "cpu", e2e.AppTracking(60, "scaleInCooldown: 0"))
	w.Commit("cpu.yaml", web.Policy("cpu", e2e.AppTracking(60)))
	w.StartInProcess()
	w.Contains(awaitHold(w, web.ID("app-policy", "cpu"), "dropped").Message, "the server kept 0")
	require.Equal(t, len(w.Writes()), 1)
}

func TestChangeOfTypeThatAWSRefusesIsHeld(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.PutAppPolicy(web, "cpu", e2e.AppStep(1))
	w.Commit("cpu.yaml", web.Policy("cpu", e2e.AppTracking(60)))
	change := w.Plan(1, "sync", "--force").Changes[0]
	require.Equal(t, []any{change.Held, len(w.Writes())}, []any{"conflict", 0})
	w.Contains(change.Message, "from StepScaling to TargetTrackingScaling")
}

func TestOneMetricIsTrackedOnceForEachTarget(t *testing.T) {
	w, api := syncedTarget(t, web, 3), e2e.ECSService("api")
	w.AddTarget(api, 1, 5, 1)
	w.Commit("web.yaml", web.Policy("cpu", e2e.AppTracking(60)), "api.yaml", api.Policy("cpu", e2e.AppTracking(60)))
	w.Run(0, "sync")
	w.Commit("web.yaml", web.Policy("processor", e2e.AppTracking(60)))
	w.Run(0, "sync")
	require.Equal(t, sent(w)[2:], []string{"DeleteScalingPolicy", "PutScalingPolicy"})
	w.Commit("second.yaml", web.Policy("second", e2e.AppTracking(50)))
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "conflict")
}

func TestTargetIsPrunedOnlyOnceItHasNoChildren(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.PutAppPolicy(web, "theirs", e2e.AppStep(1))
	w.Commit("target.yaml", "", "group.yaml", e2e.GroupBounds(2, 20))
	change := w.Plan(1, "sync", "--force").Changes[0]
	require.Equal(t, change.Held, "conflict")
	w.Contains(change.Message, string(web.ID("app-policy", "theirs")))

	e2e.Call(w, w.Application().DeleteScalingPolicy, web.Names(), "policyName: theirs")
	w.HarnessOf(e2e.AWS).OnNextUpdate(e2e.BeforeRequest, func() {
		w.PutAction(web, "late", "schedule: rate(1 day)", "scalableTargetAction: {minCapacity: 3}")
	})
	w.Contains(w.Plan(2, "sync").Errors[0], "it has gained", "/late")
	require.Equal(t, []any{len(w.Writes()), w.TargetBounds(web)}, []any{0, "2..10"})
}

func TestDriftInOneBoundOfAnActionIsThatFieldAlone(t *testing.T) {
	w := syncedTarget(t, web, 3)
	const when = "schedule: rate(60 minutes)\nstartTime: 2020-01-01T00:00:00Z\nendTime: 2199-01-01T00:00:00Z\ntimezone: Europe/Berlin"
	w.Commit("hourly.yaml", web.Action("hourly", when, "scalableTargetAction: {minCapacity: 2, maxCapacity: 8}"))
	w.Run(0, "sync")
	before := w.Action(web, "hourly")
	w.PutAction(web, "hourly", strings.Replace(when, "60 minutes", "1 hour", 1), "scalableTargetAction: {minCapacity: 2, maxCapacity: 30}")
	require.Equal(t, fields(w.Plan(0, "sync")), []string{"scalableTargetAction.maxCapacity 30 → 8"})
	after := w.Action(web, "hourly")
	require.Equal(t, []any{*after.StartTime, *after.EndTime, *after.Timezone}, []any{*before.StartTime, *before.EndTime, "Europe/Berlin"})
}

func TestActionsAreRightWhateverAWSDoesWithBoundsAndPastTimes(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.Sim.SetUnverified(awssim.Unverified{KeepsActionBound: true, RefusesPastTimes: true, DropsSpentActions: true})
	w.Unaudited = true // one intent takes several calls here
	const when = "schedule: cron(0 7 * * ? *)\nstartTime: 2020-01-01T00:00:00Z"
	w.Commit("daily.yaml", web.Action("daily", when, "scalableTargetAction: {minCapacity: 2, maxCapacity: 8}"),
		"spent.yaml", web.Action("spent", "schedule: at(2020-01-01T00:00:00)", "scalableTargetAction: {minCapacity: 9}"))
	w.Contains(strings.Join(w.Plan(0, "sync").Warnings, "\n"), "spent: it never ran")
	converged(t, w)

	w.Commit("daily.yaml", web.Action("daily", when, "scalableTargetAction: {maxCapacity: 8}"))
	w.Contains(w.Plan(0, "sync").Changes[0].Effects[0], "deleted and put again")
	require.Equal(t, w.Action(web, "daily").ScalableTargetAction.MinCapacity, nil)
	converged(t, w)

	w.Commit("daily.yaml", web.Action("daily", when, "scalableTargetAction: {minCapacity: 9}"))
	w.Run(0, "sync")
	require.Equal(t, w.Action(web, "daily").ScalableTargetAction.MaxCapacity, nil)
}

func TestBoundThatAnActionHasSetIsInSync(t *testing.T) {
	w := syncedTarget(t, web, 3)
	var clock e2e.Clock
	w.Sim.SetClock(clock.Now)
	w.Sim.FireSchedules()
	hour := time.Now().UTC().Add(2 * time.Hour).Hour()
	w.Commit("morning.yaml", web.Action("morning", fmt.Sprintf("schedule: cron(0 %d * * ? *)", hour), "scalableTargetAction: {minCapacity: 10}"),
		"group.yaml", e2e.GroupBounds(2, 20),
		"early.yaml", e2e.AWSDocument("ScheduledAction", "early", fmt.Sprintf("autoScalingGroupName: web\nrecurrence: 0 %d * * *\nminSize: 10", hour)))
	w.Run(0, "sync")
	clock.Move(3 * time.Hour)
	require.Equal(t, []any{w.TargetBounds(web), w.Capacity(web), *w.Group("web").MinSize}, []any{"10..10", 10, int32(10)})
	converged(t, w)

	w.Register(web, "minCapacity: 7")
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "scheduled")
}

func TestOnlyWhatGitNamesIsReadInTheFewestCalls(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	var documents []string
	for i := range 60 {
		s := e2e.ECSService(fmt.Sprint("s", i))
		w.AddTarget(s, 2, 10, 3)
		w.PutAppPolicy(s, "cpu", e2e.AppTracking(60))
		documents = append(documents, s.Policy("cpu", e2e.AppTracking(60)))
	}
	const targets, policies = "application-autoscaling:DescribeScalableTargets", "application-autoscaling:DescribeScalingPolicies"
	for declared, want := range map[int]map[string]int{1: {targets: 1, policies: 1}, 20: {targets: 1, policies: 6}, 60: {targets: 2, policies: 6}} {
		w.Commit("policies.yaml", strings.Join(documents[:declared], "---\n"))
		before := len(w.Sim.Requests())
		w.Run(0, "diff")
		require.Equal(t, calls(w, before), want)
	}

	// A listing that turns out longer than asking is given up, and not tried on each poll.
	revision := w.Commit("policies.yaml", strings.Join(documents[:3], "---\n"))
	before := len(w.Sim.Requests())
	w.StartInProcess()
	w.AwaitSync(revision)
	w.Eventually("five polls", func() bool { return calls(w, before)[targets] > 5 })
	listed := slices.DeleteFunc(w.Sim.Requests()[before:], func(r awssim.Request) bool {
		return r.Action != "DescribeScalingPolicies" || r.Params.Has("ResourceId")
	})
	require.Equal(t, []int{len(listed), len(calls(w, before))}, []int{2, 2})
}

func TestCommitThatNamesANewTargetDoesNotWaitForAPoll(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.AWS["aws"].(e2e.Map)["interval"] = "1h"
	w.Sim.AddService("prod", "api", 1)
	w.Start()
	w.Eventually("the first poll", func() bool { return w.Status().Targets[0].Reachable })
	w.AwaitSync(w.Commit("api.yaml", e2e.ECSService("api").Target(1, 5), "orders.yaml", orders.Target(1, 50)))
	require.Equal(t, w.AppliedWrites(), 2)
	require.Equal(t, w.Records(audit.Change), nil)
}

func TestDeniedServiceLeavesTheOthersWorking(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.PutAlarm("queue", []string{w.PutAppPolicy(web, "out", e2e.AppStep(1))}, e2e.QueueMetric(100))
	w.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Service: "application-autoscaling"})
	w.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Service: "eks"})
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	result := w.Plan(2, "sync")
	require.Equal(t, []any{result.Targets[0].Unknown, w.CPUTarget()}, []any{1, 60.0})

	imported := w.Run(0, "import", "imported")
	w.Contains(imported.Stdout, "Wrote 2 files", "skipped aws/alarm/queue: its policies cannot be read")
	w.Contains(imported.Stderr, "Application Auto Scaling (ecs, ", "cannot be read with these permissions", "EKS cannot be read with these permissions", "ListClusters")
	w.Run(2, "import", "asked", "--id", "aws/nodegroup")

	w.Sim.ClearFaults()
	w.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Service: "autoscaling"})
	w.Contains(w.Run(0, "import", "others").All(), "Wrote 3 files", "EC2 Auto Scaling cannot be read with these permissions")
}

func TestServiceThatHangsHoldsUpNoRepairInAnother(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	files := []string{"group.yaml", e2e.GroupBounds(2, 20)}
	for i := range 40 {
		s := e2e.ECSService(fmt.Sprint("s", i))
		w.AddTarget(s, 2, 10, 3)
		files = append(files, fmt.Sprint(i, ".yaml"), s.Target(2, 10))
	}
	revision := w.Commit(files...)
	w.StartInProcess()
	w.AwaitSync(revision)
	w.Sim.Inject(awssim.Fault{Kind: awssim.Hang, Service: "ecs"})
	defer w.Sim.ClearFaults()
	for i := range 40 {
		w.Register(e2e.ECSService(fmt.Sprint("s", i)), "minCapacity: 1")
	}
	w.Eventually("the counts to hang", func() bool { return calls(w, 0)["ecs:DescribeServices"] >= 4 })
	w.UpdateGroup(e2e.Operator, "web", "maxSize: 15")
	w.Eventually("the group's repair", func() bool { return *w.Group("web").MaxSize == 20 })
}

func TestActionThatHasYetToStartExplainsNothing(t *testing.T) {
	w := syncedTarget(t, web, 3)
	w.Register(web, "minCapacity: 0", "maxCapacity: 0")
	for _, when := range []string{"schedule: at(2199-01-01T00:00:00)", "schedule: rate(1 day)\nstartTime: 7226582400.0", "schedule: cron(0 7 * * ? 2199)"} {
		w.Commit("later.yaml", web.Action("later", when, "scalableTargetAction: {minCapacity: 0, maxCapacity: 0}"))
		require.Equal(t, last(t, w.Plan(1, "sync").Changes).Held, "scheduled")
	}
	w.Run(0, "sync", "--force")
	require.Equal(t, w.TargetBounds(web), "2..10")
}
