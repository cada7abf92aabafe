package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

func pruning(t *testing.T, platforms ...*e2e.Platform) *e2e.World {
	t.Helper()
	w := newWorld(t, platforms...)
	for _, harness := range w.Harnesses() {
		harness.Target()["prune"] = true
	}
	return w
}

func simplePolicy(name string) string {
	return e2e.AWSDocument("ScalingPolicy", name, "autoScalingGroupName: web", "adjustmentType: ChangeInCapacity", "scalingAdjustment: 1")
}

func TestResourceThatLeavesGitIsReleasedAndStaysLive(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60), "keep.yaml", e2e.HPA("keep", 1, 2))
	w.Start()
	w.AwaitSync(revision)
	w.AwaitSync(w.Commit("web.yaml", "", "cpu.yaml", ""))
	awaitStory(w, []audit.Event{audit.Release}, "release", "release")
	w.Contains(w.Run(0, "status").Stdout, "not in Git: "+string(w.HPAID("web")), "not in Git: aws/policy/web/cpu")

	w.Edit("hpa/web", "spec: {maxReplicas: 15}")
	change := w.AwaitRecord(audit.Change, nil)
	require.Equal(t, []string{change.Fields[0].String(), change.Actor.Name}, []string{"maxReplicas 10 → 15", "kubectl-edit"})
	require.Equal(t, w.Bounds("web"), "2..15")
}

func TestPruningDeletesOnlyWhatWasManagedFromGit(t *testing.T) {
	w := pruning(t, e2e.Kubernetes, e2e.AWS)
	w.Create("hpa", e2e.HPA("foreign", 1, 2))
	w.Run(0, "sync", w.WriteFile("laptop.yaml", e2e.HPA("laptop", 1, 2)))
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "reborn.yaml", e2e.HPA("reborn", 2, 10), "moved.yaml", e2e.HPA("moved", 2, 10),
		"cpu.yaml", e2e.CPUPolicy(60), "morning.yaml", e2e.AWSDocument("ScheduledAction", "morning", e2e.Weekdays(9, false)),
		"group.yaml", e2e.GroupBounds(2, 20))
	w.Run(0, "sync")
	w.Delete("hpa/reborn")
	w.Create("hpa", e2e.HPA("reborn", 2, 10))
	require.Equal(t, len(w.Plan(0, "sync", w.WriteFile("one.yaml", e2e.HPA("moved", 2, 10))).Changes), 0)

	revision := w.Commit("web.yaml", "", "reborn.yaml", "", "cpu.yaml", "", "morning.yaml", "", "group.yaml", "",
		"moved.yaml", "", "elsewhere/moved.yaml", e2e.HPA("moved", 2, 10))
	var deleted []policy.ID
	for _, change := range w.Plan(0, "sync").Changes {
		require.Equal(t, change.Action, policy.Delete)
		deleted = append(deleted, change.ID)
	}
	require.Equal(t, deleted, []policy.ID{w.HPAID("web"), "aws/policy/web/cpu", "aws/schedule/web/morning"})
	require.Equal(t, len(policy.Dig[[]any](w.Get("hpa"), "items")), 4)
	require.Equal(t, last(t, w.Records(audit.Write)).Commits[0].ID, revision)
	converged(t, w)
}

func TestMassDeletionIsHeld(t *testing.T) {
	w := pruning(t, e2e.Kubernetes, e2e.AWS)
	var files, emptied []string
	for i := range 11 {
		hpa, simple := fmt.Sprint("hpa-", i), fmt.Sprint("policy-", i)
		files = append(files, hpa+".yaml", e2e.HPA(hpa, 1, 2), simple+".yaml", simplePolicy(simple))
		emptied = append(emptied, hpa+".yaml", "", simple+".yaml", "")
	}
	revision := w.Commit(append(files, "keep.yaml", e2e.HPA("keep", 1, 2))...)
	w.Start()
	w.AwaitSync(revision)
	w.Commit(emptied...)
	w.Eventually("every deletion to be held", func() bool { return len(w.Records(audit.Hold)) == 22 })
	w.Contains(awaitHold(w, w.HPAID("hpa-0"), "prune-limit").Message, "more than 10 deletions", "sync --force")
	w.Run(1, "sync")

	w.AwaitSync(w.Commit(files...))
	w.Eventually("every hold to end", func() bool { return len(w.Records(audit.HoldEnd)) == 22 })
	require.Equal(t, len(w.Writes()), 23)

	revision = w.Commit(emptied...)
	w.Eventually("every deletion to be held again", func() bool { return len(w.Records(audit.Hold)) == 44 })
	w.Run(0, "sync", "--force", "--id", string(w.HPAID("hpa-3")))
	require.Equal(t, len(w.Plan(1, "sync", "--target", "prod").Changes), 10)
	require.Equal(t, len(policy.Dig[[]any](w.Get("hpa"), "items")), 11)
	w.Run(0, "sync", "--force")
	w.AwaitSync(revision)
	require.Equal(t, len(policy.Dig[[]any](w.Get("hpa"), "items")), 1)
	w.AwaitPolls(2)
	require.Equal(t, len(w.Records(audit.Change)), 0)
}

func TestRenameIsAConflictUnlessTheOldOneIsPrunedFirst(t *testing.T) {
	for _, mode := range []string{"no pruning", "sync", "daemon"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, e2e.Kubernetes, e2e.AWS)
			w.Kube["prune"], w.AWS["prune"] = mode != "no pruning", mode != "no pruning"
			w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60))
			w.Run(0, "sync")
			revision := w.Commit("web.yaml", strings.Replace(e2e.HPA("web", 2, 10), "name: web\n", "name: a-new-name\n", 1),
				"cpu.yaml", e2e.AWSDocument("ScalingPolicy", "a-new-name", e2e.Tracking(60)))
			switch mode {
			case "no pruning":
				changes := w.Plan(1, "sync", "--force").Changes
				require.Equal(t, []string{changes[0].Held, changes[1].Held}, []string{"conflict", "conflict"})
				w.Contains(changes[0].Message+changes[1].Message, string(w.HPAID("web"))+" already scales on Deployment web", "aws/policy/web/cpu already")
				require.Equal(t, len(w.Writes()), 2)
				return
			case "sync":
				w.Run(0, "sync")
			case "daemon":
				w.Start()
				w.AwaitSync(revision)
			}
			kube, aws := w.KubeWrites(), w.AWSWrites()
			require.Equal(t, []string{kube[1].Verb, kube[2].Verb, aws[1].Action, aws[2].Action}, []string{"delete", "create", "DeletePolicy", "PutScalingPolicy"})
			require.Equal(t, len(w.Records(audit.Hold)), 0)
		})
	}
}

func TestOfTwoNewHPAsForOneWorkloadOnlyOneIsCreated(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "twin.yaml", strings.Replace(e2e.HPA("web", 2, 10), "name: web\n", "name: web-twin\n", 1))
	require.Equal(t, w.Plan(1, "diff").Changes[1].Held, "conflict")
	w.Run(1, "sync")
	require.Equal(t, len(w.KubeWrites()), 1)
}

func TestPolicyThatAlarmsPointAtIsNotPruned(t *testing.T) {
	w := pruning(t, e2e.AWS)
	w.Commit("out.yaml", simplePolicy("out"), "cpu.yaml", e2e.CPUPolicy(60))
	w.Contains(w.Run(0, "sync").Stderr, "aws/policy/web/out: no CloudWatch alarm points at this policy")
	w.Sim.AttachAlarm("web", "out", "queue-is-long")
	w.Commit("out.yaml", "")
	change := w.Plan(1, "sync", "--force").Changes[0]
	require.Equal(t, change.Held, "conflict")
	w.Contains(change.Message, "aws/alarm/queue-is-long")
}

func TestMoveBetweenTargetsOfOneClusterDeletesNothing(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	other := e2e.Map{"name": "other", "path": "other", "mode": "enforce", "prune": true, "kubernetes": w.Kube["kubernetes"]}
	w.Only(w.Kube, other).Kube["path"] = "prod"
	revision := w.Commit("prod/web.yaml", e2e.HPA("web", 2, 10), "prod/a.yaml", e2e.HPA("a", 1, 2), "other/b.yaml", e2e.HPA("b", 1, 2))
	w.Start()
	w.AwaitSync(revision)

	w.Commit("prod/web.yaml", "", "other/web.yaml", e2e.HPA("web", 2, 10, "typo: 1"))
	w.Contains(awaitHold(w, w.HPAID("web"), "conflict").Message, "may have moved to target other")
	w.AwaitSync(w.Commit("other/web.yaml", e2e.HPA("web", 2, 10)))
	w.Contains(w.AwaitRecord(audit.Release, nil).Message, "target other declares it")
	require.Equal(t, len(w.KubeWrites()), 3)
}

func TestTargetPointedElsewhereDeletesNothing(t *testing.T) {
	w := pruning(t, e2e.Kubernetes, e2e.AWS)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60), "keep.yaml", e2e.AWSDocument("AutoScalingGroup", "web", "minSize: 2"))
	w.Run(0, "sync")

	elsewhere := &e2e.World{T: t, Cluster: e2e.OwnCluster(t, testenv.ClusterOptions{}), Namespace: w.Namespace}
	elsewhere.Create("/api/v1/namespaces", "metadata: {name: "+w.Namespace+"}")
	elsewhere.Create("hpa", e2e.HPA("web", 2, 10))
	w.Kube["kubernetes"].(e2e.Map)["kubeconfig"] = elsewhere.Cluster.Kubeconfig
	w.Sim.AddIdentity("there", awssim.Identity{ARN: "arn:aws:iam::444455556666:user/there"})
	w.Sim.AddGroup(awssim.Group{Account: "444455556666", Name: "web", MinSize: 2, MaxSize: 20})
	w.PutPolicy("there", "cpu", e2e.Tracking(60))
	w.AWS["aws"].(e2e.Map)["role_arn"] = "arn:aws:iam::444455556666:role/scalesync"

	w.Commit("web.yaml", "", "cpu.yaml", "")
	require.Equal(t, len(w.Plan(0, "sync").Changes), 0)
	require.Equal(t, elsewhere.Bounds("web"), "2..10")
	require.Equal(t, len(w.Records(audit.Release)), 2)
}

func TestPauseBeforeTheDeletionWins(t *testing.T) {
	w := pruning(t, e2e.Kubernetes, e2e.AWS)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60))
	beforeEachPatch(w, sync.OnceFunc(func() { w.HarnessOf(e2e.Kubernetes).MarkPaused(w.HPAID("web"), "2999-01-01T00:00:00Z") }))
	w.Run(0, "sync")
	w.Commit("web.yaml", "")
	require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "paused")
	require.Equal(t, w.Bounds("web"), "2..10")
}

func TestCommitWithNoDocumentsDeletesNothing(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "README.md", "policies")
	w.Run(0, "sync")
	w.Commit("web.yaml", "")
	w.Contains(w.Run(2, "sync", "--force").Stderr, "holds no documents")
	require.Equal(t, w.Bounds("web"), "2..10")
}
