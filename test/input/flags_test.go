package input

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func TestNoFlagIsPassedOver(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Start()
	w.AwaitSync(revision)
	w.WriteFile("other.yaml", "{state_dir: state, source: {url: elsewhere}}")
	w.WriteFile("staging.yaml", "{state_dir: state, targets: [{name: staging, kubernetes: {kubeconfig: none}}]}")
	w.WriteFile("finder.yaml", "{state_dir: state}")
	w.WriteFile("drafts/bad.yaml", e2e.HPA("web", 5, 1))
	for _, c := range []struct {
		variable, command string
		code              int
		says              string
	}{
		{"", "status --source-ref next", 2, `--source-ref has "next"`},
		{"", "status --source-url elsewhere", 2, "its source.url is"},
		{"", "status --source-url repo", 0, "Everything is as Git says"},
		{"", "sync --source-ref next", 2, "it has no source.ref set, so follows the remote's default branch, where --source-ref"},
		{"SCALESYNC_SOURCE_REF=next", "status", 2, "SCALESYNC_SOURCE_REF"},
		{"SCALESYNC_SOURCE_REF=next", "sync", 2, "SCALESYNC_SOURCE_REF"},
		{"SCALESYNC_SOURCE_VERIFY_GPG_KEYS=keys.asc", "sync", 2, "it has no source.verify.gpg_keys set, where"},
		{"SCALESYNC_SOURCE_URL=" + w.Repo.Dir, "sync", 0, "in sync"},
		{"", "sync --config other.yaml", 2, "where --config has"},
		{"", "sync --config staging.yaml", 2, "has no target staging"},
		{"", "status --config finder.yaml", 0, "Everything is as Git says"},
		{"", "diff repo --source-ref next", 2, "--source-ref would have no effect"},
		{"SCALESYNC_SOURCE_REF=next", "diff repo", 0, "in sync"},
		{"", "sync --target=", 2, "--target is empty"},
		{"", "audit verify --head=", 2, "--head is empty"},
		{"", "audit log --db=", 0, "--db is empty"},
		{"", "sync --source-ref=", 0, "--source-ref is empty, so its default is used"},
		{"", "audit log --db copy.db --state-dir state", 2, "--state-dir has no effect on a command with --db"},
		{"", "audit log --follow --until 1h", 2, "cannot take --until"},
		{"", "doctor --id prod/hpa/nowhere", 1, "nothing is declared under prod/hpa/nowhere"},
		{"", "import out --id prod/hpa --id prod/deployment", 0, "nothing to import under prod/deployment"},
		{"", "validate repo --config other.yaml", 0, "--config has no effect on validate"},
		{"", "validate repo/web.yaml drafts/bad.yaml --exclude drafts", 0, "is skipped"},
		{"SCALESYNC_ALLOW_SYNC=anyone", "run", 2, "SCALESYNC_ALLOW_SYNC"},
	} {
		cmd := w.Command(strings.Fields(c.command)...)
		cmd.Env = append(cmd.Env, strings.Fields(c.variable)...)
		if result := w.Finish(cmd); result.Code != c.code || !strings.Contains(result.All(), c.says) {
			t.Errorf("%s %s exited %d, want %d and %q:\n%s", c.variable, c.command, result.Code, c.code, c.says, result.All())
		}
	}
}
