package awssim

import (
	"cmp"
	"slices"
)

// putTargetPolicy keeps a type or a whole configuration that an update omits.
func putTargetPolicy(c *call, in tree) (tree, *apiError) {
	t, err := c.editTarget(in)
	if err != nil {
		return nil, err
	}
	name := in.text("PolicyName")
	p, exists := t.policies[name]
	kind := cmp.Or(in.text("PolicyType"), p.sent.text("PolicyType"))
	if err := checkTargetPolicyType(t.key, in, p.sent.text("PolicyType"), kind); err != nil {
		return nil, err
	}
	member := configurationMember(kind)
	config := p.sent.child(member)
	switch {
	case in.has(member):
		if !c.server.unverified.MergesPolicyMembers {
			config = nil
		}
		if config, err = updateConfiguration(kind, config, in.child(member)); err != nil {
			return nil, err
		}
	case config == nil:
		return nil, invalid("%s is required for policy type %s", member, kind)
	}
	p.sent = merge(in, tree{"PolicyType": kind, member: config})
	if err := checkRivals(p.sent, t.policies); err != nil {
		return nil, err
	}
	if !exists {
		if len(t.policies) >= maxPolicies {
			return nil, refuse("LimitExceededException", "A scalable target may not have more than %d scaling policies", maxPolicies)
		}
		p.arn, p.created = t.childARN(c.region.location, "scalingPolicy", "policyName/"+name), c.now
	}
	alarms := c.renewOwnAlarms(&p, t.key.resourceID, p.arn+createdBy+newUUID(), p.sent.child(configurationMember(targetTracking)))
	t.policies[name] = p
	return tree{"PolicyARN": p.arn, "Alarms": alarms}, nil
}

// checkTargetPolicyType takes the empty type for a policy that did not exist before.
func checkTargetPolicyType(k targetKey, in tree, before, after string) *apiError {
	switch {
	case after == "":
		return invalid("PolicyType is required for a new scaling policy")
	case !slices.Contains(namespaces[k.namespace()].policyTypes, after):
		return invalid("Policy type %s is not supported for service namespace %s", after, k.namespace())
	case before != "" && (before == targetTracking) != (after == targetTracking):
		return invalid("A scaling policy cannot be changed to or from type %s", targetTracking)
	}
	for _, other := range []string{stepScaling, targetTracking, predictiveScaling} {
		if other != after && in.has(configurationMember(other)) {
			return invalid("%s is not supported for policy type %s", configurationMember(other), after)
		}
	}
	return nil
}

// updateConfiguration lays what was sent over the members to keep. Those count in
// the check only where they are required, so a leftover cannot refuse an update.
func updateConfiguration(kind string, kept, sent tree) (tree, *apiError) {
	metrics := []string{"PredefinedMetricSpecification", "CustomizedMetricSpecification"}
	if sent.count(metrics...) > 0 {
		kept = kept.without(metrics...)
	}
	checked := merge(kept.only(append(metrics, "AdjustmentType", "StepAdjustments")...), sent)

	// The rules are those of a group's policy, which names the parts differently.
	switch kind {
	case targetTracking:
		checked = tree{"TargetTrackingConfiguration": checked}
	case predictiveScaling:
		checked = tree{"PredictiveScalingConfiguration": checked}
	default:
		checked = checked.without("Cooldown")
	}
	checked["PolicyType"] = kind
	return merge(kept, sent), checkPolicy(checked)
}

func deleteTargetPolicy(c *call, in tree) (tree, *apiError) {
	t, err := c.editTarget(in)
	if err != nil {
		return nil, err
	}
	name := in.text("PolicyName")
	p, exists := t.policies[name]
	if !exists {
		return nil, objectNotFound("scaling policy named "+name, t.key)
	}
	c.release(p)
	delete(t.policies, name)
	return nil, nil
}

// describeTargetPolicies fills in no defaults.
func describeTargetPolicies(c *call, in tree) (tree, *apiError) {
	found, err := selectChildren(c, in, "PolicyNames", func(t *target) map[string]policy { return t.policies })
	if err != nil {
		return nil, err
	}
	alarms := c.alarmsByPolicy()
	return paginate(c, in, listing{"ScalingPolicies", "NextToken", "MaxResults", 10}, found, func(p policy) any {
		t := merge(p.sent, tree{"PolicyARN": p.arn, "CreationTime": p.created, "Alarms": alarms(p.arn)})
		if member := configurationMember(stepScaling); t.has(member) {
			// AWS promises no order.
			steps := slices.Clone(get[[]any](t.child(member), "StepAdjustments"))
			slices.Reverse(steps)
			t[member] = merge(t.child(member), tree{"StepAdjustments": steps})
		}
		return t
	})
}

// selectChildren returns the policies or actions that pass a Describe call's filters.
func selectChildren[T any](c *call, in tree, namesMember string, of func(*target) map[string]T) (map[string]T, *apiError) {
	targets, err := c.selectTargets(in)
	names, found := in.texts(namesMember), map[string]T{}
	for key, t := range targets {
		for name, child := range of(t) {
			if selects(names, name) {
				found[key+" "+name] = child
			}
		}
	}
	return found, err
}
