package e2e

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
)

// RequireEveryWriteRecorded holds the audit log against the servers' own records:
// each write that they applied has its entry, none is recorded as applied that was
// not, and the chain verifies. Every world ends on it.
func (w *World) RequireEveryWriteRecorded() {
	w.T.Helper()
	applied := map[policy.Ref]int{}
	for _, write := range w.KubeWrites() {
		kind := strings.TrimSuffix(strings.Replace(write.Resource, "horizontalpodautoscaler", "hpa", 1), "s")
		if write.Code < http.StatusMultipleChoices {
			applied[policy.Ref{Kind: kind, Scope: write.Namespace, Name: write.Name}]++
		}
	}
	for _, request := range w.AWSWrites() {
		group, policyName, action := request.Params.Get("AutoScalingGroupName"), request.Params.Get("PolicyName"), request.Params.Get("ScheduledActionName")
		ref := policy.Ref{Kind: "asg", Name: group}
		if name := cmp.Or(policyName, action); name != "" {
			ref = policy.Ref{Kind: map[bool]string{true: "policy", false: "schedule"}[policyName != ""], Scope: group, Name: name}
		}
		if request.Applied {
			applied[ref]++
		}
	}

	recorded, confirmed := map[policy.Ref]int{}, map[policy.Ref]int{}
	for _, record := range w.Records(audit.Write) {
		ref, err := record.ID.Ref()
		w.Must(err)
		if recorded[ref]++; record.Outcome == audit.Applied {
			confirmed[ref]++
		}
	}
	for ref, count := range applied {
		if recorded[ref] < count {
			w.T.Errorf("the server applied %d writes to %s, and the log has %d", count, ref, recorded[ref])
		}
	}
	for ref, count := range confirmed {
		if applied[ref] < count {
			w.T.Errorf("the log has %d applied writes to %s, and the server %d", count, ref, applied[ref])
		}
	}
	w.withLog(func(log control.Log) error {
		found, err := log.Verify(context.Background(), "")
		if err == nil && !found.OK {
			w.T.Errorf("the log does not verify: %s", found.Problem)
		}
		return err
	})
}
