package awssim

import (
	"iter"
	"slices"
	"strings"
	"time"
)

const maxPolicies = 50

// policy is a scaling policy of either scaler.
type policy struct {
	arn       string
	sent      tree     // the latest Put, with what it left to be kept or filled in
	ownAlarms []string // made by target tracking, anew at every Put
	created   time.Time
}

// putPolicy replaces a policy whole. Only its ARN carries over.
func putPolicy(c *call, in tree) (tree, *apiError) {
	g, err := c.edit(in.text("AutoScalingGroupName"))
	if err != nil {
		return nil, err
	}
	sent := merge(tree{"PolicyType": simpleScaling}, in)
	if err := checkPolicy(sent); err != nil {
		return nil, err
	}
	if err := checkRivals(sent, g.policies); err != nil {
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
	if c.server.contrary.RenewsPolicyARN {
		p.arn = c.region.arn("scalingPolicy", g.name, ":policyName/"+name)
	}
	if c.server.contrary.MergesPolicies {
		sent = merge(p.sent, sent)
	}
	if c.server.contrary.FillsWarmup && sent.text("PolicyType") == stepScaling {
		sent = merge(tree{"EstimatedInstanceWarmup": 300}, sent)
	}
	p.sent = sent
	alarms := c.renewOwnAlarms(&p, g.name, p.arn, sent.child("TargetTrackingConfiguration"))
	g.policies[name] = p
	return tree{"PolicyARN": p.arn, "Alarms": alarms}, nil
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
			c.release(p)
			delete(g.policies, name)
			return nil, nil
		}
	}
	return nil, invalid("Policy '%s' not found", wanted)
}

func describePolicies(c *call, in tree) (tree, *apiError) {
	names, types := in.texts("PolicyNames"), in.texts("PolicyTypes")
	alarms := c.alarmsByPolicy()
	return c.page(in, "ScalingPolicies", func(g *group, from string) iter.Seq2[string, tree] {
		return listItems(g.policies, from, func(name string, p policy) tree {
			named := selects(names, name) || selects(names, p.arn)
			if !named || !selects(types, p.sent.text("PolicyType")) {
				return nil
			}
			return p.describe(alarms(p.arn))
		})
	})
}

// describe adds to a policy what AWS adds. Inherited values stay absent.
func (p policy) describe(alarms []any) tree {
	t := merge(tree{"PolicyARN": p.arn, "Enabled": true}, p.sent)
	t["Alarms"] = alarms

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
