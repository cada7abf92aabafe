package azuresim_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

func TestWriteIsLoggedAsStartAndEnd(t *testing.T) {
	f := start(t)
	f.AddIdentity("ana", azuresim.Identity{Caller: "ana@example.org", Name: "Ana", AppID: "portal"})
	correlation := f.call(201, "PUT", web, setting()).header.Get("x-ms-correlation-request-id")
	for field, want := range map[string]string{
		"caller": "ana@example.org", "claims.name": "Ana", "claims.appid": "portal", "correlationId": correlation,
		"httpRequest.clientRequestId": "from-ana", "operationName.value": "Microsoft.Insights/autoscalesettings/write",
	} {
		equal(t, f.list(logPath(""), field), [][]string{{want, want}})
	}
	equal(t, f.list(logPath(""), "status.value"), [][]string{{"Succeeded", "Started"}})
	equal(t, strings.Contains(f.get(logPath("")), "profiles"), false)

	ids := f.list(logPath(""), "resourceId")[0]
	equal(t, ids[0] != ids[1] && strings.EqualFold(ids[0], ids[1]), true)
}

func TestLogNamesEachOperationAndOutcome(t *testing.T) {
	f := start(t).as("bo")
	f.call(400, "PUT", web, "{}")
	f.call(201, "PUT", web, setting("properties.enabled", "true", profile+".capacity.maximum", `"2"`))
	f.call(200, "PATCH", webTags, tagsCall("Merge", `{"a":"b"}`))
	f.call(200, "DELETE", web, "")
	f.Inject(azuresim.Fault{Kind: azuresim.Throttle, Times: 1})
	f.call(429, "DELETE", web, "")

	var got []string
	callers, statuses := f.list(logPath(""), "caller")[0], f.list(logPath(""), "status.value")[0]
	for i, operation := range f.list(logPath(""), "operationName.value")[0] {
		if statuses[i] != "Started" {
			got = append(got, callers[i]+" "+operation+" "+statuses[i])
		}
	}
	equal(t, got, []string{
		"bo@example.com Microsoft.Insights/autoscalesettings/delete Succeeded",
		"bo@example.com Microsoft.Resources/tags/write Succeeded",
		"Microsoft.Insights/autoscaleSettings Microsoft.Insights/AutoscaleSettings/Scaledown/Action Succeeded",
		"bo@example.com Microsoft.Insights/autoscalesettings/write Succeeded",
		"bo@example.com Microsoft.Insights/autoscalesettings/write Failed",
	})
}

func TestLogIsFilteredOrderedAndPaged(t *testing.T) {
	f := start(t)
	for _, at := range []string{"06-01T01", "06-01T03", "05-31T23", "06-01T02", "06-02T01"} {
		f.AddLogEvent(json.RawMessage(`{"eventTimestamp":"2030-` + at + `:00:00Z","id":"` + at + `","level":"Warning"}`))
	}
	f.AddLogEvent(json.RawMessage(`{"eventTimestamp":"2030-06-01T01:00:00Z","subscriptionId":"other"}`))
	f.SetPageSize(2)
	equal(t, f.list(logPath(""), "id"), [][]string{{"06-01T03", "06-01T02"}, {"06-01T01"}})
	equal(t, at(f.get(logPath("")+"&$select=level,caller"), "value.0"), `{"id":"06-01T03","level":"Warning"}`)

	f.call(201, "PUT", web, setting())
	for condition, want := range map[string]int{
		"resourceGroupName eq 'shop'":                                2,
		"resourceGroupName eq 'bank'":                                0,
		"resourceUri eq '" + azuresim.SettingID("Shop", "web") + "'": 2,
		"resourceProvider eq 'microsoft.insights'":                   2,
		"correlationId eq '" + f.last().CorrelationID + "'":          2,
	} {
		equal(t, len(slices.Concat(f.list(logPath(" and "+condition), "id")...)), want)
	}
}

func TestLogRefusesOtherQueries(t *testing.T) {
	f := start(t)
	for _, path := range []string{
		logQuery(""),
		logQuery("eventTimestamp ge '2030-06-01T00:00:00Z'"),
		logQuery("eventTimestamp ge 'today' and eventTimestamp le '2030-06-02T00:00:00Z'"),
		logQuery("eventTimestamp ge '2030-03-01T00:00:00Z' and eventTimestamp le '2030-06-02T00:00:00Z'"),
		logPath(" and operationName eq 'write'"),
		logPath(" and resourceGroupName eq 'a' and correlationId eq 'b'"),
		logPath("") + "&$select=body",
	} {
		equal(t, at(f.call(400, "GET", path, "").body, "Code"), `"BadRequest"`)
	}
}

func TestLogDelay(t *testing.T) {
	f := start(t)
	f.SetLogDelay(5 * time.Minute)
	f.call(201, "PUT", web, setting())
	equal(t, f.list(logPath(""), "eventTimestamp"), [][]string{{}})
	f.SetClock(func() time.Time { return noon.Add(5 * time.Minute) })
	equal(t, f.list(logPath(""), "eventTimestamp"), [][]string{{"2030-06-01T12:00:00Z", "2030-06-01T12:00:00Z"}})
}
