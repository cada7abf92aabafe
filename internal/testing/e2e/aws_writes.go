package e2e

import (
	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func readAWSWrite(request awssim.Request) Write {
	group := request.Params.Get("AutoScalingGroupName")
	write := Write{Ref: policy.Ref{Kind: "asg", Name: group}, Time: request.Time, Outcome: audit.Failed, Resendable: request.ErrorCode == "Throttling"}
	if name := request.Params.Get("PolicyName"); name != "" {
		write.Ref = policy.Ref{Kind: "policy", Scope: group, Name: name}
	} else if name := request.Params.Get("ScheduledActionName"); name != "" {
		write.Ref = policy.Ref{Kind: "schedule", Scope: group, Name: name}
	}
	if request.Applied {
		write.Outcome = audit.Applied
	}
	switch request.Action {
	case "DeletePolicy", "DeleteScheduledAction":
		write.Action = policy.Delete
	case "UpdateAutoScalingGroup":
		write.Action, write.Sets = policy.Update, Leaves{}
		for name, value := range AWSSettings(request.Input) {
			at := policy.Path{{Name: policy.LowerFirst(name)}}
			write.Sets[at.String()] = spellAWS(at, value)
		}
	case "PutScalingPolicy", "PutScheduledUpdateGroupAction":
		write.Action = policy.Update
		if request.Replaces == nil {
			write.Action = policy.Create
		}
		write.Whole = awsNotation.Leaves(AWSSettings(request.Input))
		write.Sets = awsNotation.Leaves(AWSSettings(request.Replaces)).changesTo(write.Whole)
	}
	return write
}
