package azuresim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Unverified chooses between behaviors where it is not known which Azure has. A
// client must be right with either. Those that change a setting's spelling apply
// to every reply, seeded settings included, and leave what is stored alone.
type Unverified struct {
	// ShortensDurations returns PT60M as PT1H.
	ShortensDurations bool
	// ReversesRules returns each profile's rules last first.
	ReversesRules bool
	// LowersResourceIDs returns the IDs of the setting, its target and its metrics'
	// sources in lower case.
	LowersResourceIDs bool
	// ShowsDisplayLocation returns the location westus as "West US".
	ShowsDisplayLocation bool
	// AddsTypeTag returns a $type tag. Sending one is refused either way.
	AddsTypeTag bool
	// RefusesTagsCall answers the generic tags call with status 405.
	RefusesTagsCall bool
	// RefusesOldAdminFlags refuses an administrator e-mail flag even in a setting
	// that already has it.
	RefusesOldAdminFlags bool
}

// SetUnverified replaces all the choices.
func (s *Server) SetUnverified(u Unverified) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unverified = u
}

// present spells a stored setting for a reply.
func (u Unverified) present(raw json.RawMessage) json.RawMessage {
	if !u.ShortensDurations && !u.ReversesRules && !u.LowersResourceIDs && !u.ShowsDisplayLocation && !u.AddsTypeTag {
		return raw
	}
	doc := mustDecode(raw)
	properties := child(doc, "properties")
	if u.ShortensDurations {
		rewrite(child(properties, "predictiveAutoscalePolicy"), "scaleLookAheadTime", shorten)
	}
	if u.LowersResourceIDs {
		rewrite(doc, "id", strings.ToLower)
		rewrite(properties, "targetResourceUri", strings.ToLower)
	}
	if u.ShowsDisplayLocation {
		rewrite(doc, "location", displayLocation)
	}
	if u.AddsTypeTag {
		fill(doc, object{"tags": object{}})
		child(doc, "tags")[typeTag] = "Microsoft.WindowsAzure.Management.Common.Storage.CasePreservedDictionary"
	}
	for _, profile := range children(properties, "profiles") {
		u.presentRules(profile)
	}
	return encode(doc)
}

func (u Unverified) presentRules(profile object) {
	if rules, ok := profile["rules"].([]any); ok && u.ReversesRules {
		slices.Reverse(rules)
	}
	for _, rule := range children(profile, "rules") {
		trigger := child(rule, "metricTrigger")
		if u.ShortensDurations {
			rewrite(trigger, "timeGrain", shorten)
			rewrite(trigger, "timeWindow", shorten)
			rewrite(child(rule, "scaleAction"), "cooldown", shorten)
		}
		if u.LowersResourceIDs {
			rewrite(trigger, "metricResourceUri", strings.ToLower)
		}
	}
}

func shorten(duration string) string {
	if d, ok := parseDuration(duration); ok && d > 0 {
		return formatDuration(d)
	}
	return duration
}

var displayLocations = []string{
	"Australia East", "Brazil South", "Canada Central", "Central India", "Central US", "East Asia", "East US",
	"East US 2", "France Central", "Germany West Central", "Japan East", "North Central US", "North Europe",
	"South Central US", "Southeast Asia", "Sweden Central", "UK South", "UK West", "West Europe", "West US",
	"West US 2", "West US 3",
}

// displayLocation capitalizes a location that it does not know, so that it still
// differs from what was sent.
func displayLocation(location string) string {
	var found string
	for _, name := range displayLocations {
		if shortLocation(name) == shortLocation(location) {
			found = name
		}
	}
	return cmp.Or(found, strings.ToUpper(location))
}
