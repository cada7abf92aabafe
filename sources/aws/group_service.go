package aws

import (
	"cmp"
	"context"
	"fmt"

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
	if len(kinds) == 0 {
		return []string{groupKind.Name, policyKind.Name}
	}
	return familyKinds(kinds, groupKind.Name, policyKind.Name, scheduleKind.Name)
}

func (s autoScaling) List(ctx context.Context, kinds []string) (poll.Listing, error) {
	found, err := s.list(ctx, func(c *client, found poll.Listing) error {
		for _, kind := range kinds {
			if err := c.describe(ctx, policy.Ref{Kind: kind}, found); err != nil {
				return err
			}
		}
		return nil
	})
	return withTagNames(found, s.options.GroupNameTag), err
}

// Read reads a child in the group that the name was last known to stand for. If it stands
// for another by now, only a poll can bring that one's children.
func (s autoScaling) Read(ctx context.Context, ref policy.Ref, family poll.Listing) (*poll.Item, error) {
	c, known := s.client.Load(), realName(family[parentOf(ref)])
	if ref.Kind != groupKindName {
		found, inKnown := poll.Listing{}, inGroup(ref, cmp.Or(known, ref.Scope))
		err := c.describe(ctx, inKnown, found)
		return found[inKnown], err
	}
	item, err := c.readGroup(ctx, ref.Name, s.options.GroupNameTag)
	if now := realName(item); now != "" && now != cmp.Or(known, ref.Name) || now != "" && family[ref] != nil && known == "" {
		return nil, fmt.Errorf("%w: %q now stands for the group %s", policy.ErrStale, ref.Name, now)
	}
	return item, err
}

// realName returns the name that AWS has for a group, or "" if the item is absent, unreadable
// or ambiguous.
func realName(group *poll.Item) string {
	if group == nil || group.Err != nil {
		return ""
	}
	return group.Native.(*record).group
}

func (autoScaling) Live(ref policy.Ref, family poll.Listing) (policy.Live, error) {
	live, item, groupItem := policy.Live{Ref: ref}, family[ref], family[parentOf(ref)]
	if groupItem == nil {
		live.Obstacle = fmt.Sprintf("Auto Scaling group %q does not exist, and groups are never created", groupOf(ref))
		return live, nil
	}
	group := groupItem.Native.(*record)
	live.Ambiguous = group.ambiguous
	if live.Ambiguous != "" {
		return live, nil
	}
	if group.alias != "" {
		live.Alias, live.Secondary = inGroup(ref, group.alias), group.secondary
	}
	live.Pause = policy.PauseIn(group.tags)
	live.Owner, live.OwnsBounds = ownerOf(ref, group)
	if item == nil {
		live.Native = &record{group: group.group}
		return live, nil
	}
	own := item.Native.(*record)
	live.Spec, live.UID, live.Native, live.Running = item.Spec, own.uid, own, own.desired
	var err error
	switch ref.Kind {
	case groupKind.Name:
		live.Symptoms = own.symptoms
		live.ScheduledBounds, err = scheduledBounds(family)
	case policyKind.Name:
		// Target tracking makes and removes its own alarms.
		if takesAlarms(item.Spec) {
			dependOnAlarms(&live, own.alarms)
		}
		if item.Spec["enabled"] == false {
			live.Symptoms = append(live.Symptoms, policy.Suspended.Because("It is disabled, so it never fires."))
		}
	}
	return live, err
}
