package gcp

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/logging/v2"
	"google.golang.org/api/option"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

const (
	project = gcpsim.DefaultProject
	zone    = "us-central1-a"
	region  = "us-central1"
	token   = "sync"
)

// fixture has Google's clients on a simulator with the group "web", of 5 VMs, in
// a zone and in a region. Calls through it must not overlap.
type fixture struct {
	t        *testing.T
	sim      *gcpsim.Server
	next     http.RoundTripper
	compute  *compute.Service
	logging  *logging.Service
	projects *cloudresourcemanager.ProjectsService
}

func start(t *testing.T) *fixture {
	sim := gcpsim.New()
	sim.AddGroup(gcpsim.Group{Scope: "zones/" + zone, Name: "web", TargetSize: 5})
	sim.AddGroup(gcpsim.Group{Scope: "regions/" + region, Name: "web", TargetSize: 5})
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)

	f := &fixture{t: t, sim: sim, next: server.Client().Transport}
	// Given an HTTP client, the services look for no default credentials.
	client := option.WithHTTPClient(&http.Client{Transport: f})
	f.compute = must(compute.NewService(t.Context(), client, option.WithEndpoint(server.URL+"/compute/v1/")))(t)
	f.logging = must(logging.NewService(t.Context(), client, option.WithEndpoint(server.URL+"/")))(t)
	f.projects = must(cloudresourcemanager.NewService(t.Context(), client, option.WithEndpoint(server.URL+"/")))(t).Projects
	return f
}

// RoundTrip adds the token, and holds every successful reply to the description,
// because the generated clients drop unknown fields in silence.
func (f *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := f.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return nil, err
	}
	calls := f.sim.Requests()
	api, resource, method := describedAs(calls[len(calls)-1])
	d := describe(f.t, api)
	for _, mismatch := range d.mismatches(resource+"."+method, d.Resources[resource].Methods[method].Response, value) {
		f.t.Error(mismatch)
	}
	return response, nil
}

func describedAs(r gcpsim.Request) (api, resource, method string) {
	resource, method, _ = strings.Cut(r.Method, ".")
	switch {
	case resource == "entries":
		return "logging", resource, method
	case resource == "projects":
		return "cloudresourcemanager", resource, method
	case strings.HasPrefix(r.Scope, "regions/"):
		resource = "region" + strings.ToUpper(resource[:1]) + resource[1:]
	case resource == "operations":
		resource = "zoneOperations"
	}
	return "compute", resource, method
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
