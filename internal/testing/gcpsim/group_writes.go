package gcpsim

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

var (
	groupSchema check = fields{"name": resourceName, "baseInstanceName": resourceName, "instanceTemplate": text, "targetSize": count}.check

	templateSchema check = fields{"name": resourceName, "properties": fields{
		"machineType":       text,
		"disks":             listOf(fields{"boot": boolean, "autoDelete": boolean, "initializeParams": fields{"sourceImage": text}.check}.check),
		"networkInterfaces": listOf(fields{"network": text, "subnetwork": text}.check),
	}.check}.check
)

func (s *Server) getProject(c *call) (object, *apiError) {
	return object{"kind": "compute#project", "name": c.Project}, nil
}

// listSubnetworks gives every region one.
func (s *Server) listSubnetworks(c *call) (object, *apiError) {
	link := ref{c.Project, c.Scope, "default"}.link("subnetworks")
	return object{"kind": "compute#subnetworkList", "items": []any{object{"name": "default", "purpose": "PRIVATE", "selfLink": link}}}, nil
}

// writeGroupOrTemplate starts the operation of an insert or a delete.
func (s *Server) writeGroupOrTemplate(c *call) (object, *apiError) {
	if err := s.checkGroupOrTemplate(c); err != nil {
		return nil, err
	}
	op := s.startOperation(c)
	c.Operation = op.ref.name
	return op.describe(), nil
}

func (s *Server) checkGroupOrTemplate(c *call) *apiError {
	exists := s.state.resource(c.collection, c.ref()) != nil
	switch {
	case c.verb() == "delete" && !exists:
		return notFound(c.ref().path(c.collection))
	case c.verb() == "delete":
		return s.state.checkUnused(c.collection, c.ref())
	case exists:
		return &apiError{http.StatusConflict, "alreadyExists", fmt.Sprintf("The resource '%s' already exists", c.ref().path(c.collection))}
	}
	if c.collection == templates {
		if err := requireMembers("resource", c.body, "name"); err != nil {
			return err
		}
		return requireMembers("resource.properties", member[object](c.body, "properties"), "machineType", "disks", "networkInterfaces")
	}
	if err := requireMembers("resource", c.body, "name", "targetSize", "instanceTemplate"); err != nil {
		return err
	}
	if template := c.template(); !s.state.templates[template] {
		return notFound(template.path(templates))
	}
	return nil
}

// template is the one that a new group names.
func (c *call) template() ref {
	return ref{c.Project, global, path.Base(member[string](c.body, "instanceTemplate"))}
}

// checkUnused refuses to delete a group that has an autoscaler, or a template that has a group.
func (st state) checkUnused(collection string, r ref) *apiError {
	used := slices.ContainsFunc(st.refs(groups), func(g ref) bool { return st.groups[g].template == r })
	if used || collection == groups && len(st.autoscalersOf(r)) > 0 {
		return badRequest("resourceInUseByAnotherResource", "The resource '%s' is already being used", r.path(collection))
	}
	return nil
}

func (s *Server) applyToGroupOrTemplate(op *operation) *failure {
	c := op.call
	if err := s.checkGroupOrTemplate(c); err != nil {
		return &failure{strings.ToUpper(err.reason), err.message}
	}
	s.requests[c.index].Applied = true
	switch c.Method {
	case templates + ".insert":
		s.state.templates[c.ref()] = true
	case templates + ".delete":
		delete(s.state.templates, c.ref())
	case groups + ".insert":
		s.state.putGroup(c.ref(), group{id: op.targetID, created: op.due, size: integer(c.body, "targetSize"), template: c.template()}, op.due)
	default:
		delete(s.state.groups, c.ref())
	}
	return nil
}
