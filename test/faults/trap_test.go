//go:build linux

package faults

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// moment is a point in the life of a write.
type moment int

const (
	// beforeRequest is after the intent. If the daemon dies there, nothing is applied.
	beforeRequest moment = iota
	// beforeReply is once the server is bound to apply the write.
	beforeReply
	// insteadOfReply is the same, but the reply never comes.
	insteadOfReply
)

// trap holds up the daemon's first update until it is released.
type trap struct {
	w       *e2e.World
	sprung  atomic.Bool
	open    chan struct{}
	release func()
}

func newTrap(w *e2e.World) *trap {
	t := &trap{w: w, open: make(chan struct{})}
	t.release = sync.OnceFunc(func() { close(t.open) })
	w.T.Cleanup(t.release)
	return t
}

// hold blocks its first caller, and reports whether this is that one.
func (t *trap) hold() bool {
	if t.sprung.Swap(true) {
		return false
	}
	<-t.open
	return true
}

func (t *trap) await() {
	t.w.T.Helper()
	t.w.Eventually("a write to be held up", t.sprung.Load)
}

func awsTrap(w *e2e.World, at moment) *trap {
	t := newTrap(w)
	w.Sim.OnRequest(func(r awssim.Request) {
		// A write begins with a fresh read of the one policy.
		isFreshRead := r.Action == "DescribePolicies" && r.Params.Has("PolicyNames.member.1")
		if r.AccessKey != e2e.Operator && (at == beforeRequest && isFreshRead || r.Write) && t.hold() && at == insteadOfReply {
			w.Sim.Inject(awssim.Fault{Kind: awssim.LostReply, Action: r.Action, AccessKey: r.AccessKey, Times: 1})
		}
	})
	return t
}

func kubeTrap(w *e2e.World, at moment) *trap {
	var t *trap
	interpose(w, func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case r.Method != http.MethodPatch || t.sprung.Load():
			server.ServeHTTP(reply, r)
		case at == beforeRequest:
			t.hold()
			panic(http.ErrAbortHandler)
		default:
			kept := httptest.NewRecorder()
			server.ServeHTTP(kept, r)
			if t.hold(); at == insteadOfReply {
				panic(http.ErrAbortHandler)
			}
			reply.Header().Set("Content-Type", kept.Header().Get("Content-Type"))
			reply.WriteHeader(kept.Code)
			_, _ = kept.Body.WriteTo(reply) // the daemon may be dead
		}
	})
	t = newTrap(w)
	return t
}

// interpose leads the daemon's Kubernetes requests through a function, which may
// pass them on to the API server.
func interpose(w *e2e.World, handle func(reply http.ResponseWriter, r *http.Request, server http.Handler)) {
	address, err := url.Parse(strings.TrimSuffix(w.Cluster.Config.Host, "/"))
	w.Must(err)
	server := httputil.NewSingleHostReverseProxy(address)
	server.FlushInterval, server.ErrorLog = -1, log.New(io.Discard, "", 0)
	server.Transport, err = rest.TransportFor(w.Cluster.Config)
	w.Must(err)
	proxy := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) { handle(reply, r, server) }))
	w.T.Cleanup(proxy.Close)
	useKubeconfig(w, w.WriteFile("kubeconfig", `
current-context: proxy
contexts: [{name: proxy, context: {cluster: proxy}}]
clusters: [{name: proxy, cluster: {server: "`+proxy.URL+`"}}]`))
}

func useKubeconfig(w *e2e.World, path string) {
	w.Kube["kubernetes"].(e2e.Map)["kubeconfig"] = path
}
