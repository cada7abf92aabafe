package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// autoScaling is EC2 Auto Scaling as a poll.Service. A family is a group with its
// policies and schedules.
type autoScaling struct{ *session }

func (autoScaling) Name() string { return "EC2 Auto Scaling" }

func (autoScaling) Kinds() []*policy.Kind { return []*policy.Kind{groupKind, policyKind, scheduleKind} }

// Related adds the kinds that the guards need: groups always, and for groups
// whatever moves their bounds.
func (autoScaling) Related(kinds []string) []string {
	all := []string{groupKind.Name, policyKind.Name, scheduleKind.Name}
	if len(kinds) == 0 {
		return all[:2]
	}
	return slices.DeleteFunc(all, func(kind string) bool {
		return kind != groupKind.Name && !slices.Contains(kinds, kind) && !slices.Contains(kinds, groupKind.Name)
	})
}

func (s autoScaling) List(ctx context.Context, kinds []string) (poll.Listing, error) {
	client, found := s.client.Load(), poll.Listing{}
	for _, kind := range kinds {
		if err := client.describe(ctx, policy.Ref{Kind: kind}, found); err != nil {
			if isBadCredential(err) {
				s.renew(ctx) // for the next poll
			}
			return nil, err
		}
	}
	return found, nil
}

func (s autoScaling) Read(ctx context.Context, ref policy.Ref) (*poll.Item, error) {
	found := poll.Listing{}
	err := s.client.Load().describe(ctx, ref, found)
	return found[ref], err
}

func (autoScaling) Live(ref policy.Ref, family poll.Listing) (policy.Live, error) {
	live, item, groupItem := policy.Live{Ref: ref}, family[ref], family[parentOf(ref)]
	if groupItem == nil {
		live.Obstacle = fmt.Sprintf("Auto Scaling group %q does not exist, and groups are never created", groupOf(ref))
		return live, nil
	}
	group := groupItem.Native.(*record)
	live.Pause = policy.PauseIn(group.tags)
	live.Owner, live.OwnsBounds = ownerOf(ref, group)
	if item == nil {
		return live, nil
	}
	own := item.Native.(*record)
	live.Spec, live.UID, live.Native, live.Running = item.Spec, own.uid, own, own.desired
	var err error
	switch ref.Kind {
	case groupKind.Name:
		live.ScheduledBounds, err = scheduledBounds(family)
	case policyKind.Name:
		// Target tracking makes and removes its own alarms.
		if policyType := typeOf(item.Spec); policyType != simpleScaling && policyType != stepScaling {
			break
		}
		for _, alarm := range own.alarms {
			live.Dependents = append(live.Dependents, "the alarm "+alarm)
		}
		if len(own.alarms) == 0 {
			live.Warnings = []string{"no CloudWatch alarm points at this policy, so it never fires"}
		}
	}
	return live, err
}

// scheduledBounds returns what a group's schedules and forecasts do to its bounds.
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
