package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func ownedBy(controller bool) string {
	return fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: app.k8s.io/v1beta1, kind: Application, name: shop, uid: '1', controller: %t}]}", controller)
}

func TestOnlyAControllerHoldsWhatItOwns(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("hpa", e2e.HPA("web", 2, 8))
	w.Edit("hpa/web", ownedBy(false))
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.Contains(w.Run(0, "sync").All(), "Application shop owns this object without being its controller")
	require.Equal(t, e2e.Operations(last(t, w.KubeWrites())), []string{"replace /spec/maxReplicas 10"})

	// The reference changes in place, and nothing else tells the daemon of it.
	w.Edit("hpa/web", ownedBy(true))
	w.Edit("hpa/web", "spec: {maxReplicas: 8}")
	w.Start()
	w.Eventually("the hold", func() bool { return w.Standing(w.HPAID("web")).Held == "owner" })
	require.Equal(t, len(w.KubeWrites()), 1)
	w.Edit("hpa/web", ownedBy(false))
	w.AwaitBounds("web", "2..10")
}

func TestOwnerThatTakesControlFailsThePatch(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Create("hpa", e2e.HPA("web", 2, 8))
	w.Edit("hpa/web", ownedBy(false))
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	w.HarnessOf(e2e.Kubernetes).OnNextUpdate(e2e.BeforeRequest, func() { w.Edit("hpa/web", ownedBy(true)) })
	w.Contains(w.Try("sync").All(), "Application shop generates")
	require.Equal(t, len(w.KubeWrites()), 1)
	require.Equal(t, w.KubeWrites()[0].Code, http.StatusUnprocessableEntity)
	require.Equal(t, w.Bounds("web"), "2..8")
}
