package poll

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// view is one service as it was last read.
type view struct {
	service Service
	kinds   map[string]*policy.Kind

	mu sync.RWMutex
	// families are by parent. Each is replaced, never changed.
	families map[policy.Ref]Listing
	reads    map[policy.Ref]read
	claims   claims
	// polled is what the last good poll read.
	polled extent
	// lastWhole is when the last poll that missed no scope began.
	lastPoll, lastWhole time.Time
	err                 error

	watched []string
	// wanted is nil until it has been told what to follow.
	wanted   func() []policy.Ref
	observer policy.Observer
}

// read is what is known of the reads of one resource, which may be gone by now.
type read struct {
	// at is when the latest read began, and previous when the one before did.
	at, previous, changedAfter time.Time
	// former is what it was before its spec last changed.
	former *Item
	// direct is set where the latest read was a write's own, not a poll.
	direct bool
}

func newView(service Service) *view {
	v := &view{service: service, kinds: map[string]*policy.Kind{}, families: map[policy.Ref]Listing{}, reads: map[policy.Ref]read{}, claims: claims{}}
	for _, kind := range service.Kinds() {
		v.kinds[kind.Name] = kind
	}
	return v
}

func (v *view) parentOf(ref policy.Ref) policy.Ref { return v.kinds[ref.Kind].ParentOf(ref) }

// addWatch notes that a Watch has begun.
func (v *view) addWatch(kinds []string, observer policy.Observer) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.watched, v.observer = slices.Concat(v.watched, kinds), observer
}

// retire takes the service out of use, until it is watched or loaded again.
func (v *view) retire() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.polled, v.err, v.observer = extent{}, nil, nil
}

// follow notes what is wanted, and reports whether a Watch has begun.
func (v *view) follow(wanted func() []policy.Ref) (watched bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.wanted = wanted
	return v.observer != nil
}

func (v *view) watches() (kinds []string, wanted func() []policy.Ref) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.watched, v.wanted
}

func (v *view) extent() extent {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.polled
}

// family returns what is known of a parent's family. It must not be changed.
func (v *view) family(parent policy.Ref) Listing {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.families[parent]
}

func (v *view) get(ref policy.Ref) (policy.Live, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.err != nil {
		return policy.Live{}, v.err
	}
	parent := v.parentOf(ref)
	if !v.polled.covers(ref, parent) {
		return policy.Live{}, cmp.Or(v.polled.unread.errFor(ref), policy.ErrNotRead)
	}
	live, err := v.describe(ref, v.families[parent])
	live.ReadAt, live.ChangedAfter = v.reads[ref].at, v.reads[ref].changedAfter
	if v.lastPoll.After(live.ReadAt) {
		live.ReadAt = v.lastPoll
	}
	return live, err
}

// describe returns a resource as the service sees it in a family.
func (v *view) describe(ref policy.Ref, family Listing) (live policy.Live, err error) {
	for _, item := range []*Item{family[ref], family[v.parentOf(ref)]} {
		if item != nil && item.Err != nil {
			return policy.Live{}, item.Err
		}
	}
	err = policy.Recover(func() error {
		live, err = v.service.Live(ref, family)
		return err
	})
	return live, err
}

func (v *view) list(kind string) (refs []policy.Ref) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.err != nil {
		return nil
	}
	for _, family := range v.families {
		for ref := range family {
			if ref.Kind == kind {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

func (v *view) claimants(of policy.Ref, key string) []policy.Ref {
	v.mu.RLock()
	defer v.mu.RUnlock()
	refs := slices.SortedFunc(slices.Values(v.claims[claim{v.kinds[of.Kind].KeyScope(of), key}]), policy.Ref.Compare)
	if parent := v.parentOf(of); parent != of {
		return slices.DeleteFunc(refs, func(ref policy.Ref) bool { return v.parentOf(ref) != parent })
	}
	return refs
}

// parts returns how the service stands, with each scope that it misses. It returns none
// unless something has asked for the service.
func (v *view) parts() []policy.Part {
	v.mu.RLock()
	defer v.mu.RUnlock()
	parts := []policy.Part{{Name: v.service.Name(), LastRead: v.lastPoll, Err: v.err}}
	switch {
	case v.err != nil:
	case v.polled.kinds != nil:
		for _, scope := range v.polled.missed {
			parts = append(parts, policy.Part{Name: scope.Name, LastRead: v.lastWhole, Err: scope.Err})
		}
	case v.observer != nil:
		parts[0].Err = policy.ErrNotRead
	default:
		return nil
	}
	return parts
}
