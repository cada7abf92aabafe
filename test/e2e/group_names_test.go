package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// shopDocuments declares the bounds and a policy of the group that answers to a name.
func shopDocuments(name string, most int) string {
	return strings.ReplaceAll(e2e.GroupBounds(2, most)+"---\n"+e2e.SimplePolicy("out", 1), ": web", ": "+name)
}

// taggedWorld has the group "shop-1", whose Name tag is "shop", declared by a name and in sync.
func taggedWorld(t *testing.T, name string) *e2e.World {
	t.Helper()
	w := pruning(t, e2e.AWS)
	w.AWS["aws"].(e2e.Map)["group_name_tag"] = "Name"
	w.AddNamedGroup("shop-1", "shop", 2, 20)
	w.Commit("shop.yaml", shopDocuments(name, 20))
	w.Run(0, "sync")
	return w
}

func deleteGroup(w *e2e.World, name string) {
	e2e.Call(w, w.Scaling(e2e.Operator).DeleteAutoScalingGroup, "forceDelete: true", "autoScalingGroupName: "+name)
}

func TestIDsHistoryAndPoliciesFollowATagToItsSuccessor(t *testing.T) {
	w := taggedWorld(t, "shop")
	w.StartInProcess()
	w.AddNamedGroup("shop-2", "shop", 2, 15)
	for _, id := range []policy.ID{"aws/asg/shop", "aws/policy/shop/out"} {
		w.Contains(awaitHold(w, id, "conflict").Message, "shop-1 and shop-2")
	}
	w.Contains(w.Run(2, "pause", "aws/asg/shop", "--reason", "x").Stderr, "shop-1 and shop-2")
	require.Equal(t, []int{len(w.Writes()), len(w.Records(audit.Drift))}, []int{1, 0})

	deleteGroup(w, "shop-1")
	w.Eventually("the successor to be as Git says", func() bool { return *w.Group("shop-2").MaxSize == 20 && w.Policy("shop-2", "out") != nil })
	drift := w.AwaitRecord(audit.Drift, func(r audit.Record) bool { return r.ID == "aws/asg/shop" })
	require.Equal(t, drift.Fields[0].String(), "maxSize 20 → 15")
	require.Equal(t, w.Records(audit.Change), nil)
}

func TestGroupNamedAsAnothersTagIsAConflict(t *testing.T) {
	w := taggedWorld(t, "shop")
	w.AddNamedGroup("shop", "something else", 0, 5)
	w.Commit("shop.yaml", "", "web.yaml", e2e.GroupBounds(2, 20))
	result := w.Plan(1, "sync", "--force")
	require.Equal(t, []any{len(result.Changes), result.Changes[0].Held, len(w.Writes())}, []any{1, "conflict", 1})

	w.Commit("shop.yaml", shopDocuments("shop-1", 30))
	w.Run(1, "sync")
	require.Equal(t, *w.Group("shop-1").MaxSize, 30)
}

func TestChangingBetweenTheNameAndTheTagPrunesNothing(t *testing.T) {
	w := taggedWorld(t, "shop-1")
	w.StartInProcess()
	for i, name := range []string{"shop", "shop-1"} {
		w.AwaitSync(w.Commit("shop.yaml", shopDocuments(name, 20)))
		// A release is no difference, so it may be recorded after all is in sync.
		w.Eventually("the old names to be released", func() bool { return len(w.Records(audit.Release)) == 2*(i+1) })
		require.Equal(t, w.Status().Targets[0].Undeclared, []policy.ID{})
	}
	require.Equal(t, len(w.Writes()), 1)

	w.AwaitSync(w.Commit("shop.yaml", "", "web.yaml", e2e.GroupBounds(2, 20)))
	w.AwaitPolls(2)
	require.Equal(t, sent(w), []string{"PutScalingPolicy", "DeletePolicy"})
	require.Equal(t, w.Records(audit.Change), nil)
}

func TestSlipInTheNewNamePrunesNothing(t *testing.T) {
	w := taggedWorld(t, "shop-1")
	w.Commit("shop.yaml", shopDocuments("shpo", 20))
	w.Contains(w.Plan(2, "sync", "--force").Changes[0].Message, "aws/policy/shpo/out may be meant to take its place")
	require.Equal(t, len(w.Writes()), 1)
}

func TestResourceDeclaredByBothNamesIsHeld(t *testing.T) {
	w := taggedWorld(t, "shop")
	w.Commit("twice.yaml", shopDocuments("shop-1", 30))
	change := w.Plan(1, "sync", "--force").Changes[0]
	require.Equal(t, []any{change.Held, *w.Group("shop-1").MaxSize}, []any{"conflict", int32(20)})
	w.Contains(change.Message, "aws/asg/shop too")
}

func TestGroupReplacedDuringAWriteIsLeftAlone(t *testing.T) {
	w := taggedWorld(t, "shop")
	w.Commit("more.yaml", strings.Replace(e2e.SimplePolicy("more", 5), ": web", ": shop", 1))
	w.HarnessOf(e2e.AWS).OnNextUpdate(e2e.BeforeRequest, func() {
		deleteGroup(w, "shop-1")
		w.AddNamedGroup("shop-2", "shop", 2, 20)
	})
	w.Contains(w.Plan(2, "sync").Errors[0], "now stands for the group shop-2")
	require.Equal(t, len(w.Writes()), 1)
}

func TestImportPauseAndAlarmsGoByTheTag(t *testing.T) {
	w := taggedWorld(t, "shop")
	w.Unaudited = true // the invariant knows an alarm's policies by their groups' real names only
	for _, name := range []string{"shop", "shop-1"} {
		w.Commit("queue.yaml", e2e.QueueAlarm("policy/"+name+"/out", 100))
		w.Run(0, "sync")
	}
	require.Equal(t, sent(w), []string{"PutScalingPolicy", "PutMetricAlarm"})
	w.Contains(w.Run(0, "import", "imported", "-o", "json").Stdout, `"aws/asg/shop"`, `"aws/policy/shop/out"`)
	require.Equal(t, w.Plan(0, "diff", "imported").Targets[0].InSync, 4)

	w.Commit("queue.yaml", e2e.QueueAlarm("policy/shop/out", 200))
	w.AddNamedGroup("shop-2", "shop", 2, 20)
	require.Equal(t, w.Plan(1, "sync", "--id", "aws/alarm").Changes[0].Held, "conflict")
	deleteGroup(w, "shop-1")
	w.Contains(w.Run(0, "pause", "aws/policy/shop/out", "--reason", "x").Stdout, "shop-2")
	w.Run(1, "sync")
	w.Run(0, "resume", "aws/asg/shop")
	w.Run(0, "sync")
	require.Equal(t, w.Alarm("queue").AlarmActions, []string{*w.Policy("shop-2", "out").PolicyARN})
}

func TestCloudTrailNamesWhoChangedATaggedGroup(t *testing.T) {
	w := taggedWorld(t, "shop")
	w.Start()
	awaitTrail(w, time.Now())
	w.UpdateGroup("visitor", "shop-1", "maxSize: 15")
	drift := w.AwaitRecord(audit.Drift, hasSuspects)
	require.Equal(t, []string{string(drift.ID), drift.Actor.Name}, []string{"aws/asg/shop", "arn:aws:iam::111122223333:user/visitor"})
}
