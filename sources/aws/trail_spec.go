package aws

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// hidden is what CloudTrail puts in the place of a value that it withholds.
const hidden = "HIDDEN_DUE_TO_SECURITY_REASONS"

// sentCall returns a call with the request parameters that are part of a kind's
// spec, and with the paths of those that cannot be read.
func sentCall(ref policy.Ref, format *policy.Format, sent policy.Spec) policy.Call {
	tree := format.SpecSchema.Read(policy.NewChecker(format.SpecSchema.Node(sent)), policy.Relaxed)
	call := policy.Call{Ref: ref, Spec: normalized(policy.Dig[policy.Spec](tree)), Unknown: unread(format.SpecSchema, nil, sent, tree)}
	for _, path := range call.Unknown {
		call.Spec = kindOf(ref).Set(call.Spec, path, nil)
	}
	return call
}

// unread returns the paths at which a value was sent and none was read. A list is
// unread as a whole, since the value may be the one that identifies its item.
func unread(schema *policy.Schema, at policy.Path, sent, read any) (paths []policy.Path) {
	if sent == nil || sent == "" {
		return nil
	}
	if read == nil || sent == hidden {
		return []policy.Path{at}
	}
	switch sent := sent.(type) {
	case policy.Spec:
		for _, name := range slices.Sorted(maps.Keys(sent)) {
			if member, known := schema.Member(name, true); known {
				paths = append(paths, unread(member.Schema, at.Member(member.Name), sent[name], policy.Dig[any](read, member.Name))...)
			}
		}
	case []any:
		for i, item := range policy.Dig[[]any](read) {
			if item == nil || len(unread(schema.Elem, at, sent[i], item)) > 0 {
				return []policy.Path{at}
			}
		}
	}
	return paths
}

func sentPolicy(ref policy.Ref, sent policy.Spec) policy.Call {
	if sent[magnitudeField] == nil && sent[oldStepField] != nil {
		sent = maps.Clone(sent)
		sent[magnitudeField] = sent[oldStepField]
	}
	call := sentCall(ref, policyFormat, sent)
	// Which fields count depends on others, so with any unknown none is dropped.
	if len(call.Unknown) == 0 {
		call.Spec = sendable(call.Spec)
	}
	return call
}

// sentSchedule takes a recurring action's start time as unknown: AWS moves it on
// after each run, so it cannot be held against what a poll saw.
func sentSchedule(ref policy.Ref, sent policy.Spec) policy.Call {
	call := sentCall(ref, scheduleFormat, withPlainTimes(sent))
	if call.Spec["startTime"] != nil && sent["recurrence"] != nil && sent["recurrence"] != "" {
		call.Spec, call.Unknown = policy.Without(call.Spec, "startTime"), append(call.Unknown, policy.PathOf("startTime"))
	}
	return call
}

// withPlainTimes rewrites CloudTrail's own spellings of times, which are in UTC,
// as RFC 3339. They are Java's: from version 9 with a comma after the year, and
// from 20 with a narrow no-break space before AM or PM.
func withPlainTimes(sent policy.Spec) policy.Spec {
	sent = maps.Clone(sent)
	for _, field := range []string{"startTime", "endTime"} {
		words := strings.Fields(strings.ReplaceAll(policy.Dig[string](sent, field), ",", " "))
		if at, err := time.Parse("Jan 2 2006 3:04:05 PM", strings.Join(words, " ")); err == nil {
			sent[field] = at.Format(time.RFC3339)
		}
	}
	return sent
}
