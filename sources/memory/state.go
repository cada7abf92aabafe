package memory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// State is all that the cloud holds, from one time on. It is never changed once
// it has been shared.
type State struct {
	Since   time.Time
	Objects map[policy.Ref]Object
	// Loads are by LoadRef. Where there is none, nothing runs.
	Loads map[policy.Ref]Load
	// Uninstalled is set while there is no service of drivers.
	Uninstalled bool
}

// Object is a resource that exists.
type Object struct {
	Spec  policy.Spec
	UID   string
	Pause *policy.Pause
	Owner string
	// Generator is the driver that a scaler belongs to, which may be gone.
	Generator policy.Ref
	// Terminating is set on a driver that was deleted, and lingers.
	Terminating bool
}

// Load is what runs in a workload, a group or a pool.
type Load struct {
	// Running is by unit.
	Running map[string]int
	// Visibility counts for workloads only.
	Visibility Visibility
}

// Visibility says who can tell how many replicas a workload runs.
type Visibility int

const (
	// Reported counts are in the scaler, if there is one, and known to the Counter.
	Reported Visibility = iota
	// Countable ones are known to the Counter alone.
	Countable
	// Hidden ones make the Counter fail.
	Hidden
)

// WorkloadRef names a workload, which outlasts its scalers.
func WorkloadRef(namespace, name string) policy.Ref {
	return policy.NewRef("workload", namespace, name)
}

// LoadRef returns what a spec bounds: a workload, or the resource itself.
func LoadRef(ref policy.Ref, spec policy.Spec) policy.Ref {
	if ScalesWorkload(ref) {
		return WorkloadRef(ref.Scope, policy.Dig[string](spec, "workload"))
	}
	return ref
}

// PauseOf returns the mark that covers a resource, or nil.
func (s State) PauseOf(ref policy.Ref) *policy.Pause { return s.Objects[parentOf(ref)].Pause }

// Followers returns the rules that follow a rule, in order.
func (s State) Followers(ref policy.Ref) (followers []policy.Ref) {
	for other, object := range s.Objects {
		if slices.Contains(prerequisites(other, object.Spec), ref) {
			followers = append(followers, other)
		}
	}
	slices.SortFunc(followers, policy.Ref.Compare)
	return followers
}

// refusal says why the cloud would not take a write, or is nil.
func (s State) refusal(action policy.Action, ref policy.Ref, spec policy.Spec) error {
	_, exists := s.Objects[ref]
	switch {
	case ref.Kind == GroupKind && action != policy.Update:
		return fmt.Errorf("this API cannot %s a group", action)
	case action == policy.Create && exists:
		return fmt.Errorf("%s exists already", ref)
	case action != policy.Create && !exists:
		return fmt.Errorf("%s does not exist", ref)
	case action == policy.Delete:
		return nil
	case action == policy.Create && ref.Kind == DriverKind:
		return cmp.Or(s.invalid(ref, spec), s.occupied(ref, spec))
	}
	return s.invalid(ref, spec)
}

func (s State) invalid(ref policy.Ref, spec policy.Spec) error {
	if faults := Platform.Kind(ref.Kind).Faults(spec); len(faults) > 0 {
		return fmt.Errorf("%s is invalid: %s", ref, faults[0])
	}
	for _, needed := range append(prerequisites(ref, spec), parentOf(ref)) {
		if _, exists := s.Objects[needed]; !exists && needed != ref {
			return fmt.Errorf("%s needs %s, which does not exist", ref, needed)
		}
	}
	return nil
}

// put stores a spec. uid is for an object that is new.
func (s State) put(ref policy.Ref, spec policy.Spec, uid string) {
	if ScalesWorkload(ref) {
		scaler := policy.As[Driver](spec)
		scaler.Cooldown = cmp.Or(scaler.Cooldown, new(DefaultCooldown))
		slices.SortFunc(scaler.Metrics, func(a, b Metric) int { return cmp.Compare(a.Name, b.Name) })
		spec = policy.SpecOf(scaler)
	}
	object := s.Objects[ref]
	object.Spec, object.UID = spec, cmp.Or(object.UID, uid)
	s.Objects[ref] = object
}

// remove deletes a resource with its children, and with what runs in it.
func (s State) remove(ref policy.Ref) {
	if object, exists := s.Objects[ref]; exists && ref.Kind == DriverKind {
		object.Terminating = true
		s.Objects[ref] = object
		return
	}
	maps.DeleteFunc(s.Objects, func(other policy.Ref, _ Object) bool { return other == ref || parentOf(other) == ref })
	delete(s.Loads, ref)
}

// clamp sheds whatever runs above a maximum.
func (s State) clamp() {
	for ref, object := range s.Objects {
		kind, at := Platform.Kind(ref.Kind), LoadRef(ref, object.Spec)
		for _, r := range kind.RangesOf(object.Spec) {
			if load, maximum := s.Loads[at], kind.Max(object.Spec, r); float64(load.Running[r.Unit]) > maximum {
				load.Running = maps.Clone(load.Running)
				load.Running[r.Unit] = int(maximum)
				s.Loads[at] = load
			}
		}
	}
}
