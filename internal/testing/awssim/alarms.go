package awssim

import (
	"maps"
	"slices"
	"strings"
)

// putAlarm overwrites an alarm's settings whole, and keeps its state and tags.
func putAlarm(c *call, in tree) (tree, *apiError) {
	if err := checkAlarm(in); err != nil {
		return nil, err
	}
	name := in.text("AlarmName")
	a, exists := c.alarms[name]
	if !exists {
		a = newAlarm(nil, c.now)
		if err := a.retag(in); err != nil {
			return nil, err
		}
	}
	if c.server.contrary.MergesAlarms {
		in = merge(a.settings, in)
	}
	if c.server.contrary.DropsAlarmTags && exists {
		a.tags = nil
	}
	a.settings, a.updated = in.without("Tags"), c.now
	c.alarms[name], c.edited = a, true
	return nil, nil
}

// describeAlarms looks for ActionPrefix in the actions of all three states.
func describeAlarms(c *call, in tree) (tree, *apiError) {
	names := in.texts("AlarmNames")
	if len(names) > 0 && in.has("AlarmNamePrefix") {
		return nil, refuse("InvalidParameterCombination", "AlarmNames and AlarmNamePrefix cannot be used together")
	}
	hasActionPrefix := func(arn string) bool { return strings.HasPrefix(arn, in.text("ActionPrefix")) }
	found := map[string]alarm{}
	for name, a := range c.alarms {
		named := selects(names, name) && strings.HasPrefix(name, in.text("AlarmNamePrefix"))
		if named && selects(in.texts("AlarmTypes"), "MetricAlarm") &&
			(!in.has("StateValue") || in["StateValue"] == a.status["StateValue"]) &&
			(!in.has("ActionPrefix") || slices.ContainsFunc(a.actions(), hasActionPrefix)) {
			found[name] = a
		}
	}
	result, err := paginate(c, in, listing{"MetricAlarms", "NextToken", "MaxRecords", defaultPageSize}, found, func(a alarm) any {
		t := tree{
			"AlarmArn": c.region.alarmARN(a.settings.text("AlarmName")), "AlarmConfigurationUpdatedTimestamp": a.updated,
			"ActionsEnabled": true, "Dimensions": []any{}, "AlarmActions": []any{}, "OKActions": []any{}, "InsufficientDataActions": []any{},
		}
		return merge(merge(t, a.settings), a.status)
	})
	return merge(result, tree{"CompositeAlarms": []any{}}), err
}

// deleteAlarms passes over names that do not exist.
func deleteAlarms(c *call, in tree) (tree, *apiError) {
	before := len(c.alarms)
	for _, name := range in.texts("AlarmNames") {
		delete(c.alarms, name)
	}
	c.edited = len(c.alarms) < before
	return nil, nil
}

// switchAlarmActions serves EnableAlarmActions and DisableAlarmActions. It passes
// over names that do not exist.
func switchAlarmActions(c *call, in tree) (tree, *apiError) {
	for _, name := range in.texts("AlarmNames") {
		if a, exists := c.alarms[name]; exists {
			a.settings, a.updated = merge(a.settings, tree{"ActionsEnabled": c.Action == "EnableAlarmActions"}), c.now
			c.alarms[name], c.edited = a, true
		}
	}
	return nil, nil
}

// setAlarmState runs no action.
func setAlarmState(c *call, in tree) (tree, *apiError) {
	name := in.text("AlarmName")
	a, exists := c.alarms[name]
	if !exists {
		return nil, notFound("ResourceNotFound", "Alarm %s does not exist", name)
	}
	status := merge(in.without("AlarmName"), tree{"StateUpdatedTimestamp": c.now, "StateTransitionedTimestamp": c.now})
	if status["StateValue"] == a.status["StateValue"] {
		status["StateTransitionedTimestamp"] = a.status["StateTransitionedTimestamp"]
	}
	a.status = status
	c.alarms[name], c.edited = a, true
	return nil, nil
}

func (c *call) taggedAlarm(in tree) (alarm, *apiError) {
	name, local := strings.CutPrefix(in.text("ResourceARN"), c.region.alarmARN(""))
	a, exists := c.alarms[name]
	if !local || !exists {
		return a, notFound("ResourceNotFoundException", "No alarm has the ARN %s", in.text("ResourceARN"))
	}
	return a, nil
}

// retag applies a call's Tags and TagKeys.
func (a *alarm) retag(in tree) (err *apiError) {
	put := tagSet{}
	for _, tag := range in.children("Tags") {
		put[tag.text("Key")] = tag.text("Value")
	}
	a.tags, err = a.tags.edit(put, in.texts("TagKeys"), "InvalidParameterValue")
	return err
}

func listAlarmTags(c *call, in tree) (tree, *apiError) {
	a, err := c.taggedAlarm(in)
	if err != nil {
		return nil, err
	}
	tags := []any{}
	for _, key := range slices.Sorted(maps.Keys(a.tags)) {
		tags = append(tags, tree{"Key": key, "Value": a.tags[key]})
	}
	return tree{"Tags": tags}, nil
}

// retagAlarm serves both TagResource and UntagResource.
func retagAlarm(c *call, in tree) (tree, *apiError) {
	a, err := c.taggedAlarm(in)
	if err != nil {
		return nil, err
	}
	err = a.retag(in)
	c.alarms[a.settings.text("AlarmName")], c.edited = a, true
	return nil, err
}
