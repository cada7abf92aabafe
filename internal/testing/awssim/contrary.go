package awssim

// Contrary makes the simulator do the opposite of what scalesync relies on AWS to do. It is there
// to show that the self-test's probes can fail.
type Contrary struct {
	// MergesPolicies, MergesSchedules and MergesAlarms keep what a Put omits.
	MergesPolicies, MergesSchedules, MergesAlarms bool
	// RenewsPolicyARN gives a group's policy a new ARN at each Put.
	RenewsPolicyARN bool
	// FillsWarmup stores a step policy that has no warmup with 300 seconds.
	FillsWarmup bool
	// ResetsCooldown has an update of a group set the default cooldown that it omits to 300.
	ResetsCooldown bool
	// KeepsWarmup has an update of a group pass over a default warmup of -1.
	KeepsWarmup bool
	// RenamesNotFound refuses a write to a missing group with another code and message.
	RenamesNotFound bool
	// ResetsSuspension has a registration with no SuspendedState clear the flags.
	ResetsSuspension bool
	// KeepsActionTimes keeps the StartTime and EndTime that a Put of an application action omits.
	KeepsActionTimes bool
	// DropsAlarmTags has a Put of an alarm remove its tags.
	DropsAlarmTags bool
	// LogsOtherRequestID gives CloudTrail's record of a write an ID that the caller never saw.
	LogsOtherRequestID bool
}

// SetContrary replaces all the switches, from now on.
func (s *Server) SetContrary(c Contrary) {
	s.lock()
	defer s.mu.Unlock()
	s.contrary = c
}
