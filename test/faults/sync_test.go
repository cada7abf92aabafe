//go:build linux

package faults

import (
	"net/http"
	"os"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

func TestSyncKeepsItsRevisionWhenACommitRemovesAResource(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.Target()["mode"] = "observe" // so every write is the sync's
	var deletion *trap
	s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodDelete {
			deletion.hold()
		}
		server.ServeHTTP(reply, r)
	})
	deletion = newTrap(s.World)
	s.begin()
	began := s.Commit("old.yaml", "", "web.yaml", s.Declare("web", 12), "new.yaml", s.Declare("new", 7))

	// Deletions go first, so the sync has yet to come to web.
	_, wait := s.Background("sync", "-o", "json")
	deletion.await()
	later := s.Commit("web.yaml", "")
	s.awaitTarget("the later commit to be accepted", func(t syncer.TargetStatus) bool { return t.Revision == later })
	deletion.release()

	result := wait()
	if result.Code != 0 {
		t.Fatalf("sync exited %d:\n%s", result.Code, result.All())
	}
	require.Equal(t, e2e.Decode[syncer.Result](s.World, result).Revision, began)
	s.requireWrites("old deleted", "web=12", "new=7")
}

func TestInterruptedSyncDoesNotMarkGitAsFailing(t *testing.T) {
	s := newScene(t, e2e.AWS)
	server := serveGit(s)
	s.source()["interval"] = "1h" // so every later fetch is a sync's
	s.begin()

	first := newTrap(s.World)
	server.fail(func(http.ResponseWriter, *http.Request) { first.hold() })
	process, wait := s.Background("sync")
	first.await()
	s.Must(process.Signal(os.Interrupt))
	wait()

	// Fetches take turns, so once the next has begun, the daemon is done with the first.
	next := newTrap(s.World)
	server.fail(func(http.ResponseWriter, *http.Request) { next.hold() })
	s.Background("sync")
	next.await()
	require.Equal(t, s.Status().Source.Error, "")
	s.Run(0, "status")
}
