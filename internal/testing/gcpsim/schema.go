package gcpsim

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that valid time zones do not depend on the host
)

// check judges one value of a request's body. Rules that span fields apply to
// the outcome of a write instead: see checkPolicy.
type check func(path string, value any) *apiError

var autoscalerSchema check = fields{
	"name":              resourceName,
	"description":       text,
	"target":            text,
	"autoscalingPolicy": policySchema.check,

	"id":                    textThat(isUint64, "Must be an unsigned 64-bit integer."),
	"kind":                  text,
	"creationTimestamp":     text,
	"selfLink":              text,
	"zone":                  text,
	"region":                text,
	"status":                oneOf("ACTIVE", "DELETING", "ERROR", "PENDING"),
	"statusDetails":         listOf(fields{"message": text, "type": text}.check),
	"recommendedSize":       count,
	"scalingScheduleStatus": mapOf(fields{"state": text, "lastStartTime": text, "nextStartTime": text}.check),
}.check

// outputOnly fields are accepted in a request, and ignored.
var outputOnly = []string{
	"id", "kind", "creationTimestamp", "selfLink", "zone", "region",
	"status", "statusDetails", "recommendedSize", "scalingScheduleStatus",
}

var policySchema = fields{
	"minNumReplicas":         count,
	"maxNumReplicas":         count,
	"coolDownPeriodSec":      count,
	"stabilizationPeriodSec": count,
	"mode":                   oneOf("ON", "OFF", "ONLY_SCALE_OUT", "ONLY_UP"),
	"cpuUtilization": fields{
		"utilizationTarget": positiveUpTo(1),
		"predictiveMethod":  oneOf("NONE", "OPTIMIZE_AVAILABILITY"),
	}.check,
	"loadBalancingUtilization": fields{"utilizationTarget": positive}.check,
	"customMetricUtilizations": listOf(fields{
		"metric":                   text,
		"filter":                   textThat(metricFilterPattern.MatchString, "Must be comparisons with =, joined by AND."),
		"utilizationTarget":        positive,
		"utilizationTargetType":    oneOf("GAUGE", "DELTA_PER_SECOND", "DELTA_PER_MINUTE"),
		"singleInstanceAssignment": positive,
	}.check),
	"scaleInControl": fields{
		"timeWindowSec":       count,
		"maxScaledInReplicas": fields{"fixed": count, "percent": between(0, 100), "calculated": count}.check,
	}.check,
	"scalingSchedules": mapOf(fields{
		"description":         text,
		"disabled":            boolean,
		"durationSec":         between(300, math.MaxInt32),
		"minRequiredReplicas": count,
		"schedule":            textThat(isCron, "Must be a cron expression of five fields, and an optional year."),
		"timeZone":            textThat(isTimeZone, "Must be a name from the tz database."),
	}.check),
}

const metricComparison = `[\w.]+\s*=\s*(?:"(?:[^"\\]|\\.)*"|[\w./:-]+)`

var (
	metricFilterPattern = regexp.MustCompile(`^\s*` + metricComparison + `(?:\s+AND\s+` + metricComparison + `)*\s*$`)

	text         = textThat(func(string) bool { return true }, "")
	resourceName = textThat(namePattern.MatchString, "Must be an RFC 1035 name of up to 63 characters.")
	count        = between(0, math.MaxInt32)
	positive     = positiveUpTo(math.Inf(1))
)

// fields is an object with known members, any of which may be null.
type fields map[string]check

func (f fields) check(path string, value any) *apiError {
	o, ok := value.(object)
	if !ok {
		return invalid(path, value, "Must be an object.")
	}
	for _, name := range sortedKeys(o) {
		if f[name] == nil {
			return badRequest("invalid", "Invalid JSON payload received. Unknown name %q at '%s'.", name, path)
		}
		if o[name] == nil {
			continue
		}
		if err := f[name](path+"."+name, o[name]); err != nil {
			return err
		}
	}
	return nil
}

// mapOf is an object whose keys are resource names.
func mapOf(each check) check {
	return func(path string, value any) *apiError {
		o, _ := value.(object)
		members := fields{}
		for _, name := range sortedKeys(o) {
			if err := resourceName(path, name); err != nil {
				return err
			}
			members[name] = each
		}
		return members.check(path, value)
	}
}

func listOf(each check) check {
	return func(path string, value any) *apiError {
		list, ok := value.([]any)
		if !ok {
			return invalid(path, value, "Must be a list.")
		}
		for i, item := range list {
			if err := each(fmt.Sprintf("%s[%d]", path, i), item); err != nil {
				return err
			}
		}
		return nil
	}
}

func textThat(valid func(string) bool, rule string) check {
	return func(path string, value any) *apiError {
		s, ok := value.(string)
		if !ok {
			return invalid(path, value, "Must be a string.")
		}
		if !valid(s) {
			return invalid(path, value, rule)
		}
		return nil
	}
}

func oneOf(values ...string) check {
	return textThat(func(s string) bool { return slices.Contains(values, s) }, "Must be one of "+strings.Join(values, ", ")+".")
}

func boolean(path string, value any) *apiError {
	if _, ok := value.(bool); !ok {
		return invalid(path, value, "Must be true or false.")
	}
	return nil
}

func between(low, high int64) check {
	return func(path string, value any) *apiError {
		number, _ := value.(json.Number)
		if n, err := number.Int64(); err != nil || n < low || n > high {
			return invalid(path, value, fmt.Sprintf("Must be an integer from %d to %d.", low, high))
		}
		return nil
	}
}

func positiveUpTo(high float64) check {
	return func(path string, value any) *apiError {
		number, _ := value.(json.Number)
		if n, err := number.Float64(); err != nil || n <= 0 || n > high {
			return invalid(path, value, fmt.Sprintf("Must be a number in (0, %v].", high))
		}
		return nil
	}
}

func isUint64(s string) bool {
	_, err := strconv.ParseUint(s, 10, 64)
	return err == nil
}

func isTimeZone(name string) bool {
	_, err := time.LoadLocation(name)
	return err == nil && name != "" && name != "Local"
}
