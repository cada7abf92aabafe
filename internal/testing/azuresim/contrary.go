package azuresim

import (
	"slices"
	"time"
)

// Contrary makes the simulator do the opposite of what scalesync relies on Azure to do. It is
// there to show that the self-test's probes can fail.
type Contrary struct {
	// KeepsOmitted has a PUT keep the predictive policy that it omits.
	KeepsOmitted bool
	// DropsTags has a PUT store no tags.
	DropsTags bool
	// ReversesProfiles stores the profiles last first.
	ReversesProfiles bool
	// ShiftsFixedDates moves a fixed date an hour back, as a conversion from Berlin's time would.
	ShiftsFixedDates bool
	// SharesTargets lets a target have more than one setting.
	SharesTargets bool
	// RenamesNotFound answers a read of a missing setting with another code.
	RenamesNotFound bool
	// LogsOtherRequestID leaves the client's request ID out of the Activity Log.
	LogsOtherRequestID bool
}

// SetContrary replaces all the switches, from now on.
func (s *Server) SetContrary(c Contrary) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contrary = c
}

// reinterpret changes a valid setting as sent into the setting as the server reads it.
func (c Contrary) reinterpret(body, old object) {
	const predictive = "predictiveAutoscalePolicy"
	properties := child(body, "properties")
	if c.KeepsOmitted {
		fill(properties, object{predictive: child(old, "properties")[predictive]})
	}
	if c.DropsTags {
		delete(body, "tags")
	}
	if profiles, _ := properties["profiles"].([]any); c.ReversesProfiles {
		slices.Reverse(profiles)
	}
	for _, profile := range children(properties, "profiles") {
		if c.ShiftsFixedDates {
			rewrite(child(profile, "fixedDate"), "start", func(s string) string {
				t, _ := parseTime(s)
				return t.Add(-time.Hour).Format(time.RFC3339)
			})
		}
	}
}
