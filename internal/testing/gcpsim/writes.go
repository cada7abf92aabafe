package gcpsim

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var uuidPattern = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// write starts the operation of an insert, patch, update or delete.
func (s *Server) write(c *call) (object, *apiError) {
	requestID := c.Query.Get("requestId")
	if c.Query.Has("requestId") && (!uuidPattern.MatchString(requestID) || strings.Trim(requestID, "0-") == "") {
		return nil, invalid("requestId", requestID, "Must be a UUID that is not all zeros.")
	}
	if err := c.checkName(); err != nil {
		return nil, err
	}
	op := s.findOperation(c.ref(), func(op *operation) bool { return requestID != "" && op.requestID == requestID })
	if op == nil || s.contrary.RepeatsRequests {
		if slices.ContainsFunc(s.running, func(op *operation) bool { return op.call.ref() == c.ref() }) {
			return nil, badRequest("resourceNotReady", "The resource '%s' is not ready", c.ref().path(autoscalers))
		}
		if _, _, err := s.outcome(c); err != nil {
			return nil, err
		}
		op = s.startOperation(c)
	}
	c.Operation = op.ref.name
	return op.describe(), nil
}

func (c *call) checkName() *apiError {
	if c.verb() == "delete" {
		return nil
	}
	if c.verb() != "insert" && c.Name == "" {
		return required("autoscaler")
	}
	if err := requireMembers("resource", c.body, "name"); err != nil {
		return err
	}
	if name := member[string](c.body, "name"); name != c.Name {
		return invalid("resource.name", name, "Must be the autoscaler that the query names.")
	}
	return nil
}

// outcome returns what a write would leave in place of the stored autoscaler,
// and the group that it names. For a delete, that is nil. It changes nothing.
func (s *Server) outcome(c *call) (object, ref, *apiError) {
	r, verb := c.ref(), c.verb()
	old, exists := s.state.autoscalers[r]
	switch {
	case exists && verb == "insert":
		return nil, ref{}, &apiError{http.StatusConflict, "alreadyExists", fmt.Sprintf("The resource '%s' already exists", r.path(autoscalers))}
	case !exists && verb != "insert":
		return nil, ref{}, notFound(r.path(autoscalers))
	case verb == "delete":
		return nil, old.target, nil
	}

	sent := mustDecode(c.Body)
	for _, name := range outputOnly {
		delete(sent, name)
	}
	s.unverified.reinterpret(member[object](sent, policyField))
	resource := object{}
	if verb == "patch" {
		resource = mustDecode(old.json)
	}
	s.contrary.reinterpret(sent, resource)
	merge(resource, sent)
	if err := requireMembers("resource", resource, "target", policyField); err != nil {
		return nil, ref{}, err
	}
	link := member[string](resource, "target")
	target, ok := parseLink(link, groups, r.project)
	if !ok || target.scopePath() != r.scopePath() || !namePattern.MatchString(target.name) {
		return nil, ref{}, invalid("resource.target", link, "Must be the URL of an instance group manager in "+r.scopePath()+".")
	}
	if exists && target != old.target && s.unverified.RefusesNewTarget {
		return nil, ref{}, invalid("resource.target", link, "The target cannot be changed.")
	}
	resource["target"] = target.link(groups)
	return resource, target, checkPolicy(member[object](resource, policyField))
}

// apply stores an operation's change, or says why it cannot.
func (s *Server) apply(op *operation) *failure {
	if op.call.collection != autoscalers {
		return s.applyToGroupOrTemplate(op)
	}
	r := op.call.ref()
	// The outcome is worked out afresh, because a seed may have come in between.
	resource, target, err := s.outcome(op.call)
	if err != nil {
		return &failure{"INVALID_FIELD_VALUE", err.message}
	}
	if owners := s.state.autoscalersOf(target); len(owners) > 0 && !slices.Contains(owners, r) {
		return &failure{"RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
			fmt.Sprintf("The resource '%s' is already being used by '%s'", target.path(groups), owners[0].path(autoscalers))}
	}
	record := &s.requests[op.call.index]
	record.Applied, record.Replaces = true, slices.Clone(s.state.autoscalers[r].json)
	s.undo = s.state.restorer(r, target)
	if resource == nil {
		delete(s.state.autoscalers, r)
		return nil
	}

	resource["kind"], resource["id"] = "compute#autoscaler", op.targetID
	resource["creationTimestamp"] = s.state.resource(autoscalers, r)["creationTimestamp"]
	setDefault(resource, "creationTimestamp", computeTime(op.started))
	r.setLinks(resource, autoscalers)
	policy := member[object](resource, policyField)
	s.unverified.fillDefaults(policy)
	if g, ok := s.state.groups[target]; ok && member[string](policy, "mode") != "OFF" {
		g.size = withinBounds(policy, g.size)
		s.state.groups[target] = g
	}
	s.state.store(r, target, resource, op.due)
	return nil
}
