package gcpsim

import "encoding/json"

// Contrary makes the simulator do the opposite of what scalesync relies on Google Cloud to do. It
// is there to show that the self-test's probes can fail.
type Contrary struct {
	// PatchResetsCoolDown has a patch that omits coolDownPeriodSec set it to its default.
	PatchResetsCoolDown bool
	// IgnoresNullSchedules makes a patch keep a schedule that is null.
	IgnoresNullSchedules bool
	// AppendsMetrics has a patch add its custom metrics to those stored.
	AppendsMetrics bool
	// DropsDescription stores no description.
	DropsDescription bool
	// TracksHalfCPU gives a policy with no signal a CPU target of 0.5.
	TracksHalfCPU bool
	// RepeatsRequests starts a new operation for a request ID that it has seen.
	RepeatsRequests bool
	// HidesRequestIDs finds no operation by its request ID.
	HidesRequestIDs bool
	// LogsOtherOperation names an operation in the audit log as the caller never saw it.
	LogsOtherOperation bool
}

// SetContrary replaces all the switches, from now on.
func (s *Server) SetContrary(c Contrary) {
	s.lock()
	defer s.mu.Unlock()
	s.contrary = c
}

// reinterpret changes a write as sent into the write as the server reads it. stored is what a
// patch is laid over, and is empty for any other write.
func (c Contrary) reinterpret(sent, stored object) {
	policy := member[object](sent, policyField)
	if c.PatchResetsCoolDown {
		delete(member[object](stored, policyField), "coolDownPeriodSec")
	}
	for name, schedule := range member[object](policy, schedules) {
		if c.IgnoresNullSchedules && schedule == nil {
			delete(member[object](policy, schedules), name)
		}
	}
	if c.AppendsMetrics && policy[customSignals] != nil {
		policy[customSignals] = append(member[[]any](stored, policyField, customSignals), member[[]any](policy, customSignals)...)
	}
	if c.DropsDescription {
		delete(sent, "description")
	}
	if c.TracksHalfCPU && len(stored) == 0 && policy[loadSignal] == nil && policy[customSignals] == nil && policy[schedules] == nil {
		setDefault(policy, cpuSignal, object{"utilizationTarget": json.Number("0.5")})
	}
}
