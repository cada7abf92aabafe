package gcpsim_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

const (
	bounds  = `"minNumReplicas":1,"maxNumReplicas":10`
	peak    = `"schedule":"0 8 * * MON-FRI","durationSec":600,"minRequiredReplicas":4`
	metrics = `"customMetricUtilizations":[{"metric":"a","utilizationTarget":1},{"metric":"b","singleInstanceAssignment":2,"filter":"x.y = \"z\" AND k=v"}]`
)

func TestInsertFillsInOutputFields(t *testing.T) {
	for scope, field := range map[string]string{zone: "zone", region: "region"} {
		f := start(t)
		op := f.insert(scope, "web", `"maxNumReplicas":10`).ok("status", `"RUNNING"`, field, strconv.Quote(links+scope))
		f.get(project+scope+"/autoscalers/web").ok(
			"id", strconv.Quote(op.text("targetId")), "kind", `"compute#autoscaler"`, "status", `"ACTIVE"`,
			"creationTimestamp", `"2026-03-01T05:00:00.000-07:00"`, "recommendedSize", "5",
			field, strconv.Quote(links+scope), "target", strconv.Quote(links+scope+"/instanceGroupManagers/web"),
			"autoscalingPolicy", `{"minNumReplicas":2,"maxNumReplicas":10,"coolDownPeriodSec":60,"cpuUtilization":{"utilizationTarget":0.6}}`)
		f.get(project+scope+"/instanceGroupManagers/web").ok("targetSize", "5", "status.autoscaler", strconv.Quote(op.text("targetLink")))
	}
}

func TestPatchMergesAndUpdateReplaces(t *testing.T) {
	f := start(t)
	f.insert(zone, "web", bounds+`,"cpuUtilization":{"utilizationTarget":0.5},`+metrics+
		`,"scaleInControl":{"maxScaledInReplicas":{"fixed":3}},"scalingSchedules":{"a":{`+peak+`},"b":{`+peak+`}}`).ok()
	id := f.web().ok("autoscalingPolicy.scaleInControl.maxScaledInReplicas.calculated", "3").text("id")

	f.patch(`"scaleInControl":{"maxScaledInReplicas":{"percent":40}}`).refused(400, "invalid", "Exactly one")
	f.patch(`"minNumReplicas":11`).refused(400, "invalid", "maxNumReplicas")
	f.patch(`"minNumReplicas":0,"cpuUtilization":null,"customMetricUtilizations":[{"metric":"c","utilizationTarget":3}],
		"scaleInControl":{"maxScaledInReplicas":{"fixed":null,"percent":40}},"scalingSchedules":{"a":null,"b":{"disabled":true}}`).ok()
	f.web().ok("scalingScheduleStatus", `{"b":{"state":"DISABLED"}}`, "autoscalingPolicy", `{"minNumReplicas":0,"maxNumReplicas":10,
		"coolDownPeriodSec":60,"customMetricUtilizations":[{"metric":"c","utilizationTarget":3}],
		"scaleInControl":{"maxScaledInReplicas":{"percent":40,"calculated":2}},"scalingSchedules":{"b":{`+peak+`,"disabled":true}}}`)

	f.patch(`"customMetricUtilizations":[],"scalingSchedules":{"b":null}`).ok()
	f.web().ok("autoscalingPolicy.cpuUtilization.utilizationTarget", "0.6",
		"autoscalingPolicy.customMetricUtilizations", "null", "autoscalingPolicy.scalingSchedules", "null")

	f.do("PATCH", zonal+"?autoscaler=web", `{"name":"web","description":"paused","id":"1","region":"x"}`).ok()
	f.web().ok("description", `"paused"`, "id", strconv.Quote(id), "region", "null")
	f.do("PUT", zonal+"?autoscaler=web", resource(zone, "web", "web", `"minNumReplicas":0,"maxNumReplicas":0`)).ok()
	f.web().ok("id", strconv.Quote(id), "description", "null", "autoscalingPolicy.scaleInControl", "null", "autoscalingPolicy.maxNumReplicas", "0")

	f.do("DELETE", zonal+"/web", "").ok()
	f.web().refused(404, "notFound", "autoscalers/web")
	equal(t, "stored", f.Autoscaler(zone, "web"), nil)
}

func TestRefusesInvalidPolicies(t *testing.T) {
	f := start(t)
	var many []string
	for i := range 129 {
		many = append(many, fmt.Sprintf(`"s%d":{%s}`, i, peak))
	}
	schedule := func(change string) string { return `"scalingSchedules":{"a":{` + peak + "," + change + `}}` }
	for _, c := range []struct{ policy, reason, mention string }{
		{`"scaleDownControl":{}`, "invalid", "scaleDownControl"},
		{`"Mode":"ON"`, "invalid", "Unknown name"},
		{`"mode":"on"`, "invalid", "mode"},
		{`"maxNumReplicas":null`, "required", "maxNumReplicas"},
		{`"minNumReplicas":"1"`, "invalid", "integer"},
		{`"minNumReplicas":1.5`, "invalid", "integer"},
		{`"minNumReplicas":-1`, "invalid", "integer"},
		{`"cpuUtilization":[]`, "invalid", "object"},
		{`"cpuUtilization":{"utilizationTarget":1.1}`, "invalid", "utilizationTarget"},
		{`"loadBalancingUtilization":{"utilizationTarget":0}`, "invalid", "utilizationTarget"},
		{`"customMetricUtilizations":[null]`, "invalid", "object"},
		{`"customMetricUtilizations":[{"utilizationTarget":1}]`, "required", "metric"},
		{`"customMetricUtilizations":[{"metric":"a"}]`, "invalid", "Exactly one"},
		{`"customMetricUtilizations":[{"filter":"a=b OR c=d"}]`, "invalid", "filter"},
		{`"customMetricUtilizations":[{"filter":""}]`, "invalid", "filter"},
		{`"scaleInControl":{"timeWindowSec":null}`, "required", "maxScaledInReplicas"},
		{`"scaleInControl":{"maxScaledInReplicas":{"fixed":null}}`, "invalid", "Exactly one"},
		{`"scaleInControl":{"maxScaledInReplicas":{"percent":101}}`, "invalid", "percent"},
		{`"scalingSchedules":{"Peak":{` + peak + `}}`, "invalid", "RFC 1035"},
		{`"scalingSchedules":{` + strings.Join(many, ",") + `}`, "invalid", "128"},
		{schedule(`"durationSec":299`), "invalid", "durationSec"},
		{schedule(`"minRequiredReplicas":null`), "required", "minRequiredReplicas"},
		{schedule(`"disabled":"true"`), "invalid", "disabled"},
		{schedule(`"timeZone":"Mars/Olympus"`), "invalid", "timeZone"},
		{schedule(`"schedule":"0 8 * *"`), "invalid", "cron"},
		{schedule(`"schedule":"0 24 * * *"`), "invalid", "cron"},
		{schedule(`"schedule":"*/0 8 * * *"`), "invalid", "cron"},
		{schedule(`"schedule":"0 0 8 * * MON"`), "invalid", "cron"},
	} {
		f.insert(zone, "web", bounds+","+c.policy).refused(400, c.reason, c.mention)
	}
	equal(t, "stored", f.Autoscaler(zone, "web"), nil)
}

func TestRefusesInvalidCalls(t *testing.T) {
	f := start(t)
	f.insert(zone, "web", bounds).ok()
	body := resource(zone, "web", "web", bounds)
	for _, c := range []struct {
		method, path, body string
		status             int
		reason, mention    string
	}{
		{"POST", zonal, body, 409, "alreadyExists", "web"},
		{"POST", zonal, body + "{}", 400, "parseError", "JSON"},
		{"POST", zonal, resource(zone, "Api", "api", bounds), 400, "invalid", "name"},
		{"POST", zonal, resource(region, "api", "api", bounds), 400, "invalid", "target"},
		{"PATCH", zonal, body, 400, "required", "autoscaler"},
		{"PUT", zonal, body, 400, "required", "autoscaler"},
		{"PATCH", zonal + "/web", body, 404, "notFound", "PATCH"},
		{"PATCH", zonal + "?autoscaler=web", `{}`, 400, "required", "name"},
		{"PATCH", zonal + "?autoscaler=api", body, 400, "invalid", "name"},
		{"PATCH", zonal + "?autoscaler=api", `{"name":"api"}`, 404, "notFound", "api"},
		{"PUT", zonal + "?autoscaler=web", `{"name":"web"}`, 400, "required", "target"},
		{"DELETE", zonal + "/web?requestId=abc", "", 400, "invalid", "UUID"},
		{"DELETE", zonal + "/web?requestId=00000000-0000-0000-0000-000000000000", "", 400, "invalid", "UUID"},
		{"GET", zonal + "?colour=red", "", 400, "invalidParameter", "colour"},
		{"GET", zonal + "?maxResults=501", "", 400, "invalid", "maxResults"},
		{"GET", zonal + "?pageToken=x", "", 400, "invalid", "pageToken"},
		{"GET", project + "zones/us-central1/autoscalers", "", 400, "invalid", "zone"},
		{"GET", project + zone + "/operations?filter=status%3DDONE", "", 400, "invalid", "filter"},
	} {
		f.do(c.method, c.path, c.body).refused(c.status, c.reason, c.mention)
	}
}

func TestStatusFollowsGroupAndSchedules(t *testing.T) {
	f := start(t)
	f.insert(zone, "api", bounds+`,"loadBalancingUtilization":{}`).ok()
	f.get(zonal+"/api").ok("status", `"ERROR"`, "statusDetails.0.type", `"SCALING_TARGET_DOES_NOT_EXIST"`,
		"autoscalingPolicy.loadBalancingUtilization.utilizationTarget", "0.8", "autoscalingPolicy.cpuUtilization", "null")
	f.AddGroup(gcpsim.Group{Scope: zone, Name: "api"})
	f.get(zonal+"/api").ok("status", `"ERROR"`, "statusDetails.0.type", `"BACKEND_SERVICE_DOES_NOT_EXIST"`)
	f.AddGroup(gcpsim.Group{Scope: zone, Name: "api", HasBackendService: true})
	f.get(zonal+"/api").ok("status", `"ACTIVE"`, "statusDetails", "null")

	f.insert(zone, "web", `"maxNumReplicas":3,"scalingSchedules":{"a":{`+peak+`},"b":{`+peak+`,"schedule":"*/5 0 1,2 jan * 2025"}}`).ok()
	f.web().ok("scalingScheduleStatus", `{"a":{"state":"READY"},"b":{"state":"OBSOLETE"}}`,
		"statusDetails.0.type", `"SCHEDULED_INSTANCES_GREATER_THAN_AUTOSCALER_MAX"`)
}

func TestSecondAutoscalerOfAGroupFails(t *testing.T) {
	f := start(t)
	f.insert(zone, "web", bounds).ok()
	op := f.do("POST", zonal, resource(zone, "other", "web", bounds)).ok()
	f.follow(op).ok("error.errors.0.code", `"RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"`)
	equal(t, "stored", f.Autoscaler(zone, "other"), nil)
}

func TestBoundsResizeTheGroup(t *testing.T) {
	f := start(t)
	f.insert(zone, "web", bounds).ok()
	f.SetTargetSize(zone, "web", 9)
	for _, step := range []struct {
		patch string
		size  int
	}{{`"maxNumReplicas":20`, 9}, {`"maxNumReplicas":4`, 4}, {`"minNumReplicas":7,"maxNumReplicas":8`, 7},
		{`"mode":"OFF","minNumReplicas":1,"maxNumReplicas":2`, 7}, {`"mode":"ON"`, 2}} {
		f.patch(step.patch).ok()
		equal(t, "size after "+step.patch, f.TargetSize(zone, "web"), step.size)
	}
}

func TestUnverifiedChoices(t *testing.T) {
	type choices = gcpsim.Unverified
	const onlySchedule = `"cpuUtilization":null,"scalingSchedules":{"a":{` + peak + `}}`
	for _, c := range []struct {
		choices              choices
		patch, path, off, on string
	}{
		{choices{EchoesDefaults: true}, "", "mode", "null", `"ON"`},
		{choices{EchoesDefaults: true}, "", "stabilizationPeriodSec", "null", "600"},
		{choices{EchoesDefaults: true}, "", "cpuUtilization.predictiveMethod", "null", `"NONE"`},
		{choices{EchoesDefaults: true}, onlySchedule, "scalingSchedules.a", "{" + peak + "}", "{" + peak + `,"timeZone":"UTC","disabled":false}`},
		{choices{EchoesDefaults: true}, metrics, "customMetricUtilizations.0.filter", "null", `"resource.type = gce_instance"`},
		{choices{EchoesOnlyUp: true}, `"mode":"ONLY_SCALE_OUT"`, "mode", `"ONLY_SCALE_OUT"`, `"ONLY_UP"`},
		{choices{IgnoresNullSignals: true}, `"cpuUtilization":null,` + metrics, "cpuUtilization.utilizationTarget", "null", "0.6"},
		{choices{ReversesMetrics: true}, metrics, "customMetricUtilizations.0.metric", `"a"`, `"b"`},
		{choices{SchedulesGainCPU: true}, onlySchedule, "cpuUtilization.utilizationTarget", "null", "0.6"},
	} {
		for chosen, want := range map[choices]string{{}: c.off, c.choices: c.on} {
			f := start(t)
			f.SetUnverified(chosen)
			f.insert(zone, "web", bounds).ok()
			f.patch(c.patch).ok()
			f.web().ok("autoscalingPolicy."+c.path, want)
		}
	}

	f := start(t)
	f.insert(zone, "web", bounds).ok()
	f.do("PATCH", zonal+"?autoscaler=web", resource(zone, "web", "api", "")).ok()
	f.web().ok("target", strconv.Quote(links+zone+"/instanceGroupManagers/api"))
	f.SetUnverified(choices{RefusesNewTarget: true})
	f.do("PATCH", zonal+"?autoscaler=web", resource(zone, "web", "web", "")).refused(400, "invalid", "cannot be changed")
}
