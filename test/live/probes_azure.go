package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var azureProbes = []probe{
	{
		name: "put-replaces", claim: "a PUT clears a property that it omits", want: `true`,
		observe: func(w *e2e.World) any {
			putSetting(w, nil, withRules(w, 75)+"predictiveAutoscalePolicy: {scaleMode: ForecastOnly}")
			return policy.Dig[string](putSetting(w, nil, withRules(w, 75)), "properties", "predictiveAutoscalePolicy", "scaleMode") != "ForecastOnly"
		},
	},
	{
		name: "put-tags", claim: "a PUT stores its tags, and so keeps a pause", want: `"kept"`,
		observe: func(w *e2e.World) any {
			return policy.Dig[any](putSetting(w, e2e.Map{"scalesync.io-note": "kept"}, withRules(w)), "tags", "scalesync.io-note")
		},
	},
	{
		name: "profile-order", claim: "profiles keep their order", want: `["b","c","a"]`,
		observe: func(w *e2e.World) any {
			var names []any
			for _, profile := range putProfiles(w, fixedDate(w, "b"), fixedDate(w, "c"), fixedDate(w, "a")) {
				names = append(names, policy.Dig[any](profile, "name"))
			}
			return names
		},
	},
	{
		name: "fixed-date", claim: "a fixed date keeps its wall time, whatever its zone", want: `"2020-01-06T09:00:00"`,
		observe: func(w *e2e.World) any {
			return strings.TrimSuffix(policy.Dig[string](putProfiles(w, fixedDate(w, "sale"))[0], "fixedDate", "start"), "Z")
		},
	},
	{
		name: "one-per-target", claim: "a second setting for a target gets 409", want: `409`,
		observe: func(w *e2e.World) any {
			putSetting(w, nil, withRules(w))
			second := w.Site.Setting("second") + e2e.SettingVersion
			code, reply := w.Azure.Try(http.MethodPut, second, w.Azure.Body(nil, withRules(w)))
			if code < http.StatusMultipleChoices {
				w.Azure.Do(http.MethodDelete, second, nil)
			}
			return answerOf(w, code, reply)
		},
	},
	{
		name: "missing-setting", claim: "a read of a missing setting gets 404 with ResourceNotFound", want: `[404,"ResourceNotFound"]`,
		observe: func(w *e2e.World) any {
			code, reply := w.Azure.Try(http.MethodGet, w.Site.Setting("missing")+e2e.SettingVersion, nil)
			return []any{answerOf(w, code, reply), cmp.Or(policy.Dig[string](reply, "error", "code"), policy.Dig[string](reply, "code"), policy.Dig[string](reply, "Code"))}
		},
	},
	{
		name: "tags-call", claim: "is the generic tags call refused for a setting?",
		observe: func(w *e2e.World) any {
			putSetting(w, nil, withRules(w))
			return !w.Azure.TryTagsCall("web", "note", "set")
		},
	},
	{
		name: "duration-spelling", claim: "does PT60M come back in another spelling?",
		observe: func(w *e2e.World) any {
			rules := rulesIn(putSetting(w, nil, strings.Replace(withRules(w, 75), "cooldown: PT5M", "cooldown: PT60M", 1)))
			return policy.Dig[string](rules[0], "scaleAction", "cooldown") != "PT60M"
		},
	},
	{
		name: "rule-order", claim: "do rules come back in another order?",
		observe: func(w *e2e.World) any {
			return policy.Dig[float64](rulesIn(putSetting(w, nil, withRules(w, 75, 85)))[0], "metricTrigger", "threshold") != 75
		},
	},
	{
		name: "id-spelling", claim: "does the target's ID come back in another spelling?",
		observe: func(w *e2e.World) any {
			return policy.Dig[string](putSetting(w, nil, withRules(w)), "properties", "targetResourceUri") != w.Site.ScaleSet("web")
		},
	},
	{name: "activity-log", claim: "the Activity Log has a write under the client's request ID", want: `true`, observe: observeActivityLog},
	{name: "active-profile", claim: "the count is pulled into the bounds of the profile in force", notRun: needsLoad},
}

// answerOf returns a status, unless that is about the caller or the service's health.
func answerOf(w *e2e.World, code int, reply e2e.Map) int {
	if code == http.StatusUnauthorized || code == http.StatusForbidden || code >= http.StatusTooManyRequests {
		w.T.Fatalf("%d %s", code, policy.Show(reply))
	}
	return code
}

// withRules returns the properties of a setting with one profile, and a rule for each threshold.
func withRules(w *e2e.World, thresholds ...int) string {
	var rules []string
	for _, threshold := range thresholds {
		rules = append(rules, w.Site.CPURule("web", threshold, ""))
	}
	return w.Site.Properties("web", w.Site.Profile("default", 0, 2, "rules: ["+strings.Join(rules, ", ")+"]"))
}

func fixedDate(w *e2e.World, name string) string {
	return w.Site.Profile(name, 0, 2, "fixedDate: {timeZone: W. Europe Standard Time, start: '2020-01-06T09:00:00Z', end: '2020-01-07T09:00:00Z'}")
}

// putSetting replaces the setting "web", and returns it as it is then read.
func putSetting(w *e2e.World, tags e2e.Map, properties string) e2e.Map {
	w.Azure.Send(e2e.Operator, http.MethodPut, "web", w.Azure.Body(tags, properties))
	return w.Azure.Live("web")
}

func putProfiles(w *e2e.World, profiles ...string) []any {
	return policy.Dig[[]any](putSetting(w, nil, w.Site.Properties("web", profiles...)), "properties", "profiles")
}

func rulesIn(setting e2e.Map) []any {
	return policy.Dig[[]any](policy.Dig[[]any](setting, "properties", "profiles")[0], "rules")
}

// observeActivityLog uses a setting that has had no other write.
func observeActivityLog(w *e2e.World) any {
	since := time.Now().Add(-5 * time.Minute).UTC().Format(time.RFC3339)
	w.Azure.Put(e2e.Operator, "logged", w.Site.Properties("logged", w.Site.Profile("default", 0, 2, "")))
	writes := w.Gateway.Writes()
	return awaitLog(w, writes[len(writes)-1].Header.Get("X-Ms-Client-Request-Id"), func() (ids []string) {
		filter := fmt.Sprintf("eventTimestamp ge '%s' and eventTimestamp le '%s' and resourceProvider eq 'Microsoft.Insights'",
			since, time.Now().Add(time.Minute).UTC().Format(time.RFC3339))
		for _, event := range w.Azure.List("/subscriptions/" + w.Site.Account + "/providers/Microsoft.Insights/eventtypes/management/values" +
			"?api-version=2015-04-01&$filter=" + url.PathEscape(filter)) {
			isOurs := strings.EqualFold(policy.Dig[string](event, "resourceId"), w.Site.Setting("logged"))
			if isOurs && strings.EqualFold(policy.Dig[string](event, "operationName", "value"), "Microsoft.Insights/autoscalesettings/write") {
				ids = append(ids, policy.Dig[string](event, "httpRequest", "clientRequestId"))
			}
		}
		return ids
	})
}
