package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"
)

var (
	registerTargetInput = merge(targetFields, fields{
		"MinCapacity": natural,
		"MaxCapacity": natural,
		"RoleARN":     matching(roleARN),
		"Tags":        tagMap,
		"SuspendedState": structure(fields{
			"DynamicScalingInSuspended": boolean, "DynamicScalingOutSuspended": boolean, "ScheduledScalingSuspended": boolean,
		}),
	})
	describeTargetsInput = fields{
		"ServiceNamespace":  namespaceField,
		"ResourceIds":       list(nameOrARN, 0, 50),
		"ScalableDimension": dimensionField,
		"MaxResults":        integer(1, 50),
		"NextToken":         pageToken,
	}
	targetARNField   = fields{"ResourceARN": required(matching(idShape("arn:*:application-autoscaling:*:*:scalable-target/*")))}
	tagTargetInput   = merge(targetARNField, fields{"Tags": required(tagMap)})
	untagTargetInput = merge(targetARNField, fields{"TagKeys": required(tagKeys)})

	notSuspended = tree{
		"DynamicScalingInSuspended": false, "DynamicScalingOutSuspended": false, "ScheduledScalingSuspended": false,
	}
)

// target is a scalable target of Application Auto Scaling.
type target struct {
	key      targetKey
	arn      string // empty for a target from before March 2023
	created  time.Time
	settings tree // in the shape of RegisterScalableTarget's input
	tags     tagSet
	policies map[string]policy
	actions  map[string]action
}

// Target is a scalable target to seed in the default account and region.
type Target struct {
	ResourceID, Dimension string
	Min, Max              int
	// NoARN makes it a target from before March 2023, which cannot be tagged.
	NoARN bool
}

// AddTarget creates or replaces a target, with no request, event or quota check.
// A resource that has no capacity yet is created with Min; one that has is not
// clamped. It panics if the ID does not suit the dimension.
func (s *Server) AddTarget(seed Target) {
	k := mustKey(seed.ResourceID, seed.Dimension)
	now := s.lock()
	defer s.mu.Unlock()
	r := s.defaultRegion()
	t := newTarget(r.location, k, now)
	t.settings["MinCapacity"], t.settings["MaxCapacity"] = seed.Min, seed.Max
	t.settings["RoleARN"] = cmp.Or(r.linkedRole(k.namespace()), "arn:aws:iam::"+r.account+":role/EMR_AutoScaling_DefaultRole")
	if seed.NoARN {
		t.arn = ""
	}
	r.seed(func(st state) {
		if old := st.targets[k]; old != nil {
			st.releaseAll(old.policies)
		}
		st.targets[k] = t
		st.ensureResource(k, seed.Min, now)
	})
}

func newTarget(l location, k targetKey, now time.Time) *target {
	return &target{
		key:      k,
		arn:      l.serviceARN(applicationScaling, "scalable-target/"+strings.ReplaceAll(newUUID(), "-", "")),
		created:  now,
		settings: merge(k.members(), tree{"SuspendedState": notSuspended}),
		policies: map[string]policy{},
		actions:  map[string]action{},
	}
}

func (t *target) clone() *target {
	copied := *t
	copied.settings, copied.policies, copied.actions = maps.Clone(t.settings), maps.Clone(t.policies), maps.Clone(t.actions)
	return &copied
}

// childARN names a new policy or action of the target.
func (t *target) childARN(l location, kind, suffix string) string {
	return l.serviceARN(groupScaling, fmt.Sprintf("%s:%s:resource/%s/%s:%s", kind, newUUID(), t.key.namespace(), t.key.resourceID, suffix))
}

// stored returns the settings of the policy or action that a call names, or else
// the target's own. It is nil if that does not exist.
func (t *target) stored(in tree) tree {
	switch {
	case t == nil:
		return nil
	case in.has("PolicyName"):
		return t.policies[in.text("PolicyName")].sent
	case in.has("ScheduledActionName"):
		return t.actions[in.text("ScheduledActionName")].settings
	default:
		return t.settings
	}
}

// editTarget puts a copy of the target in the call's draft and returns it for changing.
func (c *call) editTarget(in tree) (*target, *apiError) {
	k, err := checkedKey(in)
	if err != nil {
		return nil, err
	}
	if c.targets[k] == nil {
		return nil, objectNotFound("scalable target registered", k)
	}
	c.targets[k], c.edited = c.targets[k].clone(), true
	return c.targets[k], nil
}

func objectNotFound(what string, k targetKey) *apiError {
	return refuse("ObjectNotFoundException", "No %s for service namespace: %s, resource ID: %s, scalable dimension: %s",
		what, k.namespace(), k.resourceID, k.dimension)
}

// registerTarget creates or patches a target, then clamps its capacity.
func registerTarget(c *call, in tree) (tree, *apiError) {
	k, err := checkedKey(in)
	if err != nil {
		return nil, err
	}
	if err := c.checkResource(k); err != nil {
		return nil, err
	}
	t := c.targets[k]
	switch {
	case t == nil:
		if t, err = c.createTarget(k, in); err != nil {
			return nil, err
		}
	case len(get[tagSet](in, "Tags")) > 0:
		return nil, invalid("The scalable target that you tried to tag already exists. To update tags on an existing scalable target, use the TagResource API.")
	default:
		t = t.clone()
	}

	maps.Copy(t.settings, in.only("MinCapacity", "MaxCapacity", "RoleARN"))
	if role := c.region.linkedRole(k.namespace()); role != "" {
		t.settings["RoleARN"] = role
	}
	if c.server.contrary.ResetsSuspension {
		t.settings["SuspendedState"] = notSuspended
	}
	if in.has("SuspendedState") {
		base := t.settings.child("SuspendedState")
		if c.server.unverified.ResetsOmittedFlags {
			base = notSuspended
		}
		t.settings["SuspendedState"] = merge(base, in.child("SuspendedState"))
	}
	if err := checkBounds(k, t.settings); err != nil {
		return nil, err
	}
	c.targets[k], c.edited = t, true
	c.clamp(t)
	if t.arn == "" {
		return nil, nil
	}
	return tree{"ScalableTargetARN": t.arn}, nil
}

func (c *call) createTarget(k targetKey, in tree) (*target, *apiError) {
	rules, registered := namespaces[k.namespace()], 0
	for other := range c.targets {
		if other.namespace() == k.namespace() {
			registered++
		}
	}
	switch {
	case in.count("MinCapacity", "MaxCapacity") != 2:
		return nil, invalid("MinCapacity and MaxCapacity are required to register a new scalable target")
	case rules.role == "" && !in.has("RoleARN"):
		return nil, invalid("RoleARN is required for service namespace %s", k.namespace())
	case registered >= rules.quota:
		return nil, refuse("LimitExceededException", "You may not have more than %d scalable targets in %s", rules.quota, k.namespace())
	}
	t := newTarget(c.region.location, k, c.now)
	var err *apiError
	t.tags, err = t.tags.edit(get[tagSet](in, "Tags"), nil, "ValidationError")
	return t, err
}

// checkBounds checks MinCapacity and MaxCapacity, of which either may be absent.
func checkBounds(k targetKey, bounds tree) *apiError {
	least, most := bounds.number("MinCapacity"), bounds.number("MaxCapacity")
	if floor := namespaces[k.namespace()].floor; bounds.has("MinCapacity") && least < floor {
		return invalid("Minimum capacity cannot be less than %d", floor)
	}
	if bounds.has("MaxCapacity") && most < least {
		return invalid("Maximum capacity cannot be less than minimum capacity")
	}
	return nil
}

func (s state) clamp(t *target) {
	s.capacities[t.key] = min(max(s.capacities[t.key], t.settings.number("MinCapacity")), t.settings.number("MaxCapacity"))
}

// deregisterTarget takes the policies and actions too, and leaves the capacity.
func deregisterTarget(c *call, in tree) (tree, *apiError) {
	t, err := c.editTarget(in)
	if err != nil {
		return nil, err
	}
	c.releaseAll(t.policies)
	delete(c.targets, t.key)
	return nil, nil
}

// selectTargets returns the targets that pass a Describe call's filters.
func (c *call) selectTargets(in tree) (map[string]*target, *apiError) {
	namespace, dimension, ids := in.text("ServiceNamespace"), in.text("ScalableDimension"), in.texts("ResourceIds")
	if in.has("ResourceId") {
		ids = []string{in.text("ResourceId")}
	}
	if dimension != "" && len(ids) == 0 {
		return nil, invalid("A scalable dimension cannot be provided without a resource ID")
	}
	if dimension != "" && keyOf(in).namespace() != namespace {
		return nil, invalid("Unsupported service namespace, resource type or scalable dimension")
	}
	found := map[string]*target{}
	for k, t := range c.targets {
		if k.namespace() == namespace && selects(ids, k.resourceID) && (dimension == "" || dimension == k.dimension) {
			found[k.String()] = t
		}
	}
	return found, nil
}

func describeTargets(c *call, in tree) (tree, *apiError) {
	found, err := c.selectTargets(in)
	if err != nil {
		return nil, err
	}
	return paginate(c, in, listing{"ScalableTargets", "NextToken", "MaxResults", 50}, found, func(t *target) any {
		described := merge(t.settings, tree{"CreationTime": t.created})
		if t.arn != "" {
			described["ScalableTargetARN"] = t.arn
		}
		return described
	})
}

// keyOfARN is the zero key if no target has the ARN.
func (s state) keyOfARN(arn string) targetKey {
	for k, t := range s.targets {
		if t.arn == arn {
			return k
		}
	}
	return targetKey{}
}

func (c *call) taggedTarget(in tree) (*target, *apiError) {
	t := c.targets[c.keyOfARN(in.text("ResourceARN"))]
	if t == nil {
		return nil, notFound("ResourceNotFoundException", "No scalable target has the ARN %s", in.text("ResourceARN"))
	}
	return t, nil
}

func listTargetTags(c *call, in tree) (tree, *apiError) {
	t, err := c.taggedTarget(in)
	if err != nil {
		return nil, err
	}
	return tree{"Tags": merge(t.tags, nil)}, nil
}

// retagTarget serves both TagResource and UntagResource.
func retagTarget(c *call, in tree) (tree, *apiError) {
	t, err := c.taggedTarget(in)
	if err != nil {
		return nil, err
	}
	t = t.clone()
	t.tags, err = t.tags.edit(get[tagSet](in, "Tags"), in.texts("TagKeys"), "TooManyTagsException")
	c.targets[t.key], c.edited = t, true
	return nil, err
}
