package azuresim

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// route is one operation of the API.
type route struct {
	operation  string
	method     string
	path       *regexp.Regexp // captures the subscription, the group and the name
	kind       string         // the type of resource that the path names, if any
	action     string         // empty if anyone may call it
	versions   []string
	parameters []string // besides api-version
	serve      func(*call) (reply, *apiError)

	storesSetting     bool // the body gives the setting's properties
	worksUnregistered bool
}

const (
	inSubscription = `/subscriptions/([^/]+)()`
	inGroup        = `/subscriptions/([^/]+)/resourceGroups/([^/]+)`
	inEither       = `/subscriptions/([^/]+)(?:/resourceGroups/([^/]+))?`
	named          = `/([^/]+)`
	unnamed        = `()`

	settingActions = "Microsoft.Insights/autoscalesettings/"
)

// pathOf matches a provider's path under a scope, without regard to case.
func pathOf(scope, provider, rest string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^` + scope + `/providers` + regexp.QuoteMeta(strings.TrimSuffix("/"+provider, "/")) + rest + `$`)
}

var (
	settingPath      = pathOf(inGroup, settingType, named)
	settingVersions  = []string{"2022-10-01"}
	providerVersions = []string{"2019-05-01", "2021-04-01"}
)

var routes = append([]route{
	{
		operation: "settings.get", method: http.MethodGet, path: settingPath, kind: settingType,
		action: settingActions + "read", versions: settingVersions, serve: (*call).getSetting,
	},
	{
		operation: "settings.list", method: http.MethodGet, path: pathOf(inEither, settingType, unnamed),
		action: settingActions + "read", versions: settingVersions, parameters: []string{skipToken}, serve: (*call).listSettings,
	},
	{
		operation: "settings.put", method: http.MethodPut, path: settingPath, kind: settingType,
		action: settingActions + "write", versions: settingVersions, serve: (*call).putSetting, storesSetting: true,
	},
	{
		operation: "settings.patch", method: http.MethodPatch, path: settingPath, kind: settingType,
		action: settingActions + "write", versions: settingVersions, serve: (*call).patchSetting, storesSetting: true,
	},
	{
		operation: "settings.delete", method: http.MethodDelete, path: settingPath, kind: settingType,
		action: settingActions + "delete", versions: settingVersions, serve: (*call).deleteSetting,
	},
	{
		operation: "tags.patch", method: http.MethodPatch, kind: settingType,
		path:   pathOf(inGroup, settingType, named+regexp.QuoteMeta(tagsSuffix)),
		action: "Microsoft.Resources/tags/write", versions: []string{"2021-04-01"}, serve: (*call).patchTags,
	},
	{
		operation: "target.get", method: http.MethodGet, path: pathOf(inGroup, scaleSetType, named), kind: scaleSetType,
		action: scaleSetType + "/read", serve: (*call).getTarget,
		versions: []string{
			"2021-03-01", "2021-07-01", "2021-11-01", "2022-03-01", "2022-08-01", "2022-11-01", "2023-03-01",
			"2023-07-01", "2023-09-01", "2024-03-01", "2024-07-01", "2024-11-01", "2025-04-01",
		},
	},
	{
		operation: "target.get", method: http.MethodGet, path: pathOf(inGroup, planType, named), kind: planType,
		action: planType + "/read", serve: (*call).getTarget,
		versions: []string{
			"2021-02-01", "2021-03-01", "2022-03-01", "2022-09-01", "2023-01-01", "2023-12-01", "2024-04-01",
			"2024-11-01", "2025-03-01",
		},
	},
	{
		operation: "log.list", method: http.MethodGet,
		path:   pathOf(inSubscription, "Microsoft.Insights/eventtypes/management/values", unnamed),
		action: "Microsoft.Insights/eventtypes/values/read", versions: []string{"2015-04-01"},
		parameters: []string{"$filter", "$select", skipToken}, serve: (*call).listEvents,
	},
	{
		operation: "permissions.list", method: http.MethodGet, path: pathOf(inEither, "Microsoft.Authorization/permissions", unnamed),
		versions: []string{"2015-07-01", "2022-04-01"}, serve: (*call).listPermissions, worksUnregistered: true,
	},
	{
		operation: "provider.get", method: http.MethodGet, path: pathOf(inSubscription, "", named),
		action: "Microsoft.Resources/subscriptions/providers/read", versions: providerVersions,
		serve: (*call).getProvider, worksUnregistered: true,
	},
	{
		operation: "provider.register", method: http.MethodPost, path: pathOf(inSubscription, "", named+"/register"),
		action: "{name}/register/action", versions: providerVersions, serve: (*call).registerProvider, worksUnregistered: true,
	},
}, groupRoutes...)

func (c *call) findRoute() {
	for i := range routes {
		r := &routes[i]
		if r.method != c.Method {
			continue
		}
		m := r.path.FindStringSubmatch(c.Path)
		if m == nil {
			continue
		}
		c.route, c.Operation = r, r.operation
		c.Subscription, c.ResourceGroup, c.Name = m[1], m[2], m[3]
		c.resource = resourceID{m[1], m[2], r.kind, m[3]}
		if r.action != "" {
			c.Actions = []string{strings.Replace(r.action, "{name}", c.Name, 1)}
		}
		return
	}
}

func (c *call) checkRoute() *apiError {
	switch {
	case c.route != nil:
		return c.unreadable
	case slices.ContainsFunc(routes, func(r route) bool { return r.path.MatchString(c.Path) }):
		return c.methodNotAllowed()
	default:
		return armError(http.StatusNotFound, "InvalidResourceType", "No resource type is served at '%s'.", c.Path)
	}
}

func (c *call) methodNotAllowed() *apiError {
	return armError(http.StatusMethodNotAllowed, "MethodNotAllowed", "The resource does not support the method '%s'.", c.Method)
}

func (c *call) checkQuery() *apiError {
	version := c.Query.Get("api-version")
	if version == "" {
		return armError(http.StatusBadRequest, "MissingApiVersionParameter", "The api-version query parameter is required.")
	}
	if !slices.Contains(c.route.versions, version) {
		return armError(http.StatusBadRequest, "InvalidApiVersionParameter",
			"The api-version '%s' is invalid. The supported versions are '%s'.", version, strings.Join(c.route.versions, ","))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Query)) {
		known := name == "api-version" || slices.Contains(c.route.parameters, name)
		if !known || len(c.Query[name]) > 1 {
			return armError(http.StatusBadRequest, "InvalidQueryParameter", "The query parameter '%s' is unknown or repeated.", name)
		}
	}
	return nil
}
