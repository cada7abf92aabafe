package azuresim

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// schema checks a value that is not null. Stored holds what the stored setting
// has at the same place. Positions in lists do not count towards a place, so that
// a client may reorder, add and remove items.
type schema func(path string, value any, stored []any) *apiError

// members are an object's fields, by name.
type members map[string]schema

// readBody returns the call's body if it fits the schema.
func (c *call) readBody(s schema, stored object) (object, *apiError) {
	if media, _, _ := mime.ParseMediaType(c.Header.Get("Content-Type")); media != "application/json" {
		return nil, armError(http.StatusUnsupportedMediaType, "UnsupportedMediaType",
			"The media type '%s' is not supported. Only 'application/json' is.", media)
	}
	body, err := decode(c.Body)
	if err != nil {
		return nil, invalidContent("%v", err)
	}
	return body, s("$", body, []any{stored})
}

// record takes null for absent. It lets an unknown field through only where the
// stored setting has it.
func record(required, optional members) schema {
	known := members{}
	maps.Copy(known, required)
	maps.Copy(known, optional)
	return func(path string, value any, stored []any) *apiError {
		o, ok := value.(object)
		if !ok {
			return invalidContent("%s must be an object", path)
		}
		for _, name := range slices.Sorted(maps.Keys(o)) {
			below := membersNamed(stored, name)
			switch check := known[name]; {
			case check == nil && len(below) == 0:
				return invalidContent("%s.%s is not a known field", path, name)
			case check != nil && o[name] != nil:
				if err := check(path+"."+name, o[name], below); err != nil {
					return err
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(required)) {
			if o[name] == nil {
				return invalidContent("%s.%s is required", path, name)
			}
		}
		return nil
	}
}

func membersNamed(values []any, name string) []any {
	var found []any
	for _, value := range values {
		o, _ := value.(object)
		if member, ok := o[name]; ok {
			found = append(found, member)
		}
	}
	return found
}

const unlimited = math.MaxInt

func list(item schema, least, most int) schema {
	return func(path string, value any, stored []any) *apiError {
		items, ok := value.([]any)
		switch {
		case !ok:
			return invalidContent("%s must be a list", path)
		case len(items) < least:
			return invalidContent("%s must have at least %d items", path, least)
		case len(items) > most:
			return invalidContent("%s must have at most %d items", path, most)
		}
		var below []any
		for _, v := range stored {
			old, _ := v.([]any)
			below = append(below, old...)
		}
		for i, v := range items {
			if err := item(fmt.Sprintf("%s[%d]", path, i), v, below); err != nil {
				return err
			}
		}
		return nil
	}
}

// scalar takes a value of type T that is valid, or any T if valid is nil.
func scalar[T any](want string, valid func(T) bool) schema {
	return func(path string, value any, _ []any) *apiError {
		if v, ok := value.(T); !ok || valid != nil && !valid(v) {
			return invalidContent("%s must be %s", path, want)
		}
		return nil
	}
}

var (
	anyString = scalar[string]("a string", nil)
	boolean   = scalar[bool]("true or false", nil)
	nonEmpty  = scalar("a string that is not empty", func(s string) bool { return s != "" })
	number    = scalar("a number", func(n json.Number) bool { _, err := n.Float64(); return err == nil })
	count     = scalar("a whole number in a string", func(s string) bool { _, err := strconv.ParseUint(s, 10, 31); return err == nil })
	resource  = scalar("a resource ID", func(s string) bool { _, ok := parseID(s); return ok })
	dateTime  = scalar("a date and time", func(s string) bool { _, ok := parseTime(s); return ok })
	timeZone  = scalar("a Windows time zone", isWindowsZone)
	stringMap = scalar("an object of strings", func(o object) bool {
		for _, v := range o {
			if _, ok := v.(string); !ok {
				return false
			}
		}
		return true
	})
)

func oneOf(values ...string) schema {
	return scalar(fmt.Sprintf("one of %v", values), func(s string) bool { return slices.Contains(values, s) })
}

func integerUpTo(most int64) schema {
	return scalar(fmt.Sprintf("an integer from 0 to %d", most), func(n json.Number) bool {
		i, err := n.Int64()
		return err == nil && i >= 0 && i <= most
	})
}

func minuteUpTo(most time.Duration) schema {
	return scalar("an ISO 8601 duration from PT1M to "+formatDuration(most), func(s string) bool {
		d, ok := parseDuration(s)
		return ok && d >= time.Minute && d <= most
	})
}
