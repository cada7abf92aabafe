package awssim

import (
	"net/http"
	"net/url"
	"strings"
)

// eksRoutes gives each action's method and path. A segment in braces lists the
// members that it fills: the update calls say "name" for the cluster, and get
// clusterName too, so that every call's Input has that.
var eksRoutes = map[string]string{
	"ListClusters":          "GET /clusters",
	"ListNodegroups":        "GET /clusters/{clusterName}/node-groups",
	"DescribeNodegroup":     "GET /clusters/{clusterName}/node-groups/{nodegroupName}",
	"UpdateNodegroupConfig": "POST /clusters/{clusterName}/node-groups/{nodegroupName}/update-config",
	"ListUpdates":           "GET /clusters/{name,clusterName}/updates",
	"DescribeUpdate":        "GET /clusters/{name,clusterName}/updates/{updateId}",
	"TagResource":           "POST /tags/{resourceArn}",
	"UntagResource":         "DELETE /tags/{resourceArn}",
}

// readREST finds the action, and gathers its members from the path, the query
// string and the body.
func (c *call) readREST(r *http.Request, body []byte) (*node, *apiError) {
	line := r.Method + " " + r.URL.EscapedPath()
	c.Action = line // names an unknown operation in the refusal
	var labels map[string]string
	for action, route := range eksRoutes {
		if found, ok := matchRoute(route, line); ok {
			c.Action, labels = action, found
		}
	}
	parameters, err := readJSON(body)
	if err != nil {
		return nil, err
	}
	for name, values := range r.URL.Query() {
		parameters.below[name] = &node{values: values}
		if name == "tagKeys" || name == "include" {
			parameters.below[name] = listNode(values)
		}
	}
	for name, value := range labels {
		parameters.below[name] = leaf(textKind, value)
	}
	return parameters, nil
}

func matchRoute(route, line string) (labels map[string]string, ok bool) {
	want, got := strings.Split(route, "/"), strings.Split(line, "/")
	if len(want) != len(got) {
		return nil, false
	}
	labels = map[string]string{}
	for i, segment := range want {
		members, isLabel := strings.CutPrefix(strings.TrimSuffix(segment, "}"), "{")
		value, err := url.PathUnescape(got[i])
		if err != nil || !isLabel && segment != value {
			return nil, false
		}
		if isLabel {
			for member := range strings.SplitSeq(members, ",") {
				labels[member] = value
			}
		}
	}
	return labels, true
}
