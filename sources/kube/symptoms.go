package kube

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scalesync/scalesync/internal/policy"
)

// condition is one of an object's status conditions.
type condition struct{ Type, Status, Reason, Message string }

// credentialInText finds, anywhere in a sentence, what secretValue looks for at the start of
// a value or under a key.
var credentialInText = regexp.MustCompile(`(?i)\S[:/]\S*@\S|\b(authorization|password|passwd|pwd|secret|token|api[_-]?key)["']?\s*[:=]\s*\S|\bbasic\s+[\w+/]{8,}`)

// because quotes the condition after a sentence of ours. A scaler's error may repeat
// its connection string, so a message that seems to hold a secret is left out.
func (c condition) because(reason policy.Reason, sentence string) policy.Symptom {
	if c.Message == "" || seemsToHoldSecret(c.Message) || credentialInText.MatchString(c.Message) {
		return reason.Because("%s (%s).", sentence, cmp.Or(c.Reason, c.Type))
	}
	return reason.Because("%s: %s.", sentence, strings.TrimSuffix(c.Message, "."))
}

// workloadName words a scaleTargetRef, with its API group unless that is the kind's usual one.
func workloadName(target objectReference) string {
	home, known := ownKinds[properKind(target.Kind)]
	if namesKind(target.Kind, "Rollout") {
		home, known = rolloutVersion, true
	}
	switch name, group := workloadKey(target.Kind, target.Name), target.group(); {
	case known && group == home.Group:
		return name
	case group == "":
		return name + " in the core API group"
	default:
		return name + " in the API group " + group
	}
}

func hpaSymptoms(hpa *autoscalingv2.HorizontalPodAutoscaler) (symptoms []policy.Symptom) {
	for _, reported := range hpa.Status.Conditions {
		c := condition{string(reported.Type), string(reported.Status), reported.Reason, reported.Message}
		switch {
		case c.Status != "False", reported.Type != autoscalingv2.AbleToScale && reported.Type != autoscalingv2.ScalingActive:
		case c.Reason == "FailedGetScale":
			// The controller got no further, so its other conditions are old.
			target := referenceIn(policy.SpecOf(hpa.Spec.ScaleTargetRef))
			return []policy.Symptom{c.because(policy.NoTarget, "The controller cannot read "+workloadName(target))}
		case c.Reason == "ScalingDisabled":
			// KEDA scales to zero and back by itself.
			if owner := metav1.GetControllerOfNoCopy(hpa); owner == nil || owner.APIVersion != kedaVersion.String() {
				symptoms = append(symptoms, policy.Suspended.Because("Its workload was scaled to 0 replicas, and an HPA does not scale up from there."))
			}
		case strings.Contains(c.Reason, "Metric"):
			symptoms = append(symptoms, c.because(policy.NoMetrics, "The controller gets no metrics"))
		default:
			symptoms = append(symptoms, c.because(policy.Broken, "The controller cannot scale"))
		}
	}
	return symptoms
}

func hpaSpecSymptoms(spec policy.Spec, _ time.Time) []policy.Symptom {
	return disabledScaleUp(spec["behavior"], spec["minReplicas"], spec["maxReplicas"])
}

func scaledObjectSpecSymptoms(spec policy.Spec, _ time.Time) []policy.Symptom {
	return disabledScaleUp(policy.Dig[any](spec, "advanced", hpaConfig, "behavior"), spec["minReplicaCount"], spec["maxReplicaCount"])
}

// disabledScaleUp counts from one replica, as KEDA starts the first by itself. An absent
// maximum is KEDA's default, which leaves room.
func disabledScaleUp(behavior, least, most any) []policy.Symptom {
	isFixed := most != nil && max(policy.Dig[float64](least), 1) >= policy.Dig[float64](most)
	if isFixed || policy.Dig[string](behavior, "scaleUp", "selectPolicy") != string(autoscalingv2.DisabledPolicySelect) {
		return nil
	}
	return []policy.Symptom{policy.Suspended.Because("Its behavior has scaleUp.selectPolicy set to Disabled, so it cannot scale out.")}
}

// symptoms reads a custom autoscaler's pause annotations and its conditions.
func (c *customKind) symptoms(annotations map[string]string, status policy.Spec, secrets map[string]string) (symptoms []policy.Symptom) {
	for _, pause := range kedaPauses {
		if key := kedaPausePrefix + pause.suffix; c.version == kedaVersion && pausesKEDA(annotations, pause.suffix) {
			symptoms = append(symptoms, policy.Suspended.Because("KEDA has paused %s, as the annotation %s is %q.", pause.stops, key, annotations[key]))
		}
	}
	for _, item := range policy.Dig[[]any](status, "conditions") {
		text := func(name string) string { return policy.Dig[string](item, name) }
		message := policy.Redact(errors.New(text("message")), text("message"), maps.Values(secrets)).Error()
		symptom, found := c.symptomOf(condition{text("type"), text("status"), text("reason"), message})
		if found && !slices.ContainsFunc(symptoms, func(other policy.Symptom) bool { return other.Reason == symptom.Reason }) {
			symptoms = append(symptoms, symptom)
		}
	}
	return symptoms
}

func kedaSymptom(c condition) (symptom policy.Symptom, found bool) {
	switch {
	case c.Type == "Fallback" && c.Status == "True":
		return c.because(policy.NoMetrics, "A trigger keeps failing, so KEDA uses the fallback"), true
	case c.Type != "Ready" || c.Status == "True":
	case strings.HasSuffix(c.Reason, "TriggerError"): // PartialTriggerError has the status Unknown
		return c.because(policy.NoMetrics, "KEDA cannot read a trigger"), true
	case c.Status != "False":
	case strings.Contains(c.Message, "scaleTargetRef"): // every failed check has the same reason
		return c.because(policy.NoTarget, "KEDA cannot find its workload"), true
	default:
		return c.because(policy.Broken, "KEDA is not ready to scale it"), true
	}
	return symptom, false
}

func vpaSymptom(c condition) (symptom policy.Symptom, found bool) {
	switch c.Type + "=" + c.Status {
	case "NoPodsMatched=True":
		return c.because(policy.NoTarget, "It matches no pods"), true
	case "ConfigUnsupported=True":
		return c.because(policy.Broken, "VPA cannot use it"), true
	case "RecommendationProvided=False":
		return c.because(policy.NoMetrics, "VPA has no recommendation"), c.Reason != "NoPodsMatched"
	}
	return symptom, false
}

func nodePoolSymptom(c condition) (symptom policy.Symptom, found bool) {
	return c.because(policy.Broken, "Karpenter launches no nodes from it"), c.Type == "Ready" && c.Status == "False"
}
