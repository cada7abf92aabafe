package awssim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// createdBy follows the policy's ARN in the action of an application policy's own alarm.
const createdBy = ":createdBy/"

var actionLists = []string{"AlarmActions", "OKActions", "InsufficientDataActions"}

// alarm is a CloudWatch metric alarm.
type alarm struct {
	settings tree // in the shape of PutMetricAlarm's input, without Tags
	status   tree // the State members
	updated  time.Time
	tags     tagSet
}

func newAlarm(settings tree, now time.Time) alarm {
	return alarm{settings: settings, updated: now, status: tree{
		"StateValue": "INSUFFICIENT_DATA", "StateReason": "Unchecked: Initial alarm creation",
		"StateUpdatedTimestamp": now, "StateTransitionedTimestamp": now,
	}}
}

// actions returns the actions of all three states.
func (a alarm) actions() []string {
	var all []string
	for _, member := range actionLists {
		all = append(all, a.settings.texts(member)...)
	}
	return all
}

func (l location) alarmARN(name string) string { return l.serviceARN(cloudWatch, "alarm:"+name) }

// alarmReference is an alarm as a policy lists it.
func (l location) alarmReference(name string) tree {
	return tree{"AlarmName": name, "AlarmARN": l.alarmARN(name)}
}

// AttachAlarm points a user's alarm at a group's policy in the default account
// and region. A missing alarm is created, on the group's CPU. It panics if there
// is no such policy.
func (s *Server) AttachAlarm(group, policy, alarmName string) {
	now := s.lock()
	defer s.mu.Unlock()
	r := s.defaultRegion()
	g := r.groups[group]
	if g == nil || g.policies[policy].arn == "" {
		panic(fmt.Sprintf("awssim: attach alarm: no policy %q in group %q", policy, group))
	}
	a, exists := r.alarms[alarmName]
	if !exists {
		a = newAlarm(tree{
			"AlarmName": alarmName, "Namespace": "AWS/EC2", "MetricName": "CPUUtilization", "Statistic": "Average",
			"Dimensions": []any{tree{"Name": "AutoScalingGroupName", "Value": group}},
			"Period":     300, "EvaluationPeriods": 1, "ComparisonOperator": "GreaterThanThreshold", "Threshold": 80.0,
		}, now)
	}
	if arn := g.policies[policy].arn; !slices.Contains(a.settings.texts("AlarmActions"), arn) {
		a.settings = merge(a.settings, tree{"AlarmActions": append(slices.Clone(get[[]any](a.settings, "AlarmActions")), arn)})
	}
	r.alarms[alarmName] = a
}

// alarmsByPolicy returns a look-up of the alarms that act on a policy, in name order.
func (c *call) alarmsByPolicy() func(policyARN string) []any {
	names := map[string][]string{}
	for name, a := range c.alarms {
		for _, action := range a.actions() {
			arn, _, _ := strings.Cut(action, createdBy)
			names[arn] = append(names[arn], name)
		}
	}
	return func(policyARN string) []any {
		references := []any{}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names[policyARN]))) {
			references = append(references, c.region.alarmReference(name))
		}
		return references
	}
}

// renewOwnAlarms replaces a policy's own alarms with those that its tracking
// configuration, if any, calls for, and returns them as a Put's reply lists them.
// Their metric is a stand-in, as nothing evaluates it.
func (c *call) renewOwnAlarms(p *policy, resource, action string, tracking tree) []any {
	for _, name := range p.ownAlarms {
		delete(c.alarms, name)
	}
	p.ownAlarms = nil
	references := []any{}
	add := func(side, comparison string, periods int, share float64) {
		name := "TargetTracking-" + resource + "-Alarm" + side + "-" + newUUID()
		c.alarms[name] = newAlarm(tree{
			"AlarmName": name, "AlarmDescription": "DO NOT EDIT OR DELETE. For TargetTrackingScaling policy " + action + ".",
			"Namespace": "AWS/AutoScaling", "MetricName": "TrackedMetric", "Statistic": "Average", "Period": 60,
			"EvaluationPeriods": periods, "ComparisonOperator": comparison,
			"Threshold": get[float64](tracking, "TargetValue") * share, "AlarmActions": []any{action},
		}, c.now)
		p.ownAlarms, references = append(p.ownAlarms, name), append(references, c.region.alarmReference(name))
	}
	if tracking != nil {
		add("High", "GreaterThanThreshold", 3, 1)
		if !get[bool](tracking, "DisableScaleIn") {
			add("Low", "LessThanThreshold", 15, 0.9)
		}
	}
	return references
}

// release deletes a departing policy's own alarms, and strips its ARN from the rest.
func (s state) release(p policy) {
	for _, name := range p.ownAlarms {
		delete(s.alarms, name)
	}
	for name, a := range s.alarms {
		for _, member := range actionLists {
			if actions := get[[]any](a.settings, member); slices.Contains(actions, any(p.arn)) {
				actions = slices.DeleteFunc(slices.Clone(actions), func(action any) bool { return action == p.arn })
				a.settings = merge(a.settings, tree{member: actions})
				s.alarms[name] = a
			}
		}
	}
}

func (s state) releaseAll(policies map[string]policy) {
	for _, p := range policies {
		s.release(p)
	}
}
