package poll

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// historyLength is how long the view keeps a former spec, and the times of a
// resource that is gone.
const historyLength = 10 * time.Minute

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

// change is a family before and after a read.
type change struct{ before, after Listing }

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

// mayBeStale reports whether a poll could be a stale or partial read: something is
// gone, or back as it lately was, or what we have just written is not as we read
// it back.
func (v *view) mayBeStale(e extent, found Listing) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for ref, last := range v.reads {
		parent := v.parentOf(ref)
		if !e.coversFamily(parent) {
			continue
		}
		known := v.families[parent][ref]
		gone := known != nil && found[ref] == nil
		back := last.former != nil && v.sameSpec(ref, last.former, found[ref])
		if gone || back || last.direct && !v.sameSpec(ref, known, found[ref]) {
			return true
		}
	}
	return false
}

func (v *view) sameSpec(ref policy.Ref, a, b *Item) bool {
	if a == nil || b == nil {
		return a == b
	}
	return len(v.kinds[ref.Kind].Diff(a.Spec, b.Spec)) == 0
}

// applyPoll makes a whole poll the view.
func (v *view) applyPoll(e extent, found Listing, started time.Time) {
	v.update(func() news {
		byParent := map[policy.Ref]Listing{}
		for _, ref := range slices.AppendSeq(slices.Collect(maps.Keys(v.reads)), maps.Keys(found)) {
			parent := v.parentOf(ref)
			if byParent[parent] == nil {
				byParent[parent] = Listing{}
			}
			byParent[parent][ref] = found[ref]
		}
		var changes []change
		for parent, items := range byParent {
			changes = append(changes, v.merge(parent, items, started, false)...)
		}
		earlier, refreshed := v.polled, v.err != nil || !e.within(v.polled) || !e.lacksSame(v.polled)
		v.polled, v.lastPoll, v.err = e, started, nil
		if len(e.missed) == 0 {
			v.lastWhole = started
		}
		return v.news(changes, earlier, refreshed)
	})
}

// applyDirect takes in a read of some resources of one family. A nil item is absent.
func (v *view) applyDirect(parent policy.Ref, items Listing, started time.Time) {
	v.update(func() news {
		if item, read := items[parent]; read && item == nil {
			items = maps.Clone(items)
			for child := range v.families[parent] {
				items[child] = nil // children go with their parent
			}
		}
		return v.news(v.merge(parent, items, started, true), v.polled, false)
	})
}

// fail makes the view unknown until the next good poll.
func (v *view) fail(err error) {
	v.update(func() news {
		isNew := v.err == nil || v.err.Error() != err.Error()
		v.err = err
		return news{observer: v.observer, refreshed: isNew}
	})
}

// update changes the view, and then tells the observer, which may read it.
func (v *view) update(change func() news) {
	func() news {
		v.mu.Lock()
		defer v.mu.Unlock()
		return change()
	}().tell()
}

// merge lays a read over a family, in which a nil item is absent. It returns the
// change, if there is one.
func (v *view) merge(parent policy.Ref, items Listing, started time.Time, direct bool) []change {
	before, differs := v.families[parent], false
	after := make(Listing, len(before))
	maps.Copy(after, before)
	for ref, item := range items {
		last, known := v.reads[ref]
		// Where the clock cannot order them, a write's own read counts as later than a poll.
		if last.at.After(started) || last.direct && !direct && last.at.Equal(started) {
			continue // a later read has overtaken this one
		}
		if !known && v.polled.covers(ref, parent) {
			last.at = v.lastPoll
		}
		next := read{at: started, previous: last.at, changedAfter: last.changedAfter, direct: direct}
		if started.Sub(last.changedAfter) <= historyLength {
			next.former = last.former
		}
		if reflect.DeepEqual(before[ref], item) {
			item = before[ref]
		} else {
			differs, item = true, item.interned()
			if !v.sameSpec(ref, before[ref], item) {
				next.changedAfter, next.former = last.at, before[ref]
			}
		}
		v.reads[ref], after[ref] = next, item
		if item == nil {
			delete(after, ref)
		}
		if item == nil && before[ref] == nil && !direct && started.Sub(next.changedAfter) > historyLength {
			delete(v.reads, ref)
		}
	}
	v.families[parent] = after
	if len(after) == 0 {
		delete(v.families, parent)
	}
	if !differs {
		return nil
	}
	for ref := range items {
		v.claims.move(v.kinds[ref.Kind], ref, before[ref], after[ref])
	}
	return []change{{before, after}}
}
