package awssim

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"
)

const (
	trailRetention = 90 * 24 * time.Hour
	trailPageSize  = 50
)

// The two resource attributes are valid and match nothing: AWS does not promise
// to list the resources of an Auto Scaling event.
var lookupAttributes = []string{
	"EventId", "EventName", "EventSource", "ReadOnly", "Username", "AccessKeyId", "ResourceType", "ResourceName",
}

// The limits are checked in lookupEvents, because each has its own error code.
var lookupInput = fields{
	"LookupAttributes": list(structure(fields{"AttributeKey": text(0, maxBody), "AttributeValue": text(0, maxBody)}), 0, maxBody),
	"StartTime":        timestamp,
	"EndTime":          timestamp,
	"MaxResults":       signed,
	"NextToken":        text(0, maxBody),
}

// SetTrailDelay sets how old an event must be for LookupEvents to return it. It
// also holds for events already made, so zero delivers them all.
func (s *Server) SetTrailDelay(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trailDelay = d
}

// SetTrailRate sets how many LookupEvents calls a second each account may make
// in a region; zero lifts the limit. The default is 2. The limit runs on real
// time, as a client's pacing does, whatever [Server.SetClock] says.
func (s *Server) SetTrailRate(perSecond float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trailRate = perSecond
	for _, r := range s.regions {
		r.lookups = nil
	}
}

func (r *region) allowLookup(perSecond float64) bool {
	if perSecond <= 0 {
		return true
	}
	if r.lookups == nil {
		r.lookups = rate.NewLimiter(rate.Limit(perSecond), int(min(math.Ceil(perSecond), math.MaxInt32)))
	}
	return r.lookups.Allow()
}

// lookupParams respells LookupEvents' JSON as a form, so that all calls are
// recorded, matched to faults and decoded in one way.
func lookupParams(body []byte) (url.Values, *apiError) {
	var in struct {
		LookupAttributes   []struct{ AttributeKey, AttributeValue string }
		StartTime, EndTime *float64
		MaxResults         *int
		NextToken          *string
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return nil, refuse("SerializationException", "%v", err)
	}
	form := url.Values{}
	for i, a := range in.LookupAttributes {
		prefix := "LookupAttributes.member." + strconv.Itoa(i+1)
		form.Set(prefix+".AttributeKey", a.AttributeKey)
		form.Set(prefix+".AttributeValue", a.AttributeValue)
	}
	for name, seconds := range map[string]*float64{"StartTime": in.StartTime, "EndTime": in.EndTime} {
		if seconds != nil {
			form.Set(name, time.UnixMilli(int64(math.Round(*seconds*1000))).UTC().Format(time.RFC3339Nano))
		}
	}
	if in.MaxResults != nil {
		form.Set("MaxResults", strconv.Itoa(*in.MaxResults))
	}
	if in.NextToken != nil {
		form.Set("NextToken", *in.NextToken)
	}
	return form, nil
}

func lookupEvents(c *call, in tree) (tree, *apiError) {
	if !c.region.allowLookup(c.server.trailRate) {
		return nil, c.throttled()
	}
	if err := checkLookup(in); err != nil {
		return nil, err
	}
	query := maps.Clone(in)
	delete(query, "NextToken")
	scope := fmt.Sprintf("%x", sha256.Sum256(toJSON(query)))

	found := c.deliveredEvents(in)
	if in.has("NextToken") {
		parts, ok := readToken(in.text("NextToken"), scope, 1)
		from := slices.IndexFunc(found, func(e event) bool { return ok && strconv.Itoa(e.seq) == parts[0] })
		if from < 0 {
			return nil, refuse("InvalidNextTokenException", "The token is not valid, or was issued for other parameters")
		}
		found = found[from:]
	}

	result := tree{}
	if size := cmp.Or(in.number("MaxResults"), trailPageSize); len(found) > size {
		result["NextToken"] = makeToken(scope, strconv.Itoa(found[size].seq))
		found = found[:size]
	}
	events := []any{}
	for _, e := range found {
		t := tree{"EventTime": float64(e.time.Unix()), "CloudTrailEvent": e.record, "Resources": []any{}}
		for name, value := range e.attributes {
			if value != "" {
				t[name] = value
			}
		}
		events = append(events, t)
	}
	result["Events"] = events
	return result, nil
}

func checkLookup(in tree) *apiError {
	for i, a := range in.children("LookupAttributes") {
		if i > 0 || !slices.Contains(lookupAttributes, a.text("AttributeKey")) || a.text("AttributeValue") == "" {
			return refuse("InvalidLookupAttributesException", "Only one lookup attribute is allowed, with a known key and a value")
		}
	}
	if size := in.number("MaxResults"); in.has("MaxResults") && (size < 1 || size > trailPageSize) {
		return refuse("InvalidMaxResultsException", "MaxResults must be from 1 to %d", trailPageSize)
	}
	if in.has("EndTime") && in.instant("EndTime").Before(in.instant("StartTime")) {
		return refuse("InvalidTimeRangeException", "The start time is after the end time")
	}
	return nil
}

// deliveredEvents returns the events that match a lookup, newest first.
func (c *call) deliveredEvents(in tree) []event {
	attributes := in.children("LookupAttributes")
	var found []event
	for _, e := range c.region.events {
		age := c.now.Sub(e.happened)
		if age < c.server.trailDelay || age > trailRetention || !within(in, e.time) {
			continue
		}
		if len(attributes) == 0 || e.attributes[attributes[0].text("AttributeKey")] == attributes[0].text("AttributeValue") {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b event) int { return cmp.Or(b.time.Compare(a.time), b.seq-a.seq) })
	return found
}
