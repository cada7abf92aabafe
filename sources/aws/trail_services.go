package aws

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
)

// longestUpdate is how long EKS is given to show the sizes that a call has asked for.
const longestUpdate = 10 * time.Minute

func (e trailEvent) applicationChanges() []policy.Call {
	sent := e.RequestParameters
	target := scalable{policy.Dig[string](sent, resourceField), types.ScalableDimension(policy.Dig[string](sent, dimensionField))}
	if target.resourceID == "" || target.dimension == "" {
		return nil
	}
	policyRef := target.child(appPolicyKindName, policy.Dig[string](sent, "policyName"))
	actionRef := target.child(appScheduleKindName, policy.Dig[string](sent, "scheduledActionName"))
	var call policy.Call
	switch e.EventName {
	case "RegisterScalableTarget":
		call = sentCall(target.ref(), appTargetFormat, target.withoutIdleRole(sent))
		call.Partial = true
	case "DeregisterScalableTarget":
		call.Ref = target.ref()
	case "PutScalingPolicy":
		call = sentCall(policyRef, appPolicyFormat, sent)
		// The type may be left out of an update, and is then that of the configuration.
		for policyType, field := range configurations {
			if call.Spec[field] != nil && call.Spec["policyType"] == nil {
				call.Spec["policyType"] = policyType
			}
		}
		if len(call.Unknown) == 0 {
			call.Spec = sendableAppPolicy(call.Spec)
		}
	case "DeleteScalingPolicy":
		call.Ref = policyRef
	case "PutScheduledAction":
		call = sentCall(actionRef, appScheduleFormat, withPlainTimes(sent))
		// It keeps what is left out, but for the times and one of two bounds, which it erases.
		call.Partial = true
		if bounds, set := call.Spec[actionField].(policy.Spec); set {
			call.Spec[actionField] = policy.Spec{minCapacity: bounds[minCapacity], maxCapacity: bounds[maxCapacity]}
		}
		for _, field := range []string{"startTime", "endTime"} {
			if sent[field] == nil {
				call.Spec[field] = nil
			}
		}
	case "DeleteScheduledAction":
		call.Ref = actionRef
	}
	return []policy.Call{call}
}

func (r eventReader) alarmChanges(e trailEvent) (calls []policy.Call) {
	if e.EventName == "PutMetricAlarm" {
		return []policy.Call{r.sentAlarm(e.RequestParameters)}
	}
	for _, name := range policy.Dig[[]any](e.RequestParameters, "alarmNames") {
		call := policy.Call{Ref: alarmRef(policy.Dig[string](name))}
		if e.EventName != "DeleteAlarms" {
			call.Spec, call.Partial = policy.Spec{"actionsEnabled": e.EventName == "EnableAlarmActions"}, true
		}
		calls = append(calls, call)
	}
	return calls
}

// sentAlarm takes the policies as unknown unless the view knows each of their ARNs by one name.
func (r eventReader) sentAlarm(sent policy.Spec) policy.Call {
	call := sentCall(alarmRef(policy.Dig[string](sent, "alarmName")), alarmFormat, sent)
	if policy.Dig[any](sent, windowField, "wallClockWindow") != nil && call.Spec[windowField] == nil {
		call.Spec[windowField] = wallClockUTC()
	}
	live, _ := r.view.Get(call.Ref) // one that cannot be read has no links
	read, _ := live.Native.(*alarmRecord)
	links := cmp.Or(read, &alarmRecord{}).links
	var ids []any
	for _, arn := range policy.Dig[[]any](sent, "alarmActions") {
		if _, isPolicy := r.client.parseAction(policy.Dig[string](arn)); !isPolicy {
			continue
		}
		i := slices.IndexFunc(links, func(l link) bool { return l.arn == arn && l.alias == policy.Ref{} })
		if i < 0 {
			call.Unknown = append(call.Unknown, policy.PathOf(policiesField))
			return call
		}
		ids = append(ids, links[i].ref.String())
	}
	if len(ids) > 0 {
		call.Spec[policiesField] = ids
	}
	return call
}

// nodeGroupChanges takes the cluster by either name that the record may have for it.
func (e trailEvent) nodeGroupChanges() []policy.Call {
	sent := e.RequestParameters
	cluster := cmp.Or(policy.Dig[string](sent, clusterField), policy.Dig[string](sent, "name"))
	call := sentCall(policy.NewRef(nodeGroupKindName, cluster, policy.Dig[string](sent, "nodegroupName")), nodeGroupFormat, policy.Dig[policy.Spec](sent, "scalingConfig"))
	if cluster == "" || len(call.Spec)+len(call.Unknown) == 0 {
		return nil
	}
	call.Partial, call.Takes = true, longestUpdate
	return []policy.Call{call}
}
