package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// Interpose leads the program's Kubernetes requests through a function, which may
// pass them on to the API server, or to the functions of earlier calls. They arrive
// there as the administrator's. The first call changes the target's kubeconfig.
func (w *World) Interpose(handle func(reply http.ResponseWriter, r *http.Request, server http.Handler)) {
	w.T.Helper()
	if w.proxied.Load() == nil {
		w.startProxy()
	}
	server := *w.proxied.Load()
	w.proxied.Store(new(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) { handle(reply, r, server) })))
}

// SwitchCluster has another API server answer at the address that the program uses,
// from one moment to the next. Call Interpose before the program starts; its
// functions no longer apply afterwards.
func (w *World) SwitchCluster(cluster *testenv.Cluster) {
	w.T.Helper()
	w.Cluster = cluster
	w.proxyToCluster()
	w.proxy.CloseClientConnections()
}

func (w *World) proxyToCluster() {
	address, err := url.Parse(strings.TrimSuffix(w.Cluster.Config.Host, "/"))
	w.Must(err)
	server := httputil.NewSingleHostReverseProxy(address)
	server.FlushInterval, server.ErrorLog = -1, log.New(io.Discard, "", 0)
	server.Transport, err = rest.TransportFor(w.Cluster.Config)
	w.Must(err)
	w.proxied.Store(new(http.HandlerFunc(server.ServeHTTP)))
}

func (w *World) startProxy() {
	w.proxyToCluster()
	w.proxy = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) { w.proxied.Load().ServeHTTP(reply, r) }))
	w.T.Cleanup(w.proxy.Close)
	w.UseKubeconfig(w.writeKubeconfig(w.proxy.URL))
}

// writeKubeconfig returns the path of one with no credentials.
func (w *World) writeKubeconfig(server string) string {
	return w.WriteFile("kubeconfig", `
current-context: proxy
contexts: [{name: proxy, context: {cluster: proxy}}]
clusters: [{name: proxy, cluster: {server: "`+server+`"}}]`)
}

// UseKubeconfig sets the kubeconfig of the target "prod".
func (w *World) UseKubeconfig(path string) { w.Kube["kubernetes"].(Map)["kubeconfig"] = path }
