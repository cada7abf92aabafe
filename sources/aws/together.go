package aws

import (
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// checkTogether reports what is wrong between the documents of one group.
func checkTogether(declarations []*policy.Declaration, now time.Time) (problems []policy.Problem) {
	groups := map[string]*policy.Declaration{}
	for _, declared := range declarations {
		if declared.Ref.Kind == groupKindName {
			groups[declared.Ref.Name] = declared
		}
	}
	first := map[claim]*policy.Declaration{}
	for _, declared := range declarations {
		var claimed claim
		switch {
		case declared.Ref.Kind == policyKind.Name:
			claimed = forecastClaim(declared)
		case declared.Ref.Kind == scheduleKind.Name && !scheduleKind.Expired(declared.Spec, now):
			claimed = startClaim(declared, now)
			problems = append(problems, checkAgainstGroup(declared, groups[declared.Ref.Scope])...)
		}
		if other := first[claimed]; other != nil {
			problems = append(problems, policy.Problem{
				Position: declared.Position, Warning: claimed.runs != nil,
				Message: fmt.Sprintf("%s and %s (%s) both %s", declared.Ref, other.Ref, other.Position, claimed.what),
			})
		} else if claimed.what != "" {
			first[claimed] = declared
		}
	}
	return problems
}

// claim is something that only one resource of a group may have. The zero claim
// is none.
type claim struct {
	group string
	// what continues "A and B both".
	what string
	// runs is set where the start time is AWS's to compute. The two may then be live
	// already, so a clash is only a warning.
	runs policy.Runs
}

// startClaim goes by a start time only while that lies ahead: no other is sent.
func startClaim(action *policy.Declaration, now time.Time) claim {
	if valueOf(action, "startTime") != nil && timeIn(action.Spec, "startTime").After(now) {
		what := fmt.Sprintf("start at %s, and AWS takes one action of a group for each start time; move one by a minute, or merge them", action.Spec["startTime"])
		return claim{group: action.Ref.Scope, what: what}
	}
	if valueOf(action, "recurrence") == nil {
		return claim{}
	}
	const what = "recur at the same times, so AWS may refuse the second; move one by a minute, or merge them"
	return claim{action.Ref.Scope, what, timetableOf(policy.Without(policy.Without(action.Spec, "startTime"), "endTime"))}
}

func forecastClaim(declared *policy.Declaration) claim {
	if valueOf(declared, predictiveField, "mode") != "ForecastAndScale" || policyKind.Get(declared.Spec, policy.PathOf("enabled")) == false || ignores(declared, "enabled") {
		return claim{}
	}
	return claim{group: declared.Ref.Scope, what: "have the mode ForecastAndScale, and AWS lets one policy of a group scale on a forecast; set one to ForecastOnly"}
}

// checkAgainstGroup warns of a size beyond a bound that the action leaves as the
// group, which may be nil, declares it. It cannot refuse: another action may have
// moved that bound by then.
func checkAgainstGroup(action, group *policy.Declaration) (problems []policy.Problem) {
	if group == nil {
		return nil
	}
	for _, bound := range []struct {
		field, opposite, side string
		sign                  float64
	}{{"maxSize", "minSize", "above", 1}, {"minSize", "maxSize", "below", -1}} {
		limit, declared := valueOf(group, bound.field).(float64)
		if !declared || action.Spec[bound.field] != nil {
			continue
		}
		for _, field := range []string{bound.opposite, "desiredCapacity"} {
			if size, set := valueOf(action, field).(float64); set && (size-limit)*bound.sign > 0 {
				problems = append(problems, policy.Problem{Position: action.Position, Warning: true, Message: fmt.Sprintf(
					"spec.%s is %s, %s the group's %s %s (%s), so the action may fail when it runs; give it a %s too, or change the group's",
					field, policy.Show(size), bound.side, bound.field, policy.Show(limit), group.Position, bound.field)})
				break
			}
		}
	}
	return problems
}

// valueOf returns a declared value, or nil where it is ignored and so may be any.
func valueOf(declared *policy.Declaration, names ...string) any {
	if ignores(declared, names...) {
		return nil
	}
	return policy.Dig[any](declared.Spec, names...)
}

func ignores(declared *policy.Declaration, names ...string) bool {
	return slices.ContainsFunc(declared.Ignore, func(ignored policy.Path) bool { return ignored.Contains(policy.PathOf(names...)) })
}
