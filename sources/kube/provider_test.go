package kube

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestLoadReadsOnlyTheTargetsNamespaces(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers" {
			t.Errorf("the server was asked for %s", r.URL.Path)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscalerList"}`)) // Load reports a failure
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL)
	if err := os.WriteFile(path, []byte("---\n"+config), 0o600); err != nil {
		t.Fatal(err)
	}
	p := New(Options{Kubeconfig: path, Namespaces: []string{"shop"}})
	if _, err := p.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, scopes := range [][]string{{"shop", "other"}, {"other"}} {
		if err := p.Load(t.Context(), policy.Interest{Kinds: []string{"hpa"}, Scopes: scopes}); err != nil {
			t.Errorf("load %v: %v", scopes, err)
		}
		if _, err := p.Get(policy.NewRef("hpa", "other", "web")); !errors.Is(err, policy.ErrOutOfReach) {
			t.Errorf("after a load of %v, an HPA outside the target gives %v", scopes, err)
		}
	}
}
