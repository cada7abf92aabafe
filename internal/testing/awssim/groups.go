package awssim

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"math"
	"strings"
)

const maxGroups = 500

var (
	groupSettings = fields{
		"AutoScalingGroupName":             groupField,
		"MinSize":                          natural,
		"MaxSize":                          natural,
		"DesiredCapacity":                  natural,
		"DefaultCooldown":                  natural,
		"DefaultInstanceWarmup":            integer(-1, math.MaxInt32),
		"AvailabilityZones":                list(shortText, 0, 100),
		"CapacityRebalance":                boolean,
		"HealthCheckGracePeriod":           natural,
		"HealthCheckType":                  text(1, 32),
		"LaunchConfigurationName":          shortText,
		"MaxInstanceLifetime":              natural,
		"NewInstancesProtectedFromScaleIn": boolean,
		"TerminationPolicies":              list(nameOrARN, 0, 100),
		"VPCZoneIdentifier":                text(1, 5000),
		"LaunchTemplate": structure(fields{
			"LaunchTemplateId": shortText, "LaunchTemplateName": text(3, 128), "Version": shortText,
		}),
	}
	createGroupInput = merge(groupSettings, fields{
		"MinSize": required(natural),
		"MaxSize": required(natural),
		"Tags":    list(structure(tagFields), 0, maxTags),
	})
	updateGroupInput = groupSettings
	deleteGroupInput = fields{"AutoScalingGroupName": groupField, "ForceDelete": boolean}
	setCapacityInput = fields{
		"AutoScalingGroupName": groupField, "DesiredCapacity": required(natural), "HonorCooldown": boolean,
	}
	describeGroupsInput = merge(pagingFields, fields{
		"AutoScalingGroupNames": list(shortText, 0, 100),
		"IncludeInstances":      boolean,
		"Filters":               list(tagFilter, 0, 100),
	})
)

// Group is an Auto Scaling group to seed.
type Group struct {
	Account, Region                   string // empty means the default
	Name                              string
	MinSize, MaxSize, DesiredCapacity int
	Tags                              map[string]string
	// Operator is the AWS service that manages the group, if any. Every write
	// to such a group is denied.
	Operator string
	// Suspended names its suspended processes.
	Suspended []string
}

// AddGroup creates or replaces a group, with no request, event or quota check.
// Its desired capacity is moved into its bounds.
func (s *Server) AddGroup(seed Group) {
	now := s.lock()
	defer s.mu.Unlock()
	r := s.region(location{cmp.Or(seed.Account, DefaultAccount), cmp.Or(seed.Region, DefaultRegion)})
	g := newGroup(r.location, seed.Name, now)
	g.settings["MinSize"], g.settings["MaxSize"] = seed.MinSize, seed.MaxSize
	g.settings["DesiredCapacity"] = min(max(seed.DesiredCapacity, seed.MinSize), seed.MaxSize)
	for _, process := range seed.Suspended {
		g.settings["SuspendedProcesses"] = append(get[[]any](g.settings, "SuspendedProcesses"), tree{"ProcessName": process, "SuspensionReason": "User suspended"})
	}
	if seed.Operator != "" {
		g.settings["Operator"] = tree{"Principal": seed.Operator}
	}
	for key, value := range seed.Tags {
		g.setTag(tree{"Key": key, "Value": value})
	}
	if old := r.groups[seed.Name]; old != nil {
		r.seed(func(st state) { st.releaseAll(old.policies) })
	}
	r.seed(func(st state) { st.groups[seed.Name] = g })
}

func createGroup(c *call, in tree) (tree, *apiError) {
	name := in.text("AutoScalingGroupName")
	switch {
	case strings.Contains(name, ":"):
		return nil, invalid("The group name '%s' must not contain a colon", name)
	case c.groups[name] != nil:
		return nil, refuse("AlreadyExists", "AutoScalingGroup by this name already exists - %s", name)
	case len(c.groups) >= maxGroups:
		return nil, refuse("LimitExceeded", "You may not have more than %d Auto Scaling groups", maxGroups)
	}
	if err := c.checkTemplate(in); err != nil {
		return nil, err
	}
	g := newGroup(c.region.location, name, c.now)
	for _, tag := range in.children("Tags") {
		if err := g.putTag(tag); err != nil {
			return nil, err
		}
	}
	c.groups[name], c.edited = g, true
	settings := maps.Clone(in)
	delete(settings, "Tags")
	return nil, g.patch(settings)
}

func updateGroup(c *call, in tree) (tree, *apiError) {
	g, err := c.edit(in.text("AutoScalingGroupName"))
	if err != nil {
		return nil, err
	}
	if c.server.contrary.ResetsCooldown {
		in = merge(tree{"DefaultCooldown": 300}, in)
	}
	if c.server.contrary.KeepsWarmup && in.number("DefaultInstanceWarmup") == -1 {
		in = in.without("DefaultInstanceWarmup")
	}
	return nil, g.patch(in)
}

func setCapacity(c *call, in tree) (tree, *apiError) {
	g, err := c.edit(in.text("AutoScalingGroupName"))
	if err != nil {
		return nil, err
	}
	return nil, g.patch(tree{"DesiredCapacity": in["DesiredCapacity"]})
}

// patch changes the given settings and no others, except that new bounds drag
// along a desired capacity that was not given.
func (g *group) patch(changes tree) *apiError {
	maps.Copy(g.settings, changes)
	if changes.number("DefaultInstanceWarmup") == -1 {
		delete(g.settings, "DefaultInstanceWarmup")
	}
	least, most, desired := g.settings.number("MinSize"), g.settings.number("MaxSize"), g.settings.number("DesiredCapacity")
	if least > most {
		return invalid("Max bound, %d, must be greater than or equal to min bound, %d", most, least)
	}
	if changes.has("DesiredCapacity") && (desired < least || desired > most) {
		return invalid("Desired capacity:%d must be between the specified min size:%d and max size:%d", desired, least, most)
	}
	g.settings["DesiredCapacity"] = min(max(desired, least), most)
	return nil
}

// patchGroup is a change that AWS makes by itself. On error it changes nothing.
func (s state) patchGroup(name string, changes tree) *apiError {
	if s.groups[name] == nil {
		return groupNotFound(name)
	}
	g := s.groups[name].clone()
	if err := g.patch(changes); err != nil {
		return err
	}
	s.groups[name] = g
	return nil
}

func deleteGroup(c *call, in tree) (tree, *apiError) {
	g, err := c.edit(in.text("AutoScalingGroupName"))
	if err != nil {
		return nil, err
	}
	if g.settings.number("DesiredCapacity") > 0 && !get[bool](in, "ForceDelete") {
		return nil, refuse("ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances still in the group.")
	}
	c.releaseAll(g.policies)
	delete(c.groups, g.name)
	return nil, nil
}

func describeGroups(c *call, in tree) (tree, *apiError) {
	names, filters := in.texts("AutoScalingGroupNames"), in.children("Filters")
	return c.page(in, "AutoScalingGroups", func(g *group, _ string) iter.Seq2[string, tree] {
		return func(yield func(string, tree) bool) {
			if !selects(names, g.name) || !g.matchesTags(filters) {
				return
			}
			t := merge(g.settings, tree{"Tags": g.describeTags()})
			if in["IncludeInstances"] != false {
				t["Instances"] = g.instances(c.Region + "a")
			}
			yield("", t)
		}
	})
}

// instances invents a healthy instance for each unit of desired capacity, up to
// a number that keeps an absurd capacity from exhausting memory.
func (g *group) instances(zone string) []any {
	const most = 10_000
	instances := []any{}
	for i := range min(g.settings.number("DesiredCapacity"), most) {
		instances = append(instances, tree{
			"InstanceId":           fmt.Sprintf("i-%08x%09x", crc32.ChecksumIEEE([]byte(g.name)), i),
			"AvailabilityZone":     zone,
			"HealthStatus":         "Healthy",
			"LifecycleState":       "InService",
			"ProtectedFromScaleIn": false,
		})
	}
	return instances
}
