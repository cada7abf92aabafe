package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/gateway"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

var liveGCP = onAccount{
	connect: connectGCP, furnish: furnishGCP, read: readLiveGCPWrite,
	beginsUpdate: func(c gateway.Call) bool {
		_, _, collection, name := c.ComputeResource()
		return !c.Write && collection == "autoscalers" && name != ""
	},
	inventories: []Inventory{
		computeInventory("autoscaler", "aggregated/autoscalers"),
		computeInventory("instance group", "aggregated/instanceGroupManagers"),
		computeInventory("instance template", "global/instanceTemplates"),
	},
}

func connectGCP(w *World) Harness {
	w.Google = &Google{URL: w.Gateway.URL, w: w, project: w.Site.Account}
	w.Google.Settings = cloudTarget(w, "gcp", w.Gateway.URL, Map{"project": w.Site.Account})
	return gcpHarness{w.Google}
}

// furnishGCP makes the template of the world's groups, on any ordinary subnetwork of the region.
func furnishGCP(w *World) {
	g := w.Google
	subnetworks := policy.Dig[[]any](g.Do(http.MethodGet, w.Site.region()+"/subnetworks", nil), "items")
	i := slices.IndexFunc(subnetworks, func(item any) bool {
		return slices.Contains([]string{"", "PRIVATE", "PRIVATE_RFC_1918"}, policy.Dig[string](item, "purpose"))
	})
	if i < 0 {
		w.T.Fatalf("%s has no subnetwork, and a template must name one; create one, or give a zone of another region as LOCATION", w.Site.region())
	}
	g.Do(http.MethodPost, "global/instanceTemplates", *Input[Map](w, "name: "+w.Site.Named("template"), fmt.Sprintf(`properties:
  machineType: e2-micro
  disks: [{boot: true, autoDelete: true, initializeParams: {sourceImage: projects/debian-cloud/global/images/family/debian-13}}]
  networkInterfaces: [{subnetwork: %q}]`, policy.Dig[string](subnetworks[i], "selfLink"))))
}

func (g *Google) createGroup(scope, name string) {
	template := fmt.Sprintf("projects/%s/global/instanceTemplates/%s", g.project, g.w.Site.Named("template"))
	g.Do(http.MethodPost, scope+"/instanceGroupManagers", Map{"name": name, "baseInstanceName": name, "instanceTemplate": template, "targetSize": 0})
}

// Try makes a call of Compute Engine as the operator, at a path below the project.
func (g *Google) Try(method, below string, body Map) (code int, reply Map) {
	g.w.T.Helper()
	return g.w.CallJSON(Operator, method, g.URL+"/compute/v1/projects/"+g.project+"/"+below, body)
}

// Do is Try for a call that must succeed. For a write, it returns the operation once that is done.
func (g *Google) Do(method, below string, body Map) Map {
	g.w.T.Helper()
	code, reply := g.Try(method, below, body)
	if code == http.StatusOK && method != http.MethodGet {
		reply = g.Await(reply)
	}
	if code != http.StatusOK || method != http.MethodGet && reply["error"] != nil {
		g.w.T.Fatalf("%s %s: %s", method, below, policy.Show(reply["error"]))
	}
	return reply
}

// Await returns an operation once it is done, whether or not it succeeded.
func (g *Google) Await(operation Map) Map {
	g.w.T.Helper()
	below := belowProject(policy.Dig[string](operation, "selfLink"))
	g.w.Eventually("the operation "+below, func() bool {
		operation = g.Do(http.MethodGet, below, nil)
		return operation["status"] == "DONE"
	})
	return operation
}

// belowProject returns the end of a link, such as "zones/Z/autoscalers/NAME".
func belowProject(link string) string {
	_, rest, _ := strings.Cut(link, "/projects/")
	_, below, _ := strings.Cut(rest, "/")
	return below
}

// computeInventory names each resource by its path below the project.
func computeInventory(kind, list string) Inventory {
	return Inventory{
		Kind: kind,
		List: func(w *World) (paths []string) {
			for query := (url.Values{}); ; {
				page := w.Google.Do(http.MethodGet, list+"?"+query.Encode(), nil)
				items := policy.Dig[[]any](page, "items")
				for _, scope := range policy.Dig[Map](page, "items") {
					items = append(items, policy.Dig[[]any](scope, path.Base(list))...)
				}
				for _, item := range items {
					if w.Gateway.Owns(policy.Dig[string](item, "name")) {
						paths = append(paths, belowProject(policy.Dig[string](item, "selfLink")))
					}
				}
				if page["unreachables"] != nil {
					w.T.Fatalf("these could not be reached: %v", page["unreachables"])
				} else if page["nextPageToken"] == nil {
					return paths
				}
				query.Set("pageToken", policy.Dig[string](page, "nextPageToken"))
			}
		},
		Remove: func(w *World, below string) { w.Google.Do(http.MethodDelete, below, nil) },
	}
}

func readLiveGCPWrite(_ *World, c gateway.Call, _ []gateway.Call) (Write, bool) {
	verbs := map[string]string{http.MethodPost: "insert", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}
	_, scope, collection, name := c.ComputeResource()
	request := gcpsim.Request{
		Time: c.Time, Method: collection + "." + verbs[c.Method], Scope: scope, Name: name,
		Body: c.Body, Replaces: c.Before, Status: c.Status, Applied: c.Applied,
	}
	return readGCPWrite(request), !isGCPPause(request)
}
