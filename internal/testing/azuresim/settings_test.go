package azuresim_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

const (
	weekly     = `{"frequency":"Week","schedule":{"days":["Monday"],"hours":[9],"minutes":[0],"timeZone":"W. Europe Standard Time"}}`
	oneDay     = `{"timeZone":"UTC","start":"2020-01-01T00:00:00Z","end":"2020-01-02T00:00:00Z"}`
	adminEmail = `[{"operation":"Scale","email":{"sendToSubscriptionAdministrator":true}}]`
)

func TestPutCreatesThenReplacesWhole(t *testing.T) {
	f := start(t)
	f.refused(404, "ResourceNotFound", "GET", web, "")
	created := f.call(201, "PUT", web, setting("tags", `{"team":"a"}`, "properties.notifications", `[{"operation":"Scale"}]`))
	equal(t, f.get(strings.ToUpper(strings.TrimSuffix(web, version))+version), created.body)
	equal(t, f.call(200, "PUT", web, created.body).body, created.body)

	replaced := f.call(200, "PUT", web, setting())
	equal(t, at(replaced.body, "tags"), "{}")
	equal(t, at(replaced.body, "properties.notifications"), "null")
	equal(t, string(f.Setting("shop", "WEB")), replaced.body)

	f.call(200, "DELETE", web, "")
	equal(t, f.Setting("Shop", "web"), nil)
	f.call(204, "DELETE", web, "")
	equal(t, f.last().Applied, false)
}

func TestPutFillsInDefaults(t *testing.T) {
	body := start(t).call(201, "PUT", web, setting()).body
	for path, want := range map[string]string{
		"id":                                   `"` + subscription + `/resourceGroups/Shop/providers/microsoft.insights/autoscalesettings/web"`,
		"name":                                 `"web"`,
		"type":                                 `"Microsoft.Insights/autoscaleSettings"`,
		"tags":                                 `{}`,
		"properties.enabled":                   `false`,
		"properties.name":                      `"web"`,
		"properties.notifications":             `null`,
		"properties.predictiveAutoscalePolicy": `{"scaleLookAheadTime":null,"scaleMode":"Disabled"}`,
		"properties.targetResourceLocation":    absent,
		trigger + ".metricNamespace":           `""`,
		trigger + ".dimensions":                `null`,
		trigger + ".dividePerInstance":         `false`,
		trigger + ".threshold":                 `70.0`,
		trigger + ".timeWindow":                `"PT60M"`,
		action + ".value":                      `"1"`,
	} {
		equal(t, path+" "+at(body, path), path+" "+want)
	}
}

func TestPutEchoes(t *testing.T) {
	for _, c := range []struct{ path, sent, want string }{
		{"location", `"West US"`, `"westus"`},
		{trigger + ".threshold", `0.25`, `0.25`},
		{trigger + ".threshold", `1e3`, `1000.0`},
		{trigger + ".timeWindow", `"PT2M"`, `"PT2M"`},
		{action + ".direction", `"None"`, `"None"`},
		{profile + ".rules", `[]`, `[]`},
		{profile + ".recurrence", weekly, weekly},
		{profile + ".recurrence", `null`, absent},
		{
			profile + ".fixedDate", `{"timeZone":"Tokyo Standard Time","start":"2020-03-01T09:00:00.000+09:00","end":"2020-03-02T08:00:00"}`,
			`{"end":"2020-03-02T08:00:00Z","start":"2020-03-01T00:00:00Z","timeZone":"Tokyo Standard Time"}`,
		},
		{
			"properties.notifications", `[{"operation":"Scale","webhooks":[{"serviceUri":"https://example.com/?key=k"}]}]`,
			`[{"email":null,"operation":"Scale","webhooks":[{"properties":null,"serviceUri":"https://example.com/?key=k"}]}]`,
		},
	} {
		t.Run(c.path, func(t *testing.T) {
			equal(t, at(start(t).call(201, "PUT", web, setting(c.path, c.sent)).body, c.path), c.want)
		})
	}
}

func TestPutRefusesWrongShapes(t *testing.T) {
	f := start(t)
	for _, c := range [][3]string{
		{"etag", `"1"`, "etag is not a known field"},
		{"location", absent, "location is required"},
		{"tags", `{"a":1}`, "an object of strings"},
		{"properties.enabled", `"true"`, "true or false"},
		{"properties.profiles", `[]`, "at least 1"},
		{"properties.profiles", repeat(at(setting(), profile), 21), "at most 20"},
		{"properties.predictiveAutoscalePolicy", `{"scaleMode":"Enabled","scaleLookAheadTime":"PT61M"}`, "to PT1H"},
		{profile + ".rules", `null`, "rules is required"},
		{profile + ".rules", repeat(at(setting(), profile+".rules.0"), 11), "at most 10"},
		{profile + ".capacity.minimum", `2`, "in a string"},
		{profile + ".capacity.default", `"-1"`, "in a string"},
		{profile + ".recurrence", strings.Replace(weekly, "Week", "Day", 1), "frequency"},
		{profile + ".recurrence", strings.Replace(weekly, "[9]", "[24]", 1), "hours[0]"},
		{profile + ".recurrence", strings.Replace(weekly, "W. Europe Standard Time", "Europe/Berlin", 1), "Windows time zone"},
		{trigger + ".threshold", `"70"`, "a number"},
		{trigger + ".statistic", `"Maximum"`, "one of"},
		{trigger + ".timeGrain", `"5m"`, "duration"},
		{trigger + ".timeWindow", `"PT13H"`, "duration"},
		{trigger + ".dimensions", `[{"dimensionName":"a","Operator":"Equals","Values":["b"]}]`, "dimensionName is not a known field"},
		{action + ".value", `1`, "in a string"},
		{action + ".cooldown", `"PT30S"`, "duration"},
	} {
		contains(t, f.refused(400, "InvalidRequestContent", "PUT", web, setting(c[0], c[1])).body, c[2])
	}
	for _, body := range []string{"", "null", "[]", setting() + "{}"} {
		f.refused(400, "InvalidRequestContent", "PUT", web, body)
	}
	equal(t, f.Setting("Shop", "web"), nil)
}

func TestPutRefusesWhatTheServiceDoes(t *testing.T) {
	f := start(t)
	plan := azuresim.PlanID("Shop", "site")
	f.AddTarget(azuresim.Target{ID: plan})
	for want, body := range map[string]string{
		"above its maximum":         setting(profile+".capacity.minimum", `"7"`),
		"both a fixed date":         setting(profile+".fixedDate", oneDay, profile+".recurrence", weekly),
		"ends before":               setting(profile+".fixedDate", oneDay, profile+".fixedDate.end", `"2019-01-01T00:00:00Z"`),
		"365 days":                  setting(profile+".fixedDate", oneDay, profile+".fixedDate.end", `"2021-01-01T00:00:00Z"`),
		"second without a schedule": setting("properties.profiles.1", at(setting(), profile)),
		"only for virtual machine scale sets": setting("properties.targetResourceUri", strconv.Quote(plan),
			"properties.predictiveAutoscalePolicy", `{"scaleMode":"Enabled"}`),
	} {
		contains(t, at(f.call(400, "PUT", web, body).body, "message"), want)
	}
	f.refused(404, "ResourceGroupNotFound", "PUT", strings.Replace(web, "Shop", "Other", 1), setting())
	f.call(201, "PUT", web, setting())
	f.refused(409, "InvalidResourceLocation", "PUT", web, setting("location", `"eastus"`))
}

func TestTargetMustExistBeFreeAndStay(t *testing.T) {
	f := start(t)
	other := setting("properties.targetResourceUri", strconv.Quote(azuresim.PlanID("Shop", "site")))
	respelt := setting("properties.targetResourceUri", strconv.Quote(strings.ToUpper(webTarget)))
	equal(t, at(f.call(400, "PUT", web, other).body, "code"), `"TargetResourceNotFound"`)

	f.call(201, "PUT", web, setting())
	f.call(200, "PUT", web, respelt)
	equal(t, at(f.call(400, "PUT", web, other).body, "code"), `"TargetResourceIdIsImmutable"`)

	f.AddResourceGroup("other")
	second := strings.Replace(web, "Shop", "Other", 1)
	equal(t, at(f.call(409, "PUT", second, setting()).body, "code"), `"SettingAlreadyExists"`)
	f.call(200, "DELETE", web, "")
	f.call(201, "PUT", second, setting())

	f.RemoveTarget(webTarget)
	equal(t, at(f.call(400, "PUT", second, setting()).body, "code"), `"TargetResourceNotFound"`)
}

func TestAdministratorFlags(t *testing.T) {
	f := start(t)
	body := setting("properties.notifications", adminEmail, "id", strconv.Quote(azuresim.SettingID("Shop", "web")))
	const refusal = `"SendEmailsToAdminCoAdminsNotSupported"`
	equal(t, at(f.call(400, "PUT", web, body).body, "code"), refusal)

	f.AddSetting(json.RawMessage(body))
	f.call(200, "PUT", web, body)
	equal(t, at(f.call(400, "PUT", web, strings.Replace(body, "Administrator", "CoAdministrators", 1)).body, "code"), refusal)
	f.SetUnverified(azuresim.Unverified{RefusesOldAdminFlags: true})
	equal(t, at(f.call(400, "PUT", web, body).body, "code"), refusal)
}

func TestSeededSettingIsServedAsGiven(t *testing.T) {
	f := start(t)
	plan := azuresim.PlanID("New", "site")
	raw := fmt.Sprintf(`{ "properties": {"targetResourceUri": %q, "odd": 1.50}, "id": %q }`, plan, azuresim.SettingID("New", "web"))
	f.AddSetting(json.RawMessage(raw))
	equal(t, len(f.Requests()), 0)
	equal(t, f.get(strings.Replace(web, "Shop", "New", 1)), raw)
	equal(t, f.Capacity(plan), 1)
	equal(t, at(f.get(logPath("")), "value"), "[]")
}

func TestUnknownFieldIsKeptOnlyWhereStored(t *testing.T) {
	f := start(t)
	f.AddSetting(json.RawMessage(setting("id", strconv.Quote(azuresim.SettingID("Shop", "web")), trigger+".smoothing", `null`)))
	f.refused(400, "InvalidRequestContent", "PUT", web, setting(action+".smoothing", `null`))

	moved := setting(profile+".rules.1", at(setting(trigger+".smoothing", `{"a":1.50}`), profile+".rules.0"))
	equal(t, at(f.call(200, "PUT", web, moved).body, profile+".rules.1.metricTrigger.smoothing"), `{"a":1.50}`)
	f.call(200, "PUT", web, setting())
	f.refused(400, "InvalidRequestContent", "PUT", web, moved)
}

func TestPatchReplacesWhatItNames(t *testing.T) {
	f := start(t)
	f.refused(404, "ResourceNotFound", "PATCH", web, `{}`)
	before := f.call(201, "PUT", web, setting("tags", `{"a":"1"}`)).body
	after := f.call(200, "PATCH", web, `{"properties":{"enabled":true}}`).body
	equal(t, after, strings.Replace(before, `"enabled":false`, `"enabled":true`, 1))
	equal(t, at(f.call(200, "PATCH", web, `{"tags":{"b":"2"}}`).body, "tags"), `{"b":"2"}`)
	f.refused(400, "InvalidRequestContent", "PATCH", web, `{"properties":{"paused":true}}`)
}

func TestListsPageOnTheirOwnSchemeAndHost(t *testing.T) {
	for _, serve := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		f := startWith(t, serve)
		f.seed("Shop", "c")
		f.seed("Shop", "b")
		f.seed("Bank", "a")
		f.AddSetting(json.RawMessage(`{"name":"far","id":"/subscriptions/other/resourceGroups/Shop` + settings + `/far"}`))
		f.SetPageSize(2)
		equal(t, f.list(allSettings, "name"), [][]string{{"a", "b"}, {"c"}})
		equal(t, f.list(shopSettings, "name"), [][]string{{"b", "c"}})
		equal(t, f.list("/subscriptions/other"+settings+version, "name"), [][]string{{"far"}})
		f.refused(404, "ResourceGroupNotFound", "GET", "/subscriptions/other/resourceGroups/Bank"+settings+version, "")
		f.refused(400, "InvalidSkipToken", "GET", allSettings+"&$skiptoken=1", "")
	}
}

func TestTagsAreChecked(t *testing.T) {
	f := start(t)
	f.call(201, "PUT", web, setting())
	many := map[string]string{}
	for i := range 51 {
		many[strconv.Itoa(i)] = ""
	}
	tooMany, _ := json.Marshal(many)
	for tags, code := range map[string]string{
		`{"example.com/a":""}`:                     "InvalidTagNameCharacters",
		`{"$type":""}`:                             "InvalidTagNameCharacters",
		`{"a":"","A":""}`:                          "DuplicateTagName",
		`{"a":"` + strings.Repeat("x", 257) + `"}`: "InvalidTagValueLength",
		string(tooMany):                            "TooManyTags",
	} {
		f.refused(400, code, "PUT", web, setting("tags", tags))
		f.refused(400, code, "PATCH", webTags, tagsCall("Merge", tags))
	}
}

func tagsCall(operation, tags string) string {
	return `{"operation":"` + operation + `","properties":{"tags":` + tags + `}}`
}

func TestTagsCallChangesOnlyTags(t *testing.T) {
	f := start(t)
	f.refused(404, "ResourceNotFound", "PATCH", webTags, tagsCall("Merge", `{}`))
	before := f.call(201, "PUT", web, setting("tags", `{"Team":"a","keep":"1"}`)).body
	merged := f.call(200, "PATCH", webTags, tagsCall("Merge", `{"team":"b","new":"2"}`)).body
	equal(t, at(merged, "properties.tags"), `{"Team":"b","keep":"1","new":"2"}`)
	f.call(200, "PATCH", webTags, tagsCall("Delete", `{"TEAM":"b","new":"","keep":"other"}`))
	equal(t, at(f.get(web), "tags"), `{"keep":"1"}`)
	equal(t, at(f.get(web), "properties"), at(before, "properties"))

	f.SetUnverified(azuresim.Unverified{RefusesTagsCall: true})
	f.refused(405, "MethodNotAllowed", "PATCH", webTags, tagsCall("Merge", `{}`))
}

func TestTargetsShowCapacityAndTags(t *testing.T) {
	f := start(t)
	plan := azuresim.PlanID("Shop", "site")
	f.AddTarget(azuresim.Target{ID: plan, Capacity: 4, Tags: map[string]string{"a": "b"}})
	f.SetCapacity(strings.ToLower(webTarget), 9)
	equal(t, at(f.get(webTarget+"?api-version=2024-07-01"), "sku.capacity"), "9")
	body := f.get(plan + "?api-version=2023-12-01")
	equal(t, at(body, "sku.capacity")+at(body, "tags"), `4{"a":"b"}`)
	f.RemoveTarget(plan)
	f.refused(404, "ResourceNotFound", "GET", plan+"?api-version=2023-12-01", "")

	child := subscription + "/resourceGroups/Shop/providers/Microsoft.AppPlatform/Spring/s/apps/a"
	f.AddTarget(azuresim.Target{ID: child})
	f.call(201, "PUT", web, setting("properties.targetResourceUri", strconv.Quote(child)))
}

func TestPutPullsCapacityIntoBounds(t *testing.T) {
	for name, c := range map[string]struct {
		body          string
		before, after int
	}{
		"above":     {setting("properties.enabled", "true"), 9, 6},
		"below":     {setting("properties.enabled", "true"), 0, 2},
		"inside":    {setting("properties.enabled", "true"), 4, 4},
		"disabled":  {setting(), 9, 9},
		"scheduled": {setting("properties.enabled", "true", profile+".recurrence", weekly), 9, 9},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.SetCapacity(webTarget, c.before)
			f.call(201, "PUT", web, c.body)
			equal(t, f.Capacity(webTarget), c.after)
		})
	}
}

func TestUnverifiedSpellings(t *testing.T) {
	f := start(t)
	second := at(setting(trigger+".threshold", "5"), profile+".rules.0")
	stored := f.call(201, "PUT", web, setting(profile+".rules.1", second)).body
	for _, c := range []struct {
		choice     azuresim.Unverified
		path, want string
	}{
		{azuresim.Unverified{ShortensDurations: true}, trigger + ".timeWindow", `"PT1H"`},
		{azuresim.Unverified{ShortensDurations: true}, action + ".cooldown", `"PT1M30S"`},
		{azuresim.Unverified{ReversesRules: true}, trigger + ".threshold", "5.0"},
		{azuresim.Unverified{LowersResourceIDs: true}, "properties.targetResourceUri", strings.ToLower(webTarget)},
		{azuresim.Unverified{LowersResourceIDs: true}, trigger + ".metricResourceUri", strings.ToLower(webTarget)},
		{azuresim.Unverified{ShowsDisplayLocation: true}, "location", `"West US"`},
		{azuresim.Unverified{AddsTypeTag: true}, "tags.$type", "Dictionary"},
	} {
		f.SetUnverified(c.choice)
		contains(t, at(f.get(web), c.path), c.want)
		contains(t, at(f.get(allSettings), "value.0."+c.path), c.want)
		equal(t, string(f.Setting("Shop", "web")), stored)
	}
}
