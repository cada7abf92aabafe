package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

const (
	zone         = "zones/us-central1-a"
	consoleToken = "console"
	consoleEmail = "night-shift@example.com"

	cloudTargets = `- name: gcp
  path: gcp
  mode: enforce
  gcp: {project: %s, endpoint: %q, token_file: token, interval: 1s, audit_log_interval: 1s}
- name: azure
  path: azure
  mode: enforce
  azure: {subscription: %s, endpoint: %q, token_file: token, interval: 1s, audit_log_interval: 1s}
`
)

// clouds are the simulators of Google Cloud and Azure.
type clouds struct {
	google                    *gcpsim.Server
	azure                     *azuresim.Server
	googleServer, azureServer *httptest.Server
}

// startClouds also returns their targets' settings, for a file in dir.
func startClouds(dir string) (c *clouds, targets string, err error) {
	c = &clouds{google: gcpsim.New(), azure: azuresim.New()}
	c.google.AddGroup(gcpsim.Group{Scope: zone, Name: "web", TargetSize: 3})
	c.google.AddIdentity(consoleToken, gcpsim.Identity{Email: consoleEmail})
	c.azure.AddTarget(azuresim.Target{ID: azuresim.ScaleSetID("shop", "web"), Capacity: 3})
	c.azure.AddIdentity(consoleToken, azuresim.Identity{Caller: consoleEmail})
	c.googleServer, c.azureServer = httptest.NewServer(c.google), httptest.NewServer(c.azure)
	targets = fmt.Sprintf(cloudTargets, gcpsim.DefaultProject, c.googleServer.URL, azuresim.DefaultSubscription, c.azureServer.URL)
	return c, targets, os.WriteFile(filepath.Join(dir, "token"), []byte("dummy\n"), 0o600)
}

func (c *clouds) stop() {
	c.googleServer.Close()
	c.azureServer.Close()
}

func (c *clouds) googleMaximum() float64 {
	return policy.Dig[float64](policy.As[policy.Spec](c.google.Autoscaler(zone, "web")), "autoscalingPolicy", "maxNumReplicas")
}

// azureSetting also returns the capacity of its first profile.
func (c *clouds) azureSetting() (setting, capacity policy.Spec) {
	setting = policy.As[policy.Spec](c.azure.Setting("shop", "web"))
	return setting, policy.Dig[policy.Spec](policy.Dig[[]any](setting, "properties", "profiles")[0], "capacity")
}

func (c *clouds) azureMaximum() float64 {
	_, capacity := c.azureSetting()
	maximum, _ := strconv.ParseFloat(policy.Dig[string](capacity, "maximum"), 64) // anything else is not what is waited for
	return maximum
}

// setMaximums edits both clouds as someone in their consoles would.
func (c *clouds) setMaximums(ctx context.Context, maximum int) error {
	address := fmt.Sprintf("%s/compute/v1/projects/%s/%s/autoscalers?autoscaler=web", c.googleServer.URL, gcpsim.DefaultProject, zone)
	if err := sendAsConsole(ctx, http.MethodPatch, address, policy.Spec{"name": "web", "autoscalingPolicy": policy.Spec{"maxNumReplicas": maximum}}); err != nil {
		return err
	}
	setting, capacity := c.azureSetting()
	capacity["maximum"] = strconv.Itoa(maximum)
	address = c.azureServer.URL + azuresim.SettingID("shop", "web") + "?api-version=2022-10-01"
	return sendAsConsole(ctx, http.MethodPut, address, policy.Spec{"location": setting["location"], "properties": setting["properties"]})
}

func sendAsConsole(ctx context.Context, method, address string, body policy.Spec) error {
	content, _ := json.Marshal(body) // a spec can always be encoded
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + consoleToken}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if reply, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK { // the status is enough
		return fmt.Errorf("%s %s: %s", method, address, reply)
	}
	return response.Body.Close()
}
