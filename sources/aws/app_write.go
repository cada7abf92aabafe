package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// resendDelays are the waits before a write that met a transient fault is sent again.
var resendDelays = []time.Duration{time.Second / 2, 2 * time.Second, 4 * time.Second}

// isTransient reports whether a write failed because another was under way on its target
// (terraform-provider-aws#17915), or because CloudWatch throttled the creation of its alarms
// (terraform-provider-aws#4285). Either may have left part of it done.
func isTransient(err error) bool {
	code := errorCode(err)
	return code == "ConcurrentUpdateException" || code != "" && !isThrottle(err) && strings.Contains(err.Error(), "Rate exceeded")
}

// Send tries again after a transient fault, unless someone has changed the resource meanwhile.
func (s application) Send(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	requestID, err = s.sendOnce(ctx, write, spec)
	if !isTransient(err) {
		return requestID, err
	}
	fault := err
	for _, delay := range resendDelays {
		if !policy.Sleep(ctx, delay) || !s.isUndisturbed(ctx, write, spec) {
			break
		}
		if requestID, err = s.sendOnce(ctx, write, spec); err == nil {
			return requestID, nil
		} else if !isTransient(err) {
			break
		}
	}
	if errors.Is(fault, policy.ErrUnknown) {
		return "", fault
	}
	return "", fmt.Errorf("%w: %w", policy.ErrUnknown, fault)
}

// isUndisturbed reports whether a resource is still as a write found it, or as that would
// leave it, with the same pause.
func (s application) isUndisturbed(ctx context.Context, write policy.Write, spec policy.Spec) bool {
	c, ref := s.client.Load(), write.Live.Ref
	item, err := c.readApp(ctx, ref)
	if err != nil || item != nil && item.Err != nil {
		return false
	}
	if target, _ := write.Live.Native.(appRecord); target.targetARN != "" {
		if pause, err := c.targetPause(ctx, target.targetARN); err != nil || !pause.Same(write.Live.Pause) {
			return false
		}
	}
	if item == nil {
		return write.Action == policy.Create
	}
	return slices.ContainsFunc([]policy.Spec{write.Live.Spec, spec}, func(expected policy.Spec) bool {
		return expected != nil && len(kindOf(ref).Diff(item.Spec, expected)) == 0
	})
}

// appInput returns a request of type T for a resource, with some settings.
func appInput[T any](ref policy.Ref, settings policy.Spec) *T {
	target := targetOf(ref)
	fields := policy.Spec{
		namespaceField: target.namespace(), resourceField: target.resourceID, dimensionField: target.dimension,
		"policyName": ref.Name, "scheduledActionName": ref.Name, // T takes the one that it has
	}
	maps.Copy(fields, settings)
	return policy.As[*T](fields)
}

func (s application) sendOnce(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	api, ref := s.client.Load().once.application, write.Live.Ref
	switch deletes := write.Action == policy.Delete; {
	case ref.Kind == appTargetKindName && deletes:
		return s.deregister(ctx, ref)
	case ref.Kind == appTargetKindName:
		return s.register(ctx, write, spec)
	case ref.Kind == appPolicyKindName && deletes:
		return send(ctx, api.DeleteScalingPolicy, appInput[applicationautoscaling.DeleteScalingPolicyInput](ref, nil))
	case ref.Kind == appPolicyKindName:
		return send(ctx, api.PutScalingPolicy, appInput[applicationautoscaling.PutScalingPolicyInput](ref, sendableAppPolicy(normalized(spec))))
	case deletes:
		return s.deleteAction(ctx, ref)
	}
	requestID, err = s.putAction(ctx, ref, spec)
	if err == nil && hasOtherBound(write.Live.Spec, spec) {
		return s.removeKeptBound(ctx, ref, spec, requestID)
	}
	// If AWS keeps the removed bound, it refuses a new one on the wrong side of that.
	kept := policy.Dig[policy.Spec](policy.Merged(write.Live.Spec, spec), actionField)
	if maximum, set := kept[maxCapacity].(float64); errorCode(err) == "ValidationException" && set && policy.Dig[float64](kept, minCapacity) > maximum {
		return "", s.replaceAction(ctx, ref, spec)
	}
	return requestID, err
}

// register sends only the changed fields of an update, so that a target which has just
// been deregistered is refused, and not half restored. It never sends tags, which AWS
// refuses for a target that exists (terraform-provider-aws#31839).
func (s application) register(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	if err := poll.Recount(ctx, s, appTargetKind, write, spec); err != nil {
		return "", err
	}
	ref, settings := write.Live.Ref, spec
	if write.Action == policy.Update {
		settings = policy.Spec{}
		for _, field := range write.Fields {
			settings[field.Path[0].Name] = spec[field.Path[0].Name]
		}
	}
	// It is not known what AWS makes of a flag that is left out beside others.
	if _, sent := settings[suspendedField]; sent {
		flags := policy.Spec{}
		for _, flag := range suspensions {
			flags[flag] = policy.Dig[bool](spec, suspendedField, flag)
		}
		settings = maps.Clone(settings)
		settings[suspendedField] = flags
	}
	return send(ctx, s.client.Load().once.application.RegisterScalableTarget, appInput[applicationautoscaling.RegisterScalableTargetInput](ref, settings))
}

// deregister looks for children once more, since AWS would delete them too.
func (s application) deregister(ctx context.Context, ref policy.Ref) (requestID string, err error) {
	c, children := s.client.Load(), poll.Listing{}
	for _, kind := range []string{appPolicyKindName, appScheduleKindName} {
		q := queryOf(ref)
		q.kind, q.names = kind, nil
		if err := c.describeApp(ctx, &pager{}, q, children); err != nil {
			return "", explain(err)
		}
	}
	if len(children) > 0 {
		return "", fmt.Errorf("it stays, as it has gained %s since it was read", slices.MinFunc(slices.Collect(maps.Keys(children)), policy.Ref.Compare))
	}
	return send(ctx, c.once.application.DeregisterScalableTarget, appInput[applicationautoscaling.DeregisterScalableTargetInput](ref, nil))
}

func (s application) deleteAction(ctx context.Context, ref policy.Ref) (requestID string, err error) {
	return send(ctx, s.client.Load().once.application.DeleteScheduledAction, appInput[applicationautoscaling.DeleteScheduledActionInput](ref, nil))
}

// putAction sends the whole spec, as AWS erases the times that are left out. If it refuses
// a start that has passed, the action means the same without.
func (s application) putAction(ctx context.Context, ref policy.Ref, spec policy.Spec) (requestID string, err error) {
	if field := unsendableTime(spec); field != "" {
		return "", fmt.Errorf("its live %s, %s, cannot be sent again; declare one before the year %d, or none", field, spec[field], lastSendableYear+1)
	}
	put := s.client.Load().once.application.PutScheduledAction
	requestID, err = send(ctx, put, appInput[applicationautoscaling.PutScheduledActionInput](ref, spec))
	if errorCode(err) == "ValidationException" && hasStarted(spec, time.Now()) {
		return send(ctx, put, appInput[applicationautoscaling.PutScheduledActionInput](ref, policy.Without(spec, "startTime")))
	}
	return requestID, err
}

// removeKeptBound deletes an action and puts it again, if the put before has left it a
// bound that it should lose. Where that is not permitted, the read back tells of the bound.
func (s application) removeKeptBound(ctx context.Context, ref policy.Ref, spec policy.Spec, firstRequest string) (requestID string, err error) {
	item, err := s.client.Load().readApp(ctx, ref)
	// The put has been applied, so any failure to read is left to the read back.
	if err != nil || item == nil || !hasOtherBound(item.Spec, spec) {
		return firstRequest, nil
	}
	if err = s.replaceAction(ctx, ref, spec); isDenied(err) && !errors.Is(err, policy.ErrUnknown) {
		return firstRequest, nil
	} else if err != nil && !errors.Is(err, policy.ErrUnknown) {
		err = fmt.Errorf("%w: %w", policy.ErrUnknown, err)
	}
	return "", err
}

// replaceAction deletes an action and puts it again. Its write then has no request ID, so
// that the trail's reader takes all its calls for ours.
func (s application) replaceAction(ctx context.Context, ref policy.Ref, spec policy.Spec) error {
	if _, err := s.deleteAction(ctx, ref); err != nil {
		return fmt.Errorf("delete the action, to remove a bound: %w", err)
	}
	if _, err := s.putAction(ctx, ref, spec); err != nil {
		return fmt.Errorf("%w: the action was deleted to remove a bound, and not put again: %w", policy.ErrUnknown, err)
	}
	return nil
}
