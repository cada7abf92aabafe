package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

// propose edits the repository's work tree as World.Commit does, and commits nothing.
func propose(w *e2e.World, namesAndContents ...string) {
	for i := 0; i < len(namesAndContents); i += 2 {
		if path := w.WriteFile("repo/"+namesAndContents[i], namesAndContents[i+1]); namesAndContents[i+1] == "" {
			w.Must(os.Remove(path))
		}
	}
}

func preview(w *e2e.World, code int, base string, more ...string) syncer.Preview {
	w.T.Helper()
	return e2e.Decode[syncer.Preview](w, w.Run(code, append([]string{"diff", "repo", "--base", base, "-o", "json"}, more...)...))
}

func gitIn(w *e2e.World, args ...string) string {
	w.T.Helper()
	out, err := w.Repo.Git(args...)
	w.Must(err)
	return strings.TrimSpace(out)
}

func TestPullRequestShowsTheSheddingThatAMergeCauses(t *testing.T) {
	e2e.OnEachPlatform(t, func(t *testing.T, w *e2e.World, h e2e.Harness) {
		h.PutBounds(2, 30)
		h.SetLoad(25)
		w.Commit("web.yaml", h.DeclareBounds(2, 30))
		propose(w, "web.yaml", h.DeclareBounds(2, 3))
		change := preview(w, 1, "HEAD").Changes[0]
		require.Equal(t, change.Held, "")
		w.Contains(change.Effects[0], "sheds 22 of the 25 running")

		guess := w.Run(1, "diff", "repo").Stdout
		w.Contains(guess, "cannot tell a commit from drift, or see deletions", "may be held (capacity)", "If a commit made this difference, it is written, and sheds 22", "1 may be held")
		require.Equal(t, len(w.Writes()), 0)
	})
}

func TestCommentOpensWithDangersAndFoldsTheRest(t *testing.T) {
	w := pruning(t, e2e.Kubernetes, e2e.AWS)
	w.Settings["rules"] = []e2e.Map{{"max_change_factor": 20}}
	fleet := func(least int) (manifests string) {
		for i := range 6 {
			manifests += "---\n" + e2e.HPA(fmt.Sprint("fleet-", i), least, 9)
		}
		return manifests
	}
	w.Create("deployments", e2e.Deployment("web", 2, "{requests: {cpu: 250m}}"))
	w.Commit("web.yaml", e2e.HPA("web", 2, 30), "old.yaml", e2e.HPA("old", 1, 2), "typo.yaml", e2e.HPA("typo", 1, 14), "theirs.yaml", e2e.HPA("theirs", 1, 5),
		"fleet.yaml", fleet(1), "cpu.yaml", e2e.CPUPolicy(60), "group.yaml", e2e.GroupBounds(2, 20), "keep.yaml", simplePolicy("keep"),
		"resources.yaml", containerResources("requests: {cpu: 250m}"), "keda.yaml", e2e.ScaledObject("queue", "maxReplicaCount: 5"))
	w.Run(0, "sync")
	w.SetRunning("web", 25)
	w.Edit("hpa/theirs", "spec: {maxReplicas: 4}")
	w.Contains(w.Run(0, "diff", "repo", "--base", "HEAD").Stdout, "No changes: ", "1 unrelated difference", "4 → 5")

	propose(w, "web.yaml", e2e.HPA("web", 2, 3), "old.yaml", "", "typo.yaml", e2e.HPA("typo", 1, 1400), "fleet.yaml", fleet(2), "cpu.yaml", "", "group.yaml", "",
		"resources.yaml", containerResources("requests: {cpu: 500m}"), "keda.yaml", e2e.ScaledObject("queue", "maxReplicaCount: 6"))
	rest := w.Run(1, "diff", "repo", "--base", "HEAD", "-o", "markdown").Stdout
	for _, part := range []string{
		"### scalesync: 8 to update, 2 to delete, 1 held, 1 released", "**Check before merging**", "sheds 22 of the 25 running",
		string(w.HPAID("old")) + ", aws/policy/web/cpu: will be deleted", "restarts the workload", "breaks a rule: maxReplicas would go from 14 to 1400",
		"aws/asg/web leaves Git and stays live", "ScaledObject queue is changed, and scalesync does not manage this kind",
		"| update | 6 resources | minReplicas | 1 | 2 |  |", "| update | " + string(w.HPAID("web")) + " | maxReplicas | 30 | 3 |  |",
		"<details>", "fleet-5, from 1", "<details><summary>1 unrelated difference", string(w.HPAID("theirs")), "</details>",
	} {
		w.Contains(rest, part)
		_, rest, _ = strings.Cut(rest, part)
	}
	plan := preview(w, 1, "HEAD")
	require.Equal(t, []any{plan.Released, plan.Unrelated[0].ID, len(plan.Unrelated)}, []any{[]policy.ID{"aws/asg/web"}, w.HPAID("theirs"), 1})
}

func TestOfflinePlanContactsNothing(t *testing.T) {
	t.Parallel()
	w := e2e.On(t)
	w.Settings = e2e.Map{"rules": []e2e.Map{{"max_change_factor": 3}}, "targets": []e2e.Map{
		{"name": "prod", "prune": true, "kubernetes": e2e.Map{"kubeconfig": "missing"}},
		{"name": "aws", "aws": e2e.Map{"region": "eu-west-1", "endpoint": "http://127.0.0.1:1"}},
		{"name": "gcp", "gcp": e2e.Map{"project": "shop-prod", "token_file": "missing", "endpoint": "http://127.0.0.1:1"}},
	}}
	w.Commit("web.yaml", e2e.HPA("web", 2, 30), "old.yaml", e2e.HPA("old", 1, 2), "cpu.yaml", e2e.CPUPolicy(60), "group.yaml", e2e.GroupBounds(2, 20),
		"gcp.yaml", e2e.Autoscaler(e2e.Zone, "web", e2e.Replicas(2, 10)))
	w.Contains(w.Run(0, "diff", "repo", "--base", "HEAD", "--offline").Stdout, "No changes: 5 resources unchanged", "knows nothing of what is live")

	propose(w, "web.yaml", e2e.HPA("web", 2, 15), "old.yaml", "", "cpu.yaml", "", "group.yaml", e2e.GroupBounds(2, 200), "gcp.yaml", e2e.Autoscaler(e2e.Zone, "web", e2e.Replicas(3, 10)))
	plan := preview(w, 1, "HEAD", "--offline")
	require.Equal(t, outline(plan.Changes), []string{
		"aws/asg/web held rule", "gcp/autoscaler/us-central1-a/web update autoscalingPolicy.minNumReplicas 2 → 3",
		"prod/hpa/default/old delete", "prod/hpa/default/web update maxReplicas 30 → 15",
	})
	require.Equal(t, plan.Released, []policy.ID{"aws/policy/web/cpu"})
	w.Contains(plan.Changes[1].Effects[0], "may shed replicas")
}

func TestBranchThatIsBehindUndoesNothing(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	fork := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	base := w.Commit("web.yaml", e2e.HPA("web", 3, 10), "new.yaml", e2e.HPA("new", 1, 2))
	w.Run(0, "sync")
	gitIn(w, "checkout", "--quiet", "-b", "topic", fork)
	w.Commit("web.yaml", e2e.HPA("web", 2, 12))
	require.Equal(t, outline(preview(w, 1, base).Changes), []string{string(w.HPAID("web")) + " update maxReplicas 10 → 12"})

	w.Commit("web.yaml", e2e.HPA("web", 4, 12))
	w.Contains(preview(w, 2, base).Errors[0], "the result of the merge is unknown")
}

func TestPullRequestCannotLoosenTheRuleThatItBreaks(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	settings := func(most int) string {
		w.Settings["rules"] = []e2e.Map{{"max_at_most": most}}
		return asJSON(w.Settings)
	}
	w.Commit("web.yaml", e2e.GroupBounds(2, 20), "scalesync.yaml", settings(50))
	propose(w, "web.yaml", e2e.GroupBounds(2, 99), "scalesync.yaml", settings(100))
	plan := preview(w, 1, "HEAD", "--config", "repo/scalesync.yaml")
	require.Equal(t, plan.Changes[0].Held, "rule")
	w.Contains(plan.Warnings[0], "uses the base's rules")
}

func TestShallowCheckoutIsToldHowToFetchItsBase(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Commit("web.yaml", e2e.GroupBounds(2, 20))
	trunk := gitIn(w, "branch", "--show-current")
	gitIn(w, "checkout", "--quiet", "-b", "topic")
	w.Commit("web.yaml", e2e.GroupBounds(2, 30))
	clone := filepath.Join(w.Dir, "clone")
	gitIn(w, "clone", "--quiet", "--depth=1", "file://"+w.Repo.Dir, clone)

	message := w.Run(2, "diff", clone, "--base", "origin/"+trunk).Stderr
	w.Contains(message, "as it is shallow")
	_, command, _ := strings.Cut(message, "run: git ")
	gitIn(w, append([]string{"-C", clone}, strings.Fields(command)...)...)
	w.Contains(w.Run(1, "diff", clone, "--base", "origin/"+trunk).Stdout, "→ 30")

	w.Commit("web.yaml", e2e.GroupBounds(2, 31))
	deeper := filepath.Join(w.Dir, "deeper")
	gitIn(w, "clone", "--quiet", "--depth=1", "--no-single-branch", "file://"+w.Repo.Dir, deeper)
	w.Contains(w.Run(2, "diff", deeper, "--base", "origin/"+trunk).Stderr, "too shallow to show where it branched off", "git fetch --unshallow")
	w.Contains(w.Run(2, "diff", clone, "--base", trunk).Stderr, "did you mean --base origin/"+trunk)
	w.Contains(w.Run(2, "diff", clone, "--base", "").Stderr, "--base is empty")
	w.Contains(w.Run(2, "diff", clone, "--offline").Stderr, "needs --base")
	w.Contains(w.Run(2, "diff", "--base", trunk).Stderr, "needs the folder")
}

func TestPlanKnowsWhatAResourceWasBeforeItLeftGit(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Create("deployments", e2e.Deployment("web", 25, "{}"))
	for _, manifest := range []string{e2e.HPA("web", 2, 10), ""} {
		w.Commit("web.yaml", manifest, "keep.yaml", e2e.HPA("keep", 1, 2))
		w.Run(0, "sync")
	}
	propose(w, "web.yaml", e2e.HPA("web", 2, 12))
	planned := outline(preview(w, 1, "HEAD").Changes)
	w.Commit()
	require.Equal(t, planned, []string{string(w.HPAID("web")) + " held capacity"})
	require.Equal(t, planned, outline(w.Plan(1, "sync").Changes))
	require.Equal(t, planned, outline(preview(w, 0, "HEAD").Unrelated))
}

func TestPlanKnowsThatAHeldTypoKeepsADeletedResourceAway(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Settings["rules"] = []e2e.Map{{"max_change_factor": 3}}
	renamed := func(most int) string {
		return strings.Replace(e2e.HPA("old", 2, most), "name: old\n", "name: new\n", 1)
	}
	w.Commit("web.yaml", e2e.HPA("web", 2, 30), "old.yaml", e2e.HPA("old", 2, 30))
	w.Run(0, "sync")
	w.Commit("web.yaml", e2e.HPA("web", 2, 300), "old.yaml", renamed(300))
	w.Run(1, "sync")
	w.Delete("hpa/web")
	w.Delete("hpa/old")
	propose(w, "web.yaml", e2e.HPA("web", 3, 300), "old.yaml", renamed(250))
	planned := outline(preview(w, 1, "HEAD").Changes)
	w.Commit()
	require.Equal(t, planned, []string{string(w.HPAID("new")) + " held rule", string(w.HPAID("web")) + " held rule"})
	require.Equal(t, planned, outline(w.Plan(1, "sync").Changes))
}

func TestPlanShowsTheEarlierDeletionsThatAMergeSetsFree(t *testing.T) {
	t.Parallel()
	web, api := e2e.HPA("web", 2, 10), e2e.HPA("api", 2, 10)
	for name, c := range map[string]struct{ held, proposed []string }{
		"the file that it moved to goes": {[]string{"web.yaml", "", "web.yaml.off", web}, []string{"web.yaml.off", ""}},
		"an unreadable file goes":        {[]string{"web.yaml", "kind: ENC[AES256_GCM,data:YmFy]\n"}, []string{"web.yaml", ""}},
		"the rest come within the limit": {[]string{"web.yaml", "", "api.yaml", ""}, []string{"api.yaml", api}},
	} {
		t.Run(name, func(t *testing.T) {
			w := pruning(t, e2e.Kubernetes)
			w.Kube["prune_limit"] = 1
			w.Commit("web.yaml", web, "api.yaml", api, "keep.yaml", e2e.HPA("keep", 1, 2))
			w.Run(0, "sync")
			gitIn(w, "branch", "behind")
			w.Commit(c.held...)
			w.Commit("keep.yaml", e2e.HPA("keep", 1, 3))
			w.Run(1, "sync")

			base := gitIn(w, "rev-parse", "HEAD")
			gitIn(w, "checkout", "behind")
			require.Equal(t, outline(preview(w, 0, base).Changes), nil)
			gitIn(w, "checkout", "-")

			propose(w, c.proposed...)
			planned := outline(preview(w, 1, base).Changes)
			w.Commit()
			require.Equal(t, planned, outline(w.Plan(0, "sync").Changes))
			require.Equal(t, deletions(w), []string{"web"})
		})
	}
}
