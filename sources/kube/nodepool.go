package kube

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scalesync/scalesync/internal/policy"
)

type nodePoolSpec struct {
	Weight     int32
	Replicas   untyped
	Limits     map[string]resource.Quantity
	Disruption struct {
		ConsolidationPolicy, ConsolidateAfter string
		Budgets                               []struct {
			Nodes              string
			Reasons            []string
			Schedule, Duration string
		}
	}
	Template untyped
}

var disruptionReasons = []string{"Drifted", "Empty", "Underutilized"}

var nodePools = (&customKind{
	kind: &policy.Kind{
		Name: "nodepool", Unscoped: true, Fixed: true,
		Ranges: limitRanges, ItemKey: budgetKey, Check: checkNodePool, AddsHeadroom: stopsDisruption,
		Same: func(path policy.Path, a, b string) bool {
			return path.Parent().Is("limits") && sameQuantity(a, b) || (path.Last() == "consolidateAfter" || path.Last() == "duration") && sameDuration(a, b)
		},
	},
	version: schema.GroupVersion{Group: "karpenter.sh", Version: "v1"}, apiKind: "NodePool", plural: "nodepools",
	spec:    policy.SchemaOf[nodePoolSpec](leaves),
	manages: func(field string) bool { return field == "limits" || field == "disruption" || field == "weight" },
	// An empty list is no default: no budgets is no limit, and no reasons is none.
	defaults: map[string]any{
		"limits": policy.Spec{}, "disruption": policy.Spec{"consolidateAfter": "0s"}, "disruption.consolidateAfter": "0s",
		"disruption.consolidationPolicy": "WhenEmptyOrUnderutilized", "disruption.budgets": []any{policy.Spec{"nodes": "10%"}},
		"disruption.budgets[].nodes": "10%", "disruption.budgets[].reasons": policy.As[[]any](disruptionReasons),
	},
	spelt:         []string{"disruption.consolidateAfter"},
	checkDocument: checkStaticPool,
	symptomOf:     nodePoolSymptom,
	// Karpenter leaves out the resources that no node has, and may leave out all.
	readLoad: func(o *object, _, status policy.Spec) {
		o.usage, o.uncounted = amountsOf(policy.Dig[policy.Spec](status, "resources")), len(status) == 0
	},
}).resource()

func sameDuration(a, b string) bool {
	x, errA := time.ParseDuration(a)
	y, errB := time.ParseDuration(b)
	return errA == nil && errB == nil && x == y
}

func limitRanges(spec policy.Spec) (ranges []policy.Range) {
	for _, name := range slices.Sorted(maps.Keys(policy.Dig[policy.Spec](spec, "limits"))) {
		ranges = append(ranges, policy.Range{
			Max: policy.PathOf("limits", name), Unit: name, Show: showAmount(name),
			Caps: "no node is removed, but none is launched, not even as a replacement",
		})
	}
	return ranges
}

// budgetKey names a budget by when and why it applies: always, @daily, always/Drifted+Empty.
func budgetKey(_ string, budget any) string {
	key := cmp.Or(policy.Dig[string](budget, "schedule"), "always")
	listed, set := policy.Dig[any](budget, "reasons").([]any)
	var reasons []string
	for _, reason := range listed {
		reasons = append(reasons, policy.Dig[string](reason))
	}
	slices.Sort(reasons)
	if set && !slices.Equal(reasons, disruptionReasons) {
		key += "/" + strings.Join(reasons, "+")
	}
	return key
}

// stopsDisruption is true of the usual ways to freeze a pool.
func stopsDisruption(field policy.Field) (stops bool) {
	if len(field.Path) > 1 && field.Path[0].Name == "disruption" {
		policy.MapTexts(field.From, func(text string) string {
			stops = stops || slices.Contains([]string{"0", "0%", "Never", "WhenEmpty"}, text)
			return text
		})
	}
	return stops
}

// The forms that the CRD allows.
var (
	consolidateAfterForm = regexp.MustCompile(`^((\d+[smh])+|Never)$`)
	budgetNodesForm      = regexp.MustCompile(`^(\d+|(100|\d\d?)%)$`)
	budgetDurationForm   = regexp.MustCompile(`^(\d+h|\d+m|\d+h\d+m)(0s)?$`)
	budgetScheduleForm   = regexp.MustCompile(`^@(annually|yearly|monthly|weekly|daily|midnight|hourly)$|^(\S+\s+){4}\S`)
)

func checkForm(parent any, name string, form *regexp.Regexp, c policy.Checker, advice string) {
	if text, set := policy.Dig[any](parent, name).(string); set && !form.MatchString(text) {
		c.At(name).Fault("cannot be %q; write %s", text, advice)
	}
}

func checkNodePool(spec policy.Spec, c policy.Checker) {
	c.At("weight").Between(spec["weight"], 1, 100)
	limits := policy.Dig[policy.Spec](spec, "limits")
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if order, _ := compareQuantities(limits[name], "0", resource.Nano); order < 0 {
			c.At("limits", name).Fault("is %v; it must not be negative", limits[name])
		}
	}
	disruption, c := spec["disruption"], c.At("disruption")
	optionalOneOf(disruption, c, []string{"consolidationPolicy"}, "WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced")
	checkForm(disruption, "consolidateAfter", consolidateAfterForm, c, "a duration such as 30s or 1h, or Never")
	const mostBudgets = 50
	budgets := policy.Dig[[]any](disruption, "budgets")
	if len(budgets) > mostBudgets {
		c.At("budgets").Fault("has %d entries, and the CRD takes %d", len(budgets), mostBudgets)
	}
	for i, item := range budgets {
		budget, c := policy.Dig[policy.Spec](item), c.At("budgets").Item(i)
		checkForm(budget, "nodes", budgetNodesForm, c, `a count or a share, such as "2" or 10%`)
		checkForm(budget, "duration", budgetDurationForm, c, "hours and minutes, such as 8h or 1h30m")
		checkForm(budget, "schedule", budgetScheduleForm, c, "cron in five fields, or a word such as @daily")
		if budget["schedule"] != nil || budget["duration"] != nil {
			c.At("schedule").Require(budget["schedule"] != nil)
			c.At("duration").Require(budget["duration"] != nil)
		}
		for j, reason := range policy.Dig[[]any](budget, "reasons") {
			c.At("reasons").Item(j).OneOf(policy.Dig[string](reason), disruptionReasons...)
		}
	}
}

func checkStaticPool(declared *policy.Declaration, c policy.Checker) {
	if declared.Unmanaged["replicas"] == nil {
		return
	}
	const message = "does not go with replicas, which make the pool static; remove it"
	if declared.Spec["weight"] != nil {
		c.At("spec", "weight").Fault(message)
	}
	for _, name := range slices.Sorted(maps.Keys(policy.Dig[policy.Spec](declared.Spec, "limits"))) {
		if name != "nodes" {
			c.At("spec", "limits", name).Fault(message)
		}
	}
}
