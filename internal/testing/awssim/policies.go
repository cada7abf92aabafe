package awssim

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

const maxPolicies = 50

type policy struct {
	arn        string
	sent       tree  // the latest Put, with its PolicyType filled in
	ownAlarms  []any // made by target tracking, anew at every Put
	userAlarms []any // lost with the policy
}

// AttachAlarm points a user's alarm at a policy in the default account and
// region. It panics if there is no such policy.
func (s *Server) AttachAlarm(group, policy, alarmName string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.region(location{DefaultAccount, DefaultRegion})
	g := r.groups[group]
	if g == nil || g.policies[policy].arn == "" {
		panic(fmt.Sprintf("awssim: attach alarm: no policy %q in group %q", policy, group))
	}
	g = g.clone()
	p := g.policies[policy]
	p.userAlarms = append(slices.Clone(p.userAlarms), r.alarm(alarmName))
	g.policies[policy], r.groups[group] = p, g
}

func (l location) alarm(name string) tree {
	return tree{"AlarmName": name, "AlarmARN": fmt.Sprintf("arn:aws:cloudwatch:%s:%s:alarm:%s", l.region, l.account, name)}
}

// putPolicy replaces a policy whole. Only its ARN and users' alarms carry over.
func putPolicy(c *call, in tree) (tree, *apiError) {
	g, err := c.edit(in.text("AutoScalingGroupName"))
	if err != nil {
		return nil, err
	}
	sent := merge(tree{"PolicyType": simpleScaling}, in)
	if err := checkPolicy(sent); err != nil {
		return nil, err
	}
	if err := checkRivals(sent, g); err != nil {
		return nil, err
	}
	name := in.text("PolicyName")
	p, exists := g.policies[name]
	if !exists {
		if len(g.policies) >= maxPolicies {
			return nil, refuse("LimitExceeded", "A group may not have more than %d scaling policies", maxPolicies)
		}
		p.arn = c.region.arn("scalingPolicy", g.name, ":policyName/"+name)
	}
	p.sent, p.ownAlarms = sent, []any{}
	if config := sent.child("TargetTrackingConfiguration"); config != nil {
		prefix := "TargetTracking-" + g.name
		p.ownAlarms = append(p.ownAlarms, c.region.alarm(prefix+"-AlarmHigh-"+newUUID()))
		if !get[bool](config, "DisableScaleIn") {
			p.ownAlarms = append(p.ownAlarms, c.region.alarm(prefix+"-AlarmLow-"+newUUID()))
		}
	}
	g.policies[name] = p
	return tree{"PolicyARN": p.arn, "Alarms": p.ownAlarms}, nil
}

func deletePolicy(c *call, in tree) (tree, *apiError) {
	groupName, wanted := in.text("AutoScalingGroupName"), in.text("PolicyName")
	if groupName == "" {
		_, rest, isARN := strings.Cut(wanted, ":autoScalingGroupName/")
		if !isARN {
			return nil, invalid("AutoScalingGroupName is required unless PolicyName is an ARN")
		}
		groupName, _, _ = strings.Cut(rest, ":")
	}
	g, err := c.edit(groupName)
	if err != nil {
		return nil, err
	}
	for name, p := range g.policies {
		if wanted == name || wanted == p.arn {
			delete(g.policies, name)
			return nil, nil
		}
	}
	return nil, invalid("Policy '%s' not found", wanted)
}

func describePolicies(c *call, in tree) (tree, *apiError) {
	names, types := in.texts("PolicyNames"), in.texts("PolicyTypes")
	return c.page(in, "ScalingPolicies", func(g *group, from string) iter.Seq2[string, tree] {
		return listItems(g.policies, from, func(name string, p policy) tree {
			named := selects(names, name) || selects(names, p.arn)
			if !named || !selects(types, p.sent.text("PolicyType")) {
				return nil
			}
			return p.describe()
		})
	})
}

// describe adds to a policy what AWS adds. Inherited values stay absent.
func (p policy) describe() tree {
	t := merge(tree{"PolicyARN": p.arn, "Enabled": true}, p.sent)
	t["Alarms"] = slices.Concat(p.ownAlarms, p.userAlarms)

	// AWS promises no order, and has returned steps reversed.
	steps := slices.Clone(get[[]any](t, "StepAdjustments"))
	slices.Reverse(steps)
	t["StepAdjustments"] = steps

	if t.text("PolicyType") == stepScaling && !t.has("MetricAggregationType") {
		t["MetricAggregationType"] = "Average"
	}
	if t.has("MinAdjustmentMagnitude") {
		t["MinAdjustmentStep"] = t["MinAdjustmentMagnitude"]
	}
	if config := t.child("TargetTrackingConfiguration"); config != nil {
		t["TargetTrackingConfiguration"] = merge(tree{"DisableScaleIn": false}, config)
	}
	return t
}
