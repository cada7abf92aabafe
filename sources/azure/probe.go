package azure

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// Probe implements policy.Provider. It lists, reads each declared target that can be counted,
// and asks Azure which actions the principal has for the rest.
func (s *session) Probe(ctx context.Context, needs policy.Needs) (findings []policy.Finding) {
	c := s.client.Load()
	for _, group := range s.groups() {
		findings = append(findings, finding(settingType+"/read", group, c.listSettings(ctx, group, poll.Listing{})))
	}
	asked := map[string][]grant{}
	for _, need := range actionsFor(needs) {
		scope := "/subscriptions/" + cmp.Or(need.subscription, c.subscription) + "/resourceGroups/" + need.group
		grants, known := asked[scope]
		if !known {
			var err error
			r := newRequest("permissions.list", http.MethodGet, scope+"/providers/Microsoft.Authorization/permissions", "2022-04-01")
			if grants, err = list[grant](ctx, c, r); err != nil {
				return append(findings, finding("Microsoft.Authorization/permissions/read", need.group, err))
			}
			asked[scope] = grants
		}
		var err error
		if !slices.ContainsFunc(grants, func(g grant) bool { return g.allows(need.action) }) {
			err = policy.ErrForbidden
		}
		found := finding(need.action, need.group, err)
		found.Optional = need.optional
		findings = append(findings, found)
	}
	_, err := s.Calls(ctx, time.Now().Add(-time.Minute), time.Now())
	trail := finding("Microsoft.Insights/eventtypes/values/read", "", err)
	trail.Optional = true
	return append(findings, trail)
}

// need is an action in a resource group.
type need struct {
	// subscription is "" for our own.
	subscription, group, action string
	optional                    bool
}

// actionsFor returns each need once. Azure probably checks that the writer of a setting may
// write its target too, so a lack of that is a warning.
func actionsFor(needs policy.Needs) (all []need) {
	add := func(n need) {
		if !slices.Contains(all, n) {
			all = append(all, n)
		}
	}
	for i, ref := range needs.Refs {
		if needs.Write {
			add(need{group: ref.Scope, action: settingType + "/write"})
		}
		if needs.Write && needs.Prune {
			add(need{group: ref.Scope, action: settingType + "/delete"})
		}
		id := policy.Dig[string](needs.Specs[i], targetField)
		parts := resourceID.FindStringSubmatch(id)
		if parts == nil || parts[4] != "" {
			continue
		}
		onTarget := need{subscription: strings.Split(id, "/")[2], group: strings.ToLower(parts[1])}
		onTarget.action = countedType(id) + "/read"
		if countedType(id) != "" {
			add(onTarget)
		}
		onTarget.action, onTarget.optional = cmp.Or(countedType(id), parts[2])+"/write", true
		if needs.Write {
			add(onTarget)
		}
	}
	return all
}

// grant is what one role assignment allows.
type grant struct{ Actions, NotActions []string }

func (g grant) allows(action string) bool {
	matches := func(pattern string) bool {
		return regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(action)
	}
	return slices.ContainsFunc(g.Actions, matches) && !slices.ContainsFunc(g.NotActions, matches)
}

// finding is for an action in a resource group, or for "" in the subscription.
func finding(action, group string, err error) policy.Finding {
	found, place := policy.Finding{What: action, Err: err}, "the subscription"
	if group != "" {
		found.What, place = action+" in "+group, "the resource group "+group
	}
	if errors.Is(err, policy.ErrForbidden) {
		found.Mend = "assign the principal a role with " + action + " on " + place
	}
	return found
}
