package policy

import (
	"errors"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// CalendarPlatform has the formats of the documents that act on other resources. It has no
// targets, and nothing live.
var CalendarPlatform = &Platform{
	Name:    "calendar",
	Kinds:   []*Kind{freezeKind, windowKind},
	Formats: []*Format{calendarFormat[windowSpec]("CapacityWindow", windowKind), calendarFormat[periodSpec]("Freeze", freezeKind)},
}

var (
	windowKind = &Kind{Name: "window", Unscoped: true, Check: checkWindow}
	freezeKind = &Kind{Name: "freeze", Unscoped: true, Check: checkFreeze}
)

// These are only shapes: no value is ever decoded into them.
type (
	periodSpec struct {
		IDs                []string `json:"ids"`
		From, Until        anyScalar
		Schedule, TimeZone string
		Duration           anyScalar
		Reason             string
	}
	windowSpec struct {
		periodSpec
		Direction string
		Min, Max  anyScalar
	}
	anyScalar struct{}
)

var calendarLeaves = Leaves{reflect.TypeFor[anyScalar](): {Type: Text, Parse: func(text string) (string, error) { return strings.TrimSpace(text), nil }}}

func calendarFormat[S any](name string, kind *Kind) *Format {
	return &Format{
		APIVersion: "scalesync.io/v1", Kind: name, Dialect: Exact, Telltale: "ids",
		Schema:     SchemaOf[CloudDocument[S]](calendarLeaves).WithFreeText("annotations", "reason"),
		SpecSchema: SchemaOf[S](calendarLeaves),
		Declare: func(document Spec, c Checker) (*Declaration, *Kind) {
			name := Dig[string](document, "metadata", "name")
			c.At("metadata", "name").Require(name != "")
			if at := c.At("metadata", "annotations", IgnoreKey); at.Node() != nil {
				at.Fault("has no meaning here; put it on the resource")
			}
			return &Declaration{Ref: Ref{Kind: kind.Name, Name: name}, Spec: Dig[Spec](document, "spec")}, kind
		},
	}
}

// Amount is a window's value for a bound: a count, or a percentage of the declared one.
type Amount struct {
	Value float64
	Share bool
}

// Of returns the count for a declared one. Shares round up.
func (a Amount) Of(declared float64) float64 {
	if !a.Share {
		return a.Value
	}
	return min(max(math.Ceil(declared*a.Value/100-slack), 0), math.MaxInt32)
}

var amountForm = regexp.MustCompile(`^(\d{1,9})$|^(\d{1,6}(?:\.\d+)?) ?%$`)

func isShare(text string) bool { return strings.HasSuffix(text, "%") }

func readAmount(spec Spec, field string, c Checker) *Amount {
	text, set := spec[field].(string)
	if !set {
		return nil
	}
	parts := amountForm.FindStringSubmatch(text)
	if parts == nil {
		c.At(field).Fault(`cannot be %q; write a whole number such as 20, or a share of the declared value such as "300%%"`, text)
		return nil
	}
	value, _ := strconv.ParseFloat(parts[1]+parts[2], 64) // the form leaves only a number
	return &Amount{value, isShare(text)}
}

func checkFreeze(spec Spec, c Checker) { checkEntry(spec, c) }

func checkEntry(spec Spec, c Checker) *Entry {
	e := &Entry{}
	e.read(spec, c)
	if !c.Failed() && e.Period.isEndless() {
		c.At("duration").Warn("lasts until the next run starts, for %d runs in a row, so it may never end; shorten it, unless that is meant", mostMerged)
	}
	return e
}

func checkWindow(spec Spec, c Checker) {
	e := checkEntry(spec, c)
	c.OneOfIn(spec, "direction", "up", "down")
	if spec["min"] == nil && spec["max"] == nil && !c.At("min").Skipped() && !c.At("max").Skipped() {
		c.Fault("sets no bound; add min or max")
	}
	if e.Min != nil && e.Max != nil && !e.Min.Share && !e.Max.Share && e.Min.Value > e.Max.Value {
		c.At("min").Fault("is %v, above max %v", e.Min.Value, e.Max.Value)
	}
	for i, amount := range []*Amount{e.Min, e.Max} {
		switch at := c.At([]string{"min", "max"}[i]); {
		case amount == nil:
		case e.Down && amount.Share && amount.Value > 100:
			at.Warn("is above 100%%, and this window only lowers, so it has no effect")
		case !e.Down && amount.Share && amount.Value < 100:
			at.Warn("is below 100%%, and a window only raises, so it lowers nothing; to lower, set direction: down")
		}
	}
}

// read fills in what a spec says, and reports its faults.
func (e *Entry) read(spec Spec, c Checker) {
	ids := Dig[[]any](spec, "ids")
	if len(ids) == 0 {
		c.At("ids").Fault("must list at least one ID prefix, such as prod or prod/hpa/shop")
	}
	for i, item := range ids {
		id := strings.TrimSuffix(Dig[string](item), "/")
		if id == "" || id[0] == '/' || strings.Contains(id, "//") || strings.Contains(id, "*") {
			c.At("ids").Item(i).Fault("cannot be %q; write an ID or its first parts, such as prod/hpa/shop", Dig[string](item))
		}
		e.IDs = append(e.IDs, ID(id))
	}
	e.Reason, e.Down = Dig[string](spec, "reason"), spec["direction"] == "down"
	e.Min, e.Max, e.Period = readAmount(spec, "min", c), readAmount(spec, "max", c), readPeriod(spec, c)
}

func readPeriod(spec Spec, c Checker) *Period {
	var zone *time.Location
	if name, set := spec["timeZone"].(string); set {
		var err error
		zone, err = time.LoadLocation(name)
		if err != nil || name == "Local" || name == "" {
			c.At("timeZone").Fault("cannot be %q; write a zone of the IANA database, such as Europe/Berlin", name)
			zone = time.UTC
		}
	}
	has := func(field string) bool { return spec[field] != nil || c.At(field).Skipped() }
	switch once, recurs := has("from") || has("until"), has("schedule") || has("duration"); {
	case once && recurs:
		c.Fault("mixes a one-off (from, until) with a recurrence (schedule, duration); keep one")
	case once:
		c.RequireIn(spec, "from", "until")
		span := Span{readTime(spec, "from", zone, c), readTime(spec, "until", zone, c)}
		if !span.From.IsZero() && !span.Until.IsZero() && !span.Until.After(span.From) {
			c.At("until").Fault("is %s, so it ends before it starts at %s; give it a later time", ShowTime(span.Until), ShowTime(span.From))
		}
		return &Period{once: span}
	case recurs:
		return readRecurrence(spec, zone, c)
	default:
		c.Fault("does not say when; add from and until, or schedule and duration")
	}
	return &Period{}
}

func readRecurrence(spec Spec, zone *time.Location, c Checker) *Period {
	const longest = 366 * 24 * time.Hour
	c.RequireIn(spec, "schedule", "duration")
	period := &Period{zone: zone}
	if zone == nil {
		period.zone = time.UTC
	}
	var err error
	if text, set := spec["schedule"].(string); set {
		period.cron, err = ParseCron(text)
		if err != nil {
			c.At("schedule").Fault("cannot be %q: %v", text, err)
		} else if period.cron.Never() {
			c.At("schedule").Fault("is %q, which names no day that exists", text)
		}
	}
	if text, set := spec["duration"].(string); set {
		period.length, err = ParseDuration(text)
		if err == nil && (period.length < time.Second || period.length > longest) {
			err = errors.New("it must be from 1s to 366d")
		}
		if err != nil {
			c.At("duration").Fault("cannot be %q: %v", text, err)
		}
	}
	return period
}

// readTime takes a time with no offset only where the document names a zone.
func readTime(spec Spec, field string, zone *time.Location, c Checker) time.Time {
	text, set := spec[field].(string)
	if !set {
		return time.Time{}
	}
	spelt := strings.ToUpper(strings.Replace(text, " ", "T", 1))
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		for _, offset := range []string{"Z07:00", "Z0700"} {
			if at, err := time.Parse(layout+offset, spelt); err == nil && at.Year() > 1 {
				return ClampTime(at)
			}
		}
		if shown, err := time.Parse(layout, spelt); err == nil && shown.Year() > 1 {
			if zone != nil {
				return ClampTime(whenShown(shown, zone))
			}
			c.At(field).Fault("is %s, in no time zone; write %s for UTC, or add timeZone", text, ShowTime(shown))
			return time.Time{}
		}
	}
	c.At(field).Fault("cannot be %q; write a time such as 2027-11-26T05:00:00Z", text)
	return time.Time{}
}
