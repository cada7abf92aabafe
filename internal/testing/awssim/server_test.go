package awssim_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func TestRequestsAreRecorded(t *testing.T) {
	l := newLab(t)
	out, err := l.client.UpdateAutoScalingGroup(t.Context(),
		&autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: web, MaxSize: aws.Int32(20)})
	wantCode(t, err, "")
	id, _ := middleware.GetRequestIDMetadata(out.ResultMetadata)
	wantEqual(t, l.Requests(), []awssim.Request{{
		Time: epoch, Service: "autoscaling", Action: "UpdateAutoScalingGroup", AccessKey: "tester", Account: awssim.DefaultAccount,
		Region: awssim.DefaultRegion, RequestID: id, Write: true, Applied: true,
		Params: url.Values{"AutoScalingGroupName": {"web"}, "MaxSize": {"20"}},
		Input:  []byte(`{"AutoScalingGroupName":"web","MaxSize":20}`),
	}})
}

func TestMalformedFormsAreRefused(t *testing.T) {
	sim := awssim.New()
	for form, message := range map[string]string{
		"Colour=red":                       "Unknown parameter Colour",
		"MaxRecords=ten":                   "must be an integer",
		"MaxRecords=1&MaxRecords=2":        "single value",
		"IncludeInstances=yes":             "true or false",
		"AutoScalingGroupNames=web":        "must be a list",
		"AutoScalingGroupNames.member.2=a": "member.1 is missing",
		"Filters.member.1=a":               "must be a structure",
		"%zz":                              "MalformedQueryString",
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/",
			strings.NewReader("Action=DescribeAutoScalingGroups&Version=2011-01-01&"+form))
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=tester/20300304/us-east-1/autoscaling/aws4_request")
		w := httptest.NewRecorder()
		sim.ServeHTTP(w, r)
		if w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), message) {
			t.Errorf("%s: got %d %s, want 400 with %q", form, w.Code, w.Body, message)
		}
	}
}

func TestAssumedRoleReachesItsOwnAccountUntilItExpires(t *testing.T) {
	l := newLab(t)
	const account, role = "444455556666", "arn:aws:iam::444455556666:role/ops/deploy"
	l.AddGroup(awssim.Group{Account: account, Name: "theirs"})
	l.AddGroup(awssim.Group{Account: account, Region: "eu-west-1", Name: "abroad"})
	l.RequireExternalID(role, "secret")
	l.SetSessionDuration(time.Minute)
	assume := func(externalID string) aws.Config {
		cfg := l.config("tester")
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName, o.ExternalID = "kim", &externalID }))
		return cfg
	}
	_, err := sts.NewFromConfig(assume("wrong")).GetCallerIdentity(t.Context(), nil)
	wantCode(t, err, "AccessDenied")

	// The SDK judges expiry by the real clock, so fix the keys once they are issued.
	cfg := assume("secret")
	keys, err := cfg.Credentials.Retrieve(t.Context())
	wantCode(t, err, "")
	cfg.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return keys, nil })
	who, err := sts.NewFromConfig(cfg).GetCallerIdentity(t.Context(), nil)
	wantCode(t, err, "")
	wantEqual(t, []string{*who.Account, *who.Arn}, []string{account, "arn:aws:sts::444455556666:assumed-role/deploy/kim"})

	for region, want := range map[string]string{"us-east-1": "theirs", "eu-west-1": "abroad"} {
		cfg.Region = region
		l.client = autoscaling.NewFromConfig(cfg)
		wantEqual(t, l.groupNames(autoscaling.DescribeAutoScalingGroupsInput{}), []string{want})
	}
	l.advance(time.Minute)
	wantCode(t, l.setMax(1), "ExpiredToken")
}

func TestRefusingFaultsCountMatchingCalls(t *testing.T) {
	for kind, code := range map[awssim.FaultKind]string{
		awssim.Throttle: "Throttling", awssim.ServerError: "InternalFailure",
		awssim.AccessDenied: "AccessDenied", awssim.ExpiredToken: "ExpiredToken",
	} {
		l := newLab(t)
		l.Inject(awssim.Fault{AccessKey: "someone-else", Kind: kind})
		l.Inject(awssim.Fault{Action: "UpdateAutoScalingGroup", Kind: kind, Skip: 1, Times: 2})
		for i, want := range []string{"", code, code, ""} {
			size := int32(20 + i)
			wantCode(t, l.setMax(size), want)
			wantEqual(t, l.lastRequest().ErrorCode, want)
			wantEqual(t, *l.group().MaxSize == size, want == "")
		}
	}
}

func TestLaterPagesFaultSparesTheFirstPage(t *testing.T) {
	l := newLab(t)
	l.AddGroup(awssim.Group{Name: "api"})
	l.Inject(awssim.Fault{Kind: awssim.ServerError, LaterPages: true})
	pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(l.client, &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: aws.Int32(1)})
	for _, code := range []string{"", "InternalFailure"} {
		_, err := pages.NextPage(t.Context())
		wantCode(t, err, code)
	}
}

func TestLostReplyIsApplied(t *testing.T) {
	l := newLab(t)
	l.Inject(awssim.Fault{Kind: awssim.LostReply, Times: 1})
	if l.setMax(20) == nil {
		t.Fatal("the reply arrived")
	}
	wantEqual(t, l.lastRequest().Applied, true)
	wantEqual(t, *l.group().MaxSize, 20)
}

func TestStaleReadMissesOnlyTheLatestWrite(t *testing.T) {
	l := newLab(t)
	l.Inject(awssim.Fault{Kind: awssim.StaleRead, Times: 1})
	wantCode(t, l.setMax(20), "")
	wantCode(t, l.setMax(30), "")
	wantEqual(t, *l.group().MaxSize, 20)
	wantEqual(t, *l.group().MaxSize, 30)
}

func TestHangIsNeverApplied(t *testing.T) {
	l := newLab(t)
	l.Inject(awssim.Fault{Action: "UpdateAutoScalingGroup", Kind: awssim.Hang})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l.OnRequest(func(awssim.Request) { cancel() })
	_, err := l.client.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: web, MaxSize: aws.Int32(20)})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancelled call", err)
	}
	l.http.Close() // waits for the handler
	wantEqual(t, []any{l.lastRequest().Applied, l.lastRequest().ErrorCode}, []any{false, "ServiceUnavailable"})
}

func TestHookRunsBeforeTheRequestAndMayCallTheServer(t *testing.T) {
	l := newLab(t)
	inner := make(chan error, 1)
	l.OnRequest(func(awssim.Request) {
		l.OnRequest(nil)
		inner <- l.setMax(30)
	})
	wantCode(t, l.setMax(20), "")
	wantCode(t, <-inner, "")
	wantEqual(t, *l.group().MaxSize, 20)
}
