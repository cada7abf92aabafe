package aws

import (
	"maps"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// EC2 and Application Auto Scaling both have families: a group or a scalable target, with
// its policies and scheduled actions.

// familyKinds returns a parent's kind, and then those of its children that are wanted. If the
// parent's is wanted, all are.
func familyKinds(wanted []string, parent string, children ...string) []string {
	kinds := []string{parent}
	for _, child := range children {
		if slices.Contains(wanted, child) || slices.Contains(wanted, parent) {
			kinds = append(kinds, child)
		}
	}
	return kinds
}

// record is what a read of EC2 or Application Auto Scaling gave beside the spec.
type record struct {
	uid string
	// group is the real name of the group that it is, or belongs to.
	group string
	// Of a group. alias is its other name; secondary and ambiguous are as in policy.Facts.
	alias     string
	secondary bool
	ambiguous string
	tags      map[string]string
	desired   int
	operator  string
	symptoms  []policy.Symptom
	// Of a policy or a scalable target.
	arn string
	// Of a policy: the names of the alarms that trigger it.
	alarms []string
	// Of a schedule: its next run.
	start time.Time
}

// uid is not the ARN, since AWS does not promise that an update keeps that.
func (c *client) uid(ref policy.Ref) string { return c.account + "/" + c.region + "/" + ref.String() }

// dependOnAlarms notes the alarms that trigger a step or simple policy.
func dependOnAlarms(live *policy.Live, alarms []string) {
	for _, alarm := range alarms {
		live.Dependents = append(live.Dependents, alarmRef(alarm))
	}
	if len(alarms) == 0 {
		live.Unused = "no CloudWatch alarm points at this policy, so it never fires"
		live.Symptoms = []policy.Symptom{policy.NoAlarm.Because("No CloudWatch alarm points at it, so it never fires.")}
	}
}

// scheduledBounds returns what a parent's schedules and forecasts do to its bounds.
func scheduledBounds(family poll.Listing) (bounds []policy.ScheduledBound, err error) {
	for _, ref := range slices.SortedFunc(maps.Keys(family), policy.Ref.Compare) {
		if item, of := family[ref], kindOf(ref).ScheduledBounds; item.Err != nil {
			return nil, item.Err
		} else if of != nil {
			bounds = append(bounds, of(ref, withSetStart(item.Spec, item.Native.(*record).start, time.Now()))...)
		}
	}
	return bounds, nil
}
