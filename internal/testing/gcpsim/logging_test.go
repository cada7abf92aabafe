package gcpsim_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

func (f *fixture) entries(members string) reply {
	return f.do("POST", "/v2/entries:list", `{"resourceNames":["projects/shop-prod"],`+members+`}`)
}

func TestOperationLogsTwice(t *testing.T) {
	f := start(t)
	f.AddIdentity("sync", gcpsim.Identity{Subject: "principal://ci", ImpersonatedBy: "ana@example.com"})
	f.SetLogDelay(time.Minute)
	id := strconv.Quote(f.insert(region, "web", bounds).ok().text("name"))
	f.entries(`"filter":""`).ok("entries", "null")
	f.advance(time.Minute)
	f.entries(`"filter":""`).ok("entries.#", "2",
		"entries.0.operation.id", id, "entries.0.operation.first", "true",
		"entries.0.protoPayload.request.autoscalingPolicy", `{"minNumReplicas":"1","maxNumReplicas":"10"}`,
		"entries.1.operation.id", id, "entries.1.operation.last", "true",
		"entries.1.protoPayload.request", `{"@type":"type.googleapis.com/compute.regionAutoscalers.insert"}`,
		"entries.1.protoPayload.methodName", `"v1.compute.regionAutoscalers.insert"`,
		"entries.1.protoPayload.authenticationInfo",
		`{"principalSubject":"principal://ci","serviceAccountDelegationInfo":[{"firstPartyPrincipal":{"principalEmail":"ana@example.com"}}]}`)
}

func TestLogFilters(t *testing.T) {
	f := start(t)
	f.insert(zone, "web", bounds).ok("user", `"sync@shop-prod.iam.gserviceaccount.com"`)
	f.AddLogEntry(json.RawMessage(`{"timestamp":"2026-03-01T11:00:00Z","resource":{"type":"gce_route"}}`))
	f.AddLogEntry(json.RawMessage(`{"logName":"projects/other/logs/x","timestamp":"2026-03-01T11:00:00Z"}`))
	for filter, want := range map[string]string{
		``: "3",
		`logName="projects/shop-prod/logs/cloudaudit.googleapis.com%2Factivity"`: "2",
		`resource.type=gce_route`:                   "1",
		`protoPayload.resourceName:"/autoscalers/"`: "2",
		`protoPayload.resourceName:"a AND b"`:       "0",
		`timestamp<="2026-03-01T11:00:00Z"`:         "1",
		`timestamp>="2026-03-01T12:00:00.001Z"`:     "0",
		`timestamp >= "2026-03-01T11:00:00Z" AND protoPayload.serviceName="compute.googleapis.com"`: "2",
	} {
		f.entries(fmt.Sprintf(`"filter":%q`, filter)).ok("entries.#", want)
	}
	for _, filter := range []string{`severity=ERROR`, `logName=a OR logName=b`, `logName=a AND`, `logName="a"logName="b"`,
		`logName=a/b`, `timestamp>"2026-03-01T11:00:00Z"`, `timestamp>="noon"`} {
		f.entries(fmt.Sprintf(`"filter":%q`, filter)).refused(400, "invalid", "filter")
	}
	f.do("POST", "/v2/entries:list", `{}`).refused(400, "required", "resourceNames")
}

func TestLogPages(t *testing.T) {
	f := start(t)
	for _, hour := range []int{2, 3, 1} {
		f.AddLogEntry(fmt.Appendf(nil, `{"insertId":"%d","timestamp":"2026-03-01T0%[1]d:00:00Z"}`, hour))
	}
	f.SetEmptyLogPages(true)
	for order, want := range map[string][]string{"timestamp asc": {"", "12", "", "3"}, "timestamp desc": {"", "32", "", "1"}} {
		var pages []string
		for token := ""; len(pages) == 0 || (token != "" && len(pages) < 10); {
			page := f.entries(fmt.Sprintf(`"pageSize":2,"orderBy":%q,"pageToken":%q`, order, token)).ok()
			pages = append(pages, page.text("entries.0.insertId")+page.text("entries.1.insertId"))
			token = page.text("nextPageToken")
		}
		equal(t, order, pages, want)
	}
	token := f.entries(`"filter":""`).ok().text("nextPageToken")
	f.entries(fmt.Sprintf(`"filter":"logName=x","pageToken":%q`, token)).refused(400, "invalid", "pageToken")
}
