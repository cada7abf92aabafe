package gcpsim

import (
	"maps"
	"slices"
	"strings"
)

// standingScopes are in every aggregated list, so that one always has empty scopes.
var standingScopes = []string{
	"regions/europe-west1", "regions/us-central1",
	"zones/europe-west1-b", "zones/us-central1-a", "zones/us-central1-b",
}

// SetUnreachable replaces the set of scopes that are down, in every project.
// Aggregated lists leave their resources out and say so, with status 200. Any
// call to such a scope itself gets status 503.
func (s *Server) SetUnreachable(scopes ...string) {
	var down []string
	for _, scope := range scopes {
		down = append(down, seedRef(scope, "").scope)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreachable = down
}

func (st state) refs(collection string) []ref {
	switch collection {
	case groups:
		return slices.Collect(maps.Keys(st.groups))
	case templates:
		return slices.Collect(maps.Keys(st.templates))
	}
	return slices.Collect(maps.Keys(st.autoscalers))
}

// resource is nil if there is none.
func (st state) resource(collection string, r ref) object {
	if _, ok := st.groups[r]; ok && collection == groups {
		return st.describeGroup(r)
	}
	if st.templates[r] && collection == templates {
		return object{"kind": "compute#instanceTemplate", "name": r.name, "selfLink": r.link(templates)}
	}
	if a, ok := st.autoscalers[r]; ok && collection == autoscalers {
		return mustDecode(a.json)
	}
	return nil
}

func (s *Server) get(c *call) (object, *apiError) {
	if resource := s.view(c).resource(c.collection, c.ref()); resource != nil {
		return resource, nil
	}
	return nil, notFound(c.ref().path(c.collection))
}

func (s *Server) listInScope(c *call) (object, *apiError) {
	kind := strings.TrimSuffix(c.collection, "s") + "List"
	if c.ref().scopeKind() == "region" {
		kind = "region" + strings.ToUpper(kind[:1]) + kind[1:]
	}
	view := s.view(c)
	page, reply, err := s.computePage(c, kind, view.refs(c.collection))
	for _, r := range page {
		reply["items"] = append(member[[]any](reply, "items"), view.resource(c.collection, r))
	}
	return reply, err
}

func (s *Server) listAcrossScopes(c *call) (object, *apiError) {
	view := s.view(c)
	reachable := slices.DeleteFunc(view.refs(c.collection), func(r ref) bool { return slices.Contains(s.unreachable, r.scope) })
	page, reply, err := s.computePage(c, strings.TrimSuffix(c.collection, "s")+"AggregatedList", reachable)
	if err != nil {
		return nil, err
	}
	items := object{}
	for _, r := range page {
		found := member[[]any](items, r.scope, c.collection)
		items[r.scope] = object{c.collection: append(found, view.resource(c.collection, r))}
	}
	for _, scope := range view.scopes(c.Project) {
		setDefault(items, scope, scopeWarning("NO_RESULTS_ON_PAGE", scope, "This page has no results in "+scope+"."))
	}
	for _, scope := range s.unreachable {
		items[scope] = scopeWarning("UNREACHABLE", scope, scope+" cannot be reached.")
		reply["unreachables"] = s.unreachable
	}
	reply["items"] = items
	return reply, nil
}

func (st state) scopes(project string) []string {
	scopes := slices.Clone(standingScopes)
	for _, r := range slices.Concat(st.refs(autoscalers), st.refs(groups)) {
		if r.project == project && !slices.Contains(scopes, r.scope) {
			scopes = append(scopes, r.scope)
		}
	}
	return scopes
}

func scopeWarning(code, scope, message string) object {
	return object{"warning": object{"code": code, "message": message, "data": []object{{"key": "scope", "value": scope}}}}
}
