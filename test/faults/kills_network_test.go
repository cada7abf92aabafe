//go:build linux

package faults

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

const (
	// longestTransit is how long a request may be on its way after its sender's death.
	longestTransit = 400 * time.Millisecond
	// longestOperation is how long Google Cloud and EKS may work on a write.
	longestOperation = 400 * time.Millisecond
)

// moment is a point in the daemon's life at which it can be killed.
type moment string

const (
	inStartUp     moment = "in start-up"
	inFetch       moment = "during a fetch"
	beforeRequest moment = "between intent and request"
	inFlight      moment = "with a request in flight"
	beforeReply   moment = "between effect and reply"
	afterReply    moment = "between reply and outcome"
	amongWrites   moment = "some time after a write"
	afterCommit   moment = "some time after a later commit"
)

// ambush waits for the daemon's next write to a target.
type ambush struct {
	target string
	at     moment
	// delay is the time that the request then still takes, or else the time before the kill.
	delay time.Duration
	kill  func()
}

// network lies between the daemon and its servers. It hands a write on whole or not at
// all, whatever becomes of the sender, so that each server's record of it is definite.
type network struct {
	fleet *fleet

	mu     sync.Mutex
	ambush *ambush
	// isUp is unset between a kill and the next start.
	isUp bool
	// underWay counts each member's writes that its server has not answered.
	underWay map[*member]int
	answered map[*member]time.Time
}

func newNetwork(f *fleet) *network {
	n := &network{fleet: f, isUp: true, underWay: map[*member]int{}, answered: map[*member]time.Time{}}
	f.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) { n.carry(reply, r, server) })
	for settings, server := range map[*e2e.Map]http.Handler{&f.AWS: f.Sim, &f.Google.Settings: f.Google.Server, &f.Azure.Settings: f.Azure.Server} {
		front := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) { n.carry(reply, r, server) }))
		f.T.Cleanup(front.Close)
		target := *settings
		target[target["name"].(string)].(e2e.Map)["endpoint"] = front.URL
	}
	return n
}

// notAWrite matches the requests, other than a GET, that change no resource.
var notAWrite = regexp.MustCompile(`/events|dryRun=|/operations/|entries:list|Action=(Describe|Get)|\.(Describe|List|Lookup)`)

// writeTo returns the member that a request would change, or nil.
func (n *network) writeTo(r *http.Request, body []byte) *member {
	text := r.URL.String() + " " + r.Header.Get("X-Amz-Target") + " " + string(body)
	if r.Method == http.MethodGet || notAWrite.MatchString(text) {
		return nil
	}
	for _, m := range n.fleet.members {
		if strings.Contains(text, m.Name) {
			return m
		}
	}
	return nil
}

func (n *network) carry(reply http.ResponseWriter, r *http.Request, server http.Handler) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	m := n.writeTo(r, body)
	if m == nil {
		server.ServeHTTP(reply, r)
		return
	}
	a := n.admit(m)
	defer n.finish(m)
	switch a.at {
	case beforeRequest:
		a.kill()
		panic(http.ErrAbortHandler)
	case inFlight:
		a.kill()
		time.Sleep(a.delay)
	}
	kept := httptest.NewRecorder()
	server.ServeHTTP(kept, r.WithContext(context.WithoutCancel(r.Context())))
	if a.at == beforeReply {
		a.kill()
	}
	maps.Copy(reply.Header(), kept.Header())
	reply.WriteHeader(kept.Code)
	_, _ = kept.Body.WriteTo(reply) // the daemon may be dead
	if a.at == afterReply || a.at == amongWrites {
		time.AfterFunc(a.delay, a.kill)
	}
}

// admit returns the ambush that a write springs, or zero. It loses the write of a daemon
// that is known to be dead, as the load may since have begun a hold.
func (n *network) admit(m *member) (sprung ambush) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.isUp {
		panic(http.ErrAbortHandler)
	}
	n.underWay[m]++
	if n.ambush != nil && n.ambush.target == m.ID.Target() {
		sprung, n.ambush = *n.ambush, nil
	}
	return sprung
}

func (n *network) finish(m *member) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.underWay[m]--
	n.answered[m] = time.Now()
}

// set says whether a daemon runs, and what waits for it.
func (n *network) set(isUp bool, a *ambush) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isUp, n.ambush = isUp, a
}

// isStill reports whether all earlier writes of a member have landed.
func (n *network) isStill(m *member) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.underWay[m] == 0 && time.Since(n.answered[m]) > longestOperation
}
