package gcpsim

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Replies link to this host, though the API is served on compute.googleapis.com.
const linkPrefix = "https://www.googleapis.com/compute/v1/"

const (
	autoscalers = "autoscalers"
	groups      = "instanceGroupManagers"
	operations  = "operations"
	templates   = "instanceTemplates"

	// global is the scope of templates.
	global = "global"
)

var (
	namePattern  = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	scopePattern = regexp.MustCompile(`^(zones/[a-z]+-[a-z]+\d+-[a-z]|regions/[a-z]+-[a-z]+\d+)$`)
	linkPattern  = regexp.MustCompile(`^(?:(?:https://(?:www|compute)\.googleapis\.com/compute/(?:v1|beta)/)?projects/([^/]+)/)?` +
		`((?:zones|regions)/[^/]+)/([^/]+)/([^/]+)$`)
)

// ref names a resource within its collection.
type ref struct{ project, scope, name string }

// seedRef reads the scope and name that a test gives.
func seedRef(scope, name string) ref {
	r := ref{DefaultProject, scope, name}
	if rest, ok := strings.CutPrefix(scope, "projects/"); ok {
		r.project, r.scope, _ = strings.Cut(rest, "/")
	}
	if !scopePattern.MatchString(r.scope) {
		panic(fmt.Sprintf("gcpsim: scope %q is neither zones/ZONE nor regions/REGION", scope))
	}
	return r
}

// parseLink reads a full or partial URL. One that names no project is in the given one.
func parseLink(link, collection, project string) (ref, bool) {
	m := linkPattern.FindStringSubmatch(link)
	if m == nil || m[3] != collection {
		return ref{}, false
	}
	return ref{cmp.Or(m[1], project), m[2], m[4]}, true
}

func (r ref) scopePath() string { return "projects/" + r.project + "/" + r.scope }

func (r ref) path(collection string) string { return r.scopePath() + "/" + collection + "/" + r.name }

func (r ref) link(collection string) string { return linkPrefix + r.path(collection) }

// scopeKind is "zone", "region" or "global".
func (r ref) scopeKind() string {
	kind, _, _ := strings.Cut(r.scope, "s/")
	return kind
}

// setLinks sets a resource's selfLink, and its zone or region.
func (r ref) setLinks(resource object, collection string) {
	resource["selfLink"] = r.link(collection)
	if r.scope != global {
		resource[r.scopeKind()] = linkPrefix + r.scopePath()
	}
}
