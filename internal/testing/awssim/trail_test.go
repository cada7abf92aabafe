package awssim_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func (l *lab) lookup(members string) (*cloudtrail.LookupEventsOutput, error) {
	l.t.Helper()
	in := parse[cloudtrail.LookupEventsInput](l.t, members)
	return cloudtrail.NewFromConfig(l.config("tester")).LookupEvents(l.t.Context(), &in)
}

func TestWritesReachTheTrailAfterTheDelay(t *testing.T) {
	l := newLab(t)
	const kim = "arn:aws:sts::111122223333:assumed-role/oncall/kim"
	l.AddIdentity("kim", awssim.Identity{ARN: kim, Console: true, SourceIdentity: "kim@example.com"})
	l.SetTrailDelay(time.Minute)
	l.client = autoscaling.NewFromConfig(l.config("kim"))
	wantCode(t, l.putPolicy("web", "cpu", tracking(cpuMetric)), "")
	wantCode(t, l.setMax(0), "ValidationError")

	out, err := l.lookup("")
	wantCode(t, err, "")
	wantEqual(t, out.Events, nil)
	l.advance(time.Minute)
	out, err = l.lookup("")
	wantCode(t, err, "")
	wantEqual(t, []any{len(out.Events), *out.Events[1].Username, *out.Events[1].EventTime}, []any{2, "kim", epoch})

	var failed, put map[string]any
	wantCode(t, json.Unmarshal([]byte(*out.Events[0].CloudTrailEvent), &failed), "")
	wantCode(t, json.Unmarshal([]byte(*out.Events[1].CloudTrailEvent), &put), "")
	who := put["userIdentity"].(map[string]any)
	wantEqual(t,
		[]any{failed["errorCode"], put["errorCode"], put["requestID"], put["sessionCredentialFromConsole"], who["type"], who["arn"]},
		[]any{"ValidationError", nil, l.Requests()[0].RequestID, "true", "AssumedRole", kim})
	wantEqual(t, who["sessionContext"].(map[string]any)["sourceIdentity"], "kim@example.com")
	wantEqual(t, put["requestParameters"], any(parse[map[string]any](t,
		`'autoScalingGroupName':'web','policyName':'cpu','policyType':'TargetTrackingScaling','targetTrackingConfiguration':`+
			`{'targetValue':60.5,'predefinedMetricSpecification':{'predefinedMetricType':'ASGAverageCPUUtilization'}}`)))
}

func TestLookupPagesNewestFirstWithinInclusiveBounds(t *testing.T) {
	l := newLab(t)
	l.SetTrailRate(0)
	for i := range 60 {
		for _, name := range []string{"DeletePolicy", "DeleteTags"} {
			l.AddTrailEvent(fmt.Appendf(nil, `{"eventID":"%s%d","eventName":%q,"eventTime":"2030-03-04T11:00:%02dZ"}`, name, i, name, i))
		}
	}
	const attribute = `{'AttributeKey':'EventName','AttributeValue':'DeletePolicy'}`
	const query = `'LookupAttributes':[` + attribute + `],'StartTime':'2030-03-04T11:00:02Z','EndTime':'2030-03-04T11:00:57Z'`
	first, err := l.lookup(query)
	wantCode(t, err, "")
	wantEqual(t, []any{len(first.Events), *first.Events[0].EventId}, []any{50, "DeletePolicy57"})
	token := `'NextToken':'` + *first.NextToken + `'`
	last, err := l.lookup(query + "," + token)
	wantCode(t, err, "")
	wantEqual(t, []any{len(last.Events), *last.Events[5].EventId, aws.ToString(last.NextToken)}, []any{6, "DeletePolicy2", ""})

	for members, code := range map[string]string{
		token:             "InvalidNextTokenException",
		`'MaxResults':51`: "InvalidMaxResultsException",
		`'LookupAttributes':[` + attribute + `,` + attribute + `]`:            "InvalidLookupAttributesException",
		`'StartTime':'2030-03-04T11:00:02Z','EndTime':'2030-03-04T11:00:01Z'`: "InvalidTimeRangeException",
	} {
		_, err := l.lookup(members)
		wantCode(t, err, code)
	}
}

func TestLookupIsThrottledAndCanBeSwitchedOff(t *testing.T) {
	l := newLab(t)
	l.SetTrailRate(0.001)
	l.Inject(awssim.Fault{Action: "LookupEvents", Kind: awssim.AccessDenied, Times: 1})
	for _, code := range []string{"AccessDeniedException", "", "ThrottlingException"} {
		_, err := l.lookup("")
		wantCode(t, err, code)
	}
	l.SetTrailRate(0)
	l.Inject(awssim.Fault{Action: "LookupEvents", Kind: awssim.Unimplemented})
	if _, err := l.lookup(""); err == nil {
		t.Fatal("an HTML page was read as events")
	}
}
