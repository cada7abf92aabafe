// Package gcpsim simulates Compute Engine's zonal and regional autoscalers, on
// one HTTP handler that Google's own clients can talk to, with their operations,
// managed instance groups and their templates, Cloud Logging's entries.list and
// Resource Manager's testIamPermissions.
//
// It is an oracle for the client, so it shares no code with it and is strict:
// it refuses unknown fields and parameters, wrong types, and what it does not
// simulate. Where it is not known what Google does, [Unverified] chooses. Any
// bearer token is accepted, and any project exists.
//
// Methods that take a scope want "zones/Z" or "regions/R", which is in
// [DefaultProject] unless "projects/P/" comes first. They panic on a malformed
// argument, which is a mistake in the test.
//
// Signals and schedules are stored and never act. Nothing runs in the
// background: an operation that has fallen due on the server's clock ends before
// the next request or accessor.
package gcpsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/testing/sim"
)

// DefaultProject is where seeded state goes, unless told otherwise.
const DefaultProject = "shop-prod"

// Server is the simulator. It is an [http.Handler], safe for concurrent use.
type Server struct {
	mu        sync.Mutex
	now       func() time.Time
	serial    uint64
	requests  []Request
	onRequest func(Request)

	state       state
	undo        func(state) // takes back the latest write
	pageSize    int
	unreachable []string
	unverified  Unverified
	contrary    Contrary

	operations        []*operation
	running           []*operation
	operationDuration time.Duration
	nextFailure       *failure

	faults sim.Faults[Fault]

	identities map[string]Identity // by token
	denied     map[string][]string // permissions, by token

	entries       []logEntry
	logDelay      time.Duration
	emptyLogPages bool
}

// Request is the server's record of one API call. Each retry is a call of its
// own. Its slices and maps must not be modified.
type Request struct {
	Time time.Time
	// ID is unique to the call. The client's requestId is in Query.
	ID string
	// Method, such as "autoscalers.patch", is the same for zonal and regional
	// calls. It is empty for a path that the server does not know.
	Method string
	// Permissions is what the caller needs for the call.
	Permissions []string
	Token       string
	Project     string
	// Scope is "zones/Z", "regions/R" or "global", and empty for calls on a whole project.
	Scope string
	// Name is the autoscaler, group or operation that the call is about.
	Name   string
	Query  url.Values
	Header http.Header
	Body   json.RawMessage
	// Write marks the calls that ask for a change.
	Write bool
	// Operation names the operation that a write started or, for a resend, was given.
	Operation string
	// Applied is set once the write's operation has stored the change, even one
	// that repeats the old values. It is never set on a resend.
	Applied bool
	// Replaces is the stored autoscaler that a write names, or nil if there is
	// none. It is as of the write's outcome, or of its arrival until then.
	Replaces json.RawMessage
	// Status is the HTTP status of the reply, even a lost one, and 0 for a call
	// still in progress.
	Status int
}

// Unverified chooses between behaviours that have not been observed on Google
// Cloud. A client should be right under all of them. They affect later writes only.
type Unverified struct {
	// EchoesDefaults stores the defaults of mode, predictiveMethod,
	// stabilizationPeriodSec, a schedule's timeZone and disabled, and a custom
	// metric's filter. Otherwise what is absent stays absent.
	EchoesDefaults bool
	// EchoesOnlyUp stores the mode ONLY_SCALE_OUT under its old name, ONLY_UP.
	// Otherwise either is stored as sent.
	EchoesOnlyUp bool
	// IgnoresNullSignals makes a patch keep cpuUtilization or
	// loadBalancingUtilization when it is null.
	IgnoresNullSignals bool
	// ReversesMetrics stores custom metrics in the reverse of the order sent.
	ReversesMetrics bool
	// RefusesNewTarget refuses a patch or update that changes the target.
	RefusesNewTarget bool
	// SchedulesGainCPU gives the default CPU signal to a policy whose only
	// signals are schedules.
	SchedulesGainCPU bool
}

// New returns a simulator with no groups or autoscalers, on the real clock.
func New() *Server {
	return &Server{
		now:        time.Now,
		state:      state{autoscalers: map[ref]autoscaler{}, groups: map[ref]group{}, templates: map[ref]bool{}},
		identities: map[string]Identity{},
		denied:     map[string][]string{},
	}
}

// SetClock sets the clock for requests, operations and log entries. The function
// must not call the server.
func (s *Server) SetClock(now func() time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = now
}

// SetUnverified replaces the choices of unobserved behaviour.
func (s *Server) SetUnverified(u Unverified) {
	s.lock()
	defer s.mu.Unlock()
	s.unverified = u
}

// Requests returns every call so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// OnRequest sets a function to call before each request is applied; nil removes
// it. It may block, and may call the server. A request that it holds up is still
// applied if the client has gone in the meantime, as one on the wire would be.
// The request's fault is chosen after the function returns.
func (s *Server) OnRequest(hook func(Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onRequest = hook
}

// ServeHTTP answers one API call.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := readCall(w, r)
	if hook := s.admit(c); hook != nil {
		hook(c.Request)
	}
	if cleared := s.chooseFault(c); c.fault == Hang {
		select {
		case <-r.Context().Done():
		case <-cleared:
		}
	} else if c.Method == "operations.wait" {
		s.awaitOperation(r.Context(), c.ref())
	}
	reply := s.execute(c)
	if c.fault == LostReply {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection quietly
	}
	if c.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://accounts.google.com/"`)
	}
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(c.Status)
	_, _ = w.Write(reply)
}

// lock takes the server's lock, ends the operations that have fallen due, and
// returns the time.
func (s *Server) lock() time.Time {
	s.mu.Lock()
	now := s.now()
	s.finishOperations(now)
	return now
}

// admit records the call's arrival.
func (s *Server) admit(c *call) (hook func(Request)) {
	c.Time = s.lock()
	defer s.mu.Unlock()
	c.index = len(s.requests)
	c.ID = fmt.Sprintf("request-%d", c.index+1)
	s.noteReplaced(c)
	s.requests = append(s.requests, c.Request)
	return s.onRequest
}

// execute carries the call out and records its outcome, as one step.
func (s *Server) execute(c *call) json.RawMessage {
	c.now = s.lock()
	defer s.mu.Unlock()
	s.noteReplaced(c)

	var reply object
	err := s.refusal(c)
	if err == nil {
		reply, err = c.route.serve(s, c)
	}
	c.Status = http.StatusOK
	if err != nil {
		c.Status, reply = err.status, err.reply(c.isCompute)
	}
	s.requests[c.index] = c.Request
	return encode(reply)
}

func (s *Server) noteReplaced(c *call) {
	if c.Write && c.collection == autoscalers {
		c.Replaces = slices.Clone(s.state.autoscalers[c.ref()].json)
	}
}

// refusal is the reason, if there is one, that the call does not reach its method.
func (s *Server) refusal(c *call) *apiError {
	if c.Token == "" {
		return unauthenticated("required", "The request has no bearer token.")
	}
	if err := c.faultError(); err != nil {
		return err
	}
	if c.malformed != nil {
		return c.malformed
	}
	for _, permission := range c.Permissions {
		if !s.allows(c.Token, permission) {
			return c.forbidden(permission)
		}
	}
	if slices.Contains(s.unreachable, c.Scope) {
		return unavailable()
	}
	return nil
}

// newID is too large for a float64 to hold exactly, as Google's are.
func (s *Server) newID() string {
	s.serial++
	return strconv.FormatUint(7_100_000_000_000_000_000+s.serial, 10)
}
