package gcpsim

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxWait is how long, in real time, a wait holds its reply. It is far below
// Google's two minutes, because the server's clock may be standing still.
const maxWait = 100 * time.Millisecond

type operation struct {
	ref          ref
	id, targetID string
	requestID    string
	call         *call
	caller       Identity
	started, due time.Time
	done         bool
	failure      *failure // shown once done
}

// failure is the error of an operation that was accepted.
type failure struct{ code, message string }

// SetOperationDuration sets how long later operations run, on the server's
// clock. With the default of 0, a write's reply says RUNNING and the operation
// is done by the next call.
func (s *Server) SetOperationDuration(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.operationDuration = d
}

// FailNextOperation makes the next operation to start end as DONE with an error,
// and change nothing. The code is one such as "QUOTA_EXCEEDED".
func (s *Server) FailNextOperation(code, message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextFailure = &failure{code, message}
}

func (s *Server) startOperation(c *call) *operation {
	op := &operation{
		id:        s.newID(),
		targetID:  member[string](s.state.resource(c.collection, c.ref()), "id"),
		requestID: c.Query.Get("requestId"),
		call:      c,
		caller:    s.identity(c.Token),
		started:   c.now,
		due:       c.now.Add(s.operationDuration),
		failure:   s.nextFailure,
	}
	op.ref = ref{c.Project, c.Scope, fmt.Sprintf("operation-%d-%013x", c.now.UnixMilli(), s.serial)}
	if op.targetID == "" {
		op.targetID = s.newID()
	}
	s.nextFailure = nil
	s.operations = append(s.operations, op)
	s.running = append(s.running, op)
	slices.SortStableFunc(s.running, func(a, b *operation) int { return a.due.Compare(b.due) })
	s.logStart(op)
	return op
}

func (s *Server) finishOperations(now time.Time) {
	for len(s.running) > 0 && !now.Before(s.running[0].due) {
		op := s.running[0]
		s.running = s.running[1:]
		if op.failure == nil {
			op.failure = s.apply(op)
		}
		op.done = true
		s.logEnd(op)
	}
}

// findOperation returns the first match in a scope, or nil.
func (s *Server) findOperation(in ref, matches func(*operation) bool) *operation {
	for _, op := range s.operations {
		if op.ref.project == in.project && op.ref.scope == in.scope && matches(op) {
			return op
		}
	}
	return nil
}

func (s *Server) operation(r ref) *operation {
	return s.findOperation(r, func(op *operation) bool { return op.ref.name == r.name })
}

func (s *Server) awaitOperation(ctx context.Context, r ref) {
	var remaining time.Duration
	now := s.lock()
	if op := s.operation(r); op != nil && !op.done {
		remaining = op.due.Sub(now)
	}
	s.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(min(remaining, maxWait)):
	}
}

func (s *Server) getOperation(c *call) (object, *apiError) {
	if op := s.operation(c.ref()); op != nil {
		return op.describe(), nil
	}
	return nil, notFound(c.ref().path(operations))
}

var operationFilter = regexp.MustCompile(`^\s*clientOperationId\s*=\s*(?:"([\w-]+)"|([\w-]+))\s*$`)

func (s *Server) listOperations(c *call) (object, *apiError) {
	filter := c.Query.Get("filter")
	m := operationFilter.FindStringSubmatch(filter)
	if filter != "" && m == nil {
		return nil, invalid("filter", filter, `Only clientOperationId = "UUID" is simulated.`)
	}
	var matching []ref
	for _, op := range s.operations {
		if m == nil || op.requestID == m[1]+m[2] && !s.contrary.HidesRequestIDs {
			matching = append(matching, op.ref)
		}
	}
	page, reply, err := s.computePage(c, "operationList", matching)
	for _, r := range page {
		reply["items"] = append(member[[]any](reply, "items"), s.operation(r).describe())
	}
	return reply, err
}

func (op *operation) describe() object {
	resource := object{
		"kind":          "compute#operation",
		"id":            op.id,
		"name":          op.ref.name,
		"operationType": op.call.verb(),
		"targetId":      op.targetID,
		"targetLink":    op.call.ref().link(op.call.collection),
		"insertTime":    computeTime(op.started),
		"startTime":     computeTime(op.started),
		"status":        "RUNNING",
		"progress":      0,
	}
	op.ref.setLinks(resource, operations)
	setText(resource, "user", op.caller.Email)
	setText(resource, "clientOperationId", op.requestID)
	if op.call.verb() == "patch" {
		resource["operationType"] = "compute.autoscalers.patch" // as recorded, beside a plain insert and delete
	}
	if !op.done {
		return resource
	}
	resource["status"], resource["progress"], resource["endTime"] = "DONE", 100, computeTime(op.due)
	if f := op.failure; f != nil {
		status, _ := f.statuses()
		resource["error"] = object{"errors": []object{{"code": f.code, "message": f.message}}}
		resource["httpErrorStatusCode"], resource["httpErrorMessage"] = status, strings.ToUpper(http.StatusText(status))
	}
	return resource
}

// statuses returns the failure's HTTP status, and its google.rpc.Code.
func (f *failure) statuses() (httpStatus, rpcCode int) {
	switch f.code {
	case "RESOURCE_NOT_FOUND":
		return http.StatusNotFound, 5
	case "RESOURCE_ALREADY_EXISTS":
		return http.StatusConflict, 6
	case "PERMISSIONS_ERROR":
		return http.StatusForbidden, 7
	case "QUOTA_EXCEEDED", "RATE_LIMIT_EXCEEDED":
		return http.StatusForbidden, 8
	case "INTERNAL_ERROR":
		return http.StatusServiceUnavailable, 13
	default:
		return http.StatusBadRequest, 3
	}
}
