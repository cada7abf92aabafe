package aws

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// Inspect implements policy.Inspector. It finds out whether the declared policies exist, and
// whether the alarm is paused: by its own tags, or with the group or target of a policy.
func (s *cloudWatch) Inspect(ctx context.Context, live policy.Live, declared *policy.Declaration) (facts policy.Facts, err error) {
	facts, policies := live.Facts, policiesOf(live.Spec)
	facts.Partial = false
	if own, exists := live.Native.(*alarmRecord); exists {
		if facts.Pause, err = s.client.Load().alarmPause(ctx, own.arn); err != nil {
			return facts, err
		}
	}
	if declared != nil {
		policies = append(policies, policiesOf(declared.Spec)...)
	}
	if err = s.inheritFacts(ctx, policies, &facts); err == nil && declared != nil && facts.Conflict == "" {
		facts.Obstacle, err = s.checkPolicies(ctx, live, declared)
	}
	return facts, err
}

// inheritFacts gives an alarm the pause of its policies' groups or targets, and a conflict if
// the name of such a group is ambiguous.
func (s *cloudWatch) inheritFacts(ctx context.Context, policies []policy.Ref, facts *policy.Facts) error {
	var parents []policy.Ref
	for _, ref := range policies {
		parent := kindOf(ref).ParentOf(ref)
		if facts.Pause.Active(time.Now()) || slices.Contains(parents, parent) {
			continue
		}
		parents = append(parents, parent)
		pause, ambiguous, err := s.readParent(ctx, parent)
		if err != nil {
			return err
		}
		facts.Conflict = cmp.Or(facts.Conflict, ambiguous)
		if pause.Active(time.Now()) {
			facts.Pause, facts.PausedWith = pause, parent
		}
	}
	return nil
}

// checkPolicies says why the alarm cannot be given a declared policy that it lacks, or is "".
func (s *cloudWatch) checkPolicies(ctx context.Context, live policy.Live, declared *policy.Declaration) (obstacle string, err error) {
	own, exists := live.Native.(*alarmRecord)
	for _, ref := range policiesOf(declared.Spec) {
		if exists && (ignores(declared, policiesField) || slices.ContainsFunc(own.links, func(l link) bool { return l.answersTo(ref) })) {
			continue
		}
		_, err := s.readPolicy(ctx, ref)
		if why, isUnusable := errors.AsType[unusable](err); isUnusable {
			return string(why), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// readParent returns the pause of a group or a scalable target, which may not exist, and why
// its name is ambiguous, if it is.
func (s *cloudWatch) readParent(ctx context.Context, parent policy.Ref) (pause *policy.Pause, ambiguous string, err error) {
	c := s.client.Load()
	var item *poll.Item
	if parent.Kind == groupKindName {
		item, err = c.readGroup(ctx, parent.Name, s.options.GroupNameTag)
	} else {
		item, err = c.readApp(ctx, parent)
	}
	if err != nil || item == nil {
		return nil, "", err
	}
	if item.Err != nil {
		return nil, "", item.Err
	}
	read := item.Native.(*record)
	if read.arn != "" {
		pause, err = c.targetPause(ctx, read.arn)
		return pause, "", err
	}
	return policy.PauseIn(read.tags), read.ambiguous, nil
}
