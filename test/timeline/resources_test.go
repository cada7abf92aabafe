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
	// queue is the rule that may be disruptive, and web the workload that may have a driver.
	queue = policy.NewRef(memory.RuleKind, "fleet", "queue")
	web   = memory.WorkloadRef("shop", "web")

	// resources are all that a timeline can hold. They are few, so that steps meet.
	// Of the scalers and drivers for a workload, Git declares one at most.
	resources = []policy.Ref{
		policy.NewRef(memory.ScalerKind, "shop", "api-a"), policy.NewRef(memory.ScalerKind, "shop", "api-b"),
		policy.NewRef(memory.ScalerKind, "shop", "web-a"), policy.NewRef(memory.ScalerKind, "shop", "web-b"),
		policy.NewRef(memory.DriverKind, "shop", "web-a"), policy.NewRef(memory.DriverKind, "shop", "web-b"),
		fleet, follower, leader, queue,
		policy.NewRef(memory.PoolKind, "eu", "prod", "general"), policy.NewRef(memory.PoolKind, "eu", "test", "general"),
	}
	services = []string{memory.Scalers, memory.Drivers, memory.Groups, memory.Pools}
)

// familyOf returns the workload, group or pool that a resource scales. What
// happens in one family has no bearing on another.
func familyOf(ref policy.Ref) policy.Ref {
	switch ref.Kind {
	case memory.ScalerKind, memory.DriverKind:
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

// rivalsOf returns the other scalers and drivers for a resource's workload.
func rivalsOf(ref policy.Ref) (rivals []policy.Ref) {
	for _, other := range resources {
		if other != ref && memory.ScalesWorkload(other) && familyOf(other) == familyOf(ref) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// successorIn returns the rival of a resource that is declared, if any.
func successorIn(declared map[policy.Ref]settings, ref policy.Ref) (policy.Ref, settings) {
	for _, rival := range rivalsOf(ref) {
		if declared[rival] != nil {
			return rival, declared[rival]
		}
	}
	return policy.Ref{}, nil
}

func hasSuccessor(declared map[policy.Ref]settings, ref policy.Ref) bool {
	_, next := successorIn(declared, ref)
	return next != nil
}

// twinOf returns the other name of a scaler or a driver.
func twinOf(ref policy.Ref) policy.Ref {
	ref.Name = strings.NewReplacer("-a", "-b", "-b", "-a").Replace(ref.Name)
	return ref
}

// droppedTolerance is a value that the cloud accepts from anyone, and does not store.
const droppedTolerance = "99"

var scalerFields = []string{"min", "max", "max", "cooldown", "tolerance", "metrics[cpu].target", "metrics[queue].target"}

var fieldsOf = map[string][]string{
	memory.ScalerKind: scalerFields,
	memory.DriverKind: scalerFields,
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
	if memory.ScalesWorkload(ref) {
		s["workload"], s["cooldown"] = familyOf(ref).Name, defaultCooldown
	}
	switch {
	case ref == follower:
		s["follows"] = leader.Name
	case ref == queue:
		s = s.with("disruptive", pick(r, "", "true"))
	case ref.Kind == memory.DriverKind:
		s = s.with("adopts", pick(r, "", "", ref.Name, twinOf(ref).Name))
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
