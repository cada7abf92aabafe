package gcp

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	targetField      = "target"
	descriptionField = "description"
	policyField      = "autoscalingPolicy"
	minField         = "minNumReplicas"
	maxField         = "maxNumReplicas"
	cpuField         = "cpuUtilization"
	loadField        = "loadBalancingUtilization"
	metricsField     = "customMetricUtilizations"
	schedulesField   = "scalingSchedules"
	controlField     = "scaleInControl"
	utilizationField = "utilizationTarget"

	defaultCPU = 0.6
)

// autoscalerSpec holds the settings of an autoscaler. It is only a shape: no value is ever
// decoded into it.
type autoscalerSpec struct {
	Target, Description string
	AutoscalingPolicy   struct {
		MinNumReplicas, MaxNumReplicas            int32
		Mode                                      string
		CoolDownPeriodSec, StabilizationPeriodSec int32
		CPUUtilization                            struct {
			UtilizationTarget float64
			PredictiveMethod  string
		} `json:"cpuUtilization"`
		LoadBalancingUtilization struct{ UtilizationTarget float64 }
		CustomMetricUtilizations []struct {
			Metric, Filter           string
			UtilizationTarget        float64
			UtilizationTargetType    string
			SingleInstanceAssignment float64
		}
		ScaleInControl struct {
			MaxScaledInReplicas struct {
				Fixed, Percent int32
				// Calculated is output only.
				Calculated any
			}
			TimeWindowSec int32
		}
		ScalingSchedules map[string]struct {
			Schedule, TimeZone, Description  string
			DurationSec, MinRequiredReplicas int32
			Disabled                         bool
		}
	}
}

var bounds = []policy.Range{{Min: policy.PathOf(policyField, minField), Max: policy.PathOf(policyField, maxField), Unit: "instances"}}

var defaults = policy.Spec{
	"mode": "ON", "coolDownPeriodSec": 60.0, "stabilizationPeriodSec": 600.0, "predictiveMethod": "NONE",
	"timeZone": "UTC", "disabled": false, schedulesField: policy.Spec{},
}

var autoscalerKind = &policy.Kind{
	Name: "autoscaler", LongRunning: true,
	ItemKey: func(_ string, item any) string { return policy.Dig[string](item, "metric") },
	Default: defaultAt,
	Same:    same,
	Align:   align,
	Check:   check,
	Ranges:  func(policy.Spec) []policy.Range { return bounds },
	InForce: func(spec policy.Spec, _ time.Time) []policy.Range {
		if policy.Dig[string](spec, policyField, "mode") == "OFF" {
			return nil
		}
		return bounds
	},
	AddsHeadroom: addsHeadroom,
	ExclusiveKey: func(spec policy.Spec) string { return "the group " + groupOf(spec) },
	MayReplace:   policy.HasSameName,
	OwnerOf:      ownerOf,
}

func groupOf(spec policy.Spec) string { return path.Base(policy.Dig[string](spec, targetField)) }

var gkeGroup = regexp.MustCompile(`^gk[e3]-.*-[0-9a-f]{1,8}-grp$`)

func ownerOf(spec policy.Spec) string {
	if gkeGroup.MatchString(groupOf(spec)) {
		return "GKE"
	}
	return ""
}

func defaultAt(at policy.Path) any {
	switch parent := at.Parent().Last(); {
	case parent == schedulesField && len(at) == 3: // a schedule's name, which may be any word
		return nil
	case at.Last() == utilizationField && parent == cpuField:
		return defaultCPU
	case at.Last() == utilizationField && parent == loadField:
		return 0.8
	}
	return defaults[at.Last()]
}

func same(at policy.Path, a, b string) bool {
	switch at.Last() {
	case targetField:
		return path.Base(a) == path.Base(b) // align checks the project in a URL
	case "mode":
		// ONLY_UP is the old name (terraform-provider-google#15879).
		return strings.Replace(a, "_UP", "_SCALE_OUT", 1) == strings.Replace(b, "_UP", "_SCALE_OUT", 1)
	case "filter":
		return slices.Equal(filterTerms(a), filterTerms(b))
	case "schedule":
		return sameSchedule(a, b)
	case "timeZone":
		return strings.TrimPrefix(a, "Etc/") == "UTC" && strings.TrimPrefix(b, "Etc/") == "UTC"
	}
	return false
}

var filterToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|=|[^\s="]+`)

// filterTerms returns the words of a metric's filter, without quotes or spacing.
func filterTerms(filter string) []string {
	terms := filterToken.FindAllString(filter, -1)
	for i, term := range terms {
		terms[i] = strings.Trim(term, `"`)
	}
	return terms
}

// specOf returns the settings in a document or in the API's JSON. An empty signal is one at
// its default target, so it stays.
func specOf(tree policy.Spec) policy.Spec {
	isSignal := func(name string) bool { return name == cpuField || name == loadField }
	spec := policy.Dig[policy.Spec](policy.WithoutEmpty(specSchema.Take(tree), isSignal))
	for _, metric := range policy.Dig[[]any](spec, policyField, metricsField) {
		// Terraform writes the default out (terraform-provider-google#15033).
		if slices.Equal(filterTerms(policy.Dig[string](metric, "filter")), []string{"resource.type", "=", "gce_instance"}) {
			delete(metric.(policy.Spec), "filter")
		}
	}
	return spec
}

// hasSignal reports whether a policy has something other than schedules to scale on.
func hasSignal(settings policy.Spec) bool {
	return settings[cpuField] != nil || settings[loadField] != nil || settings[metricsField] != nil
}

// align gives a side that has nothing to scale on the CPU signal that Google then uses. It
// is not known whether schedules alone get it, so those are left as they are.
func align(declared policy.Spec, live policy.Live, _ time.Time) (have, want policy.Spec, err error) {
	if read, _ := live.Native.(*record); read != nil {
		if err := checkProject(declared, read.project); err != nil {
			return nil, nil, err
		}
	}
	withSignal := func(spec policy.Spec) policy.Spec {
		if settings := policy.Dig[policy.Spec](spec, policyField); hasSignal(settings) || settings[schedulesField] != nil {
			return spec
		}
		return policy.Merged(spec, policy.Spec{policyField: policy.Spec{cpuField: policy.Spec{utilizationField: defaultCPU}}})
	}
	return withSignal(live.Spec), withSignal(declared), nil
}

// checkProject fails if a spec's target is a URL in another project.
func checkProject(spec policy.Spec, project string) error {
	if link := groupLink.FindStringSubmatch(policy.Dig[string](spec, targetField)); link != nil && link[1] != "" && link[1] != project {
		return fmt.Errorf("its target is a group of the project %s, and this is the project %s; correct it, or write the group's name alone", link[1], project)
	}
	return nil
}

// addsHeadroom counts scaling that was turned off or to scale out only, a new or tighter
// limit on scaling in, and a schedule that may now keep more running, or for longer.
func addsHeadroom(field policy.Field) bool {
	if len(field.Path) < 2 {
		return false
	}
	added, removed := field.To == nil, field.From == nil
	raised := policy.Dig[float64](field.From) > policy.Dig[float64](field.To)
	switch setting, last := field.Path[1].Name, field.Path.Last(); {
	case setting == "mode":
		return field.From != "ON" && field.To != "OFF"
	case setting == controlField:
		return added || !removed && raised == (last == "timeWindowSec")
	case setting != schedulesField:
		return false
	case len(field.Path) <= 3:
		return added
	default:
		return raised || last == "schedule" || last == "timeZone" || last == "disabled" && field.From != true
	}
}
