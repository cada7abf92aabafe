//go:build linux

package faults

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

const gitUser, gitPassword = "dummy-token-user", "dummy-git-password"

// gitServer serves the scene's repository over HTTP, to those with the password.
type gitServer struct {
	*httptest.Server
	// fault, if set, answers in its place.
	fault atomic.Pointer[http.HandlerFunc]
}

func serveGit(s *scene) *gitServer {
	git, err := exec.LookPath("git")
	s.Must(err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{"GIT_PROJECT_ROOT=" + s.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	g := &gitServer{}
	g.Server = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != gitPassword {
			reply.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			reply.WriteHeader(http.StatusUnauthorized)
		} else if fault := g.fault.Load(); fault != nil {
			(*fault)(reply, r)
		} else {
			backend.ServeHTTP(reply, r)
		}
	}))
	s.T.Cleanup(g.Close)
	s.source()["url"] = fmt.Sprintf("http://%s:%s@%s/repo", gitUser, gitPassword, g.Listener.Addr())
	return g
}

func (g *gitServer) fail(fault http.HandlerFunc) { g.fault.Store(&fault) }

func (s *scene) source() e2e.Map { return s.Settings["source"].(e2e.Map) }

func (s *scene) git(args ...string) {
	s.T.Helper()
	_, err := s.Repo.Git(args...)
	s.Must(err)
}

// requireLastGoodEnforced requires that an edit is reverted, and nothing is pruned.
func (s *scene) requireLastGoodEnforced(revision string) {
	s.T.Helper()
	s.Put("web", 15)
	s.awaitRepair("web")
	require.Equal(s.T, s.Status().Targets[0].Revision, revision)
	require.Equal(s.T, s.Value("old"), 10)
}

func (s *scene) restart() {
	s.T.Helper()
	s.daemon.Stop()
	s.daemon = s.Start()
}

func TestGitHangs(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	server := serveGit(s)
	s.source()["timeout"] = "4s"
	good := s.begin()
	server.fail(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.awaitOpenGap(audit.GapGit)
	s.requireTrouble("no answer in 4s")
	s.requireLastGoodEnforced(good)

	s.daemon.Stop()
	s.Eventually("no git process to be left", func() bool { return len(processesIn(s.Dir)) == 0 })
	s.daemon = s.Start()
	s.requireTrouble()
	s.requireLastGoodEnforced(good)

	revision := s.Commit("web.yaml", s.Declare("web", 12))
	server.fault.Store(nil)
	s.requireRecovered(revision, "web=10", "web=10", "web=12")
	awaitNoStrays(s.World, s.daemon)
}

func TestBranchDeleted(t *testing.T) {
	t.Parallel()
	for name, ref := range map[string]string{"named": "main", "the remote's HEAD": ""} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, e2e.Kubernetes)
			s.source()["ref"] = ref
			good := s.begin()
			s.git("update-ref", "-d", "refs/heads/main")
			s.awaitOpenGap(audit.GapGit)
			s.requireTrouble("fetch ")
			s.requireLastGoodEnforced(good)
			s.restart()
			s.requireLastGoodEnforced(good)
			s.git("update-ref", "refs/heads/main", good)
			s.requireRecovered(good, "web=10", "web=10")
		})
	}
}

func TestBranchForcePushed(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	first := s.begin()
	s.AwaitSync(s.Commit("web.yaml", s.Declare("web", 12)))
	s.git("reset", "--hard", first)
	s.requireRecovered(first, "web=12", "web=10")

	// The branch then gets a history that shares nothing with the old one.
	s.source()["ref"] = "main"
	s.restart()
	s.git("checkout", "--orphan", "rewritten")
	unrelated := s.Commit("web.yaml", s.Declare("web", 13))
	s.git("branch", "--force", "main", unrelated)
	s.requireRecovered(unrelated, "web=12", "web=10", "web=13")
	require.Equal(t, s.Records(audit.Write)[2].Revision, unrelated)
}

func TestGitCacheCorrupted(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.begin()
	var writes []string
	for i, part := range []string{"/objects/", "/refs/", "/"} {
		damaged := 0
		// The daemon's git is at work in there, so files come and go.
		_ = filepath.WalkDir(filepath.Join(s.StateDir, "git"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(path, ".git"+part) &&
				os.Chmod(path, 0o600) == nil && os.WriteFile(path, []byte("garbage"), 0o600) == nil {
				damaged++
			}
			return nil
		})
		if damaged == 0 {
			t.Fatalf("the cache has nothing in %s", part)
		}
		writes = append(writes, fmt.Sprint("web=", 11+i))
		s.requireRecovered(s.Commit("web.yaml", s.Declare("web", 11+i)), writes...)
	}
	require.Equal(t, s.Records(audit.Rejected, audit.Release), nil)
}

// The commit is whole here, so only reading its files shows the damage.
func TestOneCachedObjectCorrupted(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	revision := s.begin()
	for _, object := range []string{"HEAD:old.yaml", "HEAD^{tree}"} {
		s.daemon.Stop()
		id, err := s.Repo.Git("rev-parse", object)
		s.Must(err)
		files, err := filepath.Glob(filepath.Join(s.StateDir, "git", "*.git", "objects", id[:2], id[2:]))
		s.Must(err)
		require.Equal(t, len(files), 1)
		s.Must(os.Remove(files[0]))
		s.Must(os.WriteFile(files[0], []byte("garbage"), 0o600))
		s.daemon = s.Start()
		s.requireRecovered(revision)
	}
	require.Equal(t, s.Records(audit.Rejected, audit.Release), nil)
}

func TestInvalidCommitLeavesTheLastGoodOneEnforced(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	good := s.begin()
	bad := s.Commit("web.yaml", s.Declare("web", 12)+"  behaviour: {}\n", "old.yaml", "", "new.yaml", s.Declare("new", 7), "torn.yaml", "a: [")
	for range 2 {
		s.awaitTarget("the commit to be refused", func(t syncer.TargetStatus) bool { return t.Rejected != nil && t.Rejected.Revision == bad })
		s.requireTrouble("is refused", "web.yaml:9:3", "did you mean behavior", "torn.yaml:")
		s.requireLastGoodEnforced(good)
		s.restart()
	}
	s.requireWrites("web=10", "web=10")
	require.Equal(t, len(s.Records(audit.Rejected)), 1)

	mended := s.Commit("web.yaml", s.Declare("web", 12), "torn.yaml", "")
	s.requireRecovered(mended, "web=10", "web=10", "web=12", "new=7", "old deleted")
}

func TestGitCredentialsReachNothing(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	server := serveGit(s)
	s.Settings["log"] = e2e.Map{"level": "debug"}
	s.begin()
	var seen strings.Builder
	look := func(says string) {
		s.Eventually("Git to fail with "+says, func() bool { return strings.Contains(s.Status().Source.Error, says) })
		for _, command := range []string{"status", "status -o json", "diff", "sync", "doctor"} {
			seen.WriteString(s.Run(2, strings.Fields(command)...).All())
		}
	}
	server.fail(func(reply http.ResponseWriter, _ *http.Request) {
		http.Error(reply, "no quota for "+gitUser+":"+gitPassword, http.StatusInternalServerError)
	})
	look("500")
	server.fail(func(reply http.ResponseWriter, _ *http.Request) { reply.WriteHeader(http.StatusUnauthorized) })
	look("Authentication failed")
	s.awaitOpenGap(audit.GapGit)
	s.daemon.Stop()
	// With no daemon, a command fetches into a cache in the user's home.
	server.fault.Store(nil)
	seen.WriteString(s.Run(0, "diff").All())

	seen.WriteString(s.daemon.Log.String() + s.Run(0, "audit", "log", "-o", "json").All() + s.Run(0, "audit", "report").All())
	s.Contains(seen.String(), server.URL+"/repo")
	places := map[string]string{"the output": seen.String()}
	for _, dir := range []string{s.StateDir, filepath.Join(s.Dir, "home")} {
		s.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			places[path] = path + string(content)
			return err
		}))
	}
	for place, text := range places {
		if strings.Contains(text, gitPassword) || strings.Contains(text, gitUser) {
			t.Errorf("%s holds the credentials", place)
		}
	}
}
