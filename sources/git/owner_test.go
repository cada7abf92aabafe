package git

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// giveAway makes a folder another user's.
func giveAway(t *testing.T, dir string) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	execute(t, dir, "chown", "-R", "12345", ".")
}

func TestFetchFromAnotherUsersRepository(t *testing.T) {
	o := newOrigin(t)
	sha := o.commit("first", "a.yaml", "a")
	dir := t.TempDir()
	odd := filepath.Join(dir, `it's "$odd" \ #1`)
	o.git("clone", ".", odd)
	o.git("clone", "--bare", ".", dir+"/bare.git")
	o.git("clone", ".", dir+"/with space")
	o.git("worktree", "add", dir+"/linked")
	check(t, os.Symlink(odd, dir+"/link"))
	giveAway(t, dir)
	giveAway(t, o.dir)
	t.Chdir(dir)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)

	for _, url := range []string{odd, odd + "/", odd + "/.git", dir + "/bare.git", dir + "/bare", dir + "/link", dir + "/linked", "bare.git", "file://" + dir + "/with%20space"} {
		for _, ref := range []string{"", sha[:8]} {
			wantFetch(t, New(Options{URL: url, Ref: ref, CacheDir: t.TempDir()}), sha)
		}
	}
	if left, _ := filepath.Glob(temporary + "/scalesync-*"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestFetchRunsNothingThatAnotherUsersRepositoryNames(t *testing.T) {
	o := newOrigin(t)
	sha := o.commit("first", "a.yaml", "a")
	mark := filepath.Join(t.TempDir(), "ran")
	program := writeScript(t, filepath.Join(t.TempDir(), "program"), "touch "+mark)
	for _, key := range []string{"uploadpack.packObjectsHook", "core.fsmonitor", "core.alternateRefsCommand", "core.sshCommand", "core.pager", "pager.upload-pack"} {
		o.git("config", key, program)
	}
	for _, hook := range []string{"reference-transaction", "post-update", "pre-auto-gc", "post-checkout"} {
		writeScript(t, filepath.Join(o.dir, ".git/hooks", hook), program)
	}
	giveAway(t, o.dir)
	wantFetch(t, o.open(""), sha)
	if _, err := os.Stat(mark); err == nil {
		t.Error("the repository's program ran")
	}
}

func TestAnotherUsersCheckoutIsRefusedWithItsRemedy(t *testing.T) {
	o := newOrigin(t)
	sha := o.commit("first", "a.yaml", "a")
	giveAway(t, o.dir)
	if exec.Command("git", "-C", o.dir, "status").Run() == nil {
		t.Skip("this Git does not look at owners")
	}
	// A fetch from it earns it no trust.
	wantFetch(t, o.open(""), sha)
	checkout := OpenCheckout(o.dir)
	_, err := checkout.Resolve(t.Context(), "HEAD")
	wantError(t, err, "safe.directory '"+o.dir+"'")
	if err := checkout.CheckOwner(t.Context()); !errors.Is(err, ErrOtherOwner) {
		t.Errorf("CheckOwner() = %v", err)
	}
	check(t, OpenCheckout(t.TempDir()).CheckOwner(t.Context()))
}

func TestGitMustBeNewEnough(t *testing.T) {
	o := newOrigin(t)
	sha := o.commit("first", "a.yaml", "a")
	program, err := exec.LookPath("git")
	check(t, err)
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	claim := func(version string) {
		writeScript(t, bin+"/git", `[ "$1" = version ] && echo "git version `+version+`" && exit; exec `+program+` "$@"`)
	}

	r := o.open("")
	_, err = r.Fetch(t.Context())
	wantError(t, err, "needs Git 2.34 or later, and there is no git on PATH")
	for _, version := range []string{"1.99.0", "2.9.5", "2.33.8"} {
		claim(version)
		wantFetch(t, r, sha)
		_, err = o.open("missing").Fetch(t.Context())
		wantError(t, err, "needs Git 2.34 or later, and the git on PATH is "+version)
		wantError(t, err, `no branch or tag "missing"`)
		_, err = OpenCheckout(o.dir).Resolve(t.Context(), "HEAD")
		wantError(t, err, "needs Git 2.34")
	}
	for _, version := range []string{"2.34.0", "2.39.5 (Apple Git-154)", "3.0.0", "unknown"} {
		claim(version)
		check(t, CheckVersion(t.Context()))
	}
}
