package azuresim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Identity is how the Activity Log shows a principal.
type Identity struct {
	// Caller is an e-mail address for a user, or an object ID for a service
	// principal. It defaults to the token followed by "@example.com".
	Caller string
	// Name and AppID are the claims name and appid, left out if empty.
	Name, AppID string
}

// AddIdentity says whom a bearer token stands for.
func (s *Server) AddIdentity(token string, id Identity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.identities[token] = id
}

func (c *call) identity() Identity {
	id := c.server.identities[c.Token]
	id.Caller = cmp.Or(id.Caller, c.Token+"@example.com")
	return id
}

// role is a principal's permissions. The zero value allows everything.
type role struct {
	notActions []string
	confined   bool
	groups     []string
}

// Deny takes actions from a principal, in addition to those already denied. They
// match without regard to case, and * stands for any text.
func (s *Server) Deny(token string, actions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.roles[token]
	r.notActions = append(r.notActions, actions...)
	s.roles[token] = r
}

// Confine gives a principal its role on these resource groups only. Calls on
// another group or on the subscription are refused, except a query of the
// Activity Log whose filter stays inside one of the groups.
func (s *Server) Confine(token string, resourceGroups ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.roles[token]
	r.confined, r.groups = true, slices.Clone(resourceGroups)
	s.roles[token] = r
}

// AllowAll undoes every [Server.Deny] and [Server.Confine].
func (s *Server) AllowAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.roles)
}

// covers reports whether the role is assigned on a group, or on the subscription
// if the group is empty.
func (r role) covers(group string) bool {
	return !r.confined || slices.ContainsFunc(r.groups, func(g string) bool { return strings.EqualFold(g, group) })
}

func (r role) allows(action, group string) bool {
	return r.covers(group) && !slices.ContainsFunc(r.notActions, func(pattern string) bool {
		return regexp.MustCompile(`(?i)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`).MatchString(action)
	})
}

func (c *call) authenticate() *apiError {
	if c.Token == "" {
		return armError(http.StatusUnauthorized, "AuthenticationFailed", "The 'Authorization' header has no bearer token.")
	}
	return nil
}

func (c *call) authorize() *apiError {
	r, group := c.server.roles[c.Token], c.ResourceGroup
	if c.Operation == "log.list" {
		filter, _ := parseFilter(c.Query.Get("$filter")) // a bad one is refused later
		group = filter.group()
	}
	for _, action := range c.Actions {
		if !r.allows(action, group) {
			return c.denied(action)
		}
	}
	for _, action := range c.LinkedActions {
		if target, _ := c.linkedTarget(); !r.allows(action, target.group) {
			return armError(http.StatusForbidden, "LinkedAuthorizationFailed",
				"The client '%s' has permission to perform action '%s' on scope '%s'; "+
					"however, it does not have permission to perform action '%s' on the linked scope '%s'.",
				c.identity().Caller, c.Actions[0], c.scope(), action, target)
		}
	}
	return nil
}

func (c *call) denied(action string) *apiError {
	return armError(http.StatusForbidden, "AuthorizationFailed",
		"The client '%s' does not have authorization to perform action '%s' over scope '%s' or the scope is invalid.",
		c.identity().Caller, action, c.scope())
}

func (c *call) scope() string {
	switch {
	case c.resource.kind != "":
		return c.resource.String()
	case c.ResourceGroup != "":
		return "/subscriptions/" + c.Subscription + "/resourceGroups/" + c.ResourceGroup
	default:
		return "/subscriptions/" + c.Subscription
	}
}

// listPermissions answers with an entry for each role at the scope: one or none.
func (c *call) listPermissions() (reply, *apiError) {
	entries := []object{}
	if r := c.server.roles[c.Token]; r.covers(c.ResourceGroup) {
		entries = append(entries, object{
			"actions": []string{"*"}, "notActions": append([]string{}, r.notActions...),
			"dataActions": []string{}, "notDataActions": []string{},
		})
	}
	return success(object{"value": entries}), nil
}
