package azuresim

import (
	"cmp"
	"net/http"
	"strings"
)

// SetUnregistered makes calls answer 409 MissingSubscriptionRegistration, except
// those on permissions and on providers. Registering any provider ends it.
func (s *Server) SetUnregistered(unregistered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unregistered = unregistered
}

func (c *call) checkRegistration() *apiError {
	if !c.server.unregistered || c.route.worksUnregistered {
		return nil
	}
	namespace, _, _ := strings.Cut(cmp.Or(c.resource.kind, settingType), "/")
	return armError(http.StatusConflict, "MissingSubscriptionRegistration",
		"The subscription is not registered to use namespace '%s'.", namespace)
}

func (c *call) getProvider() (reply, *apiError) {
	state := "Registered"
	if c.server.unregistered {
		state = "NotRegistered"
	}
	return success(object{"id": c.scope() + "/providers/" + c.Name, "namespace": c.Name, "registrationState": state}), nil
}

func (c *call) registerProvider() (reply, *apiError) {
	c.server.unregistered, c.Applied = false, true
	return c.getProvider()
}
