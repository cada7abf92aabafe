package aws

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/scalesync/scalesync/internal/policy"
)

// Send puts the whole alarm, with all that it has beside the spec, as CloudWatch overwrites it.
func (s *cloudWatch) Send(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	api, name := s.client.Load().once.alarms, write.Live.Ref.Name
	if write.Action == policy.Delete {
		return send(ctx, api.DeleteAlarms, &cloudwatch.DeleteAlarmsInput{AlarmNames: []string{name}})
	}
	live, exists := write.Live.Native.(*alarmRecord)
	if !exists {
		live = &alarmRecord{}
	}
	input := alarmInput(policy.As[alarmSpec](normalized(spec)))
	input.AlarmName, input.ActionConfiguration = &name, live.actionConfiguration
	// The SDK would send an empty list that is not nil.
	input.OKActions, input.InsufficientDataActions = slices.Concat(live.okActions), slices.Concat(live.insufficientDataActions)
	if input.AlarmActions, err = s.actionsFor(ctx, live, policiesOf(spec)); err != nil {
		return "", err
	}
	return send(ctx, api.PutMetricAlarm, input)
}

func alarmInput(spec alarmSpec) *cloudwatch.PutMetricAlarmInput {
	input := policy.As[*cloudwatch.PutMetricAlarmInput](spec.alarmSettings)
	if window := spec.EvaluationWindow; window != nil && window.WallClockWindow != nil {
		input.EvaluationWindow = &types.EvaluationWindowMemberWallClockWindow{Value: *window.WallClockWindow}
	}
	if criteria := spec.EvaluationCriteria; criteria != nil && criteria.PromQLCriteria != nil {
		input.EvaluationCriteria = &types.EvaluationCriteriaMemberPromQLCriteria{Value: *criteria.PromQLCriteria}
	}
	return input
}

// actionsFor returns the live actions, changed so that the policies among them are the wanted ones.
func (s *cloudWatch) actionsFor(ctx context.Context, live *alarmRecord, wanted []policy.Ref) ([]string, error) {
	c, actions := s.client.Load(), slices.Concat(live.actions)
	for _, l := range live.links {
		if !slices.ContainsFunc(wanted, l.answersTo) {
			actions = slices.DeleteFunc(actions, func(arn string) bool { return arn == l.arn })
		}
	}
	for _, ref := range wanted {
		if slices.ContainsFunc(live.links, func(l link) bool { return l.answersTo(ref) }) {
			continue
		}
		added, err := s.readPolicy(ctx, ref)
		if err != nil {
			return nil, err
		}
		// The ARN of a policy that is gone makes room for that of its successor.
		actions = append(slices.DeleteFunc(actions, func(arn string) bool {
			isDead := slices.Contains(live.actions, arn) && !slices.ContainsFunc(live.links, func(l link) bool { return l.arn == arn })
			return isDead && c.samePolicyName(arn, added.arn)
		}), added.arn)
	}
	if len(actions) > maxAlarmActions {
		return nil, fmt.Errorf("with its other actions it would have %d, and CloudWatch takes %d; remove one", len(actions), maxAlarmActions)
	}
	return actions, nil
}
