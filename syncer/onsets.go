package syncer

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// onset is a change as a watch or a poll told of it. It was made between after and seen.
// A record says only when the change was found, which after an outage is much later.
type onset struct {
	after, seen time.Time
	// action is "" where the spec stayed as it was.
	action policy.Action
	fields []policy.Field
	// paused and resumed say what became of the mark of a pause.
	paused, resumed bool
}

// onsets holds a target's recent ones, oldest first.
type onsets struct {
	mu    sync.Mutex
	byRef map[policy.Ref][]onset
}

// noteOnset keeps what a log's calls will be matched with. A trail's calls need that only
// for pauses, as a poll's other records say when the change was made.
func (t *target) noteOnset(kind *policy.Kind, before, after policy.Live) {
	if t.TrailInterval == 0 || t.Trail == nil && t.WriteLog == nil || !t.isTracked(after.Ref) && kind.Fixed {
		return
	}
	now := time.Now()
	o := onset{after: cmp.Or(before.ReadAt, now), seen: now}
	if !before.Pause.Same(after.Pause) {
		o.paused, o.resumed = after.Pause != nil, after.Pause == nil
	}
	switch {
	case t.WriteLog == nil || before.Spec == nil && after.Spec == nil:
	case before.Spec == nil:
		o.action = policy.Create
	case after.Spec == nil:
		o.action = policy.Delete
	default:
		o.fields = policy.MaskAll(kind.Diff(before.Spec, after.Spec))
		if o.fields != nil {
			o.action = policy.Update
		}
	}
	if o.action == "" && !o.paused && !o.resumed {
		return
	}
	t.onsets.mu.Lock()
	defer t.onsets.mu.Unlock()
	if t.onsets.byRef == nil {
		t.onsets.byRef = map[policy.Ref][]onset{}
	}
	t.onsets.byRef[after.Ref] = append(t.onsets.byRef[after.Ref], o)
}

// forget drops those that were seen before a time.
func (o *onsets) forget(before time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for ref, all := range o.byRef {
		o.byRef[ref] = slices.DeleteFunc(all, func(one onset) bool { return one.seen.Before(before) })
	}
	maps.DeleteFunc(o.byRef, func(_ policy.Ref, all []onset) bool { return len(all) == 0 })
}

// hasMarkAt reports whether a pause was seen to begin or end about when a call was made.
func (o *onsets) hasMarkAt(ref policy.Ref, at time.Time, takes time.Duration) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.byRef[ref], func(one onset) bool {
		return (one.paused || one.resumed) && at.Before(one.seen.Add(nearby)) && one.after.Before(at.Add(takes+nearby))
	})
}

// of returns the onsets of all that a record tells of, or nil if any was not seen to happen.
func (o *onsets) of(kind *policy.Kind, ref policy.Ref, record audit.Record) (found []onset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, matches := range partsOf(kind, record) {
		// A reconcile may read the view just before the observer hears of the change.
		recent := slices.DeleteFunc(slices.Clone(o.byRef[ref]), func(one onset) bool {
			return one.seen.Before(record.Time.Add(-skew)) || one.seen.After(record.Time.Add(instant)) || !matches(one)
		})
		if len(recent) == 0 {
			return nil
		}
		found = append(found, slices.MinFunc(recent, func(a, b onset) int {
			return cmp.Compare(record.Time.Sub(a.seen).Abs(), record.Time.Sub(b.seen).Abs())
		}))
	}
	return found
}

// partsOf returns, for each thing that a record tells of, the test of its onset.
func partsOf(kind *policy.Kind, record audit.Record) (tests []func(onset) bool) {
	switch {
	case record.Event == audit.Pause:
		return append(tests, func(o onset) bool { return o.paused })
	case record.Event == audit.Resume:
		return append(tests, func(o onset) bool { return o.resumed })
	case record.Action == policy.Create || record.Action == policy.Delete:
		return append(tests, func(o onset) bool { return o.action == record.Action })
	}
	for _, field := range record.Fields {
		tests = append(tests, func(o onset) bool {
			return o.action == policy.Create || slices.ContainsFunc(o.fields, func(seen policy.Field) bool {
				if seen.Path.Equal(field.Path) {
					return kind.Equal(field.Path, seen.To, field.To)
				}
				return seen.Path.Overlaps(field.Path)
			})
		})
	}
	return tests
}
