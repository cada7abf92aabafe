package poll

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// historyLength is how long the view keeps a former spec, and the times of a
// resource that is gone.
const historyLength = 10 * time.Minute

// change is a family before and after a read.
type change struct{ before, after Listing }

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
	v.update(func() notification {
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
		return v.notification(changes, earlier, refreshed)
	})
}

// applyDirect takes in a read of some resources of one family. A nil item is absent.
func (v *view) applyDirect(parent policy.Ref, items Listing, started time.Time) {
	v.update(func() notification {
		if item, read := items[parent]; read && item == nil {
			items = maps.Clone(items)
			for child := range v.families[parent] {
				items[child] = nil // children go with their parent
			}
		}
		return v.notification(v.merge(parent, items, started, true), v.polled, false)
	})
}

// fail makes the view unknown until the next good poll.
func (v *view) fail(err error) {
	v.update(func() notification {
		isNew := v.err == nil || v.err.Error() != err.Error()
		v.err = err
		return notification{observer: v.observer, refreshed: isNew}
	})
}

// update changes the view, and then tells the observer, which may read it.
func (v *view) update(change func() notification) {
	func() notification {
		v.mu.Lock()
		defer v.mu.Unlock()
		return change()
	}().deliver()
}

// merge lays a read over a family, in which a nil item is absent. It returns the
// change, if there is one.
func (v *view) merge(parent policy.Ref, items Listing, started time.Time, direct bool) []change {
	before, changed := v.families[parent], Listing{}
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
		if !reflect.DeepEqual(before[ref], item) {
			changed[ref] = item
			if !v.sameSpec(ref, before[ref], item) {
				next.changedAfter, next.former = last.at, before[ref]
			}
		}
		v.reads[ref] = next
		if item == nil && before[ref] == nil && !direct && started.Sub(next.changedAfter) > historyLength {
			delete(v.reads, ref)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	after := make(Listing, len(before))
	maps.Copy(after, before)
	for ref, item := range changed {
		v.claims.move(v.kinds[ref.Kind], ref, before[ref], item)
		after[ref] = item
		if item == nil {
			delete(after, ref)
		}
	}
	v.families[parent] = after
	if len(after) == 0 {
		delete(v.families, parent)
	}
	return []change{{before, after}}
}
