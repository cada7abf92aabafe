// Package memory is a platform that exists only in memory. It is for tests, and is
// not in the program's table of platforms. It joins through the same seam as a
// real cloud, and works under testing/synctest.
//
// Its kinds are in four services, which fail on their own:
//
//	scalers  scaler/NAMESPACE/NAME     like an HPA
//	drivers  driver/NAMESPACE/NAME     like a KEDA ScaledObject
//	groups   group/NAME                like an Auto Scaling group
//	         rule/GROUP/NAME           like its policies
//	pools    pool/REGION/CLUSTER/NAME  two ranges, and writes that are long operations
package memory

import (
	"github.com/scalesync/scalesync/internal/policy"
)

// The names of the kinds.
const (
	ScalerKind = "scaler"
	DriverKind = "driver"
	GroupKind  = "group"
	RuleKind   = "rule"
	PoolKind   = "pool"
)

// DefaultCooldown is what an absent Scaler.Cooldown means.
const DefaultCooldown = 300

// Scaler is the spec of a scaler. Only one should scale a workload, but the cloud
// takes more. The cloud fills in the cooldown, and sorts the metrics.
type Scaler struct {
	Workload  string   `json:"workload"`
	Min       int      `json:"min"`
	Max       int      `json:"max"`
	Cooldown  *int     `json:"cooldown,omitempty"`
	Tolerance *int     `json:"tolerance,omitempty"`
	Metrics   []Metric `json:"metrics,omitempty"`
}

// Metric is an item of a list that is keyed by Name.
type Metric struct {
	Name   string `json:"name"`
	Target int    `json:"target"`
}

// Bounds are a minimum and a maximum.
type Bounds struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Group is the spec of a group, which scalesync neither creates nor deletes. Its
// pause covers its rules.
type Group Bounds

// Rule is the spec of a group's child.
type Rule struct {
	Target int `json:"target"`
	// Follows names a rule of the same group. The cloud refuses a write while that
	// one is absent.
	Follows string `json:"follows,omitempty"`
	// Disruptive has any update of the rule end the group's running work.
	Disruptive bool `json:"disruptive,omitempty"`
}

// Pool is the spec of a pool. The order of its zones has a meaning.
type Pool struct {
	CPU    Bounds   `json:"cpu"`
	Memory Bounds   `json:"memory"`
	Zones  []string `json:"zones,omitempty"`
}

// The units of the kinds' ranges.
const (
	Replicas  = "replicas"
	Instances = "instances"
	Cores     = "cores"
	Gigabytes = "gigabytes"
)

var scalerKind = &policy.Kind{
	Name:    ScalerKind,
	Ranges:  policy.OneRange("min", "max", Replicas),
	ItemKey: func(_ string, item any) string { return policy.Dig[string](item, "name") },
	Default: func(path policy.Path) any {
		switch {
		case path.Is("cooldown"):
			return float64(DefaultCooldown)
		case path.Is("metrics"):
			return []any{}
		}
		return nil
	},
	ExclusiveKey: func(spec policy.Spec) string { return policy.Dig[string](spec, "workload") },
	Check: func(spec policy.Spec, c policy.Checker) {
		c.At("workload").Require(spec["workload"] != nil)
		checkBounds(spec, c)
	},
}

var groupKind = &policy.Kind{
	Name: GroupKind, Unscoped: true, Fixed: true,
	Ranges: policy.OneRange("min", "max", Instances),
	Check:  checkBounds,
}

var ruleKind = &policy.Kind{
	Name:   RuleKind,
	Parent: parentOf,
	After:  prerequisites,
	Check:  func(spec policy.Spec, c policy.Checker) { c.At("target").Require(spec["target"] != nil) },
	Destroys: func(next policy.Spec) string {
		if policy.Dig[bool](next, "disruptive") {
			return "ends the group's running work"
		}
		return ""
	},
}

var poolKind = &policy.Kind{
	Name: PoolKind, Subscoped: true, LongRunning: true,
	Ordered: func(list policy.Path) bool { return list.Is("zones") },
	Ranges: func(policy.Spec) []policy.Range {
		return []policy.Range{rangeAt("cpu", Cores), rangeAt("memory", Gigabytes)}
	},
	Check: func(spec policy.Spec, c policy.Checker) {
		checkBounds(policy.Dig[policy.Spec](spec, "cpu"), c.At("cpu"))
		checkBounds(policy.Dig[policy.Spec](spec, "memory"), c.At("memory"))
	},
}

func rangeAt(field, unit string) policy.Range {
	at := policy.PathOf(field)
	return policy.Range{Min: at.Member("min"), Max: at.Member("max"), Unit: unit}
}

func checkBounds(bounds policy.Spec, c policy.Checker) {
	hasMin, hasMax := c.At("min").Require(bounds["min"] != nil), c.At("max").Require(bounds["max"] != nil)
	if hasMin && hasMax {
		c.At("min").Between(bounds["min"], 0, policy.Dig[float64](bounds, "max"))
	}
}

// parentOf returns a rule's group, and any other resource itself.
func parentOf(ref policy.Ref) policy.Ref {
	if ref.Kind == RuleKind {
		return policy.NewRef(GroupKind, ref.Scope)
	}
	return ref
}

// prerequisites returns the rule that a rule follows, if any.
func prerequisites(ref policy.Ref, spec policy.Spec) []policy.Ref {
	if name := policy.Dig[string](spec, "follows"); name != "" {
		return []policy.Ref{policy.NewRef(RuleKind, ref.Scope, name)}
	}
	return nil
}
