package azuresim

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// complete turns a valid body into the setting that Azure would store. Old is
// the setting that it replaces, or nil.
func complete(body, old object, id resourceID) {
	location := shortLocation(text(body, "location"))
	// What a client cannot change keeps the spelling that it was created with.
	for _, name := range []string{"id", "name", "type", "location", "systemData"} {
		delete(body, name)
		if value, ok := old[name]; ok {
			body[name] = value
		}
	}
	fill(body, object{"id": id.settingID(), "name": id.name, "type": settingType, "location": location, "tags": object{}})

	properties := child(body, "properties")
	fill(properties, object{
		"enabled":                   false,
		"name":                      body["name"],
		"notifications":             nil,
		"predictiveAutoscalePolicy": object{"scaleMode": "Disabled"},
	})
	fill(child(properties, "predictiveAutoscalePolicy"), object{"scaleLookAheadTime": nil})
	dropNulls(properties, "targetResourceLocation")
	for _, profile := range children(properties, "profiles") {
		completeProfile(profile)
	}
	for _, notification := range children(properties, "notifications") {
		fill(notification, object{"email": nil, "webhooks": nil})
		if email := child(notification, "email"); email != nil {
			fill(email, object{adminFlag: false, coAdminsFlag: false, "customEmails": []any{}})
		}
		for _, webhook := range children(notification, "webhooks") {
			fill(webhook, object{"properties": nil})
		}
	}
}

func completeProfile(profile object) {
	dropNulls(profile, "fixedDate", "recurrence")
	for _, name := range []string{"start", "end"} {
		rewrite(child(profile, "fixedDate"), name, func(s string) string {
			t, _ := parseTime(s)
			return t.Format(time.RFC3339Nano)
		})
	}
	for _, rule := range children(profile, "rules") {
		trigger := child(rule, "metricTrigger")
		fill(trigger, object{"metricNamespace": "", "dimensions": nil, "dividePerInstance": false})
		dropNulls(trigger, "metricResourceLocation")
		trigger["threshold"] = asDouble(trigger["threshold"].(json.Number))
		fill(child(rule, "scaleAction"), object{"value": "1"})
	}
}

func dropNulls(o object, names ...string) {
	for _, name := range names {
		if o[name] == nil {
			delete(o, name)
		}
	}
}

// asDouble spells a number as the service does, always with a fraction.
func asDouble(n json.Number) json.Number {
	f, _ := n.Float64()
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return json.Number(s)
}
