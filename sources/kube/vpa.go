package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scalesync/scalesync/internal/policy"
)

type startupBoost struct {
	CPU struct {
		Type                    string
		Factor, DurationSeconds int32
		Quantity                resource.Quantity
	} `json:"cpu"`
}

type vpaSpec struct {
	TargetRef    autoscalingv2.CrossVersionObjectReference
	Recommenders []struct{ Name string }
	UpdatePolicy struct {
		UpdateMode                        string
		MinReplicas, EvictAfterOOMSeconds int32
		EvictionRequirements              []struct {
			Resources         []string
			ChangeRequirement string
		}
	}
	ResourcePolicy struct {
		ContainerPolicies []struct {
			ContainerName, Mode, ControlledValues                            string
			ControlledResources                                              []string
			MinAllowed, MaxAllowed                                           resourceList
			OomBumpUpRatio, OomMinBumpUp                                     resource.Quantity
			MemoryAggregationIntervalSeconds, MemoryAggregationIntervalCount int32
			StartupBoost                                                     startupBoost
		}
	}
	StartupBoost startupBoost
}

const containerPolicy = "resourcePolicy.containerPolicies[]"

var vpas = (&customKind{
	kind: &policy.Kind{
		Name: "vpa", Ranges: vpaRanges, Same: sameVPAValue, Check: checkVPA, Effects: vpaEffects, AddsHeadroom: restrainsVPA,
		ItemKey: func(_ string, item any) string {
			return cmp.Or(policy.Dig[string](item, "containerName"), policy.Dig[string](item, "name"), policy.Dig[string](item, "changeRequirement"))
		},
		// Of two VPAs that act on a pod, the older wins. One that is off only recommends.
		ExclusiveKey: func(spec policy.Spec) string {
			if updateMode(spec) == "Off" {
				return ""
			}
			return workloadKey(policy.Dig[string](spec, "targetRef", "kind"), policy.Dig[string](spec, "targetRef", "name"))
		},
	},
	version: schema.GroupVersion{Group: "autoscaling.k8s.io", Version: "v1"}, apiKind: "VerticalPodAutoscaler", plural: "verticalpodautoscalers",
	spec: policy.SchemaOf[vpaSpec](leaves),
	defaults: map[string]any{
		"recommenders": []any{}, "updatePolicy": policy.Spec{"updateMode": "Recreate"}, "updatePolicy.updateMode": "Recreate",
		"updatePolicy.evictionRequirements": []any{}, "resourcePolicy": policy.Spec{}, "resourcePolicy.containerPolicies": []any{},
		containerPolicy + ".mode": "Auto", containerPolicy + ".controlledValues": "RequestsAndLimits",
		containerPolicy + ".controlledResources": []any{"cpu", "memory"},
		containerPolicy + ".minAllowed":          policy.Spec{}, containerPolicy + ".maxAllowed": policy.Spec{},
	},
	spelt:     []string{"updatePolicy.updateMode"},
	readLoad:  readRecommendation,
	symptomOf: vpaSymptom,
}).resource()

// updateMode spells the default as VPA's webhook does now. Up to 1.2 it filled in Auto.
func updateMode(spec policy.Spec) string {
	if mode := policy.Dig[string](spec, "updatePolicy", "updateMode"); mode != "" && mode != "Auto" {
		return mode
	}
	return "Recreate"
}

func containerPolicies(spec policy.Spec) []any {
	return policy.Dig[[]any](spec, "resourcePolicy", "containerPolicies")
}

func sameVPAValue(path policy.Path, a, b string) bool {
	if path.Last() == "updateMode" {
		return (a == "Auto" || a == "Recreate") && (b == "Auto" || b == "Recreate")
	}
	return (strings.HasSuffix(path.Parent().Last(), "Allowed") || slices.Contains([]string{"quantity", "oomBumpUpRatio", "oomMinBumpUp"}, path.Last())) && sameQuantity(a, b)
}

func vpaUnit(container, name string) string { return name + " that VPA recommends for " + container }

func vpaRanges(spec policy.Spec) (ranges []policy.Range) {
	for _, item := range containerPolicies(spec) {
		container := policy.Dig[string](item, "containerName")
		at := policy.PathOf("resourcePolicy", "containerPolicies").Item(container)
		for _, name := range []string{"cpu", "memory"} {
			ranges = append(ranges, policy.Range{
				Min: at.Member("minAllowed").Member(name), Max: at.Member("maxAllowed").Member(name),
				Unit: vpaUnit(container, name), Show: showAmount(name), Caps: "pods get less than is recommended",
			})
		}
	}
	return ranges
}

// readRecommendation takes the recommended targets for what is in use. A VPA that is
// off, or has recommended nothing, gives pods nothing.
func readRecommendation(o *object, spec, status policy.Spec) {
	if status["recommendation"] == nil && o.symptoms == nil {
		o.symptoms = []policy.Symptom{policy.NoMetrics.Because("VPA has given no recommendation yet.")}
	}
	o.uncounted, o.usage = false, map[string]float64{}
	if updateMode(spec) == "Off" {
		return
	}
	for _, item := range policy.Dig[[]any](status, "recommendation", "containerRecommendations") {
		container := policy.Dig[string](item, "containerName")
		hasOwnPolicy := slices.ContainsFunc(containerPolicies(spec), func(p any) bool { return policy.Dig[string](p, "containerName") == container })
		for name, amount := range amountsOf(policy.Dig[policy.Spec](item, "target")) {
			o.usage[vpaUnit(container, name)] = amount
			if !hasOwnPolicy {
				o.usage[vpaUnit("*", name)] = max(o.usage[vpaUnit("*", name)], amount)
			}
		}
	}
}

// evictions ranks the modes: none, only where a resize in place fails, and always.
var evictions = map[string]int{"InPlaceOrRecreate": 1, "Recreate": 2}

func vpaEffects(live policy.Live, next policy.Spec) (effects []string) {
	if next == nil || evictions[updateMode(next)] == 0 {
		return nil
	}
	const starts = "starts evictions: "
	was, mode := live.Spec, updateMode(next)
	sameTarget := policy.Dig[string](was, "targetRef", "name") == policy.Dig[string](next, "targetRef", "name") &&
		policy.Dig[string](was, "targetRef", "kind") == policy.Dig[string](next, "targetRef", "kind")
	if !sameTarget || evictions[updateMode(was)] < evictions[mode] {
		return []string{starts + "in mode " + mode + ", VPA evicts pods to change their requests"}
	}
	containers := map[string]bool{}
	for _, item := range slices.Concat(containerPolicies(was), containerPolicies(next)) {
		containers[policy.Dig[string](item, "containerName")] = true
	}
	for _, container := range slices.Sorted(maps.Keys(containers)) {
		if containerMode(was, container) == "Off" && containerMode(next, container) != "Off" {
			effects = append(effects, starts+"VPA is turned on for the container "+container)
		}
	}
	return effects
}

// containerMode goes by a container's own entry, which replaces that of * whole.
func containerMode(spec policy.Spec, container string) (mode string) {
	for _, item := range containerPolicies(spec) {
		if name := policy.Dig[string](item, "containerName"); name == container {
			return policy.Dig[string](item, "mode")
		} else if name == "*" {
			mode = policy.Dig[string](item, "mode")
		}
	}
	return mode
}

// restrainsVPA counts stopping its evictions, and giving a container an entry of its own.
func restrainsVPA(field policy.Field) bool {
	switch shapeOf(field.Path) {
	case "updatePolicy.updateMode":
		rank := func(mode any) int {
			return evictions[updateMode(policy.Spec{"updatePolicy": policy.Spec{"updateMode": mode}})]
		}
		return rank(field.From) < rank(field.To)
	case containerPolicy + ".mode":
		return field.From == "Off"
	case containerPolicy:
		return field.To == nil
	case containerPolicy + ".controlledResources[]":
		return field.From == nil
	}
	return false
}

// checkVPA applies the rules of the CRD and of VPA's webhook.
func checkVPA(spec policy.Spec, c policy.Checker) {
	if c.At("targetRef").Require(spec["targetRef"] != nil) {
		checkReference(spec["targetRef"], c.At("targetRef"), false)
	}
	if update := policy.Dig[policy.Spec](spec, "updatePolicy"); len(update) > 0 {
		c := c.At("updatePolicy")
		c.At("updateMode").OneOf(policy.Dig[string](update, "updateMode"), "Off", "Initial", "Recreate", "InPlaceOrRecreate", "InPlace", "Auto")
		c.At("minReplicas").AtLeast(update["minReplicas"], 1)
		c.At("evictAfterOOMSeconds").AtLeast(update["evictAfterOOMSeconds"], 1)
		for i, item := range policy.Dig[[]any](update, "evictionRequirements") {
			c := c.At("evictionRequirements").Item(i)
			c.At("resources").Require(policy.Dig[any](item, "resources") != nil)
			c.At("changeRequirement").OneOf(policy.Dig[string](item, "changeRequirement"), "TargetHigherThanRequests", "TargetLowerThanRequests")
		}
	}
	for i, item := range policy.Dig[[]any](spec, "recommenders") {
		c.At("recommenders").Item(i).At("name").Require(policy.Dig[string](item, "name") != "")
	}
	seen := map[string]bool{}
	for i, item := range containerPolicies(spec) {
		c, name := c.At("resourcePolicy", "containerPolicies").Item(i), policy.Dig[string](item, "containerName")
		if c.At("containerName").Require(name != "") && seen[name] {
			c.At("containerName").Fault("is %q a second time; merge the two entries", name)
		}
		seen[name] = true
		checkContainerPolicy(policy.Dig[policy.Spec](item), c)
	}
}

func checkContainerPolicy(entry policy.Spec, c policy.Checker) {
	optionalOneOf(entry, c, []string{"mode"}, "Auto", "Off")
	optionalOneOf(entry, c, []string{"controlledValues"}, "RequestsAndLimits", "RequestsOnly")
	if entry["mode"] == "Off" && entry["controlledValues"] != nil {
		c.At("controlledValues").Fault("does not go with mode Off; remove it")
	}
	low, high := policy.Dig[policy.Spec](entry, "minAllowed"), policy.Dig[policy.Spec](entry, "maxAllowed")
	checkQuantities(low, true, c.At("minAllowed"))
	checkQuantities(high, true, c.At("maxAllowed"))
	for _, name := range slices.Sorted(maps.Keys(low)) {
		if order, _ := compareQuantities(low[name], high[name], resource.Nano); order > 0 {
			c.At("minAllowed", name).Fault("is %v, above maxAllowed %v; lower it or raise the maximum", low[name], high[name])
		}
	}
}
