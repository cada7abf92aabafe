package awssim

import (
	"cmp"
	"encoding/json"
	"path"
	"strconv"
	"strings"
	"time"
)

// event is a CloudTrail record with what LookupEvents needs to find it.
type event struct {
	time       time.Time // in whole seconds
	happened   time.Time // the delivery delay counts from here
	seq        int       // orders the events of one second
	attributes map[string]string
	record     string
}

// AddTrailEvent adds a ready-made record to the default account and region. It
// is delivered as if it had happened at its eventTime, or now if it has none.
// It panics if the JSON is not a record.
func (s *Server) AddTrailEvent(record json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.defaultRegion().addEvent(record, s.now())
}

func (r *region) addEvent(record []byte, now time.Time) {
	var e struct {
		EventID, EventName, EventSource string
		EventTime                       time.Time
		ReadOnly                        bool
		UserIdentity                    struct{ ARN, AccessKeyID string }
	}
	if err := json.Unmarshal(record, &e); err != nil {
		panic("awssim: add trail event: " + err.Error())
	}
	happened := e.EventTime
	if happened.IsZero() || happened.Unix() == now.Unix() {
		happened = now
	}
	username := ""
	if arn := e.UserIdentity.ARN; arn != "" {
		username = path.Base(arn[strings.LastIndex(arn, ":")+1:])
	}
	r.events = append(r.events, event{
		time:     happened.Truncate(time.Second),
		happened: happened,
		seq:      len(r.events),
		record:   string(record),
		attributes: map[string]string{
			"EventId":     e.EventID,
			"EventName":   e.EventName,
			"EventSource": e.EventSource,
			"ReadOnly":    strconv.FormatBool(e.ReadOnly),
			"Username":    username,
			"AccessKeyId": e.UserIdentity.AccessKeyID,
		},
	})
}

// logEvent puts a finished write in the trail.
func (c *call) logEvent(result tree, err *apiError) {
	record := tree{
		"eventVersion":       "1.08",
		"userIdentity":       c.userIdentity(),
		"eventTime":          c.now.UTC().Format(time.RFC3339),
		"eventSource":        c.service.eventSource,
		"eventName":          c.Action,
		"awsRegion":          c.Region,
		"sourceIPAddress":    c.sourceIP,
		"userAgent":          c.userAgent,
		"requestParameters":  trailValue(c.loggedInput()),
		"responseElements":   trailValue(result),
		"requestID":          c.RequestID,
		"eventID":            newUUID(),
		"readOnly":           false,
		"eventType":          "AwsApiCall",
		"managementEvent":    true,
		"recipientAccountId": c.Account,
		"eventCategory":      "Management",
	}
	if c.Service == applicationScaling {
		record["additionalEventData"] = tree{"service": applicationScaling}
	}
	if err != nil {
		record["errorCode"], record["errorMessage"] = err.code, err.message
	}
	if c.server.contrary.LogsOtherRequestID {
		record["requestID"] = newUUID()
	}
	if c.caller.Console {
		record["sessionCredentialFromConsole"] = "true"
	}
	c.region.addEvent(toJSON(record), c.now)
}

// loggedInput follows EKS, which logs the cluster as "name".
func (c *call) loggedInput() tree {
	if c.Service == eks && c.input.has("clusterName") {
		return merge(c.input.without("clusterName"), tree{"name": c.input["clusterName"]})
	}
	return c.input
}

func (c *call) userIdentity() tree {
	p := c.caller
	t := tree{"type": p.kind, "principalId": p.id(), "arn": p.ARN, "accountId": p.account, "accessKeyId": c.AccessKey}
	switch p.kind {
	case "IAMUser":
		t["userName"] = p.name
	case "AssumedRole":
		session := tree{
			"sessionIssuer": tree{
				"type": "Role", "principalId": uniqueID("AROA", p.issuer), "arn": p.issuer,
				"accountId": p.account, "userName": p.role,
			},
			"attributes": tree{
				"creationDate": cmp.Or(p.issued, c.now).UTC().Format(time.RFC3339), "mfaAuthenticated": "false",
			},
		}
		if p.SourceIdentity != "" {
			session["sourceIdentity"] = p.SourceIdentity
		}
		t["sessionContext"] = session
	}
	return t
}

// trailValue respells a value as CloudTrail does: only the first letter of a key
// is lowered, and times are in an American form, in UTC.
func trailValue(value any) any {
	switch v := value.(type) {
	case tree:
		if v == nil {
			return nil
		}
		t := tree{}
		for name, field := range v {
			t[strings.ToLower(name[:1])+name[1:]] = trailValue(field)
		}
		return t
	case []any:
		values := make([]any, len(v))
		for i, item := range v {
			values[i] = trailValue(item)
		}
		return values
	case time.Time:
		return v.UTC().Format("Jan 2, 2006 3:04:05 PM")
	default:
		return v
	}
}
