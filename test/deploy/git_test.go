package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestAnOldGitIsNamedUntilItIsUpgraded(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	revision := w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	old := filepath.Join(w.Dir, "git")
	run(t, nil, "install", w.WriteFile("script", "#!/bin/sh\necho git version 2.30.2\n"), old)
	w.Env = []string{"PATH=" + w.Dir + ":" + os.Getenv("PATH")}
	const cause = "needs Git 2.34 or later, and the git on PATH is 2.30.2"

	blocked := doctor(w, 2, "blocked")
	require.Equal(t, len(blocked), 1)
	w.Contains(blocked[0].Problem, cause)
	require.Equal(t, strings.Contains(blocked[0].Mend, "source.url"), false)

	d := w.Start()
	w.Contains(w.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapGit }).Message, cause)
	awaitLog(w, d, cause, 1)
	w.Contains(w.Try("status").All(), cause)
	w.Must(os.Remove(old))
	w.AwaitSync(revision)
}

func TestAnOldGitThatCanFetchOnlyWarns(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	program, err := exec.LookPath("git")
	w.Must(err)
	script := "#!/bin/sh\n[ \"$1\" = version ] && echo git version 2.30.2 || exec " + program + " \"$@\"\n"
	run(t, nil, "install", w.WriteFile("script", script), filepath.Join(w.Dir, "git"))
	w.Env = []string{"PATH=" + w.Dir + ":" + os.Getenv("PATH")}
	w.Contains(w.Run(0, "doctor").Stdout, "needs Git 2.34 or later, and the git on PATH is 2.30.2")
	w.Run(0, "sync")
	require.Equal(t, w.CPUTarget(), 60)
}

func TestDoctorBlamesNoSourceForItsOwnCache(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	for _, home := range []string{"", w.WriteFile("file", "")} {
		w.Env = []string{"HOME=" + home}
		blocked := doctor(w, 2, "blocked")
		require.Equal(t, len(blocked), 1)
		w.Contains(blocked[0].Problem, "the Git cache cannot be written")
		w.Contains(blocked[0].Mend, "XDG_CACHE_HOME")
		require.Equal(t, strings.Contains(blocked[0].Mend, "source.url"), false)
	}
}

func TestCommandsInAnotherUsersCheckout(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	w := newWorld(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10), "kustomization.yaml", "resources: [web.yaml]\n")
	w.Create("hpa", e2e.HPA("web", 2, 12))
	run(t, nil, "chown", "-R", "12345", w.Repo.Dir)
	if exec.Command("git", "-C", w.Repo.Dir, "status").Run() == nil {
		t.Skip("this Git does not look at owners")
	}
	inCheckout := func(args ...string) e2e.Result {
		cmd := w.Command(append(args, "--config", filepath.Join(w.Dir, "scalesync.yaml"))...)
		cmd.Dir = w.Repo.Dir
		return w.Finish(cmd)
	}

	// The first reads it as the source, and the second reads only its files.
	w.Contains(w.Run(1, "diff").Stdout, "maxReplicas")
	w.Contains(w.Run(1, "diff", w.Repo.Dir).Stdout, "maxReplicas")

	var remedy string
	for _, args := range [][]string{{"diff", ".", "--base", "HEAD"}, {"init", "--dry-run"}, {"adopt", ".", "prod"}, {"status", "--revision", "HEAD"}} {
		result := inCheckout(args...)
		w.Contains(result.All(), "the checkout "+w.Repo.Dir+" belongs to another user")
		require.Equal(t, result.Code, 2)
		_, remedy, _ = strings.Cut(result.All(), "first run: ")
	}
	require.Equal(t, read(t, w.Repo.Dir+"/web.yaml"), e2e.HPA("web", 2, 10))

	w.Env = []string{"GIT_CONFIG_GLOBAL=" + filepath.Join(w.Dir, "gitconfig")}
	run(t, w.Env, "sh", "-c", remedy)
	require.Equal(t, inCheckout("adopt", ".", "prod").Code, 0)
	require.Equal(t, read(t, w.Repo.Dir+"/web.yaml"), e2e.HPA("web", 2, 12))
}
