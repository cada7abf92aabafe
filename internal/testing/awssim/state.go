package awssim

import (
	"fmt"
	"maps"
	"time"

	"golang.org/x/time/rate"
)

type location struct{ account, region string }

func (l location) serviceARN(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, l.region, l.account, resource)
}

// arn names an Auto Scaling resource. Each call gives a new UUID, so a resource
// that is deleted and made again does not get its old ARN back.
func (l location) arn(kind, group, suffix string) string {
	return fmt.Sprintf("arn:aws:autoscaling:%s:%s:%s:%s:autoScalingGroupName/%s%s",
		l.region, l.account, kind, newUUID(), group, suffix)
}

// region is the state of one account in one region.
//
// A stored resource, and every tree in it, is never modified: a write edits a
// copy. That makes writes atomic, keeps the previous state for stale reads, and
// lets a reply be encoded outside the lock.
type region struct {
	location
	state
	previous  state // before the latest write
	events    []event
	lookups   *rate.Limiter
	logGroups map[string][]logLine
}

type state struct {
	groups     map[string]*group
	targets    map[targetKey]*target
	resources  map[string]time.Time // when each ECS, EC2 or DynamoDB resource was made, by ID
	capacities map[targetKey]int
	alarms     map[string]alarm
	nodeGroups map[nodeGroupKey]nodeGroup
}

func newState() state {
	return state{
		map[string]*group{}, map[targetKey]*target{}, map[string]time.Time{}, map[targetKey]int{},
		map[string]alarm{}, map[nodeGroupKey]nodeGroup{},
	}
}

func (s state) clone() state {
	return state{
		maps.Clone(s.groups), maps.Clone(s.targets), maps.Clone(s.resources), maps.Clone(s.capacities),
		maps.Clone(s.alarms), maps.Clone(s.nodeGroups),
	}
}

// seed makes a change that stale reads see too.
func (r *region) seed(change func(state)) {
	change(r.state)
	change(r.previous)
}

type group struct {
	name      string
	settings  tree
	tags      map[string]tree
	policies  map[string]policy
	schedules map[string]schedule
}

func (s *Server) region(l location) *region {
	if s.regions[l] == nil {
		s.regions[l] = &region{location: l, state: newState(), previous: newState()}
	}
	return s.regions[l]
}

func (s *Server) defaultRegion() *region {
	return s.region(location{DefaultAccount, DefaultRegion})
}

func newGroup(l location, name string, now time.Time) *group {
	return &group{
		name: name,
		settings: tree{
			"AutoScalingGroupName":   name,
			"AutoScalingGroupARN":    l.arn("autoScalingGroup", name, ""),
			"AvailabilityZones":      []any{l.region + "a"},
			"CreatedTime":            now,
			"DefaultCooldown":        300,
			"HealthCheckType":        "EC2",
			"HealthCheckGracePeriod": 0,
			"SuspendedProcesses":     []any{},
			"TerminationPolicies":    []any{"Default"},
		},
		tags:      map[string]tree{},
		policies:  map[string]policy{},
		schedules: map[string]schedule{},
	}
}

func (g *group) clone() *group {
	return &group{g.name, maps.Clone(g.settings), maps.Clone(g.tags), maps.Clone(g.policies), maps.Clone(g.schedules)}
}

// stored returns the Put behind the policy or schedule that a call names. It is
// nil if that, or the group, does not exist.
func (g *group) stored(in tree, now time.Time) tree {
	if g == nil {
		return nil
	}
	if s, exists := g.schedules[in.text("ScheduledActionName")]; exists && !s.over(now) {
		return s.sent
	}
	return g.policies[in.text("PolicyName")].sent
}

// edit puts a copy of the group in the call's draft and returns it for changing.
func (c *call) edit(name string) (*group, *apiError) {
	g := c.groups[name]
	if g == nil && c.server.contrary.RenamesNotFound {
		return nil, refuse("InvalidGroup", "There is no group %s", name)
	} else if g == nil {
		return nil, groupNotFound(name)
	}
	if g.settings.has("Operator") {
		return nil, c.denied()
	}
	c.groups[name], c.edited = g.clone(), true
	return c.groups[name], nil
}

func groupNotFound(name string) *apiError {
	return invalid("AutoScalingGroup name not found - AutoScalingGroup '%s' not found", name)
}
