// Package azuresim simulates Azure Monitor's autoscale settings on one HTTP
// handler, with the parts of Resource Manager around them: tags, resource groups,
// scale sets and their networks, App Service plans, the Activity Log, permissions
// and provider registration.
//
// It is an oracle for the client, so it shares no code with it and is strict: it
// refuses unknown fields and parameters, and wrong types. Where it is not known
// what Azure does, [Unverified] chooses. Tokens are not checked: any bearer token
// is a principal, with every permission until told otherwise.
//
// Rules and schedules are stored and never act, and nothing runs in the
// background. Methods that seed state panic on input that they cannot use.
package azuresim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/testing/sim"
)

// DefaultSubscription is the subscription of the IDs that this package builds.
// Any other is served too.
const DefaultSubscription = "00000000-0000-0000-0000-000000000000"

// Resource Manager's limit on the size of a request.
const maxBody = 4 << 20

// Server is the simulator. It is an [http.Handler], safe for concurrent use.
type Server struct {
	mu        sync.Mutex
	now       func() time.Time
	requests  []Request
	onRequest func(Request)
	guids     int

	groups    map[groupKey]bool
	settings  map[string]*setting // by lower-case ID
	targets   map[string]*Target  // by lower-case ID
	networks  map[string]bool     // by lower-case ID
	lastWrite undo

	unverified   Unverified
	contrary     Contrary
	unregistered bool
	pageSize     int

	faults      sim.Faults[Fault]
	foreignLink string

	identities map[string]Identity // by token
	roles      map[string]role     // by token

	events   []event
	logDelay time.Duration
}

// Request is the server's record of one call. Each retry is a call of its own.
// Its maps and slices must not be modified.
type Request struct {
	Time time.Time
	// ID is the reply's x-ms-request-id, and CorrelationID its
	// x-ms-correlation-request-id.
	ID, CorrelationID string
	// Operation is settings.get, settings.list, settings.put, settings.patch,
	// settings.delete, tags.patch, target.get, log.list, permissions.list,
	// provider.get, provider.register, or one of groupRoutes. It is empty for a call that is not served.
	Operation    string
	Method, Path string
	// Actions are what the caller must be allowed at the call's own scope.
	// LinkedActions are what a write also needs on the setting's target.
	Actions, LinkedActions []string
	Token                  string
	// Subscription, ResourceGroup and Name are spelt as in the path.
	Subscription, ResourceGroup, Name string
	Query                             url.Values
	Header                            http.Header
	// Body is as it was sent, valid JSON or not, and nil if there was none.
	Body json.RawMessage
	// Write marks the calls that ask for a change.
	Write bool
	// Applied is set once a write is stored, even one that repeats the old values.
	Applied bool
	// Replaces is the stored setting that a write names, or nil if there is none.
	// It is as of the write's outcome, or of its arrival until then.
	Replaces json.RawMessage
	// Status is 0 for a call in progress. For a lost reply it is what was not sent.
	Status int
	// ErrorCode is empty for a success, and for a call in progress.
	ErrorCode string
}

// call is a request on its way through the server.
type call struct {
	Request
	server   *Server
	index    int // in server.requests
	now      time.Time
	route    *route // nil if the call is not served
	resource resourceID
	self     string // the URL that was called, without its query
	fault    FaultKind
	// unreadable is set if the query or the body could not be read.
	unreadable *apiError
}

// New returns a simulator with no resource groups, on the real clock.
func New() *Server {
	return &Server{
		now:        time.Now,
		groups:     map[groupKey]bool{},
		settings:   map[string]*setting{},
		targets:    map[string]*Target{},
		networks:   map[string]bool{},
		pageSize:   defaultPageSize,
		identities: map[string]Identity{},
		roles:      map[string]role{},
	}
}

// SetClock sets the clock for requests and the Activity Log. The function must
// not call the server.
func (s *Server) SetClock(now func() time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = now
}

// Requests returns every call so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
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

// ServeHTTP answers one call.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := s.readCall(w, r)
	if hook := s.admit(c); hook != nil {
		hook(c.Request)
	}
	if cleared := s.chooseFault(c); c.fault == Hang {
		select {
		case <-r.Context().Done():
		case <-cleared:
		}
	}
	result := s.execute(c)
	if c.fault == LostReply {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection quietly
	}
	c.send(w, result)
}

func (s *Server) readCall(w http.ResponseWriter, r *http.Request) *call {
	c := &call{server: s, Request: Request{
		Method: r.Method,
		Path:   r.URL.Path,
		Header: r.Header.Clone(),
		Write:  r.Method != http.MethodGet && r.Method != http.MethodHead,
	}}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		c.Token = strings.TrimSpace(token)
	}
	c.self = "http://" + r.Host + r.URL.EscapedPath()
	if r.TLS != nil {
		c.self = "https://" + r.Host + r.URL.EscapedPath()
	}
	var err error
	if c.Query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		c.unreadable = armError(http.StatusBadRequest, "InvalidQueryParameter", "The query is invalid: %v.", err)
	}
	if body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		c.unreadable = invalidContent("%v", err)
	} else if len(body) > 0 {
		c.Body = body
	}
	c.findRoute()
	return c
}

// admit records the call's arrival.
func (s *Server) admit(c *call) (hook func(Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Time, c.ID, c.CorrelationID = s.now(), s.newGUID(), s.newGUID()
	c.index = len(s.requests)
	c.describeWrite()
	s.requests = append(s.requests, c.Request)
	return s.onRequest
}

// execute carries the call out and records its outcome, as one step.
func (s *Server) execute(c *call) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.now = s.now()
	c.describeWrite()

	result, err := c.run()
	if err != nil {
		result, c.ErrorCode = err.reply(), err.code
	}
	c.Status = result.status
	s.requests[c.index] = c.Request
	c.logWrite()
	if c.Applied && c.route.storesSetting {
		c.enforceBounds()
	}
	return result
}

// run makes Resource Manager's checks, and then the operation's own.
func (c *call) run() (reply, *apiError) {
	for _, check := range []func() *apiError{
		c.authenticate, c.faultError, c.checkRoute, c.checkQuery, c.authorize, c.checkRegistration, c.checkGroup,
	} {
		if err := check(); err != nil {
			return reply{}, err
		}
	}
	return c.route.serve(c)
}

// newGUID counts, so that a test replays exactly.
func (s *Server) newGUID() string {
	s.guids++
	return fmt.Sprintf("a2c0ffee-0000-4000-8000-%012x", s.guids)
}
