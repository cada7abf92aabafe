package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/scalesync/scalesync/internal/policy"
)

var kubeNotation = Notation{key: kubeItemKey, body: metricSource, spell: spellKube, fillDefaults: fillHPADefaults}

func kubeItemKey(list string, item Map) string {
	switch list {
	case "metrics":
		return metricKey(item)
	case "policies":
		return fmt.Sprintf("%v/%vs", item["type"], item["periodSeconds"])
	case "triggers":
		return fmt.Sprint(item["type"]) + when(item["name"] != nil, fmt.Sprint("/", item["name"]))
	case "containerPolicies":
		return fmt.Sprint(item["containerName"])
	case "budgets":
		reasons := policy.As[[]string](item["reasons"])
		slices.Sort(reasons)
		return cmp.Or(policy.Dig[string](item, "schedule"), "always") + when(reasons != nil, "/"+strings.Join(reasons, "+"))
	case "matchExpressions":
		values := policy.As[[]string](item["values"])
		slices.Sort(values)
		return fmt.Sprintf("%v %v (%s)", item["key"], item["operator"], strings.Join(values, ","))
	}
	return fmt.Sprint(item["name"])
}

func metricKey(metric Map) string {
	sourceType := policy.Dig[string](metric, "type")
	source := metric[policy.LowerFirst(sourceType)]
	text := func(names ...string) string { return policy.Dig[string](source, names...) }
	parts := []string{sourceType, text("container"), text("name"), text("describedObject", "kind"), text("describedObject", "name"), text("metric", "name")}
	key := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")

	var terms []string
	for label, value := range policy.Dig[Map](source, "metric", "selector", "matchLabels") {
		terms = append(terms, fmt.Sprint(label, "=", value))
	}
	for _, expression := range policy.Dig[[]any](source, "metric", "selector", "matchExpressions") {
		terms = append(terms, kubeItemKey("matchExpressions", policy.Dig[Map](expression)))
	}
	slices.Sort(terms)
	return key + when(len(terms) > 0, "{"+strings.Join(terms, ",")+"}")
}

func metricSource(at policy.Path, object Map) Map {
	if at.Parent().Is("metrics") {
		return policy.Dig[Map](object, policy.LowerFirst(policy.Dig[string](object, "type")))
	}
	return object
}

// customDefaults are the values of the custom autoscalers that mean the same as absence.
var customDefaults = map[string][]any{
	"minReplicaCount": {0.0}, "maxReplicaCount": {100.0}, "pollingInterval": {30.0}, "cooldownPeriod": {300.0}, "behavior": {"static"},
	"useCachedMetrics": {false}, "restoreToOriginalReplicaCount": {false}, "strategy": {"immediate"}, "updateMode": {"Auto", "Recreate"},
	"mode": {"Auto"}, "consolidateAfter": {"0s"}, "consolidationPolicy": {"WhenEmptyOrUnderutilized"}, "nodes": {"10%"},
	"headroom": {15.0}, // of a CRD that one test extends
}

func spellKube(at policy.Path, value any) string {
	parent := at.Parent().Last()
	if at.Last() == "apiVersion" && value == "" || slices.Contains(customDefaults[at.Last()], value) {
		return ""
	}
	// A record says only that there is a secret.
	if parent == "metadata" && (at.Last() == "password" || strings.Contains(policy.Show(value), "@")) {
		return policy.Masked
	}
	quantity, err := resource.ParseQuantity(policy.Show(value))
	if err != nil || !slices.Contains([]string{"target", "requests", "limits", "minAllowed", "maxAllowed"}, parent) && at.Last() != "tolerance" {
		return policy.Show(value)
	}
	// An Object target gains a zero value on its way through autoscaling/v1.
	if at.Last() == "value" && quantity.IsZero() {
		return ""
	}
	exact, _ := new(big.Rat).SetString(quantity.AsDec().String())
	return exact.RatString()
}

// fillHPADefaults follows SetDefaults_HorizontalPodAutoscaler of autoscaling/v2. The
// server's audit log has a creation's body as it is after that.
func fillHPADefaults(leaves Leaves) {
	has := func(prefix string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(leaves)), func(path string) bool { return strings.HasPrefix(path, prefix) })
	}
	fill := func(value any, names ...string) {
		var at policy.Path
		for _, name := range names {
			at = at.Member(name)
		}
		if !has(at.String()) {
			Notation{key: kubeItemKey, body: metricSource, spell: spellKube}.collect(leaves, at, value)
		}
	}
	if !has("maxReplicas") {
		return // it is of another kind
	}
	fill(1, "minReplicas")
	fill([]any{Map{"type": "Resource", "resource": Map{"name": "cpu", "target": Map{"type": "Utilization", "averageUtilization": 80}}}}, "metrics")
	if has("behavior") {
		doubling := Map{"type": "Percent", "value": 100, "periodSeconds": 15}
		fill([]any{Map{"type": "Pods", "value": 4, "periodSeconds": 15}, doubling}, "behavior", "scaleUp", "policies")
		fill([]any{doubling}, "behavior", "scaleDown", "policies")
		fill("Max", "behavior", "scaleUp", "selectPolicy")
		fill("Max", "behavior", "scaleDown", "selectPolicy")
		fill(0, "behavior", "scaleUp", "stabilizationWindowSeconds")
	}
}

// KubeSettings returns an HPA or a workload in the shape that a plan's paths have.
// Of an HPA's annotations it keeps those that configure metrics, and of the rest
// of the object nothing.
func KubeSettings(object Map) Map {
	settings := reshape(object)
	if containers, isWorkload := settings["containers"]; isWorkload {
		return Map{"containers": containers}
	}
	maps.DeleteFunc(settings, func(name string, _ any) bool { return strings.HasPrefix(name, "/") })
	maps.DeleteFunc(policy.Dig[Map](settings, "annotations"), func(key string, _ any) bool { return !strings.HasPrefix(key, "metric-config.") })
	return settings
}

// reshape moves a copy of an object's spec, annotations and containers' resources to
// the top. Everything else stays, under a name that starts with a slash.
func reshape(original Map) Map {
	object := policy.As[Map](original)
	take := func(from Map, name string) any {
		defer delete(from, name)
		return from[name]
	}
	settings := Map{"annotations": take(policy.Dig[Map](object, "metadata"), "annotations")}
	if pod := policy.Dig[Map](object, "spec", "template", "spec"); pod["containers"] != nil || pod["initContainers"] != nil {
		var containers []any
		for _, container := range slices.Concat(itemsOf(pod["containers"]), itemsOf(pod["initContainers"])) {
			resources := policy.Dig[Map](container, "resources")
			containers = append(containers, Map{
				"name": policy.Dig[any](container, "name"), "requests": take(resources, "requests"), "limits": take(resources, "limits"),
			})
		}
		settings["containers"] = containers
	} else {
		maps.Copy(settings, policy.Dig[Map](take(object, "spec")))
	}
	for name, rest := range object {
		settings["/"+name] = rest
	}
	return settings
}

// itemsOf returns a list's items. A list that is known in part is a map by index.
func itemsOf(list any) []any {
	if sparse, isSparse := list.(Map); isSparse {
		return slices.Collect(maps.Values(sparse))
	}
	return policy.Dig[[]any](list)
}
