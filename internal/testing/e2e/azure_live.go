package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/gateway"
)

const (
	groupVersion    = "?api-version=2021-04-01"
	networkVersion  = "?api-version=2024-05-01"
	scaleSetVersion = "?api-version=2024-07-01"
)

var liveAzure = onAccount{
	connect: connectAzure, furnish: furnishAzure, read: readLiveAzureWrite,
	beginsUpdate: func(c gateway.Call) bool {
		_, name := c.AzureSetting()
		return !c.Write && name != ""
	},
	inventories: []Inventory{{
		Kind: "resource group",
		List: func(w *World) (names []string) {
			for _, group := range w.Azure.List(w.Site.subscription() + "/resourceGroups" + groupVersion) {
				names = append(names, policy.Dig[string](group, "name"))
			}
			return w.own(names)
		},
		Remove: func(w *World, name string) {
			w.Azure.Do(http.MethodDelete, w.Site.subscription()+"/resourceGroups/"+name+groupVersion, nil)
		},
	}},
}

func connectAzure(w *World) Harness {
	w.Azure = &Subscription{URL: w.Gateway.URL, w: w}
	w.Azure.Settings = cloudTarget(w, "azure", w.Gateway.URL, Map{"subscription": w.Site.Account, "resource_groups": []string{w.Site.Named("shop")}})
	return azureHarness{w.Azure}
}

func (s Site) network() string {
	return s.resourceGroup() + "/providers/Microsoft.Network/virtualNetworks/web"
}

// furnishAzure makes the resource group "shop" and the scale set "web", which must have a network.
func furnishAzure(w *World) {
	w.Azure.Do(http.MethodPut, w.Site.resourceGroup()+groupVersion, Map{"location": w.Site.AzureLocation()})
	w.Azure.provision(w.Site.network()+networkVersion,
		"properties: {addressSpace: {addressPrefixes: [10.0.0.0/24]}, subnets: [{name: web, properties: {addressPrefix: 10.0.0.0/24}}]}")
	w.Azure.NeedScaleSet("web")
}

// createScaleSet makes one of no instances. Azure demands a password, and nobody learns it.
func (s *Subscription) createScaleSet(name string) {
	s.provision(s.w.Site.ScaleSet(name)+scaleSetVersion, fmt.Sprintf(`sku: {name: Standard_D2s_v5, capacity: 0}
properties:
  orchestrationMode: Uniform
  upgradePolicy: {mode: Manual}
  virtualMachineProfile:
    osProfile: {computerNamePrefix: idle, adminUsername: scalesync, adminPassword: a1-%s}
    storageProfile:
      imageReference: {publisher: Canonical, offer: ubuntu-24_04-lts, sku: server, version: latest}
      osDisk: {createOption: FromImage}
    networkProfile:
      networkInterfaceConfigurations:
      - {name: card, properties: {primary: true, ipConfigurations: [{name: address, properties: {subnet: {id: %s/subnets/web}}}]}}`,
		rand.Text(), s.w.Site.network()))
}

// provision creates a resource in the site's location, and waits until it is ready.
func (s *Subscription) provision(address, body string) {
	s.Do(http.MethodPut, address, *Input[Map](s.w, "location: "+s.w.Site.AzureLocation(), body))
	s.w.Eventually(address+" to be provisioned", func() bool {
		_, reply := s.Try(http.MethodGet, address, nil)
		state := policy.Dig[string](reply, "properties", "provisioningState")
		if state == "Failed" || state == "Canceled" {
			s.w.T.Fatalf("the provisioning of %s ended as %s; the Activity Log says why", address, state)
		}
		return state == "Succeeded"
	})
}

// Try makes a call as the operator. The address is a path with its query.
func (s *Subscription) Try(method, address string, body Map) (code int, reply Map) {
	s.w.T.Helper()
	return s.w.CallJSON(Operator, method, s.URL+address, body)
}

// Do is Try for a call that must succeed.
func (s *Subscription) Do(method, address string, body Map) Map {
	s.w.T.Helper()
	return s.w.sendJSON(Operator, method, s.URL+address, body)
}

// List returns the items of every page.
func (s *Subscription) List(address string) (items []any) {
	s.w.T.Helper()
	for address != "" {
		page := s.Do(http.MethodGet, address, nil)
		items, address = append(items, policy.Dig[[]any](page, "value")...), policy.Dig[string](page, "nextLink")
		if address != "" {
			next, err := url.Parse(address) // it names Azure's host, and not the gateway
			s.w.Must(err)
			address = next.RequestURI()
		}
	}
	return items
}

func readLiveAzureWrite(_ *World, c gateway.Call, _ []gateway.Call) (Write, bool) {
	if strings.HasSuffix(c.URL.Path, "/tags/default") {
		return Write{}, false
	}
	request := azuresim.Request{Time: c.Time, Operation: "settings." + strings.ToLower(c.Method), Body: c.Body, Replaces: c.Before, Applied: c.Applied}
	request.ResourceGroup, request.Name = c.AzureSetting()
	return readAzureWrite(request), !isAzurePause(request)
}
