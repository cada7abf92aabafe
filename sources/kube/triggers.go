package kube

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// trigger is one of a ScaledObject's or a ScaledJob's.
type trigger struct {
	Type, Name        string
	MetricType        string
	UseCachedMetrics  bool
	Metadata          triggerMetadata
	AuthenticationRef struct{ Name, Kind string }
}

type triggerMetadata map[string]string

var triggerDefaults = map[string]any{
	"triggers[].useCachedMetrics": false, "triggers[].authenticationRef.kind": "TriggerAuthentication",
}

func withTriggerDefaults(defaults map[string]any) map[string]any {
	maps.Copy(defaults, triggerDefaults)
	return defaults
}

// triggerKey names a trigger by its type, and by its name if it has one: cron, prometheus/rps.
func triggerKey(item any) string {
	return strings.TrimSuffix(policy.Dig[string](item, "type")+"/"+policy.Dig[string](item, "name"), "/")
}

func isResourceTrigger(triggerType string) bool {
	return triggerType == "cpu" || triggerType == "memory"
}

// defaultMetricType has none for cpu and memory, which must say theirs.
func defaultMetricType(path policy.Path) any {
	if triggerType, _, _ := strings.Cut(path.Parent().Last(), "/"); shapeOf(path) == "triggers[].metricType" && !isResourceTrigger(triggerType) {
		return "AverageValue"
	}
	return nil
}

// tidyKEDA drops what KEDA's operator drops when it rewrites an object from its Go
// types, to add its finalizer. It also conceals the secrets, which a newer CRD may
// have outside the triggers too.
func tidyKEDA(spec policy.Spec) map[string]string {
	dropEmpty(spec)
	found := secrets{}
	found.conceal("", spec)
	return found
}

func dropEmpty(tree any) {
	for _, item := range policy.Dig[[]any](tree) {
		dropEmpty(item)
	}
	object := policy.Dig[policy.Spec](tree)
	for name, member := range object {
		if list, isList := member.([]any); member == "" || isList && len(list) == 0 {
			delete(object, name)
		} else if name != "metadata" {
			dropEmpty(member)
		}
	}
}

// unfilledVariable matches the placeholders that no query or template of a scaler
// has a use for: a variable in capitals, or one of Helm's.
var unfilledVariable = regexp.MustCompile(`\$\{[A-Z][A-Z0-9_]*(:?[-=][^}]*)?\}|\{\{-?\s*\.(Values|Release)\.[^}]*\}\}`)

func triggerBreakages(spec policy.Spec) (breakages []policy.Breakage) {
	for _, item := range policy.Dig[[]any](spec, "triggers") {
		metadata := texts(policy.Dig[any](item, "metadata"))
		for _, key := range slices.Sorted(maps.Keys(metadata)) {
			if unfilledVariable.MatchString(metadata[key]) {
				path := policy.PathOf("triggers").Item(triggerKey(item)).Member("metadata").Member(key)
				breakages = append(breakages, policy.Breakage{Path: path, Message: fmt.Sprintf("%s has %s; write the value, or render the file first", path, namePlaceholder(metadata[key]))})
			}
		}
	}
	return breakages
}

// namePlaceholder cannot spell out one within a secret, of which a spec has only unfilledMark.
func namePlaceholder(text string) string {
	if policy.IsDigest(text) {
		return "a placeholder"
	}
	return "the placeholder " + policy.PlaceholderIn(text)
}

// checkTriggers applies the rules of KEDA's operator that hold for both kinds.
func checkTriggers(spec policy.Spec, c policy.Checker) {
	triggers := policy.Dig[[]any](spec, "triggers")
	c = c.At("triggers")
	if len(triggers) == 0 {
		c.Fault("must list at least one trigger")
	}
	named := map[string]bool{"": false}
	for i, item := range triggers {
		t, c := policy.Dig[policy.Spec](item), c.Item(i)
		triggerType, name := policy.Dig[string](t, "type"), policy.Dig[string](t, "name")
		c.At("type").Require(triggerType != "")
		c.At("metadata").Require(t["metadata"] != nil)
		if named[name] {
			c.At("name").Fault("is %q a second time; give each trigger its own", name)
		}
		named[name] = name != ""
		if t["useCachedMetrics"] == true && (isResourceTrigger(triggerType) || triggerType == "cron") {
			c.At("useCachedMetrics").Fault("does not go with type %s; remove it", triggerType)
		}
		if t["authenticationRef"] != nil {
			c.At("authenticationRef", "name").Require(policy.Dig[string](t, "authenticationRef", "name") != "")
			optionalOneOf(t, c, []string{"authenticationRef", "kind"}, "TriggerAuthentication", "ClusterTriggerAuthentication")
		}
		metadata := texts(t["metadata"])
		for _, key := range slices.Sorted(maps.Keys(metadata)) {
			if policy.PlaceholderIn(metadata[key]) != "" {
				c.At("metadata", key).Warn("has %s, which scalesync does not fill in; render the file first, unless it is meant as it stands", namePlaceholder(metadata[key]))
			}
		}
	}
}

// optionalOneOf checks the text below some members, if there is one.
func optionalOneOf(tree any, c policy.Checker, names []string, allowed ...string) {
	if value, set := policy.Dig[any](tree, names...).(string); set {
		c.At(names...).OneOf(value, allowed...)
	}
}
