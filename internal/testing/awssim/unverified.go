package awssim

// Unverified chooses between behaviours where it is not known what AWS does, so
// that a client can be tested both ways.
type Unverified struct {
	// MergesPolicyMembers keeps a member that an update omits from an application
	// policy's configuration. Otherwise the configuration is replaced whole.
	MergesPolicyMembers bool
	// KeepsActionBound keeps a bound that an update omits from ScalableTargetAction.
	KeepsActionBound bool
	// ResetsOmittedFlags clears the flags that a given SuspendedState omits. A
	// call with no SuspendedState keeps them all either way.
	ResetsOmittedFlags bool
	// DropsSpentActions removes an application action once its at() or EndTime
	// has passed.
	DropsSpentActions bool
	// RefusesPastTimes refuses an application action whose at(), StartTime or
	// EndTime is in the past.
	RefusesPastTimes bool
	// DesiredSizeLags keeps a node group's desiredSize from following its Auto
	// Scaling group.
	DesiredSizeLags bool
}

// SetUnverified replaces all the choices, from now on.
func (s *Server) SetUnverified(u Unverified) {
	s.lock()
	defer s.mu.Unlock()
	s.unverified = u
}
