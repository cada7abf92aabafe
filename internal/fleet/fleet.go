// Package fleet is the table of autoscalers that get prints, with its CSV and HTML.
package fleet

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
)

// Fleet is the autoscalers of some targets at one time.
type Fleet struct {
	Time time.Time `json:"time"`
	// Past is set where it comes from the audit log, which has no counts and no health.
	Past      bool       `json:"past,omitempty"`
	Targets   []Target   `json:"targets"`
	Resources []Resource `json:"resources"`
	// Errors say what is missing from the table. Warnings say what may be.
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
	Notes    []string `json:"notes,omitempty"`
	// Healthy counts the resources that were left out because only unhealthy ones were asked for.
	Healthy int `json:"-"`
}

// Target is a cluster or an account that was read.
type Target struct {
	Name  string `json:"name"`
	Place string `json:"place"`
}

// Amounts are the values of one range. Each is nil where it is not set, or not known.
type Amounts struct {
	Min      *float64 `json:"min,omitempty"`
	Max      *float64 `json:"max,omitempty"`
	Running  *float64 `json:"running,omitempty"`
	Headroom *float64 `json:"headroom,omitempty"`
	Unit     string   `json:"unit,omitempty"`
}

// Resource is one autoscaler, or one of its policies, schedules or alarms.
type Resource struct {
	ID policy.ID `json:"id"`
	// Declared is nil where that is unknown, as when there is no Git or it cannot be read.
	Declared *bool `json:"declared,omitempty"`
	// Amounts are set where it bounds one count, and Ranges where it bounds anything else.
	Amounts
	Ranges []Amounts `json:"ranges,omitempty"`
	// Health is empty where nothing is wrong, and nil in the past.
	Health   []policy.Reason  `json:"health,omitzero"`
	Symptoms []policy.Symptom `json:"symptoms,omitempty"`
	// Unsure says why a past resource may have been otherwise.
	Unsure []string `json:"unsure,omitempty"`
	// Owner names what generates it, or sets its bounds.
	Owner  string           `json:"owner,omitempty"`
	Source *policy.Position `json:"source,omitempty"`
	// Detailed is set where it alone was asked for. It then has its Spec and History.
	Detailed bool           `json:"-"`
	Spec     policy.Spec    `json:"spec,omitempty"`
	History  []audit.Record `json:"history,omitempty"`

	gauges []policy.Gauge
}

// NewResource returns a resource with the values of its ranges.
func NewResource(id policy.ID, gauges []policy.Gauge) Resource {
	r := Resource{ID: id, gauges: gauges}
	if len(gauges) == 1 && gauges[0].Show == nil {
		r.Amounts = amountsOf(gauges[0])
		return r
	}
	for _, g := range gauges {
		r.Ranges = append(r.Ranges, amountsOf(g))
	}
	return r
}

func amountsOf(g policy.Gauge) Amounts {
	a := Amounts{Min: g.Low, Max: g.High, Running: g.Running, Unit: g.Unit}
	if g.High != nil && g.Running != nil {
		// Whole thousandths, as a CPU has no finer unit and 0.3 - 0.1 is not 0.2.
		a.Headroom = new(math.Round(max(*g.High-*g.Running, 0)*1000) / 1000)
	}
	return a
}

// SetSymptoms gives the resource its health.
func (r *Resource) SetSymptoms(symptoms []policy.Symptom) {
	r.Symptoms, r.Health = symptoms, policy.ReasonsOf(symptoms)
}

// IsDeclared reports whether Git is known to declare the resource.
func (r *Resource) IsDeclared() bool { return r.Declared != nil && *r.Declared }

func (r *Resource) isUnsure() bool { return len(r.Unsure) > 0 }

// Sentences returns what is wrong with the resource, or unsure about it.
func (r *Resource) Sentences() []string {
	sentences := slices.Clone(r.Unsure)
	for _, symptom := range r.Symptoms {
		sentences = append(sentences, symptom.Message)
	}
	return sentences
}

// State words the resource's health. One whose count is unknown may be at its maximum,
// so it is not called ok.
func (r *Resource) State() string {
	var words []string
	for _, reason := range r.Health {
		words = append(words, string(reason))
	}
	switch {
	case len(words) > 0:
		return strings.Join(words, ", ")
	case r.isUnsure():
		return "unsure"
	case r.Health == nil:
		return ""
	case slices.ContainsFunc(r.gauges, func(g policy.Gauge) bool { return g.Uncounted }):
		return "not counted"
	}
	return "ok"
}

func (f *Fleet) unhealthy() (resources []syncer.Unhealthy) {
	for _, r := range f.Resources {
		if len(r.Health) > 0 {
			resources = append(resources, syncer.Unhealthy{ID: r.ID, Health: r.Health})
		}
	}
	return resources
}

// DescribeReasons counts resources by what is wrong with them, as in "2 at-max, 1 suspended".
func DescribeReasons(resources []syncer.Unhealthy) string {
	byReason := syncer.CountReasons(resources)
	var counts []string
	for _, reason := range policy.Reasons {
		if n := byReason[reason]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, reason))
		}
	}
	return strings.Join(counts, ", ")
}

// Summary returns the table's totals as a sentence.
func (f *Fleet) Summary() string {
	listed := fmt.Sprintf("%d resources", len(f.Resources)+f.Healthy)
	if len(f.Resources)+f.Healthy == 1 {
		listed = "1 resource"
	}
	switch unhealthy := f.unhealthy(); {
	case f.Past:
		return fmt.Sprintf("%s as of %s, %d unsure.", listed, f.When(), f.count((*Resource).isUnsure))
	case len(unhealthy) > 0:
		return fmt.Sprintf("%s, %d unhealthy: %s.", listed, len(unhealthy), DescribeReasons(unhealthy))
	case len(f.Errors) > 0:
		return listed + " could be read, and none of those is unhealthy."
	}
	return listed + ", none unhealthy."
}

// When words the table's time.
func (f *Fleet) When() string { return f.Time.UTC().Format("2006-01-02 15:04:05 MST") }

func (f *Fleet) count(matches func(*Resource) bool) (n int) {
	for i := range f.Resources {
		if matches(&f.Resources[i]) {
			n++
		}
	}
	return n
}
