package aws

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

var operations = map[string]struct{ describe, put, remove string }{
	groupKind.Name:    {"DescribeAutoScalingGroups", "UpdateAutoScalingGroup", ""},
	policyKind.Name:   {"DescribePolicies", "PutScalingPolicy", "DeletePolicy"},
	scheduleKind.Name: {"DescribeScheduledActions", "PutScheduledUpdateGroupAction", "DeleteScheduledAction"},
}

// Probe aims its writes at a group that does not exist, since Auto Scaling has no
// dry run. AWS checks the permission first, and then finds no group.
func (p *provider) Probe(ctx context.Context, needs policy.Needs) []policy.Finding {
	client, nowhere := p.client.Load(), "scalesync-doctor-"+rand.Text()
	var kinds []string
	for _, ref := range needs.Refs {
		kinds = append(kinds, ref.Kind)
	}
	var findings []policy.Finding
	for _, kind := range (autoScaling{}).Related(kinds) {
		ref := policy.Ref{Kind: kind, Scope: nowhere, Name: nowhere}
		findings = append(findings, finding("autoscaling:"+operations[kind].describe, client.describe(ctx, ref, poll.Listing{})))
		if !needs.Write || !slices.Contains(kinds, kind) {
			continue
		}
		_, err := client.send(ctx, policy.Write{Action: policy.Update, Live: policy.Live{Ref: ref}}, policy.Spec{})
		findings = append(findings, writeFinding(operations[kind].put, err))
		// An emulator may store what AWS would refuse; deleting then tidies up.
		if operations[kind].remove != "" && (needs.Prune || err == nil) {
			_, err = client.send(ctx, policy.Write{Action: policy.Delete, Live: policy.Live{Ref: ref}}, nil)
			findings = append(findings, writeFinding(operations[kind].remove, err))
		}
	}
	_, err := p.lookup(ctx, &cloudtrail.LookupEventsInput{StartTime: new(time.Now()), MaxResults: new(int32(1))})
	trail := finding("cloudtrail:LookupEvents", err)
	trail.Optional = true
	return append(findings, trail)
}

func finding(permission string, err error) policy.Finding {
	found := policy.Finding{What: permission, Err: err}
	if strings.HasPrefix(errorCode(err), "AccessDenied") {
		found.Mend = "allow " + permission + " in the principal's IAM policy"
	}
	return found
}

func writeFinding(operation string, err error) policy.Finding {
	if errorCode(err) == "ValidationError" {
		err = nil
	}
	found := finding("autoscaling:"+operation, explain(err))
	if found.Mend != "" {
		found.Mend += "; a grant that is limited to named or tagged groups shows as missing too"
	}
	return found
}
