package awssim_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/smithy-go/encoding/cbor"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

type trailRecord struct {
	EventSource         string
	RequestParameters   json.RawMessage
	AdditionalEventData struct{ Service string }
}

// records returns the trail, newest first.
func (a *account) records() []trailRecord {
	a.t.Helper()
	var records []trailRecord
	for _, e := range must(a.t, cloudtrail.NewFromConfig(a.config("tester")).LookupEvents).Events {
		var r trailRecord
		wantCode(a.t, json.Unmarshal([]byte(*e.CloudTrailEvent), &r), "")
		records = append(records, r)
	}
	return records
}

func TestEachServiceHasItsOwnFaultCodes(t *testing.T) {
	a := newAccount(t)
	const shared = "ThrottlingException AccessDeniedException ExpiredTokenException "
	for service, test := range map[string]struct {
		call  func() error
		codes string
	}{
		"application-autoscaling": {func() error { return try(t, a.scaling.DescribeScalingPolicies, api) }, shared + "InternalServiceException"},
		"ecs":                     {func() error { return try(t, a.ecs.DescribeServices, `'Services':['api']`) }, shared + "ServerException"},
		"dynamodb":                {func() error { return try(t, a.dynamo.DescribeTable, `'TableName':'orders'`) }, shared + "InternalServerError"},
		"eks":                     {func() error { return try(t, a.eks.ListClusters) }, shared + "ServerException"},
		"cloudwatch":              {func() error { return try(t, a.watch.DescribeAlarms) }, "Throttling AccessDenied ExpiredToken InternalServiceError"},
	} {
		for i, kind := range []awssim.FaultKind{awssim.Throttle, awssim.AccessDenied, awssim.ExpiredToken, awssim.ServerError} {
			a.Inject(awssim.Fault{Service: service, Kind: kind, Times: 1})
			a.group() // another service's call leaves the fault alone
			code := strings.Fields(test.codes)[i]
			wantCode(t, test.call(), code)
			wantEqual(t, []string{a.lastRequest().Service, a.lastRequest().ErrorCode}, []string{service, code})
		}
	}
}

func TestApplicationFaults(t *testing.T) {
	a := newAccount(t)
	a.Inject(awssim.Fault{Kind: awssim.ConcurrentUpdate, Times: 1})
	wantCode(t, try(t, a.scaling.RegisterScalableTarget, api, `'MaxCapacity':3`), "ConcurrentUpdateException")
	wantEqual(t, a.bounds(), [3]int{2, 10, 4})

	a.Inject(awssim.Fault{Kind: awssim.AlarmsThrottled})
	must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'out'`, stepOut)
	err := try(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'cpu'`, trackCPU)
	wantCode(t, err, "FailedResourceAccessException")
	wantEqual(t, []any{strings.Contains(err.Error(), "Rate exceeded"), len(a.targetPolicies())}, []any{true, 1})

	must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'more'`, stepOut)
	a.Inject(awssim.Fault{Kind: awssim.Throttle, LaterPages: true})
	page := must(t, a.scaling.DescribeScalingPolicies, api, `'MaxResults':1`)
	wantCode(t, try(t, a.scaling.DescribeScalingPolicies, api, member("NextToken", *page.NextToken)), "ThrottlingException")
}

func TestStaleReadsOfTargetsAlarmsAndNodeGroups(t *testing.T) {
	a := newAccount(t)
	a.Inject(awssim.Fault{Kind: awssim.StaleRead})
	must(t, a.scaling.RegisterScalableTarget, api, `'MaxCapacity':3`)
	wantEqual(t, *a.target().MaxCapacity, 10)
	must(t, a.watch.PutMetricAlarm, busy, queueLong)
	wantEqual(t, []int{int(*a.target().MaxCapacity), len(a.alarms())}, []int{3, 0})
	must(t, a.eks.UpdateNodegroupConfig, workers, `'ScalingConfig':{'MaxSize':9}`)
	wantEqual(t, *a.nodeGroup().ScalingConfig.MaxSize, 5)
	a.ClearFaults()
	wantEqual(t, *a.nodeGroup().ScalingConfig.MaxSize, 9)
}

func TestInputAndReplaces(t *testing.T) {
	a := newAccount(t)
	role := member("RoleARN", *a.target().RoleARN)
	must(t, a.scaling.RegisterScalableTarget, api, `'MaxCapacity':3`)
	wantJSON(t, a.lastRequest().Input, api, `'MaxCapacity':3`)
	wantJSON(t, a.lastRequest().Replaces, api, role, `'MinCapacity':2,'MaxCapacity':10,
		'SuspendedState':{'DynamicScalingInSuspended':false,'DynamicScalingOutSuspended':false,'ScheduledScalingSuspended':false}`)

	for in, put := range map[string]func(string) error{
		api + `,'PolicyName':'p',` + trackCPU:                func(in string) error { return try(t, a.scaling.PutScalingPolicy, in) },
		api + `,'EndTime':'2031-01-01T00:00:00Z',` + nightly: func(in string) error { return try(t, a.scaling.PutScheduledAction, in) },
		busy + "," + queueLong:                               func(in string) error { return try(t, a.watch.PutMetricAlarm, in) },
	} {
		wantCode(t, put(in), "")
		r := a.lastRequest()
		wantEqual(t, []bool{r.Write, r.Applied, r.Replaces == nil}, []bool{true, true, true})
		wantJSON(t, r.Input, in)
		wantCode(t, put(in), "")
		wantJSON(t, a.lastRequest().Replaces, in)
	}

	a.nodeGroup()
	wantJSON(t, a.lastRequest().Input, `'clusterName':'prod','nodegroupName':'workers'`)
	wantEqual(t, a.lastRequest().Write, false)
}

func TestWritesOfEachServiceReachTheTrail(t *testing.T) {
	a := newAccount(t)
	arn := *a.target().ScalableTargetARN
	must(t, a.eks.UpdateNodegroupConfig, workers, `'ClientRequestToken':'t','ScalingConfig':{'MaxSize':9}`)
	must(t, a.watch.DeleteAlarms, `'AlarmNames':['busy']`)
	must(t, a.scaling.TagResource, member("ResourceARN", arn), `'Tags':{'Team':'shop'}`)
	records := a.records()
	for i, want := range [][3]string{
		{"autoscaling.amazonaws.com", "application-autoscaling", member("resourceARN", arn) + `,'tags':{'Team':'shop'}`},
		{"monitoring.amazonaws.com", "", `'alarmNames':['busy']`},
		{"eks.amazonaws.com", "", `'name':'prod','nodegroupName':'workers','clientRequestToken':'t','scalingConfig':{'maxSize':9}`},
	} {
		wantEqual(t, []string{records[i].EventSource, records[i].AdditionalEventData.Service}, want[:2])
		wantJSON(t, records[i].RequestParameters, want[2])
	}
}

// post sends a body that the SDK would not, and returns the code of the refusal.
func (a *account) post(signingName, path string, header http.Header, body io.Reader) string {
	r := httptest.NewRequestWithContext(a.t.Context(), http.MethodPost, path, body)
	r.Header = header
	r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=tester/20300304/us-east-1/"+signingName+"/aws4_request")
	a.ServeHTTP(httptest.NewRecorder(), r)
	return a.lastRequest().ErrorCode
}

func TestMalformedJSONIsRefused(t *testing.T) {
	a := newAccount(t)
	for members, code := range map[string]string{
		`'MaxCapacity':9,'MinCapacity':null`: "",
		`'maxCapacity':9`:                    "ValidationException",
		`'MaxCapacity':'9'`:                  "ValidationException",
		`'MaxCapacity':9.5`:                  "ValidationException",
		`'SuspendedState':[]`:                "ValidationException",
		`'Tags':{'a':1}`:                     "ValidationException",
		`'MaxCapacity':`:                     "SerializationException",
	} {
		body := strings.NewReader(strings.ReplaceAll("{"+api+","+members+"}", "'", `"`))
		if got := a.post("application-autoscaling", "/", http.Header{"X-Amz-Target": {"AnyScaleFrontendService.RegisterScalableTarget"}}, body); got != code {
			t.Errorf("%s: got code %q, want %q", members, got, code)
		}
	}
}

func TestCompressedCBORIsReadAndChecked(t *testing.T) {
	a := newAccount(t)
	for code, size := range map[string]cbor.Value{"": cbor.Uint(5), "ValidationError": cbor.Float64(5)} {
		var body bytes.Buffer
		zipper := gzip.NewWriter(&body)
		_, err := zipper.Write(cbor.Encode(cbor.Map{"MaxRecords": size}))
		wantCode(t, err, "")
		wantCode(t, zipper.Close(), "")
		header := http.Header{"Smithy-Protocol": {"rpc-v2-cbor"}, "Content-Encoding": {"gzip"}}
		wantEqual(t, a.post("monitoring", "/service/GraniteServiceVersion20100801/operation/DescribeAlarms", header, &body), code)
	}
}
