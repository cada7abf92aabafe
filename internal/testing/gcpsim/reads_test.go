package gcpsim_test

import (
	"encoding/json"
	"testing"
)

const aggregated = project + "aggregated/autoscalers"

func TestListsArePaged(t *testing.T) {
	f := start(t)
	f.get(zonal).ok("items", "null", "kind", `"compute#autoscalerList"`)
	f.insert(region, "web", bounds).ok()
	for _, name := range []string{"c", "a", "b"} {
		f.insert(zone, name, bounds).ok()
	}
	f.get(zonal+"?maxResults=1").ok("items.#", "1")
	f.get(project+region+"/autoscalers").ok("items.#", "1", "kind", `"compute#regionAutoscalerList"`)
	f.get(project+zone+"/instanceGroupManagers").ok("items.#", "1", "items.0.targetSize", "5")
	f.get("/compute/v1/projects/other/"+zone+"/autoscalers").ok("items", "null")

	f.SetPageSize(2)
	token := f.get(aggregated).ok("items."+region+".autoscalers.#", "1", "items."+zone+".autoscalers.0.name", `"a"`).text("nextPageToken")
	f.do("DELETE", zonal+"/a", "").ok()
	f.get(aggregated+"?pageToken="+token).ok("items."+zone+".autoscalers.#", "2", "nextPageToken", "null",
		"items."+region+".warning.code", `"NO_RESULTS_ON_PAGE"`)
	f.get(zonal+"?pageToken="+token).refused(400, "invalid", "pageToken")
}

func TestUnreachableScopeMakesAListPartial(t *testing.T) {
	f := start(t)
	f.insert(zone, "web", bounds).ok()
	f.insert(region, "web", bounds).ok()
	f.SetUnreachable(zone)
	f.get(aggregated).ok("unreachables", `["`+zone+`"]`, "items."+zone+".warning.code", `"UNREACHABLE"`,
		"items."+zone+".autoscalers", "null", "items."+region+".autoscalers.#", "1")
	f.get(zonal).refused(503, "backendError", "")
	f.SetUnreachable()
	f.get(aggregated).ok("unreachables", "null", "items."+zone+".autoscalers.#", "1")
}

func TestSeedIsServedAsGiven(t *testing.T) {
	f := start(t)
	const seed = `{"name": "web", "future": true, "selfLink": "` + links + zone + `/autoscalers/web",
		"target": "` + links + zone + `/instanceGroupManagers/web", "autoscalingPolicy": {"maxNumReplicas": 3}}`
	f.AddAutoscaler(json.RawMessage(seed))
	f.SetTargetSize(zone, "web", 8)
	equal(t, "stored", string(f.Autoscaler("projects/shop-prod/"+zone, "web")), seed)
	equal(t, "requests", len(f.Requests()), 0)
	f.entries(`"filter":""`).ok("entries", "null")
	f.web().ok("future", "true", "status", "null", "autoscalingPolicy", `{"maxNumReplicas":3}`)
	f.patch(`"maxNumReplicas":9`).ok()
	f.web().ok("future", "true", "status", `"ACTIVE"`)
}
