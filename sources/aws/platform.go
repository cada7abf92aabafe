// Package aws is all that AWS means to scalesync: the kinds of EC2 Auto Scaling,
// Application Auto Scaling (app_*.go), CloudWatch (alarm*.go) and EKS (nodegroup*.go), how
// they are read and written, and what CloudTrail says of who changed them.
package aws

import (
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Platform describes the AWS kinds and their documents.
var Platform = &policy.Platform{
	Name:      "aws",
	TrailName: "CloudTrail",
	Kinds:     kinds,
	Formats:   []*policy.Format{policyFormat, scheduleFormat, groupFormat, appTargetFormat, appPolicyFormat, appScheduleFormat, alarmFormat, nodeGroupFormat},
	Export:    export,
	CheckTogether: func(declarations []*policy.Declaration) []policy.Problem {
		return append(checkTogether(declarations, time.Now()), checkAlarmPolicies(declarations)...)
	},
}

var kinds = []*policy.Kind{groupKind, policyKind, scheduleKind, appTargetKind, appPolicyKind, appScheduleKind, alarmKind, nodeGroupKind}

// kindOf returns nil for a kind that is not ours.
func kindOf(ref policy.Ref) *policy.Kind {
	for _, kind := range kinds {
		if kind.Name == ref.Kind {
			return kind
		}
	}
	return nil
}
