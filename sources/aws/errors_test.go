package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/smithy-go"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// answeredWith returns a client that never retries, of a server that gives every call one status.
func answeredWith(t *testing.T, status int, keys aws.CredentialsProvider) *client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(server.Close)
	cfg := aws.Config{Region: "eu-west-1", Credentials: keys, Retryer: func() aws.Retryer { return aws.NopRetryer{} }}
	return &client{apis: newAPIs(cfg, Options{Endpoint: server.URL})}
}

func TestOnlyARefusalSaysThatAWriteChangedNothing(t *testing.T) {
	for status, unknown := range map[int]bool{400: false, 403: false, 408: true, 503: true} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			c := answeredWith(t, status, credentials.NewStaticCredentialsProvider("dummy", "dummy", ""))
			_, err := send(t.Context(), c.scaling.DeletePolicy, &autoscaling.DeletePolicyInput{PolicyName: new("cpu")})
			require.Equal(t, []bool{err != nil, errors.Is(err, policy.ErrUnknown)}, []bool{true, unknown})
		})
	}
}

func TestACallThatIsCalledOffHasNoReply(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	answer := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { cancel(); <-answer }))
	defer server.Close()
	defer close(answer)
	cfg := aws.Config{Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")}
	_, err := newAPIs(cfg, Options{Endpoint: server.URL}).scaling.DescribePolicies(ctx, nil)
	require.Equal(t, explain(err).Error(), "DescribePolicies: no answer: canceled, context canceled")
}

func TestCredentialsThatAreNotFoundMakeNothingAbsent(t *testing.T) {
	c := answeredWith(t, http.StatusOK, aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, &smithy.GenericAPIError{Code: "ResourceNotFoundException", Message: "no such role"}
	}))
	_, errAlarmPause := c.alarmPause(t.Context(), "arn")
	_, errTargetPause := c.targetPause(t.Context(), "arn")
	for name, err := range map[string]error{
		"group":             c.describe(t.Context(), groupRef("web"), poll.Listing{}),
		"node group":        c.describeNodeGroup(t.Context(), policy.NewRef(nodeGroupKindName, "prod", "general"), poll.Listing{}),
		"pause of an alarm": errAlarmPause,
		"pause of a target": errTargetPause,
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, strings.Contains(fmt.Sprint(err), "no such role"), true) })
	}
}
