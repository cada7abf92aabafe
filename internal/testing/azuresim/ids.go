package azuresim

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const (
	settingType  = "Microsoft.Insights/autoscaleSettings"
	scaleSetType = "Microsoft.Compute/virtualMachineScaleSets"
	planType     = "Microsoft.Web/serverfarms"
)

// SettingID returns the ID of an autoscale setting in [DefaultSubscription].
func SettingID(group, name string) string {
	return resourceID{DefaultSubscription, group, settingType, name}.settingID()
}

// ScaleSetID returns the ID of a scale set in [DefaultSubscription].
func ScaleSetID(group, name string) string {
	return resourceID{DefaultSubscription, group, scaleSetType, name}.String()
}

// PlanID returns the ID of an App Service plan in [DefaultSubscription].
func PlanID(group, name string) string {
	return resourceID{DefaultSubscription, group, planType, name}.String()
}

// resourceID names a resource. A child's kind and name each have a segment for
// every level, as in "Microsoft.AppPlatform/Spring/apps" and "service/app".
type resourceID struct{ subscription, group, kind, name string }

var idPattern = regexp.MustCompile(`(?i)^/subscriptions/([^/]+)/resourceGroups/([^/]+)/providers/([^/]+)((?:/[^/]+/[^/]+)+)$`)

func parseID(id string) (resourceID, bool) {
	m := idPattern.FindStringSubmatch(id)
	if m == nil {
		return resourceID{}, false
	}
	kinds, names := []string{m[3]}, []string(nil)
	segments := strings.Split(m[4][1:], "/")
	for i := 0; i < len(segments); i += 2 {
		kinds, names = append(kinds, segments[i]), append(names, segments[i+1])
	}
	return resourceID{m[1], m[2], strings.Join(kinds, "/"), strings.Join(names, "/")}, true
}

func mustParseID(id string) resourceID {
	parsed, ok := parseID(id)
	if !ok {
		panic(fmt.Sprintf("azuresim: %q is not a resource ID", id))
	}
	return parsed
}

// String spells the ID of a resource that is not a child.
func (id resourceID) String() string {
	return "/subscriptions/" + id.subscription + "/resourceGroups/" + id.group + "/providers/" + id.kind + "/" + id.name
}

// settingID spells the ID as the autoscale service does.
func (id resourceID) settingID() string {
	id.kind = strings.ToLower(settingType)
	return id.String()
}

func (id resourceID) key() string { return strings.ToLower(id.String()) }

// groupKey is in lower case. With no subscription, it stands for all of them.
type groupKey struct{ subscription, name string }

func (id resourceID) groupKey() groupKey {
	return groupKey{strings.ToLower(id.subscription), strings.ToLower(id.group)}
}

// AddResourceGroup makes a group exist in every subscription. Seeding a target or
// a setting makes its group exist too, in its own subscription.
func (s *Server) AddResourceGroup(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[groupKey{name: strings.ToLower(name)}] = true
}

func (c *call) checkGroup() *apiError {
	key := c.resource.groupKey()
	if key.name == "" || c.Operation == "group.put" || c.server.groups[key] || c.server.groups[groupKey{name: key.name}] {
		return nil
	}
	return armError(http.StatusNotFound, "ResourceGroupNotFound", "Resource group '%s' could not be found.", c.ResourceGroup)
}
