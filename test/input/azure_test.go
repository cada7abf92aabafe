package input

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func TestAutoscaleSettingVerdicts(t *testing.T) {
	const dates = `fixedDate: {timeZone: UTC, start: "2030-11-29T05:00:00", end: "2030-11-30T05:00:00"}`
	document := e2e.AutoscaleSetting("web", e2e.Properties("web",
		e2e.Profile("usual", 2, 10, "rules: ["+e2e.CPURule("web", 70, "")+"]"), e2e.Profile("sale", 1, 50, dates)))
	for _, v := range []verdict{
		{`maximum: "10" → maximum: 10`, ""},
		{`maximum: "10" → maximum: "1"`, "above maximum 1"},
		{`minimum: "2" → minimum: "3"`, "warning: outside the bounds"},
		{"enabled: true → ", "enabled is required"},
		{"name: 'sale' → name: usual", "a second time"},
		{dates + " → ", "has no schedule"},
		{dates + " → " + e2e.Weekly("Monday", 9), "warning: the only recurrence"},
		{"timeZone: UTC → timeZone: Europe/Berlin", "use a Windows name"},
		{"timeZone: UTC → timeZone: W Europe Standard Time", "did you mean W. Europe Standard Time"},
		{"29T05:00:00 → 29T05:00:00Z", ""},
		{"29T05:00:00 → 29T05:00:00+01:00", "with no offset"},
		{"2030-11-30 → 2030-11-28", "must be after start"},
		{"direction: Increase, → ", "direction is required"},
		{"direction: Increase, type: ChangeCount → direction: None, type: ExactCount", "warning: never to act"},
		{"cooldown: PT5M → cooldown: 5m", "ISO 8601"},
		{"cooldown: PT5M → cooldown: P8D", "PT1M to P7D"},
		{"operator: GreaterThan → operator: Above", "use one of Equals"},
		{"targetResourceUri: " + e2e.ScaleSet("web") + " → targetResourceUri: web", "a whole resource ID"},
		{"enabled: true → enabled: true\n  tags: {team: shop}", "warning: not managed"},
		{"enabled: true → enabled: true\n  notifications: [{email: {sendToSubscriptionAdministrator: true}}]", "warning: since April 2024"},
		{"enabled: true → enabled: true\n  notifications: [{webhooks: [{serviceUri: 'https://example.com/${TOKEN}'}]}]", "placeholder"},
		{"enabled: true → enabled: true\n  notifications: [{webhooks: [{serviceUri: 'https://a.example', 'https://a.example/hush'}]}]", "https://(secret)"},
		{"enabled: true → enabled: true\n  name: WEB", ""},
		{"enabled: true → enabled: true\n  name: shop", "make them the same"},
		{"{name: web} → {name: a/b}", "none of"},
	} {
		from, to, _ := strings.Cut(v.text, " → ")
		if !strings.Contains(document, from) {
			t.Fatalf("the document has no %q", from)
		}
		v.check(t, strings.Replace(document, from, to, 1))
	}
}
