package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/testenv"
	"github.com/scalesync/scalesync/sources/kube"
)

// Kubernetes is a namespace on a real API server, as the target "prod". Its scaler
// and its items are HPAs.
var Kubernetes = &Platform{Model: kube.Platform, Subjects: kubeSubjects(Site{}), SubjectsAt: kubeSubjects, Notation: kubeNotation, start: startKube, live: liveKube}

// sharedCluster starts the API server of a package's tests when the first asks for it.
var sharedCluster = sync.OnceValues(func() (*testenv.Cluster, error) {
	cluster, err := testenv.StartCluster(testenv.ClusterOptions{})
	if err == nil {
		atExit(func() { _ = cluster.Stop() }) // the tests are over
	}
	return cluster, err
})

type kubeHarness struct{ w *World }

func startKube(w *World) Harness {
	var err error
	if w.Cluster == nil {
		w.Cluster, err = sharedCluster()
		testenv.Require(w.T, err)
	}
	w.Namespace, err = w.Cluster.Namespace()
	w.Must(err)
	return newKubeHarness(w)
}

func newKubeHarness(w *World) Harness {
	w.Kube = Map{"name": "prod", "mode": "enforce", "grace": "0s", "settle": "1s", "kubernetes": Map{
		"kubeconfig": w.Cluster.Kubeconfig, "namespaces": []string{w.Namespace}, "default_namespace": w.Namespace, "interval": "1s",
	}}
	return kubeHarness{w}
}

func (h kubeHarness) Target() Map { return h.w.Kube }

func (h kubeHarness) Received() (writes []Write) {
	for _, request := range h.w.KubeWrites() {
		writes = append(writes, readKubeWrite(request, h.storedAt))
	}
	return writes
}

// storedAt returns a custom resource as the server answered with it at a generation.
func (h kubeHarness) storedAt(uid, generation any) Map {
	for _, write := range h.w.clusterWrites() {
		if stored := objectIfAt(write.Stored, uid, generation); stored != nil {
			return stored
		}
	}
	h.w.T.Fatalf("the server never answered with generation %v of %v", generation, uid)
	return nil
}

func (h kubeHarness) ScalerID() policy.ID                  { return h.w.HPAID("web") }
func (h kubeHarness) DeclareBounds(least, most int) string { return HPA("web", least, most) }
func (h kubeHarness) LiveBounds() string                   { return h.w.Bounds("web") }
func (h kubeHarness) SetLoad(running int)                  { h.w.SetRunning("web", running) }

func (h kubeHarness) Load() int {
	return int(policy.Dig[float64](h.w.Get("hpa/web"), "status", "currentReplicas"))
}

func (h kubeHarness) PutBounds(least, most int) {
	h.put("web", h.DeclareBounds(least, most), fmt.Sprintf("spec: {minReplicas: %d, maxReplicas: %d}", least, most))
}

func (h kubeHarness) ValueField() string                    { return "maxReplicas" }
func (h kubeHarness) Declare(name string, value int) string { return HPA(name, 1, value) }

func (h kubeHarness) Put(name string, value int) {
	h.put(name, h.Declare(name, value), fmt.Sprintf("spec: {maxReplicas: %d}", value))
}

func (h kubeHarness) put(name, manifest, patch string) {
	if h.w.Get("hpa/"+name) == nil {
		h.w.Create("hpa", manifest)
	} else {
		h.w.Edit("hpa/"+name, patch)
	}
}

func (h kubeHarness) Value(name string) int {
	return int(policy.Dig[float64](h.w.Get("hpa/"+name), "spec", "maxReplicas"))
}

func (h kubeHarness) Tunables() []Tunable {
	window := func(seconds int) string {
		if seconds == Unset {
			return "behavior: {scaleDown: {stabilizationWindowSeconds: null}}"
		}
		return fmt.Sprintf("behavior: {scaleDown: {stabilizationWindowSeconds: %d}}", seconds)
	}
	declare := func(v []int) string { return HPA("web", v[0], v[1], window(v[2])) }
	return []Tunable{{
		ID: h.ScalerID(), PausedWith: h.ScalerID(), Declare: declare,
		Fields: []TunableField{
			{"minReplicas", []int{2, 1, 3}}, {"maxReplicas", []int{20, 10, 50}}, {"behavior.scaleDown.stabilizationWindowSeconds", []int{Unset, 0, 300}},
		},
		Put: func(v []int) {
			h.put("web", declare(v), fmt.Sprintf("spec: {minReplicas: %d, maxReplicas: %d, %s}", v[0], v[1], window(v[2])))
		},
		Read: func() []int {
			spec := h.w.Get("hpa/web")["spec"]
			return []int{numberAt(spec, "minReplicas"), numberAt(spec, "maxReplicas"), numberAt(spec, "behavior", "scaleDown", "stabilizationWindowSeconds")}
		},
	}}
}

func (h kubeHarness) MarkPaused(id policy.ID, until string) {
	ref, err := id.Ref()
	h.w.Must(err)
	h.w.Edit(pluralOf(ref.Kind)+"/"+ref.Name, fmt.Sprintf("metadata: {annotations: {%s: %q}}", policy.PauseUntilKey, until))
}

func (h kubeHarness) OnNextUpdate(at Moment, hook func()) {
	var called atomic.Bool
	h.w.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodPatch || called.Swap(true) {
			server.ServeHTTP(reply, r)
			return
		}
		kept := httptest.NewRecorder()
		if at == BeforeReply || at == InsteadOfReply {
			server.ServeHTTP(kept, r)
		}
		hook()
		switch at {
		case BeforeRequest:
			server.ServeHTTP(reply, r)
		case BeforeReply:
			reply.Header().Set("Content-Type", kept.Header().Get("Content-Type"))
			reply.WriteHeader(kept.Code)
			_, _ = kept.Body.WriteTo(reply) // the program may be dead
		case InsteadOfRequest, InsteadOfReply:
			panic(http.ErrAbortHandler)
		}
	})
}

func (h kubeHarness) ReadOutage(kind string) (begin, end func()) {
	var denied atomic.Bool
	h.w.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if denied.Load() && r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/"+pluralOf(kind)) {
			// The server itself refuses a user who has no role.
			r.Header.Set("Impersonate-User", "nobody")
		}
		server.ServeHTTP(reply, r)
	})
	return func() { denied.Store(true) }, func() { denied.Store(false) }
}
