package gcpsim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

const (
	policyField = "autoscalingPolicy"
	policyPath  = "resource." + policyField

	cpuSignal     = "cpuUtilization"
	loadSignal    = "loadBalancingUtilization"
	customSignals = "customMetricUtilizations"
	schedules     = "scalingSchedules"

	maxSchedules = 128
	// Google's rule for an absent minimum is unpublished. This is a value that a
	// client is unlikely to assume.
	chosenMinimum = 2
)

// checkPolicy applies the rules that span fields to the outcome of a write.
func checkPolicy(policy object) *apiError {
	if err := requireMembers(policyPath, policy, "maxNumReplicas"); err != nil {
		return err
	}
	if high := integer(policy, "maxNumReplicas"); high < integer(policy, "minNumReplicas") {
		return invalid(policyPath+".maxNumReplicas", high, "Must not be less than minNumReplicas.")
	}
	for i, metric := range elements(policy, customSignals) {
		if err := checkMetric(fmt.Sprintf("%s.%s[%d]", policyPath, customSignals, i), metric); err != nil {
			return err
		}
	}
	if control := member[object](policy, "scaleInControl"); control != nil {
		const path = policyPath + ".scaleInControl.maxScaledInReplicas"
		if len(control) == 0 {
			return required(path)
		}
		if limit := member[object](control, "maxScaledInReplicas"); limit != nil {
			if err := requireOne(path, limit, "fixed", "percent"); err != nil {
				return err
			}
		}
	}
	return checkSchedules(member[object](policy, schedules))
}

func checkMetric(path string, metric object) *apiError {
	if member[string](metric, "metric") == "" {
		return required(path + ".metric")
	}
	return requireOne(path, metric, "utilizationTarget", "singleInstanceAssignment")
}

func checkSchedules(all object) *apiError {
	const path = policyPath + "." + schedules
	if len(all) > maxSchedules {
		return invalid(path, len(all), fmt.Sprintf("At most %d schedules are allowed.", maxSchedules))
	}
	for _, name := range sortedKeys(all) {
		if err := requireMembers(path+"."+name, member[object](all, name), "schedule", "durationSec", "minRequiredReplicas"); err != nil {
			return err
		}
	}
	return nil
}

func requireMembers(path string, o object, names ...string) *apiError {
	for _, name := range names {
		if o[name] == nil {
			return required(path + "." + name)
		}
	}
	return nil
}

func requireOne(path string, o object, a, b string) *apiError {
	if (o[a] == nil) == (o[b] == nil) {
		return invalid(path, string(encode(o)), fmt.Sprintf("Exactly one of %s and %s must be set.", a, b))
	}
	return nil
}

// reinterpret changes a policy as sent into the policy as the server reads it.
func (u Unverified) reinterpret(sent object) {
	for _, signal := range []string{cpuSignal, loadSignal} {
		if u.IgnoresNullSignals && sent[signal] == nil {
			delete(sent, signal)
		}
	}
	if u.ReversesMetrics {
		slices.Reverse(member[[]any](sent, customSignals))
	}
	if u.EchoesOnlyUp && member[string](sent, "mode") == "ONLY_SCALE_OUT" {
		sent["mode"] = "ONLY_UP"
	}
}

// fillDefaults adds what the server stores without being sent it.
func (u Unverified) fillDefaults(policy object) {
	if len(elements(policy, customSignals)) == 0 {
		delete(policy, customSignals)
	}
	if len(member[object](policy, schedules)) == 0 {
		delete(policy, schedules)
	}
	if policy[loadSignal] == nil && policy[customSignals] == nil && (policy[schedules] == nil || u.SchedulesGainCPU) {
		setDefault(policy, cpuSignal, object{})
	}
	setDefault(policy, "minNumReplicas", json.Number(strconv.Itoa(min(chosenMinimum, integer(policy, "maxNumReplicas")))))
	setDefault(policy, "coolDownPeriodSec", 60)
	setDefault(member[object](policy, cpuSignal), "utilizationTarget", 0.6)
	setDefault(member[object](policy, loadSignal), "utilizationTarget", 0.8)
	if !u.EchoesDefaults {
		return
	}
	setDefault(policy, "mode", "ON")
	setDefault(policy, "stabilizationPeriodSec", 600)
	setDefault(member[object](policy, cpuSignal), "predictiveMethod", "NONE")
	for _, metric := range elements(policy, customSignals) {
		setDefault(metric, "filter", "resource.type = gce_instance")
	}
	for name := range member[object](policy, schedules) {
		setDefault(member[object](policy, schedules, name), "timeZone", "UTC")
		setDefault(member[object](policy, schedules, name), "disabled", false)
	}
}

// withinBounds returns the size nearest to the given one that the policy allows.
func withinBounds(policy object, size int) int {
	return min(max(size, integer(policy, "minNumReplicas")), integer(policy, "maxNumReplicas"))
}
