package awssim

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// FireSchedules makes the scheduled actions of both scalers fire from now on, by
// the server's clock. A firing sets the bounds and moves the capacity into them,
// with no request or CloudTrail event. One that would put the minimum above the
// maximum does nothing.
func (s *Server) FireSchedules() {
	s.lock()
	defer s.mu.Unlock()
	s.firing = true
}

// span is the time after from, up to and including to.
type span struct{ from, to time.Time }

func (s span) contains(t time.Time) bool { return t.After(s.from) && !t.After(s.to) }

// within narrows the span to an action's StartTime and EndTime, both included.
func (s span) within(settings tree) span {
	if start := settings.instant("StartTime"); start.After(s.from) {
		s.from = start.Add(-time.Nanosecond)
	}
	if end := settings.instant("EndTime"); settings.has("EndTime") && end.Before(s.to) {
		s.to = end
	}
	return s
}

// firing is one run of a scheduled action.
type firing struct {
	time time.Time
	name string
}

// firings returns the runs of the named actions, in order of time and then name.
func firings[T interface{ times(span) []time.Time }](byName map[string]T, elapsed span) []firing {
	var all []firing
	for name, action := range byName {
		for _, t := range action.times(elapsed) {
			all = append(all, firing{t, name})
		}
	}
	slices.SortFunc(all, func(a, b firing) int { return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.name, b.name)) })
	return all
}

// fire runs every action that fell due in the span. As it runs before each write,
// the actions and suspensions have been the same throughout.
func (s state) fire(elapsed span) {
	for name, g := range s.groups {
		for _, f := range firings(g.schedules, elapsed) {
			// A refused firing has nobody to report to.
			_ = s.patchGroup(name, g.schedules[f.name].sent.only("MinSize", "MaxSize", "DesiredCapacity"))
		}
	}
	for k, t := range s.targets {
		if get[bool](t.settings.child("SuspendedState"), "ScheduledScalingSuspended") {
			continue
		}
		for _, f := range firings(t.actions, elapsed) {
			fired := s.targets[k].clone()
			maps.Copy(fired.settings, t.actions[f.name].settings.child("ScalableTargetAction"))
			if checkBounds(k, fired.settings) == nil {
				s.targets[k] = fired
				s.clamp(fired)
			}
		}
	}
}

// times returns when a group's action runs: at its StartTime, then as it recurs.
func (s schedule) times(elapsed span) []time.Time {
	elapsed = elapsed.within(s.sent)
	var times []time.Time
	if start := s.sent.instant("StartTime"); elapsed.contains(start) {
		times, elapsed.from = append(times, start), start
	}
	if s.recurrence != nil {
		for t := s.recurrence.Next(elapsed.from.In(s.zone)); elapsed.contains(t); t = s.recurrence.Next(t) {
			times = append(times, t)
		}
	}
	return times
}

// times returns when a target's action runs. A recurring one also runs at its
// StartTime. A rate counts from there, or else from the latest Put.
func (a action) times(elapsed span) []time.Time {
	elapsed = elapsed.within(a.settings)
	first := cmp.Or(a.when.at, a.settings.instant("StartTime"))
	var times []time.Time
	if elapsed.contains(first) {
		times, elapsed.from = append(times, first), first
	}
	switch every := a.when.every; {
	case a.when.cron != nil:
		times = append(times, a.when.cron.times(elapsed)...)
	case every > 0:
		anchor := cmp.Or(first, a.put)
		for t := anchor.Add(max(elapsed.from.Sub(anchor), 0).Truncate(every) + every); elapsed.contains(t); t = t.Add(every) {
			times = append(times, t)
		}
	}
	return times
}

// times leaves out a local time that a change of the clocks skips, and gives one
// that it repeats once.
func (c *calendar) times(elapsed span) []time.Time {
	dateOf := func(t time.Time) time.Time {
		year, month, day := t.In(c.zone).Date()
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	}
	var times []time.Time
	for date, last := dateOf(elapsed.from), dateOf(elapsed.to); !date.After(last); date = date.AddDate(0, 0, 1) {
		if !slices.Contains(c.years, date.Year()) || !slices.Contains(c.months, int(date.Month())) || !c.day(date) || !c.weekday(date) {
			continue
		}
		for _, hour := range c.hours {
			for _, minute := range c.minutes {
				start := time.Date(date.Year(), date.Month(), date.Day(), hour, minute, 0, 0, c.zone)
				for _, second := range c.seconds {
					if t := start.Add(time.Duration(second) * time.Second); elapsed.contains(t) && start.Hour() == hour {
						times = append(times, t)
					}
				}
			}
		}
	}
	return times
}
