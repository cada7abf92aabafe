package timeline

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/memory"
)

const targetName = "sim"

var (
	fleet = policy.NewRef(memory.GroupKind, "fleet")
	// follower needs leader to exist, and comes before it in every list.
	follower = policy.NewRef(memory.RuleKind, "fleet", "burst")
	leader   = policy.NewRef(memory.RuleKind, "fleet", "cpu")

	// resources are all that a timeline can hold. They are few, so that steps meet.
	// Each workload has two names for its scaler, of which Git declares one at most.
	resources = []policy.Ref{
		policy.NewRef(memory.ScalerKind, "shop", "api-a"), policy.NewRef(memory.ScalerKind, "shop", "api-b"),
		policy.NewRef(memory.ScalerKind, "shop", "web-a"), policy.NewRef(memory.ScalerKind, "shop", "web-b"),
		fleet, follower, leader, policy.NewRef(memory.RuleKind, "fleet", "queue"),
		policy.NewRef(memory.PoolKind, "eu", "prod", "general"), policy.NewRef(memory.PoolKind, "eu", "test", "general"),
	}
	services = []string{memory.Scalers, memory.Groups, memory.Pools}
)

// familyOf returns the workload, group or pool that a resource scales. What
// happens in one family has no bearing on another.
func familyOf(ref policy.Ref) policy.Ref {
	switch ref.Kind {
	case memory.ScalerKind:
		return memory.WorkloadRef(ref.Scope, ref.Name[:len(ref.Name)-len("-a")])
	case memory.RuleKind:
		return fleet
	}
	return ref
}

// parentOf returns the resource that holds another's pause, and takes its writes.
func parentOf(ref policy.Ref) policy.Ref {
	if ref.Kind == memory.RuleKind {
		return fleet
	}
	return ref
}

// twinOf returns a scaler's other name, or the zero ref.
func twinOf(ref policy.Ref) policy.Ref {
	if ref.Kind != memory.ScalerKind {
		return policy.Ref{}
	}
	ref.Name = strings.NewReplacer("-a", "-b", "-b", "-a").Replace(ref.Name)
	return ref
}

// droppedTolerance is a value that the cloud accepts from anyone, and does not store.
const droppedTolerance = "99"

var fieldsOf = map[string][]string{
	memory.ScalerKind: {"min", "max", "max", "cooldown", "tolerance", "metrics[cpu].target", "metrics[queue].target"},
	memory.GroupKind:  {"min", "max"},
	memory.RuleKind:   {"target"},
	memory.PoolKind:   {"cpu.min", "cpu.max", "memory.min", "memory.max", "zones"},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// drawSettings returns valid settings for a resource.
func drawSettings(r *rand.Rand, ref policy.Ref) settings {
	s := settings{}
	for _, b := range boundsOf[ref.Kind] {
		s[b.min], s[b.max] = strconv.Itoa(r.IntN(20)), strconv.Itoa(20+r.IntN(60))
	}
	if ref.Kind == memory.ScalerKind {
		s["workload"], s["cooldown"] = familyOf(ref).Name, defaultCooldown
	}
	if ref == follower {
		s["follows"] = leader.Name
	}
	for _, field := range fieldsOf[ref.Kind] {
		if s[field] == "" {
			s = redraw(r, ref, s, field)
		}
	}
	return s
}

// drawChange returns valid settings in which a field or two are drawn again.
func drawChange(r *rand.Rand, ref policy.Ref, s settings) settings {
	for range pick(r, 1, 1, 2) {
		s = redraw(r, ref, s, pick(r, fieldsOf[ref.Kind]...))
	}
	return s
}

func redraw(r *rand.Rand, ref policy.Ref, s settings, field string) settings {
	for _, b := range boundsOf[ref.Kind] {
		switch field {
		case b.min:
			return s.with(field, strconv.Itoa(r.IntN(s.number(b.max)+1)))
		case b.max:
			return s.with(field, strconv.Itoa(s.number(b.min)+r.IntN(80)))
		}
	}
	value := strconv.Itoa(1 + r.IntN(90))
	switch field {
	case "cooldown":
		value = pick(r, value, "0", defaultCooldown)
	case "tolerance":
		value = pick(r, value, value, "0", "0", "", "", "", droppedTolerance)
	case "metrics[cpu].target", "metrics[queue].target":
		value = pick(r, value, value, "")
	case "zones":
		value = pick(r, "a b", "b a", "a b c", "c b a", "")
	}
	return s.with(field, value)
}
