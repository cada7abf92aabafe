package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
)

var kedaVersion = schema.GroupVersion{Group: "keda.sh", Version: "v1alpha1"}

const (
	scaledObjectName = "scaledobject"
	transferKey      = "scaledobject.keda.sh/transfer-hpa-ownership"
	hpaConfig        = "horizontalPodAutoscalerConfig"
)

type scaledObjectSpec struct {
	ScaleTargetRef struct {
		APIVersion                         string `json:"apiVersion"`
		Kind, Name, EnvSourceContainerName string
	}
	IdleReplicaCount, MinReplicaCount, MaxReplicaCount     int32
	PollingInterval, CooldownPeriod, InitialCooldownPeriod int32
	Fallback                                               struct {
		FailureThreshold, Replicas int32
		Behavior                   string
	}
	Advanced struct {
		RestoreToOriginalReplicaCount bool
		HorizontalPodAutoscalerConfig struct {
			Name     string
			Behavior autoscalingv2.HorizontalPodAutoscalerBehavior
		}
		ScalingModifiers struct{ Formula, Target, ActivationTarget, MetricType string }
	}
	Triggers []trigger
}

var scaledObjects = (&customKind{
	kind: &policy.Kind{
		Name: scaledObjectName, KeysSharedWith: hpaKind.Name,
		Ranges: policy.OneRange("minReplicaCount", "maxReplicaCount", "replicas"),
		ItemKey: func(list string, item any) string {
			if list == "policies" {
				return hpaItemKey(list, item)
			}
			return triggerKey(item)
		},
		// The behavior is copied to the HPA, where the server fills it in.
		Default: func(path policy.Path) any {
			if below := withinHPA(path); len(below) > 1 {
				return hpaDefault(below)
			}
			return defaultMetricType(path)
		},
		Same:  func(path policy.Path, a, b string) bool { return sameHPAQuantity(withinHPA(path), a, b) },
		Check: checkScaledObject, Symptoms: scaledObjectSpecSymptoms,
		Breakages: func(spec policy.Spec) []policy.Breakage {
			return append(hpaBreakages(policy.Spec{"scaleTargetRef": kedaTarget(spec)}), triggerBreakages(spec)...)
		},
		AddsHeadroom: keepsMoreReplicas, Effects: scaledObjectEffects, Pins: pausedReplicas,
		TargetName: func(spec policy.Spec) string { return workloadName(referenceIn(kedaTarget(spec))) },
		ExclusiveKey: func(spec policy.Spec) string {
			return hpaKind.ExclusiveKey(policy.Spec{"scaleTargetRef": kedaTarget(spec)})
		},
		TakesOver: func(declared *policy.Declaration) policy.Ref {
			if name := policy.Dig[string](declared.Spec, "advanced", hpaConfig, "name"); name != "" && declared.Annotations[transferKey] == "true" {
				return policy.Ref{Kind: hpaKind.Name, Scope: declared.Ref.Scope, Name: name}
			}
			return policy.Ref{}
		},
	},
	version: kedaVersion, apiKind: "ScaledObject", plural: "scaledobjects", telltale: "scaleTargetRef",
	spec: policy.SchemaOf[scaledObjectSpec](leaves),
	defaults: withTriggerDefaults(map[string]any{
		"scaleTargetRef.apiVersion": "apps/v1", "scaleTargetRef.kind": "Deployment",
		"minReplicaCount": 0.0, "maxReplicaCount": 100.0, "pollingInterval": 30.0, "cooldownPeriod": 300.0, "initialCooldownPeriod": 0.0,
		"fallback.behavior": "static", "advanced": policy.Spec{}, "advanced.restoreToOriginalReplicaCount": false,
		"advanced." + hpaConfig: policy.Spec{}, "advanced.scalingModifiers": policy.Spec{}, "advanced.scalingModifiers.metricType": "AverageValue",
	}),
	tidy:          tidyKEDA,
	symptomOf:     kedaSymptom,
	checkDocument: checkScaledObjectName,
	readLoad: func(o *object, spec, status policy.Spec) {
		if original, known := status["originalReplicaCount"].(float64); known && policy.Dig[bool](spec, "advanced", "restoreToOriginalReplicaCount") {
			o.restoresTo = new(int(original))
		}
	},
}).resource()

// withinHPA returns a path below the HPA's behavior as the HPA has it, or nil.
func withinHPA(path policy.Path) policy.Path {
	if len(path) > 2 && path[1].Name == hpaConfig && path[2].Name == "behavior" {
		return path[2:]
	}
	return nil
}

// kedaTarget returns the scale target with its defaults.
func kedaTarget(spec policy.Spec) policy.Spec {
	text := func(name string) string { return policy.Dig[string](spec, "scaleTargetRef", name) }
	return policy.Spec{"apiVersion": cmp.Or(text("apiVersion"), "apps/v1"), "kind": cmp.Or(text("kind"), "Deployment"), "name": text("name")}
}

// keepsMoreReplicas also knows the counts that act as minimums: a cron trigger's, and
// the fallback.
func keepsMoreReplicas(field policy.Field) bool {
	switch shapeOf(field.Path) {
	case "idleReplicaCount":
		return field.From == nil
	case "fallback":
		return field.To == nil
	case "fallback.replicas":
		return policy.Dig[float64](field.From) > policy.Dig[float64](field.To)
	case "triggers[]", "triggers[].metadata.desiredReplicas":
		return desiredReplicas(field.From) > desiredReplicas(field.To)
	}
	return turnsScaleDownOff(policy.Field{Path: withinHPA(field.Path), From: field.From})
}

// desiredReplicas reads that value of a cron trigger, or sums it over some triggers.
func desiredReplicas(tree any) (sum int) {
	for _, item := range policy.Dig[[]any](tree) {
		sum += desiredReplicas(item)
	}
	count, _ := strconv.Atoi(cmp.Or(policy.Dig[string](tree), policy.Dig[string](tree, "metadata", "desiredReplicas"))) // what is no number asks for none
	return sum + count
}

func scaledObjectEffects(live policy.Live, next policy.Spec) (effects []string) {
	if next != nil {
		return nil
	}
	if live.RestoresTo != nil {
		effects = append(effects, fmt.Sprintf("KEDA deletes its HPA, and sets the replicas back to %d (restoreToOriginalReplicaCount)", *live.RestoresTo))
	} else {
		effects = append(effects, "KEDA deletes its HPA, and leaves the replicas as they are, even at 0")
	}
	if o, exists := live.Native.(*object); exists && len(kedaPauseWarnings(o.Annotations)) > 0 {
		effects = append(effects, "KEDA's pause ends with it")
	}
	return effects
}

func checkScaledObjectName(declared *policy.Declaration, c policy.Checker) {
	const longest = validation.LabelValueMaxLength
	hpa := cmp.Or(policy.Dig[string](declared.Spec, "advanced", hpaConfig, "name"), "keda-hpa-"+declared.Ref.Name)
	c = c.At("metadata", "name")
	switch {
	case len(declared.Ref.Name) > longest:
		c.Fault("has %d characters, and KEDA puts it in a label; use at most %d", len(declared.Ref.Name), longest)
	case len(hpa) > longest:
		c.Warn("gives an HPA name of %d characters, and KEDA's webhook refuses more than %d; set a shorter spec.advanced.%s.name", len(hpa), longest, hpaConfig)
	}
}

// checkScaledObject refuses what the CRD or the operator does. What only KEDA's
// webhook refuses gets a warning, since clusters run without it.
func checkScaledObject(spec policy.Spec, c policy.Checker) {
	if c.At("scaleTargetRef").Require(spec["scaleTargetRef"] != nil) {
		checkReference(kedaTarget(spec), c.At("scaleTargetRef"), true)
	}
	checkReplicaCounts(spec, c)
	c.At("cooldownPeriod").AtLeast(spec["cooldownPeriod"], 0)
	c.At("initialCooldownPeriod").AtLeast(spec["initialCooldownPeriod"], 0)
	low, high := replicaCounts(spec)
	if low > high && high >= 1 {
		c.At("minReplicaCount").Fault("is %v, above maxReplicaCount %v; lower it or raise the maximum", low, high)
	}
	switch idle, set := spec["idleReplicaCount"].(float64); {
	case set && (idle < 0 || idle >= low):
		c.At("idleReplicaCount").Fault("is %v; it must be 0, with a minReplicaCount above that", idle)
	case set && idle != 0:
		c.At("idleReplicaCount").Warn("is %v, and only 0 works in KEDA", idle)
	}
	if fallback := policy.Dig[policy.Spec](spec, "fallback"); fallback != nil {
		for _, name := range []string{"failureThreshold", "replicas"} {
			c.At("fallback", name).Require(fallback[name] != nil)
			c.At("fallback", name).AtLeast(fallback[name], 0)
		}
		optionalOneOf(spec, c, []string{"fallback", "behavior"}, "static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower", "scalingModifiers")
	}
	checkAdvanced(policy.Dig[policy.Spec](spec, "advanced"), c.At("advanced"))
	checkTriggers(spec, c)
	checkMetricTypes(spec, c)
	if c.Failed() {
		return
	}
	for _, f := range scaleTargetFlaws(policy.Spec{"scaleTargetRef": kedaTarget(spec)}) {
		c.At(f.at...).Warn("%s", f.why)
	}
	if err := checkCanWake(spec); err != nil {
		c.At("minReplicaCount").Warn("%v", err)
	}
	if hasOnlyResourceTriggers(spec) && spec["fallback"] != nil {
		c.At("fallback").Warn("needs a trigger other than cpu and memory, or KEDA's webhook refuses it")
	}
}

func replicaCounts(spec policy.Spec) (low, high float64) {
	high, bounded := spec["maxReplicaCount"].(float64)
	if !bounded {
		high = 100
	}
	return policy.Dig[float64](spec, "minReplicaCount"), high
}

func checkReplicaCounts(spec policy.Spec, c policy.Checker) {
	c.At("minReplicaCount").AtLeast(spec["minReplicaCount"], 0)
	c.At("maxReplicaCount").AtLeast(spec["maxReplicaCount"], 1)
	c.At("pollingInterval").AtLeast(spec["pollingInterval"], 1)
}

func checkAdvanced(advanced policy.Spec, c policy.Checker) {
	for _, direction := range []string{"scaleUp", "scaleDown"} {
		if rules := policy.Dig[policy.Spec](advanced, hpaConfig, "behavior", direction); rules != nil {
			checkRules(rules, c.At(hpaConfig, "behavior", direction))
		}
	}
	if name := policy.Dig[string](advanced, hpaConfig, "name"); name != "" {
		checkSyntax(c.At(hpaConfig, "name"), name, validation.IsDNS1123Subdomain(name))
	}
	if modifiers := policy.Dig[policy.Spec](advanced, "scalingModifiers"); modifiers["formula"] != nil && modifiers["target"] == nil {
		c.At("scalingModifiers", "target").Fault("is required with a formula; add it")
	}
	optionalOneOf(advanced, c, []string{"scalingModifiers", "metricType"}, "AverageValue", "Value")
}

func checkMetricTypes(spec policy.Spec, c policy.Checker) {
	for i, item := range policy.Dig[[]any](spec, "triggers") {
		c := c.At("triggers").Item(i)
		switch {
		case !isResourceTrigger(policy.Dig[string](item, "type")):
			optionalOneOf(item, c, []string{"metricType"}, "AverageValue", "Value")
		case policy.Dig[any](item, "metricType") == nil:
			c.At("metricType").Warn("is missing, and since 2.18 KEDA needs it for cpu and memory, in place of metadata.type")
		default:
			optionalOneOf(item, c, []string{"metricType"}, "Utilization", "AverageValue")
		}
	}
}

func hasOnlyResourceTriggers(spec policy.Spec) bool {
	return !slices.ContainsFunc(policy.Dig[[]any](spec, "triggers"), func(item any) bool { return !isResourceTrigger(policy.Dig[string](item, "type")) })
}

// checkCanWake is a rule that KEDA's webhook skips on a dry run. The error continues
// a sentence that starts with minReplicaCount.
func checkCanWake(spec policy.Spec) error {
	if low, _ := replicaCounts(spec); low == 0 && hasOnlyResourceTriggers(spec) {
		return fmt.Errorf("is %v, which KEDA's webhook refuses with only cpu and memory triggers; set it to 1", low)
	}
	return nil
}
