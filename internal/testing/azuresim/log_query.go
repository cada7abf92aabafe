package azuresim

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

const logRetention = 90 * day

// logFilter is a window of time, ends included, and at most one condition.
type logFilter struct {
	from, to     time.Time
	field, value string
}

var filterPattern = regexp.MustCompile(`^eventTimestamp ge '([^']+)' and eventTimestamp le '([^']+)'` +
	`(?: and (resourceGroupName|resourceUri|resourceProvider|resourceType|correlationId) eq '((?:[^']|'')+)')?$`)

func parseFilter(s string) (logFilter, bool) {
	m := filterPattern.FindStringSubmatch(s)
	if m == nil {
		return logFilter{}, false
	}
	from, fromOK := parseTime(m[1])
	to, toOK := parseTime(m[2])
	return logFilter{from, to, m[3], strings.ReplaceAll(m[4], "''", "'")}, fromOK && toOK
}

// group is the resource group that the filter stays inside, if any.
func (f logFilter) group() string {
	switch f.field {
	case "resourceGroupName":
		return f.value
	case "resourceUri":
		id, _ := parseID(f.value)
		return id.group
	default:
		return ""
	}
}

func (f logFilter) matches(e event) bool {
	var value string
	switch f.field {
	case "resourceGroupName", "correlationId":
		value = text(e.doc, f.field)
	case "resourceUri":
		value = text(e.doc, "resourceId")
	case "resourceProvider":
		value = text(child(e.doc, "resourceProviderName"), "value")
	case "resourceType":
		value = text(child(e.doc, "resourceType"), "value")
	}
	return !e.time.Before(f.from) && !e.time.After(f.to) && strings.EqualFold(value, f.value)
}

var selectable = []string{
	"authorization", "caller", "category", "claims", "correlationId", "description", "eventDataId", "eventName",
	"eventTimestamp", "httpRequest", "id", "level", "operationId", "operationName", "properties", "resourceGroupName",
	"resourceId", "resourceProviderName", "resourceType", "status", "subStatus", "submissionTimestamp", "subscriptionId",
}

// parseSelect returns a function that keeps an event's chosen fields and its id.
func parseSelect(s string) (func(json.RawMessage) json.RawMessage, *apiError) {
	if s == "" {
		return func(raw json.RawMessage) json.RawMessage { return raw }, nil
	}
	chosen := map[string]bool{"id": true}
	for name := range strings.SplitSeq(s, ",") {
		name = strings.TrimSpace(name)
		if !slices.Contains(selectable, name) {
			return nil, logError("The property '%s' cannot be selected.", name)
		}
		chosen[name] = true
	}
	return func(raw json.RawMessage) json.RawMessage {
		doc := mustDecode(raw)
		maps.DeleteFunc(doc, func(name string, _ any) bool { return !chosen[name] })
		return encode(doc)
	}, nil
}

func (c *call) listEvents() (reply, *apiError) {
	filter, ok := parseFilter(c.Query.Get("$filter"))
	switch {
	case !ok:
		return reply{}, logError("The filter '%s' is not of a supported pattern.", c.Query.Get("$filter"))
	case filter.from.Before(c.now.Add(-logRetention)):
		return reply{}, logError("The start time is more than 90 days ago.")
	case filter.to.Before(filter.from):
		return reply{}, logError("The end time is before the start time.")
	}
	present, err := parseSelect(c.Query.Get("$select"))
	if err != nil {
		return reply{}, err
	}
	var items []listItem
	for i, e := range c.server.events {
		arrived := e.seeded || !e.time.Add(c.server.logDelay).After(c.now)
		if arrived && strings.EqualFold(e.subscription, c.Subscription) && filter.matches(e) {
			// Counting down puts the newest first, and of simultaneous events the last logged.
			position := fmt.Sprintf("%019d %010d", math.MaxInt64-e.time.UnixNano(), math.MaxInt32-i)
			items = append(items, listItem{position, e.raw})
		}
	}
	slices.SortFunc(items, byPosition)
	return c.page(items, present)
}
