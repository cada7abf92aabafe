package awssim_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

// epoch is a Monday.
var epoch = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)

var web = aws.String("web")

// lab is a simulator on a stopped clock, with the group "web" and a client that
// does not retry.
type lab struct {
	*awssim.Server
	t       *testing.T
	http    *httptest.Server
	client  *autoscaling.Client
	elapsed atomic.Int64
}

func newLab(t *testing.T) *lab {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	l := &lab{Server: awssim.New(), t: t}
	l.SetClock(func() time.Time { return epoch.Add(time.Duration(l.elapsed.Load())) })
	l.AddGroup(awssim.Group{Name: "web", MinSize: 1, MaxSize: 10, DesiredCapacity: 4})
	l.http = httptest.NewServer(l.Server)
	t.Cleanup(l.http.Close)
	t.Cleanup(l.ClearFaults)
	l.client = autoscaling.NewFromConfig(l.config("tester"))
	return l
}

func (l *lab) advance(d time.Duration) { l.elapsed.Add(int64(d)) }

// send copies the body, as the SDK may close its own early, which cuts a long reply off.
func (l *lab) send(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		content, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(content))
	}
	return l.http.Client().Do(request)
}

func (l *lab) config(key string) aws.Config {
	return aws.Config{
		Region:       awssim.DefaultRegion,
		BaseEndpoint: aws.String(l.http.URL),
		Credentials:  credentials.NewStaticCredentialsProvider(key, "dummy", ""),
		HTTPClient:   smithyhttp.ClientDoFunc(l.send),
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
	}
}

func (l *lab) group() types.AutoScalingGroup {
	l.t.Helper()
	out, err := l.client.DescribeAutoScalingGroups(l.t.Context(),
		&autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{"web"}})
	wantCode(l.t, err, "")
	return out.AutoScalingGroups[0]
}

func (l *lab) update(in autoscaling.UpdateAutoScalingGroupInput) error {
	in.AutoScalingGroupName = web
	_, err := l.client.UpdateAutoScalingGroup(l.t.Context(), &in)
	return err
}

func (l *lab) setMax(size int32) error {
	return l.update(autoscaling.UpdateAutoScalingGroupInput{MaxSize: &size})
}

func (l *lab) lastRequest() awssim.Request {
	requests := l.Requests()
	return requests[len(requests)-1]
}

// wantCode checks an API error's code; the empty code means success.
func wantCode(t *testing.T, err error, want string) {
	t.Helper()
	var apiErr smithy.APIError
	if (err == nil) != (want == "") || err != nil && (!errors.As(err, &apiErr) || apiErr.ErrorCode() != want) {
		t.Fatalf("got error %v, want code %q", err, want)
	}
}

func wantInvalid(t *testing.T, err error, message string) {
	t.Helper()
	wantCode(t, err, "ValidationError")
	if !strings.Contains(err.Error(), message) {
		t.Fatalf("got error %v, want it to say %q", err, message)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	sdkMarker := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".noSmithyDocumentSerde" }, cmp.Ignore())
	if diff := cmp.Diff(want, got, sdkMarker, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
