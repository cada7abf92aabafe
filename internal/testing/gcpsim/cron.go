package gcpsim

import (
	"slices"
	"strconv"
	"strings"
)

type cronField struct {
	low, high int
	names     []string // for the values from low on
}

var cronFields = []cronField{
	{0, 59, nil},
	{0, 23, nil},
	{1, 31, nil},
	{1, 12, strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")},
	{0, 7, strings.Fields("SUN MON TUE WED THU FRI SAT")},
	{1970, 2099, nil},
}

const yearField = 5

func isCron(expression string) bool {
	parts := strings.Fields(expression)
	if len(parts) < yearField || len(parts) > len(cronFields) {
		return false
	}
	for i, part := range parts {
		if _, ok := cronFields[i].upperBound(part); !ok {
			return false
		}
	}
	return true
}

// endsBefore reports whether the expression names only years before the given one.
func endsBefore(expression string, year int) bool {
	parts := strings.Fields(expression)
	if len(parts) <= yearField {
		return false
	}
	last, ok := cronFields[yearField].upperBound(parts[yearField])
	return ok && last < year
}

// upperBound reads a list of values, ranges and steps, and returns the end of
// its highest range.
func (f cronField) upperBound(list string) (bound int, ok bool) {
	for item := range strings.SplitSeq(list, ",") {
		span, step, hasStep := strings.Cut(item, "/")
		if n, err := strconv.ParseUint(step, 10, 16); hasStep && (err != nil || n == 0) {
			return 0, false
		}
		from, to := f.low, f.high
		if first, last, isRange := strings.Cut(span, "-"); isRange {
			from, to = f.value(first), f.value(last)
		} else if span != "*" {
			from = f.value(span)
			if !hasStep {
				to = from
			}
		}
		if from < f.low || from > to || to > f.high {
			return 0, false
		}
		bound = max(bound, to)
	}
	return bound, true
}

// value is -1 for what is neither a number nor a name.
func (f cronField) value(s string) int {
	if i := slices.Index(f.names, strings.ToUpper(s)); i >= 0 {
		return f.low + i
	}
	n, err := strconv.ParseUint(s, 10, 16)
	if err != nil {
		return -1
	}
	return int(n)
}
