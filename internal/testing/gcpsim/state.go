package gcpsim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// state is what reads see. Its values are replaced, never modified.
type state struct {
	autoscalers map[ref]autoscaler
	groups      map[ref]group
	templates   map[ref]bool
}

type autoscaler struct {
	json   json.RawMessage
	target ref
	seeded bool // served as given, until a write replaces it
}

// AddAutoscaler stores an autoscaler in the shape of a reply, exactly as given,
// in the project and scope of its selfLink. It replaces one of the same name.
// Nothing is checked, recorded or logged, and no group is made or resized.
func (s *Server) AddAutoscaler(reply json.RawMessage) {
	resource := mustDecode(reply)
	link := member[string](resource, "selfLink")
	r, ok := parseLink(link, autoscalers, DefaultProject)
	if !ok {
		panic(fmt.Sprintf("gcpsim: selfLink %q names no autoscaler", link))
	}
	target, _ := parseLink(member[string](resource, "target"), groups, r.project)
	s.lock()
	defer s.mu.Unlock()
	s.state.autoscalers[r] = autoscaler{json: slices.Clone(reply), target: target, seeded: true}
}

// Autoscaler returns what a get would, or nil if there is no such autoscaler.
func (s *Server) Autoscaler(scope, name string) json.RawMessage {
	r := seedRef(scope, name)
	s.lock()
	defer s.mu.Unlock()
	return slices.Clone(s.state.autoscalers[r].json)
}

// view is the state that a read is answered from.
func (s *Server) view(c *call) state {
	if c.fault != StaleRead || s.undo == nil {
		return s.state
	}
	stale := state{maps.Clone(s.state.autoscalers), maps.Clone(s.state.groups), s.state.templates}
	s.undo(stale)
	return stale
}

// restorer returns a function that puts an autoscaler and a group back as they are now.
func (st state) restorer(r, target ref) func(state) {
	a, hadAutoscaler := st.autoscalers[r]
	g, hadGroup := st.groups[target]
	return func(stale state) {
		delete(stale.autoscalers, r)
		if hadAutoscaler {
			stale.autoscalers[r] = a
		}
		if hadGroup {
			stale.groups[target] = g
		}
	}
}

// autoscalersOf returns those that name a group, in order. Only seeds can make
// it more than one.
func (st state) autoscalersOf(target ref) []ref {
	var found []ref
	for r, a := range st.autoscalers {
		if a.target == target {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, compareRefs)
	return found
}

// store saves an autoscaler, with the output fields that follow from its policy
// and its group.
func (st state) store(r, target ref, resource object, now time.Time) {
	policy := member[object](resource, policyField)
	g, hasGroup := st.groups[target]
	for _, name := range []string{"statusDetails", "recommendedSize", "scalingScheduleStatus"} {
		delete(resource, name)
	}
	resource["status"] = "ACTIVE"
	if hasGroup {
		resource["recommendedSize"] = withinBounds(policy, g.size)
	}
	if !hasGroup {
		resource["status"] = "ERROR"
		addDetail(resource, "SCALING_TARGET_DOES_NOT_EXIST", "The group to scale does not exist.")
	} else if policy[loadSignal] != nil && !g.hasBackendService {
		resource["status"] = "ERROR"
		addDetail(resource, "BACKEND_SERVICE_DOES_NOT_EXIST", "No backend service uses the group.")
	}
	if limit := member[object](policy, "scaleInControl", "maxScaledInReplicas"); limit != nil {
		limit["calculated"] = integer(limit, "fixed") + (integer(limit, "percent")*g.size+50)/100
	}
	describeSchedules(resource, now)
	st.autoscalers[r] = autoscaler{json: encode(resource), target: target}
}

func describeSchedules(resource object, now time.Time) {
	policy := member[object](resource, policyField)
	statuses, aboveMaximum := object{}, false
	for name := range member[object](policy, schedules) {
		schedule, status := member[object](policy, schedules, name), "READY"
		switch {
		case member[bool](schedule, "disabled"):
			status = "DISABLED"
		case endsBefore(member[string](schedule, "schedule"), now.UTC().Year()):
			status = "OBSOLETE"
		case integer(schedule, "minRequiredReplicas") > integer(policy, "maxNumReplicas"):
			aboveMaximum = true
		}
		statuses[name] = object{"state": status}
	}
	if len(statuses) > 0 {
		resource["scalingScheduleStatus"] = statuses
	}
	if aboveMaximum {
		addDetail(resource, "SCHEDULED_INSTANCES_GREATER_THAN_AUTOSCALER_MAX", "A schedule asks for more VMs than the maximum.")
	}
}

func addDetail(resource object, kind, message string) {
	resource["statusDetails"] = append(member[[]any](resource, "statusDetails"), object{"type": kind, "message": message})
}
