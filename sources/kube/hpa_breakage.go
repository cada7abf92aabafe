package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
)

// scalableKinds are all of Kubernetes' own kinds that have a Scale subresource.
var scalableKinds = []string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}

// ownKinds says where Kubernetes serves those of its kinds that HPAs refer to.
var ownKinds = map[string]schema.GroupVersion{
	"Deployment": {Group: "apps", Version: "v1"}, "StatefulSet": {Group: "apps", Version: "v1"},
	"ReplicaSet": {Group: "apps", Version: "v1"}, "DaemonSet": {Group: "apps", Version: "v1"},
	"Job": {Group: "batch", Version: "v1"}, "CronJob": {Group: "batch", Version: "v1"},
	"ReplicationController": {Version: "v1"}, "Service": {Version: "v1"}, "Pod": {Version: "v1"},
	"Ingress": {Group: "networking.k8s.io", Version: "v1"},
}

// namesKind reports whether a reference's kind finds another. The controller's
// mapper also knows each kind in lower case (client-go's NewDiscoveryRESTMapper).
func namesKind(written, kind string) bool { return written == kind || written == strings.ToLower(kind) }

// properKind spells one of Kubernetes' own kinds as it does, and any other as written.
func properKind(written string) string {
	for kind := range ownKinds {
		if namesKind(written, kind) {
			return kind
		}
	}
	return written
}

// flaw is a field, below some part of a spec, that the controller fails on. why
// continues a sentence that starts with the field's name.
type flaw struct {
	at  []string
	why string
}

func flawAt(field, format string, args ...any) []flaw {
	return []flaw{{strings.Split(field, "."), fmt.Sprintf(format, args...)}}
}

func hpaBreakages(spec policy.Spec) (breakages []policy.Breakage) {
	add := func(base policy.Path, flaws []flaw) {
		for _, f := range flaws {
			path := slices.Concat(base, policy.PathOf(f.at...))
			breakages = append(breakages, policy.Breakage{Path: path, Message: path.String() + " " + f.why})
		}
	}
	add(nil, scaleTargetFlaws(spec))
	for _, metric := range policy.Dig[[]any](spec, "metrics") {
		add(policy.PathOf("metrics").Item(metricKey(metric)), metricFlaws(metric))
	}
	return breakages
}

// warnOfBreakages says nothing of a document with faults, whose spec is incomplete.
func warnOfBreakages(spec policy.Spec, c policy.Checker) {
	if c.Failed() {
		return
	}
	for _, f := range scaleTargetFlaws(spec) {
		c.At(f.at...).Warn("%s", f.why)
	}
	for i, metric := range policy.Dig[[]any](spec, "metrics") {
		for _, f := range metricFlaws(metric) {
			c.At("metrics").Item(i).At(policy.LowerFirst(policy.Dig[string](metric, "type"))).At(f.at...).Warn("%s", f.why)
		}
	}
}

func scaleTargetFlaws(spec policy.Spec) []flaw {
	target, isOwn := readReference(spec["scaleTargetRef"])
	kind := properKind(target.Kind)
	if !isOwn || slices.Contains(scalableKinds, kind) {
		return referenceFlaws(spec, "scaleTargetRef")
	}
	return flawAt("scaleTargetRef.kind", "is %s, which the controller cannot scale in %s%s", target.Kind, target.APIVersion, policy.Suggest(kind, scalableKinds))
}

// readReference also reports whether the group is one that no custom resource can
// have, since theirs need a dot.
func readReference(tree any) (reference objectReference, isOwn bool) {
	reference = referenceIn(tree)
	return reference, !strings.Contains(reference.group(), ".")
}

func (r objectReference) group() string {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).Group
}

// referenceFlaws leaves the version alone: the controller looks up only group and kind.
func referenceFlaws(parent policy.Spec, field string) []flaw {
	reference, isOwn := readReference(parent[field])
	kind := properKind(reference.Kind)
	switch home, known := ownKinds[kind]; {
	case !isOwn || !known:
		return nil
	case reference.group() != home.Group:
		written := policy.Show(policy.Dig[any](parent, field, "apiVersion"))
		return flawAt(field+".apiVersion", "is %s, where the controller finds no %s; write %s", written, kind, home)
	case len(validation.IsDNS1123Subdomain(reference.Name)) > 0:
		return flawAt(field+".name", "is %q, which no %s can be named, so the controller finds none; use lower-case letters, digits, hyphens and dots", reference.Name, kind)
	}
	return nil
}

// metricFlaws looks below the metric's source. One metric that fails stops all
// scaling down.
func metricFlaws(metric any) (flaws []flaw) {
	sourceType := policy.Dig[string](metric, "type")
	source := policy.Dig[policy.Spec](metric, policy.LowerFirst(sourceType))
	if name := policy.Dig[string](source, "name"); name != "" && name != "cpu" && name != "memory" {
		flaws = flawAt("name", "is %q, which the metrics API does not report, so the controller fails on it; use cpu or memory", name)
	}
	if selector := policy.Dig[policy.Spec](source, "metric", "selector"); selector != nil {
		if complaint := selectorComplaint(policy.As[metav1.LabelSelector](selector)); complaint != "" {
			flaws = append(flaws, flawAt("metric.selector", "is not a valid label selector, so the controller fails on it: %s", complaint)...)
		}
	}
	if sourceType == "Object" {
		flaws = append(flaws, referenceFlaws(source, "describedObject")...)
		targetType := policy.Dig[string](source, "target", "type")
		if policy.Dig[any](source, "target", policy.LowerFirst(targetType)) == nil {
			flaws = append(flaws, flawAt("target.type", "is %s, which the controller fails on; name the field that the target sets", targetType)...)
		}
	}
	return flaws
}

// selectorComplaint parses a selector as the controller does. Of several bad labels
// it always names the same, so that a hold's message stays as it is.
func selectorComplaint(selector metav1.LabelSelector) string {
	var terms []metav1.LabelSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	_, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: append(terms, selector.MatchExpressions...)})
	if err == nil {
		return ""
	}
	complaint, _, _ := strings.Cut(err.Error(), " (e.g.")
	return complaint
}
