package azuresim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Target is a resource that a setting can scale. It may be of any type, but only
// scale sets and App Service plans can be read through the API.
type Target struct {
	ID       string
	Capacity int
	Tags     map[string]string
}

// AddTarget stores a target, in place of any with its ID.
func (s *Server) AddTarget(t Target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addTarget(t)
}

func (s *Server) addTarget(t Target) {
	s.groups[mustParseID(t.ID).groupKey()] = true
	t.Tags = maps.Clone(t.Tags)
	s.targets[strings.ToLower(t.ID)] = &t
}

// RemoveTarget deletes a target, if it exists, and leaves its setting.
func (s *Server) RemoveTarget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.targets, strings.ToLower(id))
}

// SetCapacity sets a target's count, whatever its bounds. The target must exist.
func (s *Server) SetCapacity(id string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mustTarget(id).Capacity = n
}

// Capacity returns a target's count. The target must exist.
func (s *Server) Capacity(id string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mustTarget(id).Capacity
}

func (s *Server) mustTarget(id string) *Target {
	t := s.targets[strings.ToLower(id)]
	if t == nil {
		panic(fmt.Sprintf("azuresim: no target %s", id))
	}
	return t
}

func (c *call) getTarget() (reply, *apiError) {
	t := c.server.targets[c.resource.key()]
	if t == nil {
		return reply{}, c.notFound()
	}
	body := object{
		"id": t.ID, "name": mustParseID(t.ID).name, "type": c.resource.kind, "location": "westus",
		"sku":        object{"name": "Standard_D2s_v5", "tier": "Standard", "capacity": t.Capacity},
		"properties": object{"provisioningState": "Succeeded"},
	}
	if c.resource.kind == planType {
		body["location"] = "West US"
		body["sku"] = object{"name": "S1", "tier": "Standard", "size": "S1", "family": "S", "capacity": t.Capacity}
	}
	if len(t.Tags) > 0 {
		body["tags"] = t.Tags
	}
	return success(body), nil
}

// enforceBounds does what the engine's next run would do after the call's write.
// It does not work out which scheduled profile is in force, so it leaves a
// setting that has one alone.
func (c *call) enforceBounds() {
	stored := c.server.settings[c.resource.key()]
	properties := child(mustDecode(stored.raw), "properties")
	profiles := children(properties, "profiles")
	if properties["enabled"] != true || slices.ContainsFunc(profiles, isScheduled) {
		return
	}
	least, most := bounds(profiles[0])
	t := c.server.targets[stored.target]
	if n := min(max(t.Capacity, least), most); n != t.Capacity {
		c.logScaling(t.Capacity, n)
		t.Capacity = n
	}
}
