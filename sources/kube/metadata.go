package kube

import (
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	lastAppliedKey  = "kubectl.kubernetes.io/last-applied-configuration"
	roundTripPrefix = "autoscaling.alpha.kubernetes.io/"
)

// declare checks a document's metadata, and starts its declaration.
func declare(kind *policy.Kind, document policy.Spec, c policy.Checker) *policy.Declaration {
	c = c.At("metadata")
	metadata := policy.Dig[policy.Spec](document, "metadata")
	ref := policy.Ref{Kind: kind.Name, Scope: policy.Dig[string](metadata, "namespace"), Name: policy.Dig[string](metadata, "name")}
	if c.At("name").Require(ref.Name != "") {
		checkSyntax(c.At("name"), ref.Name, validation.IsDNS1123Subdomain(ref.Name))
	}
	if kind.Unscoped { // Kustomize gives a namespace to kinds that it does not know, and the server ignores it
		ref.Scope = ""
	} else if ref.Scope != "" {
		checkSyntax(c.At("namespace"), ref.Scope, validation.IsDNS1123Label(ref.Scope))
	}
	if len(policy.Dig[[]any](metadata, "ownerReferences")) > 0 {
		c.At("ownerReferences").Warn("are not set at creation; remove them, or leave the object to its owner")
	}

	labels, annotations := texts(metadata["labels"]), texts(metadata["annotations"])
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		checkSyntax(c.At("labels", key), key, validation.IsQualifiedName(key))
		checkSyntax(c.At("labels", key), labels[key], validation.IsValidLabelValue(labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		checkSyntax(c.At("annotations", key), key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	if err := apivalidation.ValidateAnnotationsSize(annotations); err != nil {
		c.At("annotations").Fault("are too long: %v", err)
	}
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !isCreationAnnotation(key) })
	return &policy.Declaration{Ref: ref, Labels: labels, Annotations: annotations}
}

// isCreationAnnotation is false for what a dump picks up, and for what is spec.
func isCreationAnnotation(key string) bool {
	return key != lastAppliedKey && key != policy.PauseUntilKey && key != policy.PauseReasonKey &&
		!strings.HasPrefix(key, roundTripPrefix) && !isMetricConfig(key)
}

// isOperatorMark is true of the labels and annotations that hold an operator's state, or ours.
func isOperatorMark(key string) bool {
	return isKEDAPause(key) || key == handedOverKey || key == "scaledobject.keda.sh/name" || strings.HasPrefix(key, "karpenter.sh/nodepool-hash")
}

// exportMarks gives a document the labels and annotations that an object which is
// created again would need, beside some annotations of its spec.
func exportMarks(o *object, metadata, ofSpec policy.Spec) {
	annotations, labels := policy.Spec{}, policy.Spec{}
	maps.Copy(annotations, ofSpec)
	for key, value := range o.Annotations {
		if isCreationAnnotation(key) && deployToolOf(key, value) == "" && !isOperatorMark(key) {
			annotations[key] = value
		}
	}
	for key, value := range o.Labels {
		if deployToolOf(key, value) == "" && !isOperatorMark(key) {
			labels[key] = value
		}
	}
	for name, marks := range map[string]policy.Spec{"annotations": annotations, "labels": labels} {
		if len(marks) > 0 {
			metadata[name] = marks
		}
	}
}
