package awssim

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// service is one AWS API.
type service struct {
	version    string
	namespace  string
	operations map[string]operation
}

// operation is one action. Its input has been checked by the time run is called.
type operation struct {
	input fields
	run   func(c *call, in tree) (tree, *apiError)
	write bool
}

// services is keyed by the name that requests are signed for.
var services = map[string]service{
	"autoscaling": {
		version:   "2011-01-01",
		namespace: "http://autoscaling.amazonaws.com/doc/2011-01-01/",
		operations: map[string]operation{
			"DescribeAutoScalingGroups":          {describeGroupsInput, describeGroups, false},
			"CreateAutoScalingGroup":             {createGroupInput, createGroup, true},
			"UpdateAutoScalingGroup":             {updateGroupInput, updateGroup, true},
			"DeleteAutoScalingGroup":             {deleteGroupInput, deleteGroup, true},
			"SetDesiredCapacity":                 {setCapacityInput, setCapacity, true},
			"CreateOrUpdateTags":                 {tagsInput, putTags, true},
			"DeleteTags":                         {tagsInput, deleteTags, true},
			"DescribePolicies":                   {describePoliciesInput, describePolicies, false},
			"PutScalingPolicy":                   {putPolicyInput, putPolicy, true},
			"DeletePolicy":                       {deletePolicyInput, deletePolicy, true},
			"DescribeScheduledActions":           {describeSchedulesInput, describeSchedules, false},
			"PutScheduledUpdateGroupAction":      {putScheduleInput, putSchedule, true},
			"DeleteScheduledAction":              {deleteScheduleInput, deleteSchedule, true},
			"BatchPutScheduledUpdateGroupAction": {batchPutInput, batchPutSchedules, true},
			"BatchDeleteScheduledAction":         {batchDeleteInput, batchDeleteSchedules, true},
		},
	},
	"sts": {
		version:   "2011-06-15",
		namespace: "https://sts.amazonaws.com/doc/2011-06-15/",
		operations: map[string]operation{
			"GetCallerIdentity": {fields{}, getCallerIdentity, false},
			"AssumeRole":        {assumeRoleInput, assumeRole, false},
		},
	},
	"cloudtrail": {
		version:    "CloudTrail_20131101",
		operations: map[string]operation{"LookupEvents": {lookupInput, lookupEvents, false}},
	},
}

// call is one request on its way through the server.
type call struct {
	Request
	service, version string
	sessionToken     string
	userAgent        string
	sourceIP         string
	malformed        *apiError // why the body could not be read

	caller principal
	index  int // in Server.requests
	fault  FaultKind

	// The rest is for use under the server's lock.
	server *Server
	region *region
	now    time.Time
	input  tree
	groups map[string]*group // what the call sees; a draft, for a write
	edited bool
}

const maxBody = 1 << 20

var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d{8}/([^/]+)/([^/]+)/aws4_request`)

// readCall fails only where there is no caller to record the request under.
// The call that it returns can always be replied to.
func readCall(w http.ResponseWriter, r *http.Request) (*call, *apiError) {
	c := &call{
		Request:      Request{RequestID: newUUID()},
		sessionToken: r.Header.Get("X-Amz-Security-Token"),
		userAgent:    r.UserAgent(),
		sourceIP:     r.RemoteAddr,
	}
	if host, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
		c.sourceIP = host
	}
	scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		return c, &apiError{http.StatusForbidden, "MissingAuthenticationToken", "Request is missing Authentication Token"}
	}
	c.AccessKey, c.Region, c.service = scope[1], scope[2], scope[3]

	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	switch {
	case err != nil:
		c.malformed = invalid("Cannot read the request: %v", err)
	case c.speaksJSON():
		c.version, c.Action, _ = strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		c.Params, c.malformed = lookupParams(body)
	default:
		if c.Params, err = url.ParseQuery(string(body)); err != nil {
			c.malformed = refuse("MalformedQueryString", "%v", err)
		}
		c.version, c.Action = c.Params.Get("Version"), c.Params.Get("Action")
		c.Params.Del("Version")
		c.Params.Del("Action")
	}
	c.Write = services[c.service].operations[c.Action].write
	return c, nil
}

func (c *call) speaksJSON() bool { return c.service == "cloudtrail" }

// describeWrite sets a write's Input and Replaces.
func (c *call) describeWrite(r *region, now time.Time) {
	if !c.Write {
		return
	}
	input, _ := decode(services[c.service].operations[c.Action].input, c.Params) // run refuses a bad one
	c.Input, c.Replaces = input.json(), nil
	g := r.groups[input.text("AutoScalingGroupName")]
	if g == nil {
		return
	}
	if p, exists := g.policies[input.text("PolicyName")]; exists {
		c.Replaces = p.sent.json()
	} else if s, exists := g.schedules[input.text("ScheduledActionName")]; exists && !s.over(now) {
		c.Replaces = s.sent.json()
	}
}

// run checks the call and performs it. A write that fails changes nothing.
func (c *call) run() (tree, *apiError) {
	op, known := services[c.service].operations[c.Action]
	if !known || c.version != services[c.service].version {
		return nil, refuse("InvalidAction", "Could not find operation %s for version %s of %s", c.Action, c.version, c.service)
	}
	if c.malformed != nil {
		return nil, c.malformed
	}
	// Decode first, so that the trail shows what a refused call asked for.
	var badInput *apiError
	c.input, badInput = decode(op.input, c.Params)
	for _, err := range []*apiError{c.faultError(), c.authenticate(), badInput} {
		if err != nil {
			return nil, err
		}
	}

	switch {
	case op.write:
		c.groups = maps.Clone(c.region.groups)
	case c.fault == StaleRead:
		c.groups = c.region.previous
	default:
		c.groups = c.region.groups
	}
	result, err := op.run(c, c.input)
	if err == nil && c.edited {
		c.region.previous, c.region.groups = c.region.groups, c.groups
		c.Applied = true
	}
	return result, err
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
