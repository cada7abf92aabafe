package gcpsim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

const (
	zone    = "zones/us-central1-a"
	region  = "regions/us-central1"
	project = "/compute/v1/projects/shop-prod/"
	links   = "https://www.googleapis.com" + project
	zonal   = project + zone + "/autoscalers"
	uuid    = "6f1c2a9e-0b7d-4c35-9a41-2d8e5f70b3c6"
)

// fixture is a simulator with the group "web", of 5 VMs, in a zone and in a
// region. Its clock starts at 2026-03-01T12:00:00Z and moves only when told.
type fixture struct {
	*gcpsim.Server
	t       *testing.T
	http    *httptest.Server
	token   string
	elapsed atomic.Int64
}

func start(t *testing.T) *fixture {
	f := &fixture{Server: gcpsim.New(), t: t, token: "sync"}
	f.SetClock(func() time.Time {
		return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
	})
	f.AddGroup(gcpsim.Group{Scope: zone, Name: "web", TargetSize: 5})
	f.AddGroup(gcpsim.Group{Scope: region, Name: "web", TargetSize: 5})
	f.http = httptest.NewServer(f.Server)
	t.Cleanup(f.http.Close)
	t.Cleanup(f.ClearFaults)
	return f
}

func (f *fixture) advance(d time.Duration) { f.elapsed.Add(int64(d)) }

type reply struct {
	t      *testing.T
	status int
	body   any
}

func (f *fixture) try(ctx context.Context, method, path, body string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, f.http.URL+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	if f.token != "" {
		request.Header.Set("Authorization", "Bearer "+f.token)
	}
	response, err := f.http.Client().Do(request)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	r := reply{t: f.t, status: response.StatusCode}
	err = json.NewDecoder(response.Body).Decode(&r.body)
	return r, err
}

func (f *fixture) do(method, path, body string) reply {
	f.t.Helper()
	r, err := f.try(f.t.Context(), method, path, body)
	if err != nil {
		f.t.Fatal(err)
	}
	return r
}

func (f *fixture) get(path string) reply { return f.do("GET", path, "") }

func (f *fixture) web() reply { return f.get(zonal + "/web") }

func resource(scope, name, group, policy string) string {
	return fmt.Sprintf(`{"name":%q,"target":"projects/shop-prod/%s/instanceGroupManagers/%s","autoscalingPolicy":{%s}}`, name, scope, group, policy)
}

func (f *fixture) insert(scope, name, policy string) reply {
	return f.do("POST", project+scope+"/autoscalers", resource(scope, name, name, policy))
}

func (f *fixture) patch(policy string) reply {
	return f.do("PATCH", zonal+"?autoscaler=web", `{"name":"web","autoscalingPolicy":{`+policy+`}}`)
}

func (f *fixture) follow(operation reply) reply {
	return f.get(strings.TrimPrefix(operation.text("selfLink"), "https://www.googleapis.com"))
}

// at follows a dotted path of names and indexes. A final "#" gives a list's length.
func (r reply) at(path string) any {
	value := r.body
	for step := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		members, _ := value.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else if step == "#" {
			value = float64(len(list))
		} else {
			value = members[step]
		}
	}
	return value
}

func (r reply) text(path string) string {
	s, _ := r.at(path).(string)
	return s
}

// has takes pairs of a path and the JSON wanted there, where null means absent.
func (r reply) has(pairs ...string) reply {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		var want any
		if err := json.Unmarshal([]byte(pairs[i+1]), &want); err != nil {
			r.t.Fatal(err)
		}
		if got := r.at(pairs[i]); !reflect.DeepEqual(got, want) {
			r.t.Errorf("%s = %v, want %v, in %v", pairs[i], got, want, r.body)
		}
	}
	return r
}

func (r reply) ok(pairs ...string) reply {
	r.t.Helper()
	if r.status != http.StatusOK {
		r.t.Fatalf("status %d: %v", r.status, r.body)
	}
	return r.has(pairs...)
}

func (r reply) refused(status int, reason, mention string) {
	r.t.Helper()
	if r.status != status || r.text("error.errors.0.reason") != reason || !strings.Contains(r.text("error.message"), mention) {
		r.t.Errorf("got %d %v, want %d %s about %q", r.status, r.body, status, reason, mention)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
