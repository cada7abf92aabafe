package poll

import (
	"maps"

	"github.com/scalesync/scalesync/internal/policy"
)

// notification is what the observer has to hear once the view's lock is released.
type notification struct {
	observer  policy.Observer
	changed   []changedResource
	refreshed bool
}

type changedResource struct{ before, after policy.Live }

// notification lists every member of the families that changed, since members share their
// facts. To start or stop being polled is no change. The lock is held.
func (v *view) notification(changes []change, earlier extent, refreshed bool) notification {
	n := notification{observer: v.observer, refreshed: refreshed}
	if n.observer == nil {
		return n
	}
	for _, c := range changes {
		members := Listing{}
		maps.Copy(members, c.before)
		maps.Copy(members, c.after)
		for ref := range members {
			if parent := v.parentOf(ref); !earlier.covers(ref, parent) || !v.polled.covers(ref, parent) {
				continue
			}
			before, errBefore := v.describe(ref, c.before)
			after, errAfter := v.describe(ref, c.after)
			before.ReadAt, after.ChangedAfter = v.reads[ref].previous, v.reads[ref].changedAfter
			if errBefore == nil && errAfter == nil {
				n.changed = append(n.changed, changedResource{before, after})
			} else {
				n.refreshed = true
			}
		}
	}
	return n
}

func (n notification) deliver() {
	if n.observer == nil {
		return
	}
	for _, c := range n.changed {
		n.observer.Changed(c.before, c.after)
	}
	if n.refreshed {
		n.observer.Refreshed()
	}
}
