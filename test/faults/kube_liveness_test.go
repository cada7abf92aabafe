//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// beyondAPage is more HPAs than one check of a watch reads.
const beyondAPage = 105

// crowd adds undeclared HPAs, which are listed before "old" and "web".
func (s *scene) crowd(count int) {
	for i := range count {
		s.Create("hpa", e2e.HPA(fmt.Sprintf("a%03d", i), 1, 2))
	}
}

// raiseVersion makes a write that is no HPA's, and returns the server's resource version.
func (s *scene) raiseVersion() int {
	s.T.Helper()
	written := s.Create("/api/v1/namespaces/"+s.Namespace+"/configmaps", "metadata: {generateName: filler-}")
	version, err := strconv.Atoi(policy.Dig[string](written, "metadata", "resourceVersion"))
	s.Must(err)
	return version
}

// raiseVersionBeyond puts one cluster's resource version well past another's.
func (s *scene) raiseVersionBeyond(raised, other *testenv.Cluster) {
	defer func(own *testenv.Cluster) { s.Cluster = own }(s.Cluster)
	s.Cluster = other
	goal := s.raiseVersion() + 50
	s.Cluster = raised
	s.Eventually("the resource version to rise", func() bool { return s.raiseVersion() > goal })
}

func (s *scene) targetGaps() (messages []string) {
	for _, gap := range s.Records(audit.Gap) {
		if gap.Reason == audit.GapTarget {
			messages = append(messages, gap.Message)
		}
	}
	return messages
}

// requireOneGap requires that the daemon comes to rest after one gap, which says why.
func (s *scene) requireOneGap(revision, says string) {
	s.T.Helper()
	s.AwaitSync(revision)
	s.Eventually("every gap to end", func() bool { return len(s.openGaps()) == 0 })
	s.awaitReads()
	gaps := s.targetGaps()
	if len(gaps) != 1 {
		s.T.Fatalf("want one gap, got %q", gaps)
	}
	s.Contains(gaps[0], says)
}

// switchable returns a scene whose cluster can be switched. A switch cuts connections,
// so it waits for the end of a check, and the next must be a while off.
func switchable(t *testing.T, cluster *testenv.Cluster) *scene {
	s := sceneIn(e2e.NewOn(t, cluster))
	s.Unaudited = true // its writes go to two servers
	s.Kube["kubernetes"].(e2e.Map)["interval"] = "2s"
	s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(reply, r) })
	return s
}

func (s *scene) switchTo(cluster *testenv.Cluster) {
	s.awaitReads()
	s.SwitchCluster(cluster)
}

func TestEtcdRestored(t *testing.T) {
	t.Parallel()
	original := e2e.OwnCluster(t, testenv.ClusterOptions{})
	cases := []struct {
		others int
		passed bool
		says   string
		*scene
	}{
		{says: "resource version went back"},
		{passed: true, says: "which the watch passed without it"},
		{passed: true, others: beyondAPage, says: "no longer knows"},
	}
	for i := range cases {
		s := switchable(t, original)
		s.crowd(cases[i].others)
		s.Put("web", 15)
		cases[i].scene = s
	}
	restored := e2e.OwnCluster(t, testenv.ClusterOptions{RestoreFrom: original})

	for _, c := range cases {
		revision := c.Commit("web.yaml", c.Declare("web", 10))
		daemon := c.Start()
		c.awaitRepair("web")
		c.AwaitSync(revision)
		if c.passed {
			c.raiseVersionBeyond(restored, original)
		} else {
			c.raiseVersionBeyond(original, restored)
		}
		c.switchTo(restored)

		c.awaitRepair("web")
		c.requireOneGap(revision, c.says)
		c.requireWrites("web=10")
		// It is the same cluster, so the old value is drift from what was in sync.
		writes := c.Records(audit.Write)
		require.Equal(t, writes[len(writes)-1].Cause, audit.CauseDrift)
		daemon.Stop()
	}
}

func TestEtcdWiped(t *testing.T) {
	t.Parallel()
	s := switchable(t, e2e.OwnCluster(t, testenv.ClusterOptions{}))
	original, wiped := s.Cluster, e2e.OwnCluster(t, testenv.ClusterOptions{})
	s.Cluster = wiped
	s.Create("/api/v1/namespaces", "metadata: {name: "+s.Namespace+"}")
	s.Cluster = original
	revision := s.begin()
	s.raiseVersionBeyond(original, wiped)
	s.switchTo(wiped)

	s.awaitRepair("web")
	s.awaitRepair("old")
	s.requireOneGap(revision, "resource version went back")
	// Nobody deleted them: this cluster never had them.
	require.Equal(t, s.Records(audit.Drift), nil)

	// The next run knows this cluster, and so that an edit of it is drift.
	s.daemon.Stop()
	s.Put("web", 15)
	s.Start()
	s.awaitRepair("web")
	s.AwaitSync(revision)
	writes := s.Records(audit.Write)
	require.Equal(t, writes[len(writes)-1].Cause, audit.CauseDrift)
	s.requireWrites("old=10", "web=10", "web=10")
}

// mutable drops what is written to it, once it is muted.
type mutable struct {
	http.ResponseWriter
	muted *atomic.Bool
}

func (m mutable) Write(p []byte) (int, error) {
	if m.muted.Load() {
		return len(p), nil
	}
	return m.ResponseWriter.Write(p)
}

func (m mutable) Unwrap() http.ResponseWriter { return m.ResponseWriter }

func TestWatchSilentlyStops(t *testing.T) {
	t.Parallel()
	edit, remove := func(s *scene) { s.Put("web", 15) }, func(s *scene) { s.Delete("hpa/web") }
	for name, c := range map[string]struct {
		others int
		change func(*scene)
	}{
		"an edit": {0, edit}, "a deletion": {0, remove},
		"an edit among many": {beyondAPage, edit}, "a deletion among many": {beyondAPage, remove},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, e2e.Kubernetes)
			var latest atomic.Pointer[atomic.Bool]
			s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
				// Only an informer asks for bookmarks.
				if r.URL.Query().Has("allowWatchBookmarks") {
					latest.Store(new(atomic.Bool))
					reply = mutable{reply, latest.Load()}
				}
				server.ServeHTTP(reply, r)
			})
			s.crowd(c.others)
			revision := s.begin()
			s.awaitReads()

			latest.Load().Store(true)
			c.change(s)
			s.awaitRepair("web")
			s.requireOneGap(revision, "delivered nothing")
			s.requireWrites("web=10")
		})
	}
}

func TestBusyCollectionGivesNoGap(t *testing.T) {
	t.Parallel()
	for _, others := range []int{0, beyondAPage} {
		t.Run(fmt.Sprint(others, " others"), func(t *testing.T) {
			s := newScene(t, e2e.Kubernetes)
			asUser(s)("list, watch")
			awaitPermission(s, "verb: watch, group: autoscaling, resource: horizontalpodautoscalers", true)
			s.crowd(others)
			revision := s.begin()
			var lastRead time.Time
			round, checks := 0, 0
			s.Eventually("five checks", func() bool {
				round++
				s.SetRunning("web", 1+round%5)
				s.Create("hpa", e2e.HPA("a", 1, 2))
				s.SetRunning("old", 1+round%5)
				s.Delete("hpa/a")
				if read := s.Status().Targets[0].LastRead; read.After(lastRead) {
					lastRead, checks = read, checks+1
				}
				return checks > 5
			})
			s.requireRecovered(revision)
			require.Equal(t, s.targetGaps(), nil)
		})
	}
}
