package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

const (
	cpuSignal = "cpuUtilization: {utilizationTarget: 0.7}"
	schedule  = "{schedule: 0 7 * * MON, durationSec: 3600, minRequiredReplicas: 0}"
)

var gcpProbes = []probe{
	{
		name: "patch-keeps", claim: "a patch keeps a field that it omits", want: `90`,
		observe: func(w *e2e.World) any {
			putAutoscaler(w, "coolDownPeriodSec: 90")
			return patchPolicy(w, "maxNumReplicas: 2")["coolDownPeriodSec"]
		},
	},
	{
		name: "null-signal", claim: "a null in a patch removes a signal", want: `null`,
		observe: func(w *e2e.World) any {
			putAutoscaler(w, cpuSignal, metrics("a"))
			return patchPolicy(w, "cpuUtilization: null")["cpuUtilization"]
		},
	},
	{
		name: "null-schedule", claim: "a null in a patch removes one schedule, and keeps the others", want: `["b"]`,
		observe: func(w *e2e.World) any {
			putAutoscaler(w, cpuSignal, fmt.Sprintf("scalingSchedules: {a: %s, b: %[1]s}", schedule))
			return slices.Sorted(maps.Keys(policy.Dig[e2e.Map](patchPolicy(w, "scalingSchedules: {a: null}"), "scalingSchedules")))
		},
	},
	{
		name: "list-replaced", claim: "a patch replaces the list of custom metrics whole", want: `["b"]`,
		observe: func(w *e2e.World) any {
			putAutoscaler(w, metrics("a"))
			return metricsIn(patchPolicy(w, metrics("b")))
		},
	},
	{
		name: "description", claim: "a patch can set the description, which holds a pause", want: `"a note"`,
		observe: func(w *e2e.World) any {
			putAutoscaler(w)
			w.Google.Patch(e2e.Operator, w.Site.Zone(), w.Site.Named("web"), "description: a note")
			return w.Google.Live(w.Site.Zone(), w.Site.Named("web"))["description"]
		},
	},
	{
		name: "default-signal", claim: "a policy with no signal tracks CPU at 0.6", want: `0.6`,
		observe: func(w *e2e.World) any {
			return policy.Dig[any](putAutoscaler(w), "cpuUtilization", "utilizationTarget")
		},
	},
	{
		name: "new-target", claim: "a patch can give an autoscaler another group", want: `true`,
		observe: func(w *e2e.World) any {
			zone, name, other := w.Site.Zone(), w.Site.Named("moved"), w.Site.Named("other")
			w.Google.Put(zone, name, w.Site.Idle(), e2e.Replicas(0, 1))
			w.Google.NeedGroup(zone, other)
			target := fmt.Sprintf("https://www.googleapis.com/compute/v1/projects/%s/%s/instanceGroupManagers/%s", w.Site.Account, zone, other)
			switch code, reply := w.Google.Try(http.MethodPatch, zone+"/autoscalers?autoscaler="+name, e2e.Map{"name": name, "target": target}); code {
			case http.StatusOK:
				w.Google.Await(reply)
			case http.StatusBadRequest:
			default:
				w.T.Fatal(policy.Show(reply))
			}
			return w.Google.Live(zone, name)["target"] == target
		},
	},
	{
		name: "resent-request", claim: "a write that is sent again under its request ID starts no second operation", want: `true`,
		observe: func(w *e2e.World) any {
			putAutoscaler(w)
			id := uuid.NewString()
			first, second := patchUnder(w, id), patchUnder(w, id)
			return first == second
		},
	},
	{
		name: "operation-lookup", claim: "an operation can be found by its request ID", want: `true`,
		observe: func(w *e2e.World) any {
			putAutoscaler(w)
			id := uuid.NewString()
			name := patchUnder(w, id)
			for query := (url.Values{"filter": {fmt.Sprintf("clientOperationId = %q", id)}}); ; {
				page := w.Google.Do(http.MethodGet, w.Site.Zone()+"/operations?"+query.Encode(), nil)
				if found := policy.Dig[[]any](page, "items"); len(found) > 0 || page["nextPageToken"] == nil {
					return len(found) == 1 && policy.Dig[string](found[0], "name") == name
				}
				query.Set("pageToken", policy.Dig[string](page, "nextPageToken"))
			}
		},
	},
	{
		name: "echoed-defaults", claim: "is a predictive method filled in?",
		observe: func(w *e2e.World) any {
			return policy.Dig[any](putAutoscaler(w, cpuSignal), "cpuUtilization", "predictiveMethod") != nil
		},
	},
	{
		name: "schedules-alone", claim: "does a policy with schedules alone gain the CPU signal?",
		observe: func(w *e2e.World) any {
			return putAutoscaler(w, "scalingSchedules: {a: "+schedule+"}")["cpuUtilization"] != nil
		},
	},
	{
		name: "metric-order", claim: "do custom metrics come back in another order?",
		observe: func(w *e2e.World) any {
			return !slices.Equal(metricsIn(putAutoscaler(w, metrics("a", "b"))), []string{"a", "b"})
		},
	},
	{name: "audit-log", claim: "Cloud Audit Logs has a write under the name of its operation", want: `true`, observe: observeAuditLog},
	{name: "lowered-maximum", claim: "a maximum below the group's size deletes instances", notRun: needsLoad},
	{name: "partial-list", claim: "a list names the zones that it could not reach", notRun: "it needs an outage"},
}

// putAutoscaler replaces the autoscaler "web", and returns its policy as stored.
func putAutoscaler(w *e2e.World, lines ...string) e2e.Map {
	w.Google.Put(w.Site.Zone(), w.Site.Named("web"), append(lines, w.Site.Idle(), e2e.Replicas(0, 1))...)
	return w.Google.Policy(w.Site.Zone(), w.Site.Named("web"))
}

func patchPolicy(w *e2e.World, member string) e2e.Map {
	w.Google.Patch(e2e.Operator, w.Site.Zone(), w.Site.Named("web"), "autoscalingPolicy: {"+member+"}")
	return w.Google.Policy(w.Site.Zone(), w.Site.Named("web"))
}

// patchUnder makes a patch with a request ID, and returns the name of its operation.
func patchUnder(w *e2e.World, requestID string) string {
	name := w.Site.Named("web")
	address := fmt.Sprintf("%s/autoscalers?autoscaler=%s&requestId=%s", w.Site.Zone(), name, requestID)
	return policy.Dig[string](w.Google.Do(http.MethodPatch, address, e2e.Map{"name": name, "autoscalingPolicy": e2e.Map{"maxNumReplicas": 2}}), "name")
}

func metrics(names ...string) string {
	var items string
	for _, name := range names {
		items += fmt.Sprintf("{metric: custom.googleapis.com/%s, utilizationTarget: 5, utilizationTargetType: GAUGE}, ", name)
	}
	return "customMetricUtilizations: [" + items + "]"
}

func metricsIn(settings e2e.Map) (names []string) {
	for _, metric := range policy.Dig[[]any](settings, "customMetricUtilizations") {
		names = append(names, path.Base(policy.Dig[string](metric, "metric")))
	}
	return names
}

// observeAuditLog uses an autoscaler that has had no other write.
func observeAuditLog(w *e2e.World) any {
	zone, name, project := w.Site.Zone(), w.Site.Named("logged"), "projects/"+w.Site.Account
	since := time.Now().Add(-5 * time.Minute).UTC().Format(time.RFC3339)
	w.Google.NeedGroup(zone, name)
	operation := w.Google.Do(http.MethodPost, zone+"/autoscalers", e2e.Map{
		"name": name, "target": path.Join(project, zone, "instanceGroupManagers", name),
		"autoscalingPolicy": *e2e.Input[e2e.Map](w, w.Site.Idle(), e2e.Replicas(0, 1)),
	})
	filter := fmt.Sprintf(`logName=%q AND protoPayload.resourceName:%q AND timestamp>=%q`, project+"/logs/cloudaudit.googleapis.com%2Factivity", "/autoscalers/"+name, since)
	return awaitLog(w, policy.Dig[string](operation, "name"), func() (ids []string) {
		for query := (e2e.Map{"resourceNames": []string{project}, "filter": filter}); ; {
			code, page := w.CallJSON(e2e.Operator, http.MethodPost, w.Google.URL+"/v2/entries:list", query)
			if code != http.StatusOK {
				w.T.Fatal(policy.Show(page))
			}
			for _, entry := range policy.Dig[[]any](page, "entries") {
				ids = append(ids, policy.Dig[string](entry, "operation", "id"))
			}
			if page["nextPageToken"] == nil {
				return ids
			}
			query["pageToken"] = page["nextPageToken"]
		}
	})
}
