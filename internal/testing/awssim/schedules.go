package awssim

import (
	"iter"
	"maps"
	"time"

	"github.com/robfig/cron/v3"
)

const maxSchedules = 125

var (
	scheduleFields = fields{
		"ScheduledActionName": required(shortText),
		"StartTime":           timestamp,
		"EndTime":             timestamp,
		"Recurrence":          shortText,
		"TimeZone":            shortText,
		"MinSize":             natural,
		"MaxSize":             natural,
		"DesiredCapacity":     natural,
	}
	// The obsolete Time is left out, and so refused, though Describe returns it.
	putScheduleInput    = merge(scheduleFields, fields{"AutoScalingGroupName": groupField})
	deleteScheduleInput = fields{"AutoScalingGroupName": groupField, "ScheduledActionName": required(shortText)}
	batchPutInput       = fields{
		"AutoScalingGroupName":        groupField,
		"ScheduledUpdateGroupActions": required(list(structure(scheduleFields), 1, 50)),
	}
	batchDeleteInput = fields{
		"AutoScalingGroupName": groupField,
		"ScheduledActionNames": required(list(shortText, 1, 50)),
	}
	describeSchedulesInput = merge(pagingFields, fields{
		"AutoScalingGroupName": shortText,
		"ScheduledActionNames": list(shortText, 0, 50),
		"StartTime":            timestamp,
		"EndTime":              timestamp,
	})
)

type schedule struct {
	arn        string
	sent       tree
	recurrence cron.Schedule // nil for a one-off
	zone       *time.Location
}

// over reports whether the action has finished or ended, and so no longer exists.
func (s schedule) over(now time.Time) bool {
	if s.recurrence == nil {
		return !s.sent.instant("StartTime").After(now)
	}
	return s.sent.has("EndTime") && !s.sent.instant("EndTime").After(now)
}

// next is the StartTime that AWS shows: the given one until it passes, then the
// next recurrence.
func (s schedule) next(now time.Time) time.Time {
	if start := s.sent.instant("StartTime"); start.After(now) || s.recurrence == nil {
		return start
	}
	return s.recurrence.Next(now.In(s.zone))
}

// clashes reports whether two actions share a start time. Different recurrences
// that merely coincide next time do not count, or the answer would depend on the
// day that a test is run.
func (s schedule) clashes(other schedule, now time.Time) bool {
	fixed := s.sent.has("StartTime") || other.sent.has("StartTime")
	alike := s.sent.text("Recurrence") == other.sent.text("Recurrence")
	return (fixed || alike) && s.next(now).Equal(other.next(now))
}

func newSchedule(in tree, now time.Time) (schedule, *apiError) {
	s := schedule{sent: in}
	var err *apiError
	if s.zone, err = parseZone(in.text("TimeZone")); err != nil {
		return s, err
	}
	if in.has("Recurrence") {
		if s.recurrence, err = parseRecurrence(in.text("Recurrence"), now); err != nil {
			return s, err
		}
	}
	exceeds := func(a, b string) bool { return in.count(a, b) == 2 && in.number(a) > in.number(b) }
	start, end := in.instant("StartTime"), in.instant("EndTime")
	switch {
	case in.count("MinSize", "MaxSize", "DesiredCapacity") == 0:
		return s, invalid("At least one of MinSize, MaxSize and DesiredCapacity must be specified")
	case exceeds("MinSize", "MaxSize"):
		return s, invalid("MaxSize must be greater than or equal to MinSize")
	case exceeds("MinSize", "DesiredCapacity") || exceeds("DesiredCapacity", "MaxSize"):
		return s, invalid("DesiredCapacity must be between MinSize and MaxSize")
	case in.count("StartTime", "Recurrence") == 0:
		return s, invalid("Scheduled start time must be specified for non-recurrent future scheduled action")
	case in.has("StartTime") && !start.After(now):
		return s, invalid("Given start time is in the past")
	case in.has("EndTime") && (!end.After(now) || !end.After(start)):
		return s, invalid("Given end time must be in the future, and after the start time")
	}
	return s, nil
}

// editSchedules is edit, with the actions that are over gone.
func (c *call) editSchedules(in tree) (*group, *apiError) {
	g, err := c.edit(in.text("AutoScalingGroupName"))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(g.schedules, func(_ string, s schedule) bool { return s.over(c.now) })
	return g, nil
}

func (c *call) storeSchedule(g *group, in tree) *apiError {
	if c.server.contrary.MergesSchedules {
		in = merge(g.schedules[in.text("ScheduledActionName")].sent, in)
	}
	s, err := newSchedule(in, c.now)
	if err != nil {
		return err
	}
	name := in.text("ScheduledActionName")
	for otherName, other := range g.schedules {
		if otherName != name && s.clashes(other, c.now) {
			return refuse("AlreadyExists", "Scheduled action with this scheduled start time already exists")
		}
	}
	s.arn = g.schedules[name].arn
	if s.arn == "" {
		if len(g.schedules) >= maxSchedules {
			return refuse("LimitExceeded", "A group may not have more than %d scheduled actions", maxSchedules)
		}
		s.arn = c.region.arn("scheduledUpdateGroupAction", g.name, ":scheduledActionName/"+name)
	}
	g.schedules[name] = s
	return nil
}

func (g *group) removeSchedule(name string) *apiError {
	if _, exists := g.schedules[name]; !exists {
		return invalid("Scheduled action '%s' not found", name)
	}
	delete(g.schedules, name)
	return nil
}

func putSchedule(c *call, in tree) (tree, *apiError) {
	g, err := c.editSchedules(in)
	if err != nil {
		return nil, err
	}
	return nil, c.storeSchedule(g, in)
}

func deleteSchedule(c *call, in tree) (tree, *apiError) {
	g, err := c.editSchedules(in)
	if err != nil {
		return nil, err
	}
	return nil, g.removeSchedule(in.text("ScheduledActionName"))
}

func batchPutSchedules(c *call, in tree) (tree, *apiError) {
	g, err := c.editSchedules(in)
	if err != nil {
		return nil, err
	}
	actions, failed := in.children("ScheduledUpdateGroupActions"), []any{}
	for _, action := range actions {
		if err := c.storeSchedule(g, action); err != nil {
			failed = append(failed, batchFailure(action.text("ScheduledActionName"), err))
		}
	}
	c.edited = len(failed) < len(actions)
	return tree{"FailedScheduledUpdateGroupActions": failed}, nil
}

func batchDeleteSchedules(c *call, in tree) (tree, *apiError) {
	g, err := c.editSchedules(in)
	if err != nil {
		return nil, err
	}
	names, failed := in.texts("ScheduledActionNames"), []any{}
	for _, name := range names {
		if err := g.removeSchedule(name); err != nil {
			failed = append(failed, batchFailure(name, err))
		}
	}
	c.edited = len(failed) < len(names)
	return tree{"FailedScheduledActions": failed}, nil
}

func batchFailure(name string, err *apiError) tree {
	return tree{"ScheduledActionName": name, "ErrorCode": err.code, "ErrorMessage": err.message}
}

func describeSchedules(c *call, in tree) (tree, *apiError) {
	names := in.texts("ScheduledActionNames")
	return c.page(in, "ScheduledUpdateGroupActions", func(g *group, from string) iter.Seq2[string, tree] {
		return listItems(g.schedules, from, func(name string, s schedule) tree {
			if s.over(c.now) || !selects(names, name) {
				return nil
			}
			next := s.next(c.now)
			if len(names) == 0 && !within(in, next) {
				return nil
			}
			return merge(s.sent, tree{
				"AutoScalingGroupName": g.name, "ScheduledActionARN": s.arn, "StartTime": next, "Time": next,
			})
		})
	})
}

// within reports whether t is inside the request's optional, inclusive bounds.
func within(in tree, t time.Time) bool {
	return !t.Before(in.instant("StartTime")) && (!in.has("EndTime") || !t.After(in.instant("EndTime")))
}
