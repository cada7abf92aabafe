package awssim

import (
	"fmt"
	"maps"
	"time"

	"golang.org/x/time/rate"
)

type location struct{ account, region string }

// arn names an Auto Scaling resource. Each call gives a new UUID, so a resource
// that is deleted and made again does not get its old ARN back.
func (l location) arn(kind, group, suffix string) string {
	return fmt.Sprintf("arn:aws:autoscaling:%s:%s:%s:%s:autoScalingGroupName/%s%s",
		l.region, l.account, kind, newUUID(), group, suffix)
}

// region is the state of one account in one region.
//
// A stored group, and every tree in it, is never modified: a write edits a
// copy. That makes writes atomic, keeps the previous state for stale reads, and
// lets a reply be encoded outside the lock.
type region struct {
	location
	groups   map[string]*group
	previous map[string]*group // groups before the latest write
	events   []event
	lookups  *rate.Limiter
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
		s.regions[l] = &region{location: l, groups: map[string]*group{}, previous: map[string]*group{}}
	}
	return s.regions[l]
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

// edit puts a copy of the group in the call's draft and returns it for changing.
func (c *call) edit(name string) (*group, *apiError) {
	g := c.groups[name]
	if g == nil {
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
