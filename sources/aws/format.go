package aws

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	apiVersion = "aws.scalesync.io/v1"
	groupField = "autoScalingGroupName"
)

var leaves = policy.Leaves{
	reflect.TypeFor[time.Time](): {Type: policy.Text, Parse: func(text string) (string, error) {
		at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
		// Version 1 of the AWS CLI prints seconds since 1970. A smaller number is no such time.
		if seconds, _ := strconv.ParseFloat(text, 64); seconds >= 1e9 && seconds < 1e10 {
			at, err = time.Unix(int64(seconds), 0), nil
		}
		if err != nil {
			return "", errors.New("write a time with its zone, such as 2030-03-02T07:00:00Z")
		}
		if year := at.UTC().Year(); year < 0 || year > 9999 {
			return "", fmt.Errorf("in UTC that is in the year %d; write a time from the year 0 to 9999, or leave it out", year)
		}
		return at.UTC().Format(time.RFC3339), nil
	}},
}

// newFormat returns the format of a kind whose Spec has the shape S, in documents
// whose spec has the shape D. finish turns the one into the other. telltale is as in
// policy.Format.
func newFormat[D, S any](name, telltale string, kind *policy.Kind, finish func(*policy.Declaration, policy.Checker)) *policy.Format {
	return &policy.Format{
		APIVersion: apiVersion, Kind: name, Declares: kind.Name, Dialect: policy.Relaxed, Telltale: telltale,
		Schema:     policy.SchemaOf[policy.CloudDocument[D]](leaves).WithFreeText("annotations", "label", "alarmDescription"), // CloudWatch fills in a label's ${LAST}
		SpecSchema: policy.SchemaOf[S](leaves),
		Declare: func(document policy.Spec, c policy.Checker) (*policy.Declaration, *policy.Kind) {
			declared := &policy.Declaration{
				Ref:  policy.Ref{Kind: kind.Name, Name: policy.Dig[string](document, "metadata", "name")},
				Spec: normalized(policy.Dig[policy.Spec](document, "spec")),
			}
			checkOwnName(declared.Ref, c.At("metadata", "name"))
			finish(declared, c.At("spec"))
			return declared, kind
		},
	}
}

const longestName, longestAppName = 255, 256

func checkOwnName(ref policy.Ref, c policy.Checker) {
	switch ref.Kind {
	case appPolicyKindName:
		checkName(ref.Name, longestAppName, c)
	case appScheduleKindName:
		checkName(ref.Name, longestAppName, c)
		checkActionName(ref.Name, c)
	case alarmKindName:
		checkName(ref.Name, longestName, c)
		checkAlarmName(ref.Name, c)
	default:
		checkName(ref.Name, longestName, c)
	}
}

func checkName(name string, longest int, c policy.Checker) {
	if c.Require(name != "") && (utf8.RuneCountInString(name) > longest || strings.ContainsFunc(name, unicode.IsControl)) {
		c.Fault("must be at most %d characters, with no control characters", longest)
	}
}

// takeScope moves the name of a group or a cluster from the spec to the ID.
func takeScope(declared *policy.Declaration, field string, c policy.Checker) {
	declared.Ref.Scope = policy.Dig[string](declared.Spec, field)
	checkName(declared.Ref.Scope, longestName, c.At(field))
	delete(declared.Spec, field)
}

// takeName drops the name that a block pasted from the AWS CLI repeats.
func takeName(declared *policy.Declaration, field string, c policy.Checker) {
	if name, set := declared.Spec[field]; set && name != declared.Ref.Name {
		c.At(field).Fault("is %q, but metadata.name is %q; make them the same, or remove it", name, declared.Ref.Name)
	}
	delete(declared.Spec, field)
}
