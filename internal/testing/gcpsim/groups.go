package gcpsim

import (
	"fmt"
	"time"
)

// Group is a managed instance group.
type Group struct {
	Scope      string // such as "zones/us-central1-a" or "regions/us-central1"
	Name       string
	TargetSize int
	// HasBackendService puts the group behind a load balancer. Without it, an
	// autoscaler with a load signal is stored, and has the status ERROR.
	HasBackendService bool
}

type group struct {
	id                string
	created           time.Time
	size              int
	hasBackendService bool
	template          ref // zero for a seeded group
}

// AddGroup adds a group, or replaces the one of that name.
func (s *Server) AddGroup(g Group) {
	r := seedRef(g.Scope, g.Name)
	now := s.lock()
	defer s.mu.Unlock()
	s.state.putGroup(r, group{id: s.newID(), created: now, size: g.TargetSize, hasBackendService: g.HasBackendService}, now)
}

// SetTargetSize resizes a group, as load would, but whatever its autoscaler's
// bounds. It panics if there is no such group.
func (s *Server) SetTargetSize(scope, name string, n int) {
	r := seedRef(scope, name)
	now := s.lock()
	defer s.mu.Unlock()
	g := s.state.mustGroup(r)
	g.size = n
	s.state.putGroup(r, g, now)
}

// TargetSize returns a group's size. It panics if there is no such group.
func (s *Server) TargetSize(scope, name string) int {
	r := seedRef(scope, name)
	s.lock()
	defer s.mu.Unlock()
	return s.state.mustGroup(r).size
}

func (st state) mustGroup(r ref) group {
	g, ok := st.groups[r]
	if !ok {
		panic(fmt.Sprintf("gcpsim: there is no group %s", r.path(groups)))
	}
	return g
}

// putGroup also brings the status of the group's autoscaler up to date.
func (st state) putGroup(r ref, g group, now time.Time) {
	st.groups[r] = g
	for _, owner := range st.autoscalersOf(r) {
		if a := st.autoscalers[owner]; !a.seeded {
			st.store(owner, r, mustDecode(a.json), now)
		}
	}
}

func (st state) describeGroup(r ref) object {
	g := st.groups[r]
	status := object{"isStable": true}
	if owners := st.autoscalersOf(r); len(owners) > 0 {
		status["autoscaler"] = owners[0].link(autoscalers)
	}
	resource := object{
		"kind":              "compute#instanceGroupManager",
		"id":                g.id,
		"creationTimestamp": computeTime(g.created),
		"name":              r.name,
		"baseInstanceName":  r.name,
		"instanceGroup":     r.link("instanceGroups"),
		"currentActions":    object{"none": g.size},
		"targetSize":        g.size,
		"status":            status,
	}
	r.setLinks(resource, groups)
	return resource
}
