//go:build linux

package faults

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
	"github.com/scalesync/scalesync/syncer"
)

func TestAPIServerDisturbed(t *testing.T) {
	t.Parallel()
	// With no watch cache, etcd's history is all that there is.
	cluster := e2e.OwnCluster(t, testenv.ClusterOptions{APIServerArgs: []string{"--watch-cache=false"}})
	t.Run("history compacted", func(t *testing.T) { testCompaction(t, sceneIn(e2e.NewOn(t, cluster))) })
	t.Run("restarted", func(t *testing.T) {
		s := sceneIn(e2e.NewOn(t, cluster))
		s.begin()
		s.endure(outage{
			begin: func() { s.Must(cluster.KillAPIServer()) }, end: func() { s.Must(cluster.StartAPIServer()) },
			says: "cannot reach", total: true,
		})
	})
}

// testCompaction ends the daemon's watch, and lets it resume only once the changes
// that it missed are gone from the history. Every other request works throughout.
func testCompaction(t *testing.T, s *scene) {
	cut, cutWatches := context.WithCancel(t.Context())
	defer cutWatches()
	var resumed *trap
	s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if isWatch := r.URL.Query().Has("watch"); isWatch && cut.Err() != nil {
			resumed.hold()
		} else if isWatch {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(cut, cancel)()
			r = r.WithContext(ctx)
		}
		server.ServeHTTP(reply, r)
	})
	resumed = newTrap(s.World)
	revision := s.begin()
	// A watch that has delivered something is resumed, not begun anew.
	s.Put("web", 12)
	s.awaitRepair("web")
	s.awaitReads()

	cutWatches()
	resumed.await()
	s.Put("web", 15)
	s.Delete("hpa/old")
	s.Must(s.Cluster.Compact())
	resumed.release()

	s.awaitRepair("web")
	s.awaitRepair("old")
	s.requireRecovered(revision, "web=10", "web=10", "old=10")
	gaps := s.Records(audit.Gap)
	require.Equal(t, len(gaps), 1)
	s.Contains(gaps[0].Message, "missed changes")
}

func TestConnectionBlackHoled(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	proxy, err := s.Cluster.Proxy()
	s.Must(err)
	t.Cleanup(proxy.Close)
	s.UseKubeconfig(proxy.Kubeconfig)
	s.begin()
	s.endure(outage{begin: proxy.BlackHole, end: proxy.Restore, says: "cannot reach"})
}

// grant binds a subject to a role in the namespace, and returns what sets the
// role's verbs on HPAs. They are "*" at first. It may also count Deployments' replicas.
func grant(s *scene, subject string) (allow func(verbs string)) {
	base := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + s.Namespace
	rules := func(verbs string) string {
		return "rules: [{apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [" + verbs + "]}," +
			" {apiGroups: [apps], resources: [deployments], verbs: [get]}]"
	}
	s.Create(base+"/roles", "metadata: {name: daemon}\n"+rules(`"*"`))
	s.Create(base+"/rolebindings", "metadata: {name: daemon}\nroleRef: {kind: Role, name: daemon}\nsubjects: ["+subject+"]")
	return func(verbs string) { s.Edit(base+"/roles/daemon", rules(verbs)) }
}

func asUser(s *scene) (allow func(verbs string)) {
	kubeconfig, err := s.Cluster.KubeconfigFor("daemon")
	s.Must(err)
	s.UseKubeconfig(kubeconfig)
	return grant(s, "{kind: User, name: daemon}")
}

// awaitPermission waits until the server allows that user an access in the namespace,
// or denies it. A change of roles takes a moment to reach the authorizer.
func awaitPermission(s *scene, access string, allowed bool) {
	s.T.Helper()
	s.Eventually("the permission to change", func() bool {
		review := s.Create("/apis/authorization.k8s.io/v1/subjectaccessreviews",
			"spec: {user: daemon, resourceAttributes: {"+access+", namespace: "+s.Namespace+"}}")
		return policy.Dig[bool](review, "status", "allowed") == allowed
	})
}

func TestPermissionToReadWithdrawn(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	allow := asUser(s)
	s.begin()
	// Writes stay allowed, so nothing but the daemon's own care holds them back.
	s.endure(outage{begin: func() { allow("create, patch, delete") }, end: func() { allow(`"*"`) }, says: "forbidden"})
}

func TestPermissionToWriteWithdrawn(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	allow := asUser(s)
	revision := s.begin()
	allow("get, list, watch")
	awaitPermission(s, "verb: patch, group: autoscaling, resource: horizontalpodautoscalers", false)
	s.endureRefusal(revision, "forbidden", func() { allow(`"*"`) })
}

// endureRefusal makes an edit whose repair the server refuses until end is called.
func (s *scene) endureRefusal(revision, says string, end func()) {
	s.T.Helper()
	s.Put("web", 15)
	s.awaitTarget("the write to fail", func(t syncer.TargetStatus) bool { return t.Counts[syncer.Failing] == 1 })
	s.requireTrouble(says, "1 failing")
	require.Equal(s.T, s.outcomes()[0], audit.Failed)
	s.requireWrites()
	end()
	s.awaitRepair("web")
	s.requireRecovered(revision, "web=10")
}

func TestKubeconfigWithAnExpiredTokenIsRotated(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	accounts := "/api/v1/namespaces/" + s.Namespace + "/serviceaccounts"
	kubeconfig := filepath.Join(s.Dir, "kubeconfig")
	issue := func() {
		s.Create(accounts, "metadata: {name: daemon}")
		issued, err := s.Cluster.KubeconfigForToken(policy.Dig[string](s.Create(accounts+"/daemon/token", "spec: {}"), "status", "token"))
		s.Must(err)
		s.Must(os.Rename(issued, kubeconfig))
	}
	grant(s, "{kind: ServiceAccount, name: daemon, namespace: "+s.Namespace+"}")
	issue()
	s.UseKubeconfig(kubeconfig)
	s.begin()
	// A token dies with its account, and a new account of that name does not revive it.
	s.endure(outage{begin: func() { s.Delete(accounts + "/daemon") }, end: issue, says: "may have expired"})
}

func TestKubeconfigWithAnOldAuthorityIsRotated(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	config, err := clientcmd.LoadFromFile(s.Cluster.Kubeconfig)
	s.Must(err)
	current, err := clientcmd.Write(*config)
	s.Must(err)
	config.Clusters["lab"].CertificateAuthorityData = config.AuthInfos["lab"].ClientCertificateData
	outdated, err := clientcmd.Write(*config)
	s.Must(err)
	s.UseKubeconfig(s.WriteFile("kubeconfig", string(outdated)))
	revision := s.Commit("web.yaml", s.Declare("web", 10))

	s.Start()
	s.awaitOpenGap(audit.GapTarget)
	s.requireTrouble("certificate", "1 unknown")
	s.WriteFile("kubeconfig", string(current))
	s.requireRecovered(revision, "web=10")
}

func TestKubeServerErrorOnAWriteIsUnknownThenRetried(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.failFirstPatch()
	revision := s.begin()
	s.Put("web", 15)
	s.awaitRepair("web")
	s.requireRecovered(revision, "web=10")
	require.Equal(t, s.outcomes(), []audit.Outcome{audit.Failed, audit.Applied})
	s.Contains(s.daemon.Log.String(), "did not confirm the write")
}

func TestCommitThatAddsAKindLeavesOtherWatchesRunning(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	watches := s.noteArrivals(func(r *http.Request) bool {
		return r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/horizontalpodautoscalers")
	})
	s.Create("deployments", e2e.Deployment("web", 2, "{requests: {cpu: 250m}}"))
	s.begin()
	// An informer may take two requests to start. A repair shows that it has.
	s.Put("web", 15)
	s.awaitRepair("web")
	started := len(watches.all())
	if started == 0 {
		t.Fatal("no watch of HPAs was seen")
	}

	revision := s.Commit("resources.yaml", "apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: web}\n"+
		"spec: {containers: [{name: app, requests: {cpu: 250m}}]}\n")
	s.AwaitSync(revision)
	s.Put("web", 15)
	s.awaitRepair("web")
	s.requireRecovered(revision, "web=10", "web=10")
	require.Equal(t, len(watches.all()), started)
}
