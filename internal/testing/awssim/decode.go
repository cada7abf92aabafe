package awssim

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// shape is the type and limits of one parameter.
type shape struct {
	required bool
	decode   func(path string, n *node) (any, *apiError)
}

// fields is the shape of a structure.
type fields map[string]shape

// decode turns parameters into a typed tree, refusing anything that the fields
// do not describe.
func (f fields) decode(prefix string, n *node) (tree, *apiError) {
	t := tree{}
	for _, name := range slices.Sorted(maps.Keys(n.below)) {
		s, known := f[name]
		if !known {
			return nil, invalid("Unknown parameter %s%s", prefix, name)
		}
		v, err := s.decode(prefix+name, n.below[name])
		if err != nil {
			return nil, err
		}
		t[name] = v
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if f[name].required && !t.has(name) {
			return nil, invalid("%s%s is required", prefix, name)
		}
	}
	return t, nil
}

func required(s shape) shape {
	s.required = true
	return s
}

func structure(f fields) shape {
	return shape{decode: func(path string, n *node) (any, *apiError) {
		if n.values != nil || !n.is(objectKind) {
			return nil, invalid("%s must be a structure", path)
		}
		return f.decode(path+".", n)
	}}
}

// union is a structure with exactly one member.
func union(f fields) shape {
	return shape{decode: func(path string, n *node) (any, *apiError) {
		if len(n.below) != 1 {
			return nil, invalid("%s must have exactly one member", path)
		}
		return structure(f).decode(path, n)
	}}
}

// list reads NAME.member.1, NAME.member.2 and so on. A bare "NAME=" is an
// empty list, which is not the same as an absent one.
func list(item shape, least, most int) shape {
	return shape{decode: func(path string, n *node) (any, *apiError) {
		var members map[string]*node
		switch m := n.below["member"]; {
		case !n.is(listKind):
			return nil, invalid("%s must be a list", path)
		case len(n.below) == 0 && slices.Equal(n.values, []string{""}):
		case len(n.below) == 1 && n.values == nil && m != nil && m.values == nil:
			members = m.below
		default:
			return nil, invalid("%s must be a list", path)
		}
		if len(members) < least || len(members) > most {
			return nil, invalid("%s must have from %d to %d members", path, least, most)
		}
		values := make([]any, len(members))
		for i := range values {
			index := strconv.Itoa(i + 1)
			if members[index] == nil {
				return nil, invalid("%s.member.%s is missing", path, index)
			}
			var err *apiError
			if values[i], err = item.decode(path+".member."+index, members[index]); err != nil {
				return nil, err
			}
		}
		return values, nil
	}}
}

// scalar is a single value; want completes the sentence "it must be …".
func scalar(want string, parse func(string) (any, bool)) shape {
	return shape{decode: func(path string, n *node) (any, *apiError) {
		if len(n.values) != 1 || len(n.below) > 0 || n.kind == listKind {
			return nil, invalid("%s must be a single value", path)
		}
		v, ok := parse(n.values[0])
		if !ok || !n.is(kindOf(v)) {
			return nil, invalid("Value '%s' at %s failed to satisfy constraint: must be %s", n.values[0], path, want)
		}
		return v, nil
	}}
}

func text(least, most int) shape {
	return scalar("from "+strconv.Itoa(least)+" to "+strconv.Itoa(most)+" characters long", func(s string) (any, bool) {
		n := utf8.RuneCountInString(s)
		return s, least <= n && n <= most
	})
}

func oneOf(choices ...string) shape {
	return scalar("one of "+strings.Join(choices, ", "), func(s string) (any, bool) {
		return s, slices.Contains(choices, s)
	})
}

func matching(pattern *regexp.Regexp) shape {
	return scalar("a match for "+pattern.String(), func(s string) (any, bool) {
		return s, pattern.MatchString(s)
	})
}

func integer(least, most int) shape {
	return scalar("an integer from "+strconv.Itoa(least)+" to "+strconv.Itoa(most), func(s string) (any, bool) {
		n, err := strconv.Atoi(s)
		return n, err == nil && least <= n && n <= most
	})
}

var (
	boolean = scalar("true or false", func(s string) (any, bool) {
		return s == "true", s == "true" || s == "false"
	})
	double = scalar("a finite number", func(s string) (any, bool) {
		f, err := strconv.ParseFloat(s, 64)
		return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
	})
	timestamp = scalar("an ISO 8601 time", func(s string) (any, bool) {
		t, err := time.Parse(time.RFC3339, s)
		return t.UTC(), err == nil
	})
	epochSeconds = scalar("seconds since 1970", func(s string) (any, bool) {
		const year10000 = 253402300800
		f, err := strconv.ParseFloat(s, 64)
		return time.UnixMilli(int64(math.Round(f * 1000))).UTC(), err == nil && f >= 0 && f < year10000
	})

	signed     = integer(math.MinInt32, math.MaxInt32)
	natural    = integer(0, math.MaxInt32)
	positive   = integer(1, math.MaxInt32)
	shortText  = text(1, 255)
	longText   = text(1, 2047)
	nameOrARN  = text(1, 1600)
	groupField = required(shortText)
)
