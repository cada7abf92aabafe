package input

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestAdoptLeavesACommitThatIsNotYetApplied(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	requireFile := func(name, want string) {
		t.Helper()
		content, err := os.ReadFile(filepath.Join(w.Repo.Dir, name))
		w.Must(err)
		require.Equal(t, string(content), want)
	}
	adopt := func(args ...string) e2e.Result {
		t.Helper()
		return w.Run(0, append([]string{"adopt", "repo", "prod", "--state-dir", "no-history"}, args...)...)
	}
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Run(0, "sync")

	w.WriteFile("repo/web.yaml", e2e.HPA("web", 2, 20))
	w.Contains(adopt().Stderr, "maxReplicas is left as it is", "an edit that is not committed")
	requireFile("web.yaml", e2e.HPA("web", 2, 20))

	// Two commits wait, one of which moves the file, and another field has drifted.
	first := w.Commit("web.yaml", "", "shop/web.yaml", e2e.HPA("web", 2, 20))
	w.Commit("shop/web.yaml", e2e.HPA("web", 2, 30))
	w.Edit("hpa/web", "spec: {minReplicas: 4}")
	w.Contains(adopt().Stderr, "its live value, 10, is what Git declared before commit "+first[:7], "adopt --force")
	requireFile("shop/web.yaml", e2e.HPA("web", 4, 30))

	_, err := w.Repo.Git("clone", "--depth=1", "file://"+w.Repo.Dir, filepath.Join(w.Dir, "shallow"))
	w.Must(err)
	w.Contains(w.Run(0, "adopt", "shallow", "prod", "--state-dir", "no-history").Stderr, "the checkout is shallow")

	adopt("--force")
	requireFile("shop/web.yaml", e2e.HPA("web", 4, 10))

	// Once the history shows that 30 was live, a return to 10 is drift.
	w.Commit("shop/web.yaml", e2e.HPA("web", 4, 30))
	w.Run(0, "sync")
	w.Edit("hpa/web", "spec: {maxReplicas: 10}")
	w.Run(0, "adopt", "repo", "prod")
	requireFile("shop/web.yaml", e2e.HPA("web", 4, 10))
}
