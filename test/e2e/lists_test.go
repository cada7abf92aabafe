package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func requestsOf(name string) string {
	return fmt.Sprintf("apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: %s}\nspec:\n  containers: [{name: app, requests: {cpu: 200m}}]\n", name)
}

func TestAFewWorkloadsAreReadByName(t *testing.T) {
	t.Parallel()
	w := e2e.On(t, e2e.Kubernetes)
	var wholeLists atomic.Int32
	w.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/deployments") && !r.URL.Query().Has("fieldSelector") {
			wholeLists.Add(1)
		}
		server.ServeHTTP(reply, r)
	})
	w.Create("deployments", e2e.Deployment("web", 3, "{requests: {cpu: 100m}}"))
	w.Create("deployments", e2e.Deployment("api", 3, "{requests: {cpu: 200m}}"))
	w.Create("deployments", e2e.Deployment("undeclared", 3, "{}"))
	w.Commit("web.yaml", requestsOf("web"), "api.yaml", requestsOf("api"), "absent.yaml", requestsOf("absent"))

	w.Contains(w.Run(2, "diff").All(), "100m → 200m", "1 in sync", "absent does not exist")
	if lists := wholeLists.Load(); lists > 0 {
		t.Errorf("the namespace's Deployments were listed %d times", lists)
	}
}

func TestAFailedPageIsNotTheEndOfAList(t *testing.T) {
	t.Parallel()
	w := e2e.On(t, e2e.Kubernetes)
	var failing atomic.Bool
	w.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		query := r.URL.Query()
		if query.Has("continue") && failing.Load() {
			http.Error(reply, "the page is lost", http.StatusInternalServerError)
			return
		}
		// The server may send fewer objects than were asked for.
		if query.Has("limit") {
			query.Set("limit", "1")
		}
		r.URL.RawQuery = query.Encode()
		server.ServeHTTP(reply, r)
	})
	for _, name := range []string{"a", "b", "c"} {
		w.Create("hpa", e2e.HPA(name, 2, 10))
		w.Commit(name+".yaml", e2e.HPA(name, 2, 10))
	}
	if summary := w.Plan(0, "diff").Targets[0]; summary.InSync != 3 {
		t.Errorf("%d of 3 are in sync over three pages", summary.InSync)
	}

	failing.Store(true)
	if result := w.Plan(2, "sync"); result.Targets[0].Unknown != 3 || len(w.KubeWrites()) > 0 {
		t.Errorf("with a page lost, sync made %d writes and gave %+v", len(w.KubeWrites()), result)
	}
}
