package azuresim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// event is an entry of the Activity Log.
type event struct {
	time         time.Time
	subscription string
	seeded       bool
	doc          object // for filters; never modified
	raw          json.RawMessage
}

// SetLogDelay sets how old an event must be for the Activity Log to show it. It
// applies to events already written too, but not to seeded ones.
func (s *Server) SetLogDelay(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logDelay = d
}

// AddLogEvent adds one event, served as given and at once. It needs an
// eventTimestamp. It belongs to its subscriptionId, or else to the subscription
// of its resourceId, or else to [DefaultSubscription].
func (s *Server) AddLogEvent(raw json.RawMessage) {
	doc := mustDecode(raw)
	at, ok := parseTime(text(doc, "eventTimestamp"))
	if !ok {
		panic("azuresim: the event has no valid eventTimestamp")
	}
	id, _ := parseID(text(doc, "resourceId"))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event{
		time: at, subscription: cmp.Or(text(doc, "subscriptionId"), id.subscription, DefaultSubscription),
		seeded: true, doc: doc, raw: slices.Clone(raw),
	})
}

// logWrite logs the start and the end of a write to a setting, unless it was
// turned away before Resource Manager took it up.
func (c *call) logWrite() {
	if !c.Write || c.resource.kind != settingType || c.fault == Hang ||
		c.Status == http.StatusUnauthorized || c.Status == http.StatusTooManyRequests {
		return
	}
	operationID := c.server.newGUID()
	start := c.writeEvent(operationID)
	start["eventName"], start["status"] = localized("BeginRequest"), localized("Started")
	c.addEvent(start)

	end, code := c.writeEvent(operationID), strings.ReplaceAll(http.StatusText(c.Status), " ", "")
	end["eventName"], end["status"] = localized("EndRequest"), localized("Succeeded")
	end["subStatus"] = object{"value": code, "localizedValue": fmt.Sprintf("%s (HTTP Status Code: %d)", http.StatusText(c.Status), c.Status)}
	end["properties"] = object{"statusCode": code}
	if c.ErrorCode != "" {
		end["status"], end["level"] = localized("Failed"), "Error"
		child(end, "properties")["statusMessage"] = string(encode(object{"error": object{"code": c.ErrorCode}}))
	}
	c.addEvent(end)
}

// writeEvent returns what all the events of a write share.
func (c *call) writeEvent(operationID string) object {
	who := c.identity()
	claims := object{"ipaddr": clientAddress}
	if strings.Contains(who.Caller, "@") {
		claims["http://schemas.xmlsoap.org/ws/2005/05/identity/claims/upn"] = who.Caller
	} else {
		claims["http://schemas.microsoft.com/identity/claims/objectidentifier"] = who.Caller
	}
	if who.Name != "" {
		claims["name"] = who.Name
	}
	if who.AppID != "" {
		claims["appid"] = who.AppID
	}
	requestID := cmp.Or(c.Header.Get("x-ms-client-request-id"), c.ID)
	if c.server.contrary.LogsOtherRequestID {
		requestID = c.ID
	}
	return object{
		"authorization": object{"action": c.Actions[0], "scope": c.Path},
		"caller":        who.Caller,
		"category":      localized("Administrative"),
		"claims":        claims,
		"correlationId": c.CorrelationID,
		"httpRequest": object{
			"clientRequestId": requestID,
			"clientIpAddress": clientAddress,
			"method":          c.Method,
		},
		"operationId":   operationID,
		"operationName": localized(c.Actions[0]),
	}
}

// clientAddress is from the range reserved for documentation.
const clientAddress = "192.0.2.10"

// logScaling logs the engine's own work, which is under the setting's ID but is
// no edit of it.
func (c *call) logScaling(from, to int) {
	operation := "Microsoft.Insights/AutoscaleSettings/Scaleup/Action"
	if to < from {
		operation = "Microsoft.Insights/AutoscaleSettings/Scaledown/Action"
	}
	id := c.server.newGUID()
	c.addEvent(object{
		"caller":        settingType,
		"category":      localized("Autoscale"),
		"correlationId": id,
		"eventName":     localized("AutoscaleAction"),
		"operationId":   id,
		"operationName": localized(operation),
		"properties":    object{"OldInstancesCount": strconv.Itoa(from), "NewInstancesCount": strconv.Itoa(to)},
		"status":        localized("Succeeded"),
	})
}

// addEvent completes an event on the call's setting, and logs it. Azure spells one
// resource's ID in several ways, so successive events do too.
func (c *call) addEvent(doc object) {
	s, id := c.server, c.resource
	spelling := id.String()
	switch len(s.events) % 3 {
	case 1:
		id.group = strings.ToUpper(id.group)
		spelling = id.settingID()
	case 2:
		id.group, spelling = strings.ToLower(id.group), id.key()
	}
	const tick = 100 * time.Nanosecond
	const ticksAtUnixEpoch = 621355968000000000
	at, eventID := c.now.UTC().Truncate(tick), s.newGUID()
	fill(doc, object{
		"description":          "",
		"eventDataId":          eventID,
		"eventTimestamp":       at.Format(time.RFC3339Nano),
		"id":                   fmt.Sprintf("%s/events/%s/ticks/%d", spelling, eventID, ticksAtUnixEpoch+at.UnixNano()/int64(tick)),
		"level":                "Informational",
		"properties":           object{},
		"resourceGroupName":    id.group,
		"resourceId":           spelling,
		"resourceProviderName": localized("Microsoft.Insights"),
		"resourceType":         localized(settingType),
		"subStatus":            localized(""),
		"submissionTimestamp":  at.Add(s.logDelay).Truncate(tick).Format(time.RFC3339Nano),
		"subscriptionId":       id.subscription,
	})
	s.events = append(s.events, event{time: at, subscription: id.subscription, doc: doc, raw: encode(doc)})
}

func localized(value string) object { return object{"value": value, "localizedValue": value} }
