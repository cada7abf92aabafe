package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// syncedNodeGroup returns a world with a node group of 1 to 10 nodes, and its Auto Scaling group.
func syncedNodeGroup(t *testing.T, desired int) (w *e2e.World, group string) {
	t.Helper()
	w = newWorld(t, e2e.AWS)
	group = w.Sim.AddNodeGroup(awssim.NodeGroup{Cluster: "prod", Name: "general", MinSize: 1, MaxSize: 10, DesiredSize: desired})
	w.Commit("nodes.yaml", e2e.NodeGroupBounds(1, 10))
	w.Run(0, "sync")
	return w, group
}

func TestDesiredSizeIsSentOnlyWhereARaisedMinimumNeedsIt(t *testing.T) {
	w, _ := syncedNodeGroup(t, 1)
	w.Commit("nodes.yaml", e2e.NodeGroupBounds(2, 10))
	require.Equal(t, fields(w.Plan(0, "sync")), []string{"minSize 1 → 2", "desiredSize 1 → 2"})
	require.Equal(t, w.NodeGroupSizes(), "2..2..10")
	converged(t, w)

	w.UpdateNodeGroup("desiredSize: 6")
	w.Commit("nodes.yaml", e2e.NodeGroupBounds(4, 8))
	require.Equal(t, fields(w.Plan(0, "sync")), []string{"maxSize 10 → 8", "minSize 2 → 4"})
	require.Equal(t, w.NodeGroupSizes(), "4..6..8")
}

func TestAdoptLeavesDesiredSizeOutOfTheFile(t *testing.T) {
	w, _ := syncedNodeGroup(t, 1)
	w.UpdateNodeGroup("minSize: 0, desiredSize: 0")
	w.Run(0, "adopt", "repo", string(e2e.NodeGroupID))
	content, err := os.ReadFile(w.Repo.Dir + "/nodes.yaml")
	w.Must(err)
	require.Equal(t, string(content), e2e.NodeGroupBounds(0, 10))
}

func TestDesiredSizeIsNeverLoweredThoughEKSLags(t *testing.T) {
	w, group := syncedNodeGroup(t, 1)
	w.Sim.SetUnverified(awssim.Unverified{DesiredSizeLags: true})
	w.UpdateGroup(e2e.Operator, group, "desiredCapacity: 7")

	w.Commit("nodes.yaml", e2e.NodeGroupBounds(1, 5))
	change := w.Plan(1, "sync", "--force").Changes[0]
	require.Equal(t, []any{change.Held, len(w.Writes())}, []any{"capacity", 0})
	w.Contains(change.Message, "7 nodes are running")

	w.Commit("nodes.yaml", e2e.NodeGroupBounds(3, 10))
	require.Equal(t, fields(w.Plan(0, "sync")), []string{"minSize 1 → 3", "desiredSize 1 → 7"})
	require.Equal(t, *w.Group(group).DesiredCapacity, 7)
}

func TestNothingIsWrittenToANodeGroupThatRunsAboveItsMaximum(t *testing.T) {
	w, group := syncedNodeGroup(t, 2)
	w.Sim.SetUnverified(awssim.Unverified{DesiredSizeLags: true})
	w.UpdateGroup(e2e.Operator, group, "maxSize: 30", "desiredCapacity: 25")
	for _, bounds := range [][2]int{{0, 10}, {3, 12}} {
		w.Commit("nodes.yaml", e2e.NodeGroupBounds(bounds[0], bounds[1]))
		require.Equal(t, []any{w.Plan(1, "sync", "--force").Changes[0].Held, len(w.Writes())}, []any{"capacity", 0})
	}
	w.Commit("nodes.yaml", e2e.NodeGroupBounds(3, 30))
	w.Run(0, "sync")
	require.Equal(t, *w.Group(group).DesiredCapacity, 25)
}

func TestGroupBehindANodeGroupIsNotWritten(t *testing.T) {
	w, group := syncedNodeGroup(t, 1)
	w.Commit("group.yaml", strings.Replace(e2e.GroupBounds(2, 20), "name: web", "name: "+group, 1))
	require.Equal(t, []any{w.Plan(1, "sync", "--force").Changes[0].Held, len(w.Writes())}, []any{"owner", 0})
}

func TestSyncFollowsAnUpdateToItsEnd(t *testing.T) {
	w, _ := syncedNodeGroup(t, 1)
	w.Sim.SetUpdateDuration(3 * time.Second)
	w.Commit("nodes.yaml", e2e.NodeGroupBounds(1, 20))
	require.Equal(t, w.Plan(0, "sync").Changes[0].Outcome, audit.Applied)

	for _, duration := range []time.Duration{3 * time.Second, 0} {
		w.Sim.SetUpdateDuration(duration)
		w.Sim.FailNextUpdate("the group is gone")
		w.Commit("nodes.yaml", e2e.NodeGroupBounds(1, 30))
		change := w.Plan(2, "sync").Changes[0]
		require.Equal(t, change.Outcome, audit.Failed)
		w.Contains(change.Error, "the group is gone")
	}
	require.Equal(t, []any{len(w.Writes()), w.NodeGroupSizes()}, []any{3, "1..1..20"})
}

func TestUpdateThatOutlastsARestartIsNotSentAgain(t *testing.T) {
	w, _ := syncedNodeGroup(t, 1)
	var clock e2e.Clock
	w.Sim.SetClock(clock.Now)
	w.Sim.SetUpdateDuration(time.Hour)
	r, revision := newRig(w, 0), w.Commit("nodes.yaml", e2e.NodeGroupBounds(1, 20))
	for range 2 {
		r.restart()
		w.Eventually("the update to be followed", func() bool { return strings.Contains(w.Standing(e2e.NodeGroupID).Message, "still running") })
	}
	clock.Move(2 * time.Hour)
	w.AwaitSync(revision)
	require.Equal(t, []any{len(w.Writes()), w.Records(audit.Write)[0].Outcome}, []any{1, audit.Applied})
}

func TestWriteWaitsForSomeoneElsesUpdate(t *testing.T) {
	w, _ := syncedNodeGroup(t, 1)
	w.Sim.SetUpdateDuration(time.Hour)
	w.UpdateNodeGroup("desiredSize: 3")
	w.Commit("nodes.yaml", e2e.NodeGroupBounds(2, 10))
	w.Contains(w.Plan(2, "sync").Errors[0], "waits for EKS", "UPDATING")
	require.Equal(t, len(w.Writes()), 0)
}
