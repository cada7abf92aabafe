package kube

import (
	"errors"
	"maps"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/scalesync/scalesync/internal/policy"
)

// annotationsField holds the metric-config annotations within an HPA's Spec.
const annotationsField = "annotations"

type metricConfig map[string]string

// hpaSpec is the shape of an HPA's Spec.
type hpaSpec struct {
	autoscalingv2.HorizontalPodAutoscalerSpec
	Annotations metricConfig `json:"annotations,omitempty"`
}

var hpaKind = &policy.Kind{
	Name:         "hpa",
	Ranges:       policy.OneRange("minReplicas", "maxReplicas", "replicas"),
	StallsAtZero: true,
	ItemKey:      hpaItemKey,
	ItemBody:     metricSource,
	Default:      hpaDefault,
	Same:         sameHPAQuantity,
	Check:        checkHPA,
	Breakages:    hpaBreakages,
	Symptoms:     hpaSpecSymptoms,
	FieldOwners:  fieldOwners,
	Disrupts:     applyConflicts,
	AddsHeadroom: turnsScaleDownOff,
	Relocate:     relocateHPAEdit,
	TargetName:   func(spec policy.Spec) string { return workloadName(referenceIn(spec["scaleTargetRef"])) },
	ExclusiveKey: func(spec policy.Spec) string {
		return workloadKey(policy.Dig[string](spec, "scaleTargetRef", "kind"), policy.Dig[string](spec, "scaleTargetRef", "name"))
	},
}

var hpaV2 = hpaFormat[autoscalingv2.HorizontalPodAutoscalerSpec]("v2", nil)

func workloadKey(kind, name string) string { return properKind(kind) + " " + name }

// converter rewrites an old version's spec in v2's shape.
type converter func(spec, annotations policy.Spec, c policy.Checker)

func hpaFormat[S any](version string, convert converter) *policy.Format {
	return &policy.Format{
		APIVersion: "autoscaling/" + version, Kind: "HorizontalPodAutoscaler", Declares: hpaKind.Name, Telltale: "scaleTargetRef",
		Schema:     policy.SchemaOf[document[S]](leaves).WithFreeText("annotations"),
		SpecSchema: policy.SchemaOf[hpaSpec](leaves),
		Converted:  convert != nil,
		Declare: func(document policy.Spec, c policy.Checker) (*policy.Declaration, *policy.Kind) {
			declared := declare(hpaKind, document, c)
			declared.Spec = policy.Spec{}
			maps.Copy(declared.Spec, policy.Dig[policy.Spec](document, "spec"))
			annotations := policy.Dig[policy.Spec](document, "metadata", "annotations")
			if convert != nil {
				convert(declared.Spec, annotations, c)
			} else {
				warnOfOldAnnotations(annotations, c)
			}
			addMetricConfig(declared.Spec, texts(annotations))
			warnOfPlaceholders(policy.Dig[policy.Spec](declared.Spec, annotationsField), c)
			if len(policy.Dig[[]any](declared.Spec, "metrics")) == 0 {
				delete(declared.Spec, "metrics")
			}
			dropZeroValues(declared.Spec)
			return declared, hpaKind
		},
	}
}

func isMetricConfig(key string) bool { return strings.HasPrefix(key, "metric-config.") }

func checkMetricConfigKey(key string) error {
	if !isMetricConfig(key) {
		return errors.New("is not compared; only metric-config.* annotations are")
	}
	return nil
}

func addMetricConfig(spec policy.Spec, annotations map[string]string) {
	config := policy.Spec{}
	for key, value := range annotations {
		if isMetricConfig(key) {
			config[key] = value
		}
	}
	if len(config) > 0 {
		spec[annotationsField] = config
	}
}

// warnOfPlaceholders cannot refuse one, since a query is free text.
func warnOfPlaceholders(config policy.Spec, c policy.Checker) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if found := policy.PlaceholderIn(policy.Dig[string](config, key)); found != "" {
			c.At("metadata", "annotations", key).Warn("has %s, which is written as it stands; if it is a placeholder, render the file first", found)
		}
	}
}

// dropZeroValues removes the value "0" that an Object target gains on its way
// through autoscaling/v1, and that the server refuses when it is sent back. It
// returns the indexes of those metrics.
func dropZeroValues(spec policy.Spec) (indexes []int) {
	for i, metric := range policy.Dig[[]any](spec, "metrics") {
		target := policy.Dig[policy.Spec](metric, "object", "target")
		if target["type"] == "AverageValue" && target["averageValue"] != nil && target["value"] == "0" {
			delete(target, "value")
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func hpaItemKey(list string, item any) string {
	switch list {
	case "metrics":
		return metricKey(item)
	case "policies":
		return policy.Dig[string](item, "type") + "/" + policy.Show(policy.Dig[float64](item, "periodSeconds")) + "s"
	}
	return expressionKey(item)
}

// metricSource returns the member of a metric that its type names.
func metricSource(item policy.Path) string {
	if !item.Parent().Is("metrics") {
		return ""
	}
	sourceType, _, _ := strings.Cut(item.Last(), "/")
	return policy.LowerFirst(sourceType)
}

// metricKey names a metric by its source: Resource/cpu, ContainerResource/app/cpu,
// Pods/rps, Object/Ingress/main/rps, External/queue{team=shop}.
func metricKey(metric any) string {
	sourceType := policy.Dig[string](metric, "type")
	source := policy.Dig[policy.Spec](metric, policy.LowerFirst(sourceType))
	key := sourceType
	for _, part := range [][]string{{"container"}, {"name"}, {"describedObject", "kind"}, {"describedObject", "name"}, {"metric", "name"}} {
		if text := policy.Dig[string](source, part...); text != "" {
			key += "/" + text
		}
	}
	var terms []string
	selector := policy.Dig[policy.Spec](source, "metric", "selector")
	for label, value := range texts(selector["matchLabels"]) {
		terms = append(terms, label+"="+value)
	}
	for _, expression := range policy.Dig[[]any](selector, "matchExpressions") {
		terms = append(terms, expressionKey(expression))
	}
	slices.Sort(terms)
	if len(terms) > 0 {
		key += "{" + strings.Join(terms, ",") + "}"
	}
	return key
}

func expressionKey(expression any) string {
	var values []string
	for _, value := range policy.Dig[[]any](expression, "values") {
		values = append(values, policy.Dig[string](value))
	}
	slices.Sort(values)
	return policy.Dig[string](expression, "key") + " " + policy.Dig[string](expression, "operator") + " (" + strings.Join(values, ",") + ")"
}

var (
	defaultMetrics = []any{policy.Spec{"type": "Resource", "resource": policy.Spec{
		"name": "cpu", "target": policy.Spec{"type": "Utilization", "averageUtilization": 80.0},
	}}}
	percentPolicy   = policy.Spec{"type": "Percent", "value": 100.0, "periodSeconds": 15.0}
	defaultPolicies = map[string]any{
		"scaleUp":   []any{policy.Spec{"type": "Pods", "value": 4.0, "periodSeconds": 15.0}, percentPolicy},
		"scaleDown": []any{percentPolicy},
	}
)

// hpaDefault follows the server's defaulting. Two fields have no default: absent
// behavior scales otherwise than an empty one, and an absent scale-down window is
// whatever the controller's flag says.
func hpaDefault(path policy.Path) any {
	parent := path.Parent().Last()
	if parent == "matchLabels" || parent == annotationsField {
		return nil
	}
	switch path.Last() {
	case "minReplicas":
		return 1.0
	case "metrics":
		return defaultMetrics
	case "selectPolicy":
		return "Max"
	case "policies":
		return defaultPolicies[parent]
	case "stabilizationWindowSeconds":
		if parent == "scaleUp" {
			return 0.0
		}
	case "scaleUp", "scaleDown", "selector", "matchLabels", annotationsField:
		return policy.Spec{}
	case "matchExpressions", "values":
		return []any{}
	case "apiVersion":
		return ""
	}
	return nil
}

func sameHPAQuantity(path policy.Path, a, b string) bool {
	if parent := path.Parent().Last(); path.Last() == "tolerance" || parent == "target" && path.Last() != "type" {
		return sameQuantity(a, b)
	}
	return false
}

func turnsScaleDownOff(field policy.Field) bool {
	if field.Path.Is("behavior") {
		return policy.Dig[string](field.From, "scaleDown", "selectPolicy") == "Disabled"
	}
	return field.Path.String() == "behavior.scaleDown.selectPolicy" && field.From == "Disabled"
}

// relocateHPAEdit sends annotations to the metadata, one by one, since they share
// their map with others.
func relocateHPAEdit(edit policy.Edit) []policy.Edit {
	if edit.At[0] != annotationsField {
		return []policy.Edit{{Op: edit.Op, At: append([]string{"spec"}, edit.At...), Value: edit.Value}}
	}
	if len(edit.At) > 1 {
		return []policy.Edit{{Op: edit.Op, At: append([]string{"metadata"}, edit.At...), Value: edit.Value}}
	}
	var edits []policy.Edit
	added := policy.Dig[policy.Spec](edit.Value)
	for _, key := range slices.Sorted(maps.Keys(added)) {
		edits = append(edits, policy.Edit{Op: policy.Add, At: []string{"metadata", "annotations", key}, Value: added[key]})
	}
	return edits
}
