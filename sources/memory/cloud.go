package memory

import (
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Cloud is the server. Its exported methods are for a test to act on it directly: they
// take no time, meet no fault, and are not in the log of requests.
type Cloud struct {
	// mu is never held while waiting, or while the hook runs.
	mu       sync.Mutex
	states   []State
	requests []*Request
	hook     func(Call) Fault
	// writing holds the parents that have a write under way.
	writing map[policy.Ref]bool
	// operations are by their ID.
	operations map[string]*Request
	// operating is set while a pass of the operator is due, which comes after lag.
	operating bool
	lag       time.Duration
}

// NewCloud returns a cloud that holds nothing.
func NewCloud() *Cloud {
	return &Cloud{
		states:     []State{{Since: time.Now(), Objects: map[policy.Ref]Object{}, Loads: map[policy.Ref]Load{}}},
		hook:       func(Call) Fault { return Fault{} },
		writing:    map[policy.Ref]bool{},
		operations: map[string]*Request{},
		lag:        time.Second,
	}
}

// State returns what the cloud holds now.
func (c *Cloud) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state()
}

// States returns all that the cloud has held, oldest first.
func (c *Cloud) States() []State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.states)
}

// Put creates a resource or replaces its spec, which is a tree or one of this
// package's structs. It is not validated.
func (c *Cloud) Put(ref policy.Ref, spec any) {
	tree := policy.SpecOf(spec)
	c.edit(func(s *State) { s.put(ref, tree, c.nextUID()) })
}

// Delete removes a resource. A group takes its rules along, and a driver lingers.
func (c *Cloud) Delete(ref policy.Ref) { c.edit(func(s *State) { s.remove(ref) }) }

// SetPause marks a resource that exists, or a rule's group. Nil clears the mark.
func (c *Cloud) SetPause(ref policy.Ref, pause *policy.Pause) {
	c.editObject(parentOf(ref), func(object *Object) { object.Pause = pause })
}

// SetOwner names what generates a resource that exists. "" is nothing.
func (c *Cloud) SetOwner(ref policy.Ref, owner string) {
	c.editObject(ref, func(object *Object) { object.Owner = owner })
}

// SetLoad says what runs in a workload, a group or a pool, up to its maximum.
func (c *Cloud) SetLoad(ref policy.Ref, load Load) { c.edit(func(s *State) { s.Loads[ref] = load }) }

func (c *Cloud) editObject(ref policy.Ref, change func(*Object)) {
	c.edit(func(s *State) {
		if object, exists := s.Objects[ref]; exists {
			change(&object)
			s.Objects[ref] = object
		}
	})
}

func (c *Cloud) edit(change func(*State)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(change)
}

// advance makes a changed copy of the state the current one. The lock is held, as
// it is for the methods below.
func (c *Cloud) advance(change func(*State)) {
	next := c.state()
	next.Since, next.Objects, next.Loads = time.Now(), maps.Clone(next.Objects), maps.Clone(next.Loads)
	change(&next)
	next.clamp()
	c.states = append(c.states, next)
	c.wakeOperator()
}

func (c *Cloud) state() State { return c.states[len(c.states)-1] }

// stateAt returns the state at a time, or the first one.
func (c *Cloud) stateAt(at time.Time) State {
	i := len(c.states) - 1
	for i > 0 && c.states[i].Since.After(at) {
		i--
	}
	return c.states[i]
}

func (c *Cloud) nextUID() string { return "uid-" + strconv.Itoa(len(c.states)) }
