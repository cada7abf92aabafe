// Package awssim simulates the AWS services that hold autoscaling settings, on
// one HTTP handler that the real AWS SDK can talk to: EC2 Auto Scaling,
// Application Auto Scaling, CloudWatch's metric alarms and EKS's managed node
// groups, with ECS's clusters and services, EC2's launch templates, DynamoDB's
// DescribeTable, STS and CloudTrail's LookupEvents.
//
// It is an oracle for the client, so it shares no code with it and is strict:
// it refuses unknown parameters, wrong types, and fields that do not belong to
// a policy's type. Where it is not known what AWS does, [Unverified] chooses.
// Signatures are not checked. The access key and region of the credential scope
// choose the caller and the state.
//
// Policies and alarms are stored and never act. Scheduled actions fire only
// after [Server.FireSchedules]. Nothing runs in the background: what has fallen
// due on the server's clock happens before the next request or accessor.
package awssim

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/testing/sim"
)

// Where seeded state goes, and unregistered keys belong, unless told otherwise.
const (
	DefaultAccount = "111122223333"
	DefaultRegion  = "us-east-1"
)

// Server is the simulator. It is an [http.Handler], safe for concurrent use.
type Server struct {
	mu        sync.Mutex
	now       func() time.Time
	regions   map[location]*region
	requests  []Request
	onRequest func(Request)
	inFlight  []*call // writes to scalable targets that have no outcome yet

	unverified Unverified
	contrary   Contrary
	firing     bool
	caughtUp   time.Time // what fell due until then has happened

	updateDuration    time.Duration
	nextUpdateFailure *string

	faults sim.Faults[Fault]

	principals      map[string]principal // by access key
	externalIDs     map[string]string    // by role ARN
	sessionDuration time.Duration

	trailDelay time.Duration
	trailRate  float64
}

// Request is the server's record of one API call. Each retry is a call of its own.
type Request struct {
	Time time.Time
	// Service is the IAM prefix, such as "application-autoscaling" or "cloudwatch".
	Service   string
	Action    string
	AccessKey string
	Account   string
	Region    string
	RequestID string
	// Params leaves out Action and Version, and must not be modified. Calls that
	// arrive as JSON or CBOR are spelt as a query would be, and EKS's nextToken
	// as NextToken.
	Params url.Values
	// Write marks the calls that ask for a change.
	Write bool
	// Input is the parameters as JSON, under the API's member names and with
	// times in RFC 3339. Reads of EC2 Auto Scaling, STS and CloudTrail have none.
	//
	// Replaces is the stored settings of the policy, schedule, scalable target or
	// alarm that a write names, in the shape of the call that stores them, or nil
	// if that does not exist. It is as of the write's outcome, or of its arrival
	// until then.
	Input, Replaces json.RawMessage
	// Applied is set once a write is stored, even one that repeats the old values.
	Applied bool
	// ErrorCode is empty for a success, and for a call still in progress.
	ErrorCode string
}

// New returns a simulator with no groups, on the real clock.
func New() *Server {
	return &Server{
		now:         time.Now,
		regions:     map[location]*region{},
		principals:  map[string]principal{},
		externalIDs: map[string]string{},
		trailRate:   2,
	}
}

// SetClock sets the clock for requests, schedules, node group updates, sessions
// and CloudTrail events. The function must not call the server.
func (s *Server) SetClock(now func() time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = now
}

// Requests returns every signed call so far, in order of arrival.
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

// ServeHTTP answers one API call.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c, err := readCall(w, r)
	if err != nil {
		c.reply(w, nil, err)
		return
	}
	hook := s.admit(c)
	if hook != nil {
		hook(c.Request)
	}
	if cleared := s.chooseFault(c); c.fault == Hang {
		select {
		case <-r.Context().Done():
		case <-cleared:
		}
	}
	result, err := s.execute(c)
	switch c.fault {
	case LostReply:
		panic(http.ErrAbortHandler) // net/http's way to drop a connection quietly
	case Unimplemented:
		send(w, http.StatusInternalServerError, "text/html; charset=utf-8", []byte(errorPage))
	default:
		c.reply(w, result, err)
	}
}

// lock takes the server's lock, lets happen whatever has fallen due, and returns
// the time.
func (s *Server) lock() time.Time {
	s.mu.Lock()
	now := s.now()
	for _, r := range s.regions {
		r.finishUpdates(now)
		if s.firing && now.After(s.caughtUp) {
			r.fire(span{s.caughtUp, now})
		}
		if s.unverified.DropsSpentActions {
			r.dropSpentActions(now)
		}
		if !s.unverified.DesiredSizeLags {
			r.followGroups()
		}
	}
	s.caughtUp = now
	return now
}

// admit identifies the caller and records the call's arrival.
func (s *Server) admit(c *call) (hook func(Request)) {
	now := s.lock()
	defer s.mu.Unlock()
	c.caller = s.principal(c.AccessKey)
	c.Account, c.Time = c.caller.account, now
	c.index = len(s.requests)
	c.describe(s.region(location{c.Account, c.Region}), c.Time)
	s.startWrite(c)
	s.requests = append(s.requests, c.Request)
	return s.onRequest
}

// execute carries the call out and records its outcome, as one step.
func (s *Server) execute(c *call) (tree, *apiError) {
	c.server, c.now = s, s.lock()
	defer s.mu.Unlock()
	s.endWrite(c)
	c.region = s.region(location{c.Account, c.Region})
	c.describe(c.region, c.now)

	result, err := c.run()
	if err = c.service.respell(err); err != nil {
		c.ErrorCode = err.code
	}
	s.requests[c.index] = c.Request
	if c.Write && c.fault != Hang && c.fault != Unimplemented {
		c.logEvent(result, err)
	}
	return result, err
}
