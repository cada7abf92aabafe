package gcpsim

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

// Identity is who holds a token, as operations and the audit log show it. Empty
// fields are left out of both.
type Identity struct {
	Email string
	// Subject is the principalSubject, which federated callers have.
	Subject string
	// ImpersonatedBy is the email of whoever acts as this service account.
	ImpersonatedBy string
}

// AddIdentity says who holds a token. Any other token belongs to
// TOKEN@shop-prod.iam.gserviceaccount.com.
func (s *Server) AddIdentity(token string, id Identity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.identities[token] = id
}

// Deny takes permissions away from a token, in every project. Calls that need
// one are refused, and testIamPermissions leaves it out.
func (s *Server) Deny(token string, permissions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denied[token] = append(s.denied[token], permissions...)
}

// AllowAll takes back every [Server.Deny].
func (s *Server) AllowAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.denied)
}

func (s *Server) identity(token string) Identity {
	if id, ok := s.identities[token]; ok {
		return id
	}
	return Identity{Email: token + "@" + DefaultProject + ".iam.gserviceaccount.com"}
}

func (s *Server) allows(token, permission string) bool {
	return !slices.Contains(s.denied[token], permission)
}

func (c *call) forbidden(permission string) *apiError {
	resource := "projects/" + c.Project
	if c.Name != "" {
		resource = c.ref().path(c.collection)
	}
	return &apiError{http.StatusForbidden, "forbidden", fmt.Sprintf("Required '%s' permission for '%s'", permission, resource)}
}

var permissionPattern = regexp.MustCompile(`^[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+$`)

func (s *Server) testPermissions(c *call) (object, *apiError) {
	var granted []string
	for _, item := range member[[]any](c.body, "permissions") {
		permission, _ := item.(string)
		if !permissionPattern.MatchString(permission) {
			return nil, invalid("permissions", permission, "Must be service.resource.verb, with no wildcard.")
		}
		if s.allows(c.Token, permission) {
			granted = append(granted, permission)
		}
	}
	if granted == nil {
		return object{}, nil
	}
	return object{"permissions": granted}, nil
}
