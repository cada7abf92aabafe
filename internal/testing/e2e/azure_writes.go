package e2e

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

var azureNotation = Notation{key: azureItemKey, spell: spellAzure}

var generatedName = regexp.MustCompile(`^\{"name": ?"(.*)", ?"for": ?"(.*)"\}$`)

func azureItemKey(list string, item Map) string {
	switch list {
	case "profiles":
		return generatedName.ReplaceAllString(policy.Dig[string](item, "name"), "$1 for $2")
	case "rules":
		return policy.Dig[string](item, "metricTrigger", "metricName") + "/" + policy.Dig[string](item, "scaleAction", "direction")
	case "dimensions":
		return policy.Dig[string](item, "DimensionName") + policy.Dig[string](item, "dimensionName")
	}
	return "0"
}

// azureDefaults holds what Azure takes an absent field for, or fills in.
var azureDefaults = map[string]string{"scaleMode": "Disabled", "value": "1", "operation": "Scale", "timeZone": "UTC"}

var bareHost = regexp.MustCompile(`^https?://[^/?@]+/?$`)

func spellAzure(at policy.Path, value any) string {
	text, _ := value.(string)
	switch {
	case at.Is("name"), at.Is("profileOrder"), at.Last() == "$type", at.Last() == "metricResourceLocation", value == "", value == false:
		return ""
	case at.Last() == "serviceUri" && !bareHost.MatchString(text), at.Parent().Last() == "properties":
		return policy.Masked
	case at.Is("location"), strings.HasSuffix(at.Last(), "ResourceUri"):
		return strings.ToLower(strings.ReplaceAll(text, " ", ""))
	}
	return when(policy.Show(value) != azureDefaults[at.Last()], policy.Show(value))
}

// azureLeaves returns those of a setting's properties, with its location and tags.
func azureLeaves(setting json.RawMessage) Leaves {
	whole := policy.As[Map](setting)
	flat := Map{"location": whole["location"], "tags": whole["tags"]}
	maps.Copy(flat, policy.Dig[Map](whole, "properties"))
	return azureNotation.Leaves(flat)
}

func readAzureWrite(request azuresim.Request) Write {
	write := Write{Ref: policy.NewRef("autoscale", strings.ToLower(request.ResourceGroup), strings.ToLower(request.Name)), Time: request.Time, Outcome: audit.Failed}
	if request.Applied {
		write.Outcome = audit.Applied
	}
	write.Action = policy.Delete
	if request.Operation == "settings.delete" {
		return write
	}
	write.Action = policy.Update
	if request.Replaces == nil {
		write.Action = policy.Create
	}
	write.Whole = azureLeaves(request.Body)
	write.Sets = azureLeaves(request.Replaces).changesTo(write.Whole)
	return write
}

// isAzurePause reports whether a write changes the tags of a pause, and nothing else.
func isAzurePause(request azuresim.Request) bool {
	if request.Operation != "settings.put" {
		return request.Operation == "tags.patch"
	}
	changes := readAzureWrite(request).Sets
	changed := len(changes) > 0
	maps.DeleteFunc(changes, func(path, _ string) bool { return strings.HasPrefix(strings.ToLower(path), "tags[scalesync.io-pause-") })
	return changed && len(changes) == 0
}
