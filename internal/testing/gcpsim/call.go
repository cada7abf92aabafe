package gcpsim

import (
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxBodyBytes = 1 << 20

// call is a request on its way through the server.
type call struct {
	Request
	index      int // in Server.requests
	now        time.Time
	route      route
	isCompute  bool
	collection string
	callerIP   string
	body       object
	malformed  *apiError // held back, because a missing token or a fault comes first
	fault      FaultKind
}

type route struct {
	method      string
	serve       func(*Server, *call) (object, *apiError)
	permissions []string // SCOPE stands for "zone" or "region"
	params      []string
	body        check // nil if the method takes none
}

var (
	commonParams = []string{"alt", "prettyPrint", "quotaUser"}
	listParams   = []string{"maxResults", "pageToken", "returnPartialSuccess"}
	acrossParams = append([]string{"includeAllScopes"}, listParams...)
	writeParams  = []string{"requestId"}
	changeParams = []string{"requestId", "autoscaler"}
)

const (
	getAutoscaler    = "compute.autoscalers.get"
	updateAutoscaler = "compute.autoscalers.update"
	useGroup         = "compute.instanceGroupManagers.use"
)

// routes is keyed by the HTTP method and the path's shape.
var routes = map[string]route{
	"GET aggregated/autoscalers": {"autoscalers.aggregatedList", (*Server).listAcrossScopes,
		[]string{"compute.autoscalers.list"}, acrossParams, nil},
	"GET autoscalers": {"autoscalers.list", (*Server).listInScope,
		[]string{"compute.autoscalers.list"}, listParams, nil},
	"GET autoscalers/NAME": {"autoscalers.get", (*Server).get,
		[]string{getAutoscaler}, nil, nil},
	"POST autoscalers": {"autoscalers.insert", (*Server).write,
		[]string{"compute.autoscalers.create", useGroup}, writeParams, autoscalerSchema},
	"PATCH autoscalers": {"autoscalers.patch", (*Server).write,
		[]string{updateAutoscaler, getAutoscaler, useGroup}, changeParams, autoscalerSchema},
	"PUT autoscalers": {"autoscalers.update", (*Server).write,
		[]string{updateAutoscaler, useGroup}, changeParams, autoscalerSchema},
	"DELETE autoscalers/NAME": {"autoscalers.delete", (*Server).write,
		[]string{"compute.autoscalers.delete"}, writeParams, nil},

	"GET aggregated/instanceGroupManagers": {"instanceGroupManagers.aggregatedList", (*Server).listAcrossScopes,
		[]string{"compute.instanceGroupManagers.list"}, acrossParams, nil},
	"GET instanceGroupManagers": {"instanceGroupManagers.list", (*Server).listInScope,
		[]string{"compute.instanceGroupManagers.list"}, listParams, nil},
	"GET instanceGroupManagers/NAME": {"instanceGroupManagers.get", (*Server).get,
		[]string{"compute.instanceGroupManagers.get"}, nil, nil},
	"POST instanceGroupManagers": {"instanceGroupManagers.insert", (*Server).writeGroupOrTemplate,
		[]string{"compute.instanceGroupManagers.create"}, nil, groupSchema},
	"DELETE instanceGroupManagers/NAME": {"instanceGroupManagers.delete", (*Server).writeGroupOrTemplate,
		[]string{"compute.instanceGroupManagers.delete"}, nil, nil},

	"GET instanceTemplates": {"instanceTemplates.list", (*Server).listInScope,
		[]string{"compute.instanceTemplates.list"}, listParams, nil},
	"POST instanceTemplates": {"instanceTemplates.insert", (*Server).writeGroupOrTemplate,
		[]string{"compute.instanceTemplates.create"}, nil, templateSchema},
	"DELETE instanceTemplates/NAME": {"instanceTemplates.delete", (*Server).writeGroupOrTemplate,
		[]string{"compute.instanceTemplates.delete"}, nil, nil},
	"GET subnetworks": {"subnetworks.list", (*Server).listSubnetworks,
		[]string{"compute.subnetworks.list"}, listParams, nil},
	"GET project": {"projects.get", (*Server).getProject,
		[]string{"compute.projects.get"}, nil, nil},

	"GET operations": {"operations.list", (*Server).listOperations,
		[]string{"compute.SCOPEOperations.list"}, append([]string{"filter"}, listParams...), nil},
	"GET operations/NAME": {"operations.get", (*Server).getOperation,
		[]string{"compute.SCOPEOperations.get"}, nil, nil},
	"POST operations/NAME/wait": {"operations.wait", (*Server).getOperation,
		[]string{"compute.SCOPEOperations.get"}, nil, nil},

	"POST entries:list": {"entries.list", (*Server).listEntries,
		[]string{"logging.logEntries.list"}, nil, listEntriesSchema},
	"POST testIamPermissions": {"projects.testIamPermissions", (*Server).testPermissions,
		nil, nil, fields{"permissions": listOf(text)}.check},
}

var (
	scopedPath     = regexp.MustCompile(`^/compute/v1/projects/([^/]+)/((?:zones|regions)/[^/]+|global)/(\w+)(?:/([^/]+)(/wait)?)?$`)
	aggregatedPath = regexp.MustCompile(`^/compute/v1/projects/([^/]+)/aggregated/(\w+)$`)
	computeProject = regexp.MustCompile(`^/compute/v1/projects/([^/]+)$`)
	projectPath    = regexp.MustCompile(`^/v1/projects/([^/]+):testIamPermissions$`)
)

func readCall(w http.ResponseWriter, r *http.Request) *call {
	c := &call{Request: Request{Query: r.URL.Query(), Header: r.Header.Clone()}}
	c.callerIP, _, _ = net.SplitHostPort(r.RemoteAddr)
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		c.Token = strings.TrimSpace(token)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if len(body) > 0 {
		c.Body = body
	}
	var known bool
	c.route, known = routes[r.Method+" "+c.readPath(r.URL.Path)]
	if !known {
		c.malformed = notFound(r.Method + " " + r.URL.Path)
		return c
	}
	bodyError := c.readBody()
	c.describe(r.Method)
	if err != nil {
		c.malformed = badRequest("parseError", "The body cannot be read: %v", err)
	} else if c.malformed = c.checkURL(r.URL); c.malformed == nil {
		c.malformed = bodyError
	}
	return c
}

// readPath takes the names out of a path, and returns its shape.
func (c *call) readPath(path string) string {
	c.isCompute = strings.HasPrefix(path, "/compute/")
	if m := scopedPath.FindStringSubmatch(path); m != nil {
		c.Project, c.Scope, c.collection, c.Name = m[1], m[2], m[3], m[4]
		if c.Name == "" {
			return c.collection
		}
		return c.collection + "/NAME" + m[5]
	}
	if m := aggregatedPath.FindStringSubmatch(path); m != nil {
		c.Project, c.collection = m[1], m[2]
		return "aggregated/" + c.collection
	}
	if m := computeProject.FindStringSubmatch(path); m != nil {
		c.Project = m[1]
		return "project"
	}
	if m := projectPath.FindStringSubmatch(path); m != nil {
		c.Project = m[1]
		return "testIamPermissions"
	}
	if path == "/v2/entries:list" {
		return "entries:list"
	}
	return ""
}

func (c *call) readBody() *apiError {
	if c.route.body == nil {
		if c.Body != nil {
			return badRequest("invalid", "%s takes no body.", c.route.method)
		}
		return nil
	}
	var err error
	if c.body, err = decode(c.Body); err != nil {
		return badRequest("parseError", "Invalid JSON payload received: %v", err)
	}
	if header := c.Header.Get("Content-Type"); header != "" {
		if mediaType, _, _ := mime.ParseMediaType(header); mediaType != "application/json" {
			return badRequest("badContent", "Unsupported content type %q.", header)
		}
	}
	return c.route.body("resource", c.body)
}

// describe fills in what the record takes from the route, the query and the body.
func (c *call) describe(httpMethod string) {
	c.Method = c.route.method
	c.Write = slices.Contains([]string{autoscalers, groups, templates}, c.collection) && httpMethod != http.MethodGet
	for _, permission := range c.route.permissions {
		c.Permissions = append(c.Permissions, strings.Replace(permission, "SCOPE", c.ref().scopeKind(), 1))
	}
	switch c.verb() {
	case "insert":
		c.Name = member[string](c.body, "name")
	case "patch", "update":
		c.Name = c.Query.Get("autoscaler")
	}
	if projects := c.logProjects(); len(projects) > 0 {
		c.Project = projects[0]
	}
}

func (c *call) checkURL(u *url.URL) *apiError {
	if _, err := url.ParseQuery(u.RawQuery); err != nil {
		return badRequest("invalidParameter", "Invalid query: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Query)) {
		if !slices.Contains(commonParams, name) && !slices.Contains(c.route.params, name) {
			return badRequest("invalidParameter", "The parameter '%s' of %s is unknown, or not simulated.", name, c.Method)
		}
		if len(c.Query[name]) > 1 {
			return badRequest("invalidParameter", "The parameter '%s' is repeated.", name)
		}
	}
	if alt := c.Query.Get("alt"); alt != "" && alt != "json" {
		return invalid("alt", alt, "Only json is simulated.")
	}
	mayBeGlobal := c.collection == templates || c.collection == operations
	if c.Scope != "" && !scopePattern.MatchString(c.Scope) && (c.Scope != global || !mayBeGlobal) {
		return invalid(c.ref().scopeKind(), c.Scope, "Unknown location.")
	}
	return nil
}

func (c *call) ref() ref { return ref{c.Project, c.Scope, c.Name} }

// verb is the method without its collection, such as "patch".
func (c *call) verb() string {
	_, verb, _ := strings.Cut(c.Method, ".")
	return verb
}

func (c *call) pageToken() string {
	if c.isCompute {
		return c.Query.Get("pageToken")
	}
	return member[string](c.body, "pageToken")
}
