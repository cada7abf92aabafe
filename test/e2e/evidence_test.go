package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func deletions(w *e2e.World) (names []string) {
	for _, write := range w.Writes() {
		if write.Action == policy.Delete {
			names = append(names, write.Ref.Name)
		}
	}
	return names
}

func TestDeletionIsHeldWhileItsFileIsNotUnderstood(t *testing.T) {
	t.Parallel()
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 312\n"
	for name, c := range map[string]struct {
		commit []string
		cause  string
	}{
		"an LFS pointer":            {[]string{"shop/web.yaml", pointer}, "Git LFS pointer"},
		"an encrypted file":         {[]string{"shop/web.yaml", "apiVersion: ENC[AES256_GCM,data:Zm9v]\nkind: ENC[AES256_GCM,data:YmFy]\n"}, "encrypted"},
		"a chart":                   {[]string{"shop/Chart.yaml", "name: shop\n"}, "shop is a Helm chart"},
		"a move into one":           {[]string{"shop/Chart.yaml", "name: shop\n", "shop/web.yaml", "", "shop/templates/web.yaml", "{{ .Values.hpa }}"}, "Helm chart"},
		"a move into another chart": {[]string{"shop/web.yaml", "", "shop/c/Chart.yaml", "name: c\n", "shop/c/templates/hpa.yaml", e2e.HPA("web", 2, 10)}, "shop/c is a Helm chart"},
		"a new chart":               {[]string{"shop/web.yaml", "", "shop/c/Chart.yaml", "name: c\n", "shop/c/templates/hpa.yaml", "kind: HorizontalPodAutoscaler\n{{ .Values.rest }}"}, "shop/c is a Helm chart"},
		"a new extension":           {[]string{"shop/web.yaml", "", "shop/web.yaml.j2", e2e.HPA("web", 2, 10)}, "web.yaml.j2 is neither"},
		"a hidden folder":           {[]string{"shop/web.yaml", "", "shop/.old/web.yaml", e2e.HPA("web", 2, 10)}, "starts with a dot"},
		"an excluded folder":        {[]string{"shop/web.yaml", "", "shop/old/web.yaml", e2e.HPA("web", 2, 10)}, "shop/old is excluded"},
		"a template": {
			[]string{"shop/web.yaml", "{apiVersion: template.openshift.io/v1, kind: Template, objects: [{kind: HorizontalPodAutoscaler, spec: {}}]}"},
			"inside a Template",
		},
		"a kustomization": {
			[]string{"shop/kustomization.yaml", "resources: [map.yaml]\n", "shop/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"},
			"a kustomization that does not use it",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := pruning(t, e2e.Kubernetes)
			w.Kube["exclude"] = []string{"old"}
			w.Commit("shop/web.yaml", e2e.HPA("web", 2, 10), "keep.yaml", e2e.HPA("keep", 1, 2))
			w.Run(0, "sync")
			w.Commit(c.commit...)
			w.Contains(w.Run(1, "diff").Stdout, "held (conflict)", c.cause)
			w.Contains(w.Run(1, "sync", "--force").Stdout, "held (conflict)", c.cause)
			require.Equal(t, deletions(w), nil)

			w.Must(os.RemoveAll(filepath.Join(w.Repo.Dir, "shop")))
			_, err := w.Repo.Git("add", "--all")
			w.Must(err)
			w.Commit("keep.yaml", e2e.HPA("keep", 1, 3))
			w.Run(0, "sync")
			require.Equal(t, deletions(w), []string{"web"})
		})
	}
}

func TestADeclarationIsFollowedApartFromItsFile(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	delete(w.Kube, "path")
	w.Kube["paths"], w.Kube["exclude"] = []string{"k"}, []string{"legacy"}
	hpa := func(name string) string { return e2e.HPA(name, 2, 10) + "\n---\n" }
	other := strings.Repeat("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n", 30)
	w.Commit("k/several.yaml", hpa("kept")+hpa("split")+hpa("strayed")+hpa("dropped"), "k/a.yaml", hpa("merged"), "k/b.yaml", hpa("nested"),
		"k/retired.yaml", hpa("retired"), "k/c.yaml", hpa("replaced"), "k/legacy/all.yaml", other, "staging/all.yaml", hpa("dropped"))
	w.Run(0, "sync")
	w.Commit(
		"k/several.yaml", hpa("kept"), "k/legacy/part.yaml", other+hpa("split"), "elsewhere/part.yaml", other+hpa("strayed"),
		"k/a.yaml", "", "k/legacy/all.yaml", other+hpa("merged"),
		"k/b.yaml", "", "k/wrapper.yaml", "{apiVersion: a.io/v1, kind: Wrapper, objects: [{kind: HorizontalPodAutoscaler, metadata: {name: nested}, spec: {}}]}",
		"k/retired.yaml", "", "docs/retired.md", "The HorizontalPodAutoscaler retired is gone.",
		"k/c.yaml", "", "staging/c.yaml", hpa("unrelated"), "staging/all.yaml", strings.ReplaceAll(hpa("dropped"), "\n", "\r\n"))
	result := w.Run(1, "sync")
	w.Contains(result.Stdout, "its file is or was k/legacy/part.yaml", "its file is or was k/legacy/all.yaml", "its file k/wrapper.yaml", "3 held")
	w.Contains(result.Stderr, "moved to elsewhere/part.yaml")
	require.Equal(t, slices.Sorted(slices.Values(deletions(w))), []string{"dropped", "replaced", "retired"})
}

func TestNothingIsPrunedWhereGitCannotLookForAMove(t *testing.T) {
	t.Parallel()
	for name, cacheIsLost := range map[string]bool{"the cache is lost": true, "only the dry run lacks the commit": false} {
		t.Run(name, func(t *testing.T) {
			w := pruning(t, e2e.Kubernetes)
			w.Kube["exclude"] = []string{"old"}
			first := w.Commit("keep.yaml", e2e.HPA("keep", 1, 2))
			w.Commit("moved.yaml", e2e.HPA("moved", 2, 10), "gone.yaml", e2e.HPA("gone", 2, 10))
			w.Run(0, "sync")
			_, err := w.Repo.Git("reset", "--hard", first)
			w.Must(err)
			w.Commit("old/moved.yaml", e2e.HPA("moved", 2, 10))
			w.Contains(w.Run(1, "diff").All(), "2 to delete", "a sync releases it instead")

			if !cacheIsLost {
				w.Contains(w.Run(1, "sync").Stdout, "old is excluded")
				require.Equal(t, deletions(w), []string{"gone"})
				return
			}
			w.Must(os.RemoveAll(filepath.Join(w.StateDir, "git")))
			w.Contains(w.Run(0, "sync").Stderr, "not pruned, as it may only have moved")
			require.Equal(t, story(w, audit.Release), []string{"release", "release"})
			require.Equal(t, deletions(w), nil)
		})
	}
}

func TestAHeldDeletionIsReleasedWhereGitCannotLookForAMove(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Kube["prune_limit"] = 1
	first := w.Commit("web.yaml", e2e.HPA("web", 2, 10), "api.yaml", e2e.HPA("api", 2, 10), "keep.yaml", e2e.HPA("keep", 1, 2))
	w.Run(0, "sync")
	w.Commit("web.yaml", "", "api.yaml", "")
	w.Run(1, "sync")
	gitIn(w, "reset", "--hard", first)
	w.Commit("web.yaml", "", "web.yaml.off", e2e.HPA("web", 2, 10))
	w.Must(os.RemoveAll(filepath.Join(w.StateDir, "git")))
	w.Contains(w.Run(0, "sync").Stderr, "not pruned, as it may only have moved")
	require.Equal(t, deletions(w), nil)
}

func TestARenderedResourceIsFollowedToAFileThatIsNotListed(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Kube["path"] = "prod"
	hpa := func(name string) string { return e2e.HPA(name, 2, 10) + "\n---\n" }
	const overlay = "namePrefix: eu-\nresources: [../base, all.yaml]\n"
	w.Commit("prod/kustomization.yaml", overlay, "prod/all.yaml", hpa("kept")+hpa("near"),
		"base/kustomization.yaml", "resources: [all.yaml]\n", "base/all.yaml", hpa("shared")+hpa("far")+hpa("staged")+hpa("patched"))
	w.Run(0, "sync")
	w.Commit("prod/all.yaml", hpa("kept"), "prod/part.yaml", hpa("near"),
		"base/all.yaml", hpa("shared")+hpa("patched"), "base/part.yaml", hpa("far"), "staging/part.yaml", hpa("staged"),
		"prod/kustomization.yaml", overlay+"patches: [{path: drop.yaml}]\n",
		"prod/drop.yaml", "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: patched}, $patch: delete}")
	result := w.Run(1, "sync")
	w.Contains(result.Stdout, "its file prod/part.yaml", "1 held")
	w.Contains(result.Stderr, "moved to base/part.yaml, which prod/kustomization.yaml does not use")
	require.Equal(t, slices.Sorted(slices.Values(deletions(w))), []string{"eu-patched", "eu-staged"})
}

func TestWhatHelmHasAdoptedIsNotPruned(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "keep.yaml", e2e.HPA("keep", 1, 2))
	w.Run(0, "sync")
	w.Edit("hpa/web", "metadata: {labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: shop}}")
	w.Commit("web.yaml", "")
	w.Contains(w.Run(1, "sync", "--force").Stdout, "held (conflict): it belongs to the Helm release shop")
	require.Equal(t, deletions(w), nil)
	w.Edit("hpa/web", "metadata: {annotations: {meta.helm.sh/release-name: null}}")
	w.Run(0, "sync")
	require.Equal(t, deletions(w), []string{"web"})
}

func TestDanglingLinkHoldsDeletionsAlsoAfterARestartWithGitDown(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Kube["path"] = "prod"
	w.Commit("base/web.yaml", e2e.HPA("web", 2, 10), "prod/keep.yaml", e2e.HPA("keep", 1, 2))
	w.Must(os.Symlink("../base", filepath.Join(w.Repo.Dir, "prod", "shop")))
	_, err := w.Repo.Git("add", "--all")
	w.Must(err)
	revision := w.Commit("prod/keep.yaml", e2e.HPA("keep", 1, 3))
	daemon := w.Start()
	w.AwaitSync(revision)
	w.Commit("base/web.yaml", "", "bases/web.yaml", e2e.HPA("web", 2, 10))
	w.Contains(awaitHold(w, w.HPAID("web"), "conflict").Message, "prod/shop is a link that leads nowhere")

	daemon.Stop()
	w.Must(os.Rename(w.Repo.Dir, w.Repo.Dir+".away"))
	w.Start()
	awaitHold(w, w.HPAID("web"), "conflict")
	require.Equal(t, deletions(w), nil)
}

func TestSyncIsRefusedWhereTheDaemonWouldPruneAndTheSettingsWouldNot(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "keep.yaml", e2e.HPA("keep", 1, 2))
	w.Run(0, "sync")
	w.Kube["mode"] = "observe"
	w.Start()
	w.Commit("web.yaml", "")
	w.Kube["prune"] = false
	w.Contains(w.Run(2, "sync").Stderr, "has prune true where", "reload the daemon")
	other := w.WriteFile("other.yaml", string(policy.As[json.RawMessage](w.Settings)))
	for _, command := range []string{"sync", "status"} {
		w.Contains(w.Run(2, command, "--config", other).Stderr, "has prune true where")
	}
	require.Equal(t, deletions(w), nil)
}

func TestRemovalFromAFileThatStaysIsEvidence(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	const other = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"
	w.Commit("a.yaml", e2e.HPA("a", 1, 2)+"\n---\n"+other, "b.yaml", e2e.HPA("b", 1, 2), "keep.yaml", e2e.HPA("keep", 1, 2),
		"k/kustomization.yaml", "resources: [c.yaml, map.yaml]", "k/c.yaml", e2e.HPA("c", 1, 2), "k/map.yaml", other)
	w.Run(0, "sync")
	w.Commit("a.yaml", other, "b.yaml", "# kind: HorizontalPodAutoscaler\n", "k/kustomization.yaml", "resources: [map.yaml]")
	w.Run(0, "sync")
	require.Equal(t, len(deletions(w)), 3)
}

func TestChangeOfSettingsReleasesAndNeverPrunes(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]any{"path": "kept", "exclude": []string{"shop"}} {
		t.Run(key, func(t *testing.T) {
			w := pruning(t, e2e.Kubernetes)
			w.Commit("shop/web.yaml", e2e.HPA("web", 2, 10), "kept/keep.yaml", e2e.HPA("keep", 1, 2))
			w.Run(0, "sync")
			w.Kube[key] = value
			// The release must hold also if the first run on the new settings does not reach it.
			w.Run(0, "sync", "--id", string(w.HPAID("keep")))
			w.Contains(w.Run(0, "sync").Stderr, "unmanaged, and not pruned, as the settings changed")
			require.Equal(t, deletions(w), nil)
			require.Equal(t, story(w, audit.Release), []string{"release"})
		})
	}
}

func TestRestoredBackupWritesNothingUntilGitIsReadAndPrunesNothing(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Unaudited = true // the restore takes the later writes out of the log
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "gone.yaml", e2e.HPA("gone", 1, 2))
	w.Run(0, "sync")
	backup := filepath.Join(w.Dir, "backup.db")
	w.Run(0, "audit", "backup", backup)
	w.Contains(w.Run(0, "audit", "report", "--db", "backup.db").Stdout, "scalesync audit verify --db backup.db --head ")
	w.Kube["prune"] = false
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 30), "gone.yaml", "")
	w.Run(0, "sync")
	written := len(w.Writes())

	w.Kube["prune"] = true
	w.Must(os.Rename(backup, filepath.Join(w.StateDir, "audit.db")))
	w.Must(os.Rename(w.Repo.Dir, w.Repo.Dir+".away"))
	w.Start()
	w.Eventually("the cluster to be read, and Git to fail", func() bool {
		status := w.Status()
		return status.Source.Error != "" && status.Targets[0].Reachable
	})
	w.Contains(w.Run(2, "status").Stdout, "prod has accepted no commit")

	w.Must(os.Rename(w.Repo.Dir+".away", w.Repo.Dir))
	w.AwaitSync(revision)
	w.Contains(w.AwaitRecord(audit.Release, nil).Message, "restored from a backup")
	require.Equal(t, len(w.Writes()), written)
}

func TestRemovingAFileAndRevertingThatKeepsTheCapacityGuard(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	w.Create("deployments", e2e.Deployment("web", 3, ""))
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "keep.yaml", e2e.HPA("keep", 1, 2))
	w.Run(0, "sync")
	w.Edit("hpa/web", "spec: {maxReplicas: 50}")
	w.Edit("deployments/web", "spec: {replicas: 43}")
	w.Commit("web.yaml", "")
	w.Run(0, "sync")
	w.Commit("keep.yaml", e2e.HPA("keep", 1, 3))
	w.Run(0, "sync")

	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Contains(w.Run(1, "diff").Stdout, "held (capacity): 43 replicas")
	w.Contains(w.Run(1, "sync").Stdout, "held (capacity): 43 replicas")
	require.Equal(t, w.Get("hpa/web"), nil)
	w.Commit("web.yaml", e2e.HPA("web", 2, 50))
	w.Run(0, "sync")
	require.Equal(t, w.Bounds("web"), "2..50")
}

func TestLastResourceIsRemovedWithTheMarkerThatTheMessageNames(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	const marker = ".scalesync-allow-empty"
	w.Kube["path"] = "prod"
	w.Commit("prod/web.yaml", e2e.HPA("web", 2, 10), "README.md", "policies")
	w.Run(0, "sync")
	w.Commit("prod/web.yaml", "")
	w.Contains(w.Run(2, "sync").Stderr, marker)
	w.Commit("prod/README.md", "none")
	w.Contains(w.Run(2, "sync").Stderr, marker)
	require.Equal(t, deletions(w), nil)
	w.Commit("prod/"+marker, "\n")
	w.Run(0, "sync")
	require.Equal(t, deletions(w), []string{"web"})
	w.Run(0, "validate", filepath.Join(w.Repo.Dir, "prod"))
}

func TestPrunedResourceStaysInSightUntilItsFinalizersAreDone(t *testing.T) {
	w := pruning(t, e2e.Kubernetes)
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10), "keep.yaml", e2e.HPA("keep", 1, 2))
	w.Start()
	w.AwaitSync(revision)
	w.Edit("hpa/web", "metadata: {finalizers: [example.com/hold]}")
	w.Edit("hpa/web", "spec: {minReplicas: 1}")
	w.AwaitBounds("web", "2..10") // so the daemon has seen the finalizer

	revision = w.Commit("web.yaml", strings.Replace(e2e.HPA("web", 2, 10), "name: web", "name: new", 1))
	w.Eventually("the deletion to wait", func() bool { return strings.Contains(w.Standing(w.HPAID("web")).Message, "finalizers") })
	w.Contains(w.Run(1, "status").Stdout, "it waits for "+string(w.HPAID("web")))
	require.Equal(t, w.Get("hpa/new"), nil)
	w.Edit("hpa/web", "metadata: {finalizers: null}")
	w.AwaitSync(revision)
	require.Equal(t, w.Bounds("new"), "2..10")
}
