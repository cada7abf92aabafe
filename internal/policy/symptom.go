package policy

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Reason is a way in which an autoscaler is unhealthy.
type Reason string

// The reasons.
const (
	// AtMax means that what runs has reached the maximum, and the minimum is lower.
	AtMax     Reason = "at-max"
	NoTarget  Reason = "no-target"
	NoMetrics Reason = "no-metrics"
	Suspended Reason = "suspended"
	NoAlarm   Reason = "no-alarm"
	NoRule    Reason = "no-rule"
	// Broken is any other fault that the platform reports.
	Broken Reason = "error"
)

// Reasons lists them all.
var Reasons = []Reason{AtMax, NoTarget, NoMetrics, Suspended, NoAlarm, NoRule, Broken}

// Symptom is one thing that is wrong with an autoscaler.
type Symptom struct {
	Reason Reason `json:"reason"`
	// Message is a sentence. It may quote the platform, and holds no secret.
	Message string `json:"message"`
}

// Because returns a symptom with a formatted message.
func (r Reason) Because(format string, args ...any) Symptom {
	return Symptom{r, fmt.Sprintf(format, args...)}
}

// ReasonsOf returns the reasons of some symptoms, each once, in the order of Reasons.
func ReasonsOf(symptoms []Symptom) []Reason {
	return slices.DeleteFunc(slices.Clone(Reasons), func(r Reason) bool { return !hasReason(symptoms, r) })
}

func hasReason(symptoms []Symptom, r Reason) bool {
	return slices.ContainsFunc(symptoms, func(s Symptom) bool { return s.Reason == r })
}

// Gauge is a range with its values. Each is nil where it is not set, or not known.
type Gauge struct {
	Range
	Low, High, Running *float64
	// Uncounted is set where something may be in use, and nothing tells how much.
	Uncounted bool
}

// Word words an amount of the gauge's unit.
func (g Gauge) Word(amount float64) string {
	if g.Show != nil {
		return g.Show(amount)
	}
	return Show(amount)
}

func (g Gauge) isAtMax() bool {
	return g.High != nil && g.Running != nil && *g.Running >= *g.High && *g.High > 0 && (g.Low == nil || *g.Low < *g.High)
}

// isStalled reports whether nothing runs, though the minimum asks for something.
func (g Gauge) isStalled() bool {
	return g.Running != nil && *g.Running == 0 && g.Low != nil && *g.Low > 0
}

// Gauges returns the ranges of a resource that are in force at a time, or all of them
// while scaling is off.
func (k *Kind) Gauges(live Live, now time.Time) (gauges []Gauge) {
	ranges := k.RangesOf(live.Spec)
	if k.InForce != nil && live.Spec != nil {
		if inForce := k.InForce(live.Spec, now); len(inForce) > 0 {
			ranges = inForce
		}
	}
	for _, r := range ranges {
		g := Gauge{Range: r}
		if r.Min != nil && k.Get(live.Spec, r.Min) != nil {
			g.Low = new(k.Min(live.Spec, r))
		}
		if high := k.Max(live.Spec, r); !math.IsInf(high, 1) {
			g.High = &high
		}
		if amount, reported := live.Usage[r.Unit]; reported {
			g.Running = &amount
		} else if r.Show == nil && !live.Uncounted {
			g.Running = new(float64(live.Running))
		}
		g.Uncounted = g.Running == nil && live.Uncounted
		if live.Unit != "" {
			g.Unit = live.Unit
		}
		if g.Low != nil || g.High != nil {
			gauges = append(gauges, g)
		}
	}
	return gauges
}

// Diagnose returns all that is wrong with a live resource at a time.
func (k *Kind) Diagnose(live Live, now time.Time) (symptoms []Symptom) {
	gauges := k.Gauges(live, now)
	// Several counts are alternatives, of which any may be the one that applies.
	hasRoom := slices.ContainsFunc(gauges, func(g Gauge) bool { return g.Show == nil && !g.isAtMax() })
	for _, g := range gauges {
		switch {
		case k.StallsAtZero && g.isStalled() && live.Generator == Ref{} && !hasReason(live.Symptoms, Suspended):
			symptoms = append(symptoms, Suspended.Because("It runs no %s, and does not scale up from there.", g.Unit))
		case !g.isAtMax():
		case g.Show != nil:
			symptoms = append(symptoms, AtMax.Because("The %s is at %s, and its limit is %s, so %s.", g.Unit, g.Word(*g.Running), g.Word(*g.High), g.Caps))
		case !hasRoom && !hasReason(symptoms, AtMax):
			symptoms = append(symptoms, AtMax.Because("It runs %s of at most %s %s, so it cannot scale out.", g.Word(*g.Running), g.Word(*g.High), g.Unit))
		}
	}
	if k.Symptoms != nil {
		symptoms = append(symptoms, k.Symptoms(live.Spec, now)...)
	}
	return append(symptoms, live.Symptoms...)
}

// WithGenerated adds, to the facts of a resource, those of the autoscaler that it has
// generated to do its work, as a ScaledObject does an HPA.
func (k *Kind) WithGenerated(view View, live Live) Live {
	if k.KeysSharedWith == "" || live.Spec == nil {
		return live
	}
	for _, ref := range view.Claimants(live.Ref, k.ExclusiveKeyOf(live.Spec)) {
		generated, err := view.Get(ref)
		if err != nil || generated.Generator != live.Ref {
			continue
		}
		live.Running, live.Uncounted = generated.Running, generated.Uncounted
		for _, symptom := range generated.Symptoms {
			if !hasReason(live.Symptoms, symptom.Reason) {
				live.Symptoms = append(slices.Clip(live.Symptoms), symptom)
			}
		}
	}
	return live
}
