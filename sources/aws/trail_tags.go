package aws

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/scalesync/scalesync/internal/policy"
)

// The calls that mark a pause: on a group, and on all else.
var (
	groupTagEvents = []string{"CreateOrUpdateTags", "DeleteTags"}
	tagEvents      = []string{"TagResource", "UntagResource"}
)

// groupMarks returns a call for each group whose pause an event set or cleared.
func (e trailEvent) groupMarks() (calls []policy.Call) {
	byGroup := map[string]policy.Spec{}
	for _, tag := range policy.Dig[[]any](e.RequestParameters, "tags") {
		group := policy.Dig[string](tag, "resourceId")
		if byGroup[group] == nil {
			byGroup[group] = policy.Spec{}
		}
		var value any
		if e.EventName == "CreateOrUpdateTags" {
			value = policy.Dig[string](tag, "value")
		}
		byGroup[group][policy.Dig[string](tag, "key")] = value
	}
	for group, tags := range byGroup {
		if mark := markAmong(tags); mark != nil {
			calls = append(calls, policy.MarkCall(groupRef(group), mark))
		}
	}
	return calls
}

// resourceMarks returns the call of a TagResource or UntagResource, which many services have, if
// it set or cleared a pause. CloudWatch lists its tags, and the others have a map.
func (r eventReader) resourceMarks(e trailEvent) []policy.Call {
	sent, tags := e.RequestParameters, policy.Spec{}
	maps.Copy(tags, policy.Dig[policy.Spec](sent, "tags"))
	for _, tag := range policy.Dig[[]any](sent, "tags") {
		tags[policy.Dig[string](tag, "key")] = policy.Dig[string](tag, "value")
	}
	for _, key := range append(policy.Dig[[]any](sent, "tagKeys"), policy.Dig[string](sent, "tagKeys")) {
		tags[policy.Dig[string](key)] = nil
	}
	mark := markAmong(tags)
	if mark == nil {
		return nil
	}
	return []policy.Call{policy.MarkCall(r.refOfARN(cmp.Or(policy.Dig[string](sent, "resourceARN"), policy.Dig[string](sent, "resourceArn"))), mark)}
}

// markAmong takes a value that CloudTrail withholds as unknown.
func markAmong(tags policy.Spec) *policy.Mark {
	if tags[policy.PauseUntilKey] == hidden || tags[policy.PauseReasonKey] == hidden {
		return &policy.Mark{}
	}
	return policy.MarkAmong(tags)
}

// refOfARN returns the zero Ref for what is none of ours. A scalable target's ARN says nothing of
// its name, so it must be one that the view has.
func (r eventReader) refOfARN(text string) policy.Ref {
	// EKS has the ARN in the request's path, and may log it as it stands there.
	if unescaped, err := url.PathUnescape(text); err == nil && !arn.IsARN(text) {
		text = unescaped
	}
	parsed, _ := arn.Parse(text) // one that cannot be parsed has no service
	alarm, isAlarm := strings.CutPrefix(parsed.Resource, "alarm:")
	switch segments := strings.Split(parsed.Resource, "/"); {
	case parsed.Service == "cloudwatch" && isAlarm:
		return alarmRef(alarm)
	case parsed.Service == "eks" && segments[0] == "nodegroup" && len(segments) > 2:
		return policy.NewRef(nodeGroupKindName, segments[1], segments[2])
	case parsed.Service == "application-autoscaling":
		for _, ref := range r.view.List(appTargetKindName) {
			if live, _ := r.view.Get(ref); live.Native == (appRecord{text}) {
				return ref
			}
		}
	}
	return policy.Ref{}
}
