package gcpsim

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// logFilter is a conjunction.
type logFilter []func(logEntry) bool

var (
	// As in Logging's query language, a value with a slash or a colon needs quotes.
	logComparison = regexp.MustCompile(`^([\w.]+)\s*(>=|<=|=|:)\s*(?:"([^"\\]*)"|([\w.-]+))`)
	logAnd        = regexp.MustCompile(`^\s+AND\s+`)
)

func parseLogFilter(source string) (logFilter, *apiError) {
	var filter logFilter
	for rest := strings.TrimSpace(source); rest != ""; {
		separator := logAnd.FindString(rest)
		m := logComparison.FindStringSubmatch(rest[len(separator):])
		if m == nil || (separator == "") != (filter == nil) {
			return nil, invalid("filter", source, "Only comparisons joined by AND are simulated.")
		}
		condition, err := logCondition(m[1], m[2], m[3]+m[4])
		if err != nil {
			return nil, err
		}
		filter = append(filter, condition)
		rest = rest[len(separator)+len(m[0]):]
	}
	return filter, nil
}

func logCondition(field, operator, value string) (func(logEntry) bool, *apiError) {
	path := strings.Split(field, ".")
	switch field + operator {
	case "logName=", "resource.type=", "protoPayload.serviceName=":
		return func(e logEntry) bool { return member[string](e.body, path...) == value }, nil
	case "protoPayload.resourceName:":
		return func(e logEntry) bool {
			return strings.Contains(strings.ToLower(member[string](e.body, path...)), strings.ToLower(value))
		}, nil
	case "timestamp>=", "timestamp<=":
		bound, err := time.Parse(time.RFC3339Nano, value)
		if err != nil {
			return nil, invalid("filter", value, "A timestamp must be in RFC 3339.")
		}
		if operator == ">=" {
			return func(e logEntry) bool { return !e.time.Before(bound) }, nil
		}
		return func(e logEntry) bool { return !e.time.After(bound) }, nil
	default:
		return nil, invalid("filter", field+operator, "This comparison is not simulated.")
	}
}

func (f logFilter) matches(e logEntry) bool {
	return !slices.ContainsFunc(f, func(holds func(logEntry) bool) bool { return !holds(e) })
}
