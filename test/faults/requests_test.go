//go:build linux

package faults

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// arrivals holds the times at which some of the daemon's requests came.
type arrivals struct {
	mu    sync.Mutex
	times []time.Time
}

// noteArrivals notes each Kubernetes request that matches. It must be called before
// the daemon starts.
func (s *scene) noteArrivals(matches func(*http.Request) bool) *arrivals {
	a := &arrivals{}
	s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if matches(r) {
			a.mu.Lock()
			a.times = append(a.times, time.Now())
			a.mu.Unlock()
		}
		server.ServeHTTP(reply, r)
	})
	return a
}

// all returns the times so far, oldest first.
func (a *arrivals) all() []time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.times)
}

// forbid has the API server refuse each of the daemon's requests that matches. It
// must be called before the daemon starts.
func (s *scene) forbid(matches func(*http.Request) bool) {
	s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if matches(r) {
			r.Header.Set("Impersonate-User", "nobody") // a user who has no role
		}
		server.ServeHTTP(reply, r)
	})
}

// failFirstPatch answers the daemon's first patch with status 500, in the server's
// place. It must be called before the daemon starts.
func (s *scene) failFirstPatch() {
	var spoilt atomic.Bool
	s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPatch && !spoilt.Swap(true) {
			http.Error(reply, "etcd has no leader", http.StatusInternalServerError)
			return
		}
		server.ServeHTTP(reply, r)
	})
}
