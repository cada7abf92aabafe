package syncer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// These bound the calls that are kept, however much there is to catch up on.
const (
	maxCallsEach  = 200
	maxUndeclared = 10_000
)

// logReader follows one target's write log. It matches each resource's recent calls with its
// recent records, so a call that changed nothing of ours leaves no trace.
type logReader struct {
	*trailReader
	// since is where the next scan begins.
	since   time.Time
	scanned bool
	calls   map[policy.Ref][]policy.Call
	// undeclared holds the resources among those that are not tracked.
	undeclared map[policy.Ref]bool
	// due holds the resources with calls or records that have yet to be matched.
	due map[policy.Ref]bool
}

func newLogReader(r *trailReader) *logReader {
	since := r.resume(audit.Drift, audit.Change, audit.Pause, audit.Resume)
	if r.cursor.Until.Before(since) {
		r.recordLoss(r.cursor.Until, since, "the log is not read so far back")
	}
	return &logReader{
		trailReader: r, since: since,
		calls: map[policy.Ref][]policy.Call{}, undeclared: map[policy.Ref]bool{}, due: map[policy.Ref]bool{},
	}
}

// read takes in the new calls, names whom it can, and moves the cursor on.
func (r *logReader) read(ctx context.Context) error {
	t, now := r.target, time.Now()
	if !t.desired().usable {
		return nil // it is not known yet which calls matter
	}
	if err := t.WriteLog.Scan(ctx, r.since, r.keep); err != nil {
		return err
	}
	r.noteBeginning(t.WriteLog.Begins())
	delay, _ := t.WriteLog.Reach()
	r.since, r.scanned = now.Add(-delay), true
	expiring := r.reconcileExpiring(ctx)
	if err := r.attributeDue(ctx, now.Add(-nearby)); err != nil {
		return err
	}
	for _, ref := range expiring {
		if r.due[ref] {
			continue
		}
		r.calls[ref] = slices.DeleteFunc(r.calls[ref], r.isExpired)
		if len(r.calls[ref]) == 0 {
			delete(r.calls, ref)
			delete(r.undeclared, ref)
		}
	}
	r.sightings.forget(r.since)

	// The next run must read again each call whose change may not be on record, with its actor.
	lastRead, _ := t.health()
	if !slices.ContainsFunc(expiring, func(ref policy.Ref) bool { return r.due[ref] }) {
		r.cursor.Until = policy.Earliest(policy.Latest(r.cursor.Until, lastRead), now)
	}
	cursor := r.cursor
	t.syncer.options.Store.Defer(func(tx *audit.Tx) { tx.Put(audit.Cursors, t.Name, cursor) })
	return nil
}

// noteBeginning keeps a call from being named for its time alone, where others of that time
// may be lost. It records a gap if those are from after the last run's last read.
func (r *logReader) noteBeginning(begins time.Time) {
	if !begins.After(r.sightings.logFrom) {
		return
	}
	if lostFrom := policy.Latest(r.resumed, r.sightings.logFrom); !r.scanned && !r.resumed.IsZero() && begins.Sub(lostFrom) > skew {
		r.recordLoss(lostFrom, begins, "the log has no event from before this, so an older file may have been deleted")
	}
	r.sightings.logFrom = begins
}

func (r *trailReader) recordLoss(since, until time.Time, why string) {
	lost := audit.Record{Event: audit.Gap, ID: policy.ID(r.target.Name), Reason: audit.GapTrail, Since: since, Until: until, Message: why}
	r.target.syncer.options.Store.Defer(func(tx *audit.Tx) { tx.Append(lost) })
}

// keep takes in a call if it can have caused a record.
func (r *logReader) keep(call policy.Call) {
	t, ref := r.target, call.Ref
	if !t.isTracked(ref) {
		if ref.Name != "" && t.Platform.Kind(ref.Kind).Fixed || !r.undeclared[ref] && len(r.undeclared) == maxUndeclared {
			return
		}
		r.undeclared[ref] = true
	}
	calls := append(r.calls[ref], call)
	if len(calls) > maxCallsEach {
		i := leastTelling(calls)
		calls = slices.Delete(calls, i, i+1)
	}
	r.calls[ref], r.due[ref] = calls, true
}

// leastTelling returns the oldest call of whoever made the most, so that a controller's noise
// does not push out a person.
func leastTelling(calls []policy.Call) int {
	counts, busiest := map[string]int{}, ""
	for _, call := range calls {
		counts[call.Actor.Name]++
		if counts[call.Actor.Name] > counts[busiest] {
			busiest = call.Actor.Name
		}
	}
	return slices.IndexFunc(calls, func(call policy.Call) bool { return call.Actor.Name == busiest })
}

func (r *logReader) isExpired(call policy.Call) bool {
	return call.Actor.Time.Before(r.since.Add(-2 * skew))
}

// reconcileExpiring returns the resources with calls that are old enough to be dropped, once
// whatever those did is on record.
func (r *logReader) reconcileExpiring(ctx context.Context) (refs []policy.Ref) {
	t := r.target
	for ref, calls := range r.calls {
		if !slices.ContainsFunc(calls, r.isExpired) {
			continue
		}
		covered := []policy.Ref{ref}
		if ref.Name == "" {
			covered = slices.DeleteFunc(t.refs(t.desired()), func(member policy.Ref) bool { return collectionOf(member) != ref })
		}
		isRead := true
		for _, member := range covered {
			if !t.isTracked(member) {
				continue
			}
			if _, err := t.get(member); err != nil && !errors.Is(err, policy.ErrOutOfReach) {
				isRead = false
			} else {
				t.loop.reconcile(ctx, t.loop.lanes.repairs(member), member, nil)
			}
		}
		if isRead {
			refs = append(refs, ref)
		}
	}
	return refs
}

func collectionOf(ref policy.Ref) policy.Ref { return policy.Ref{Kind: ref.Kind, Scope: ref.Scope} }

// attributeDue names the actors of the records up to a time. Later ones stay due, as a call
// that competes for them may not have been logged yet.
func (r *logReader) attributeDue(ctx context.Context, upTo time.Time) error {
	recorded, err := r.sightings.collect(ctx)
	for _, ref := range recorded {
		r.due[ref] = true
	}
	if err != nil {
		return err
	}
	due := map[policy.Ref]bool{}
	for ref, all := range r.sightings.byRef {
		if !r.due[ref] && !r.due[collectionOf(ref)] {
			continue
		}
		rival, err := r.sightings.attribute(ctx, ref, slices.Concat(r.calls[ref], r.calls[collectionOf(ref)]), upTo)
		if err != nil {
			return err
		}
		if rival != nil {
			rival.Ref = ref
			r.nameRival(ctx, *rival)
		}
		if all[len(all)-1].record.Time.After(upTo) {
			due[ref], due[collectionOf(ref)] = true, r.calls[collectionOf(ref)] != nil
		}
	}
	r.due = due
	return nil
}
