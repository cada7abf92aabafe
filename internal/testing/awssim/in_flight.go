package awssim

import (
	"net/http"
	"slices"
)

// startWrite notes a write to a scalable target as in flight, unless an earlier
// one still is. That one counts against its own access key, and against others
// only while it hangs, so that an OnRequest hook can make an outside edit.
func (s *Server) startWrite(c *call) {
	if c.target == (targetKey{}) {
		return
	}
	c.overlaps = slices.ContainsFunc(s.inFlight, func(earlier *call) bool {
		same := earlier.Account == c.Account && earlier.Region == c.Region && earlier.target == c.target
		return same && (earlier.AccessKey == c.AccessKey || earlier.fault == Hang)
	})
	if !c.overlaps {
		s.inFlight = append(s.inFlight, c)
	}
}

func (s *Server) endWrite(c *call) {
	s.inFlight = slices.DeleteFunc(s.inFlight, func(other *call) bool { return other == c })
}

func (c *call) overlapError() *apiError {
	if c.overlaps {
		return concurrentUpdate()
	}
	return nil
}

func concurrentUpdate() *apiError {
	return &apiError{
		http.StatusInternalServerError, "ConcurrentUpdateException", "You already have a pending update to an Auto Scaling resource.",
	}
}
