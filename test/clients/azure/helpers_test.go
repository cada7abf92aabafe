package azure

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/monitor/armmonitor"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

type staticToken string

func (s staticToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(s), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// fixture is a simulator on loopback TLS, with clients that know no other endpoint.
type fixture struct {
	*azuresim.Server
	t        *testing.T
	settings *armmonitor.AutoscaleSettingsClient
	log      *armmonitor.ActivityLogsClient
	reply    []byte // the latest, as it was sent
}

func start(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Server: azuresim.New(), t: t}
	server := httptest.NewTLSServer(f.Server)
	t.Cleanup(server.Close)
	options := &arm.ClientOptions{ClientOptions: policy.ClientOptions{
		Cloud: cloud.Configuration{Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: server.URL, Audience: server.URL},
		}},
		Transport:       server.Client(),
		Retry:           policy.RetryOptions{MaxRetries: -1},
		PerCallPolicies: []policy.Policy{f},
	}}
	var err error
	f.settings, err = armmonitor.NewAutoscaleSettingsClient(azuresim.DefaultSubscription, staticToken("ana"), options)
	check(t, err)
	f.log, err = armmonitor.NewActivityLogsClient(azuresim.DefaultSubscription, staticToken("ana"), options)
	check(t, err)
	return f
}

// Do keeps each reply's body.
func (f *fixture) Do(request *policy.Request) (*http.Response, error) {
	response, err := request.Next()
	if err == nil {
		f.reply, err = runtime.Payload(response)
	}
	return response, err
}

// create stores a setting for a new scale set of the same name.
func (f *fixture) create(group, name string) armmonitor.AutoscaleSettingResource {
	f.t.Helper()
	target := azuresim.ScaleSetID(group, name)
	f.AddTarget(azuresim.Target{ID: target, Capacity: 2})
	created, err := f.settings.CreateOrUpdate(f.t.Context(), group, name, fullSetting(target), nil)
	check(f.t, err)
	return created.AutoscaleSettingResource
}

// requireLossless ends the test unless the model holds all of the latest reply.
// The models cannot tell null from absent, so neither does this.
func (f *fixture) requireLossless(model any) {
	f.t.Helper()
	equal(f.t, plain(f.t, model), plain(f.t, json.RawMessage(f.reply)))
}

// plain returns a value as generic JSON with no null members.
func plain(t *testing.T, v any) any {
	t.Helper()
	raw, err := json.Marshal(v)
	check(t, err)
	var tree any
	check(t, json.Unmarshal(raw, &tree))
	dropNulls(tree)
	return tree
}

func dropNulls(node any) {
	switch v := node.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, member any) bool { return member == nil })
		for _, member := range v {
			dropNulls(member)
		}
	case []any:
		for _, item := range v {
			dropNulls(item)
		}
	}
}

func requireRefusal(t *testing.T, err error, status int, code string) {
	t.Helper()
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok || refusal.StatusCode != status || refusal.ErrorCode != code {
		t.Fatalf("got %v, want %d %s", err, status, code)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}
