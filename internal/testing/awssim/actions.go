package awssim

import (
	"maps"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const maxActions = 200

var (
	actionName = required(scalar("1 to 256 characters, with no ':', '/', '|', control character or outer space", func(s string) (any, bool) {
		clean := !strings.ContainsAny(s, ":/|") && !strings.ContainsFunc(s, unicode.IsControl) && strings.Trim(s, " ") == s
		return s, clean && s != "" && utf8.RuneCountInString(s) <= 256
	}))
	deleteActionInput = merge(targetFields, fields{"ScheduledActionName": actionName})
	putActionInput    = merge(deleteActionInput, fields{
		"Schedule":             nameOrARN,
		"Timezone":             nameOrARN,
		"StartTime":            epochSeconds,
		"EndTime":              epochSeconds,
		"ScalableTargetAction": structure(fields{"MinCapacity": natural, "MaxCapacity": natural}),
	})
	describeActionsInput = merge(childFilters, fields{"ScheduledActionNames": list(nameOrARN, 0, 50), "MaxResults": integer(1, 50)})
)

// action is a scheduled action of Application Auto Scaling.
type action struct {
	arn          string
	created, put time.Time
	settings     tree // in the shape of PutScheduledAction's input
	when         expression
}

// spent reports whether the action's at() or EndTime has passed.
func (a action) spent(now time.Time) bool {
	passed := func(t time.Time) bool { return !t.IsZero() && !t.After(now) }
	return passed(a.when.at) || passed(a.settings.instant("EndTime"))
}

// putAction keeps what an update omits, except StartTime and EndTime.
func putAction(c *call, in tree) (tree, *apiError) {
	t, err := c.editTarget(in)
	if err != nil {
		return nil, err
	}
	name := in.text("ScheduledActionName")
	a, exists := t.actions[name]
	oldBounds := a.settings.child("ScalableTargetAction")
	if c.server.contrary.KeepsActionTimes {
		in = merge(a.settings.only("StartTime", "EndTime"), in)
	}
	a.settings, a.put = merge(a.settings.without("StartTime", "EndTime"), in), c.now
	if c.server.unverified.KeepsActionBound {
		a.settings["ScalableTargetAction"] = merge(oldBounds, in.child("ScalableTargetAction"))
	}
	if err := checkAction(t.key, a.settings); err != nil {
		return nil, err
	}
	if a.when, err = parseExpression(a.settings.text("Schedule"), a.settings.text("Timezone")); err != nil {
		return nil, err
	}
	for _, given := range []time.Time{a.when.at, in.instant("StartTime"), in.instant("EndTime")} {
		if c.server.unverified.RefusesPastTimes && !given.IsZero() && given.Before(c.now) {
			return nil, invalid("The time %s is in the past", given.UTC().Format(time.RFC3339))
		}
	}
	if !exists {
		if len(t.actions) >= maxActions {
			return nil, refuse("LimitExceededException", "A scalable target may not have more than %d scheduled actions", maxActions)
		}
		a.arn, a.created = t.childARN(c.region.location, "scheduledAction", "scheduledActionName/"+name), c.now
	}
	t.actions[name] = a
	return nil, nil
}

func checkAction(k targetKey, settings tree) *apiError {
	bounds := settings.child("ScalableTargetAction")
	switch {
	case k.namespace() == "kafka":
		return invalid("Scheduled scaling is not supported for service namespace kafka")
	case !settings.has("Schedule"):
		return invalid("Schedule is required for a new scheduled action")
	case len(bounds) == 0:
		return invalid("At least one of minimum capacity and maximum capacity should be provided")
	case settings.has("EndTime") && !settings.instant("EndTime").After(settings.instant("StartTime")):
		return invalid("The end time must be after the start time")
	}
	return checkBounds(k, bounds)
}

func deleteAction(c *call, in tree) (tree, *apiError) {
	t, err := c.editTarget(in)
	if err != nil {
		return nil, err
	}
	name := in.text("ScheduledActionName")
	if _, exists := t.actions[name]; !exists {
		return nil, objectNotFound("scheduled action named "+name, t.key)
	}
	delete(t.actions, name)
	return nil, nil
}

func describeActions(c *call, in tree) (tree, *apiError) {
	found, err := selectChildren(c, in, "ScheduledActionNames", func(t *target) map[string]action { return t.actions })
	if err != nil {
		return nil, err
	}
	return paginate(c, in, listing{"ScheduledActions", "NextToken", "MaxResults", 50}, found, func(a action) any {
		return merge(a.settings, tree{"ScheduledActionARN": a.arn, "CreationTime": a.created})
	})
}

func (s state) dropSpentActions(now time.Time) {
	for k, t := range s.targets {
		for _, a := range t.actions {
			if a.spent(now) {
				s.targets[k] = t.clone()
				maps.DeleteFunc(s.targets[k].actions, func(_ string, a action) bool { return a.spent(now) })
				break
			}
		}
	}
}
