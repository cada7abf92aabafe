package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// explain decides what a call adds to the log: nothing if it was ours, an actor
// for a change that a poll saw, or else a record of its own. It is not ready while
// a poll may yet see the change.
func (r *trailReader) explain(ctx context.Context, call policy.Call) (records []audit.Record, ready bool, err error) {
	t := r.target
	readAt, unread := r.readAt(call.Ref)
	if unread != nil || !t.desired().usable {
		return nil, false, nil
	}
	if t.isTracked(call.Ref) {
		t.loop.reconcile(ctx, t.loop.lanes.repairs(call.Ref), call.Ref, nil) // whatever the view shows is now on record
	}
	if call.OnlyMarks {
		return nil, readAt.After(call.Actor.Time.Add(skew + call.Takes)), nil
	}
	id, kind := call.Ref.In(t.Name), t.Platform.Kind(call.Ref.Kind)
	var around []audit.Record
	query := audit.Query{IDs: policy.Filter{id}, Since: call.Actor.Time.Add(-writeTimeout - skew), Events: []audit.Event{audit.Write, audit.Drift, audit.Change}}
	err = t.syncer.options.Store.Records(ctx, query, func(record audit.Record) error {
		around = append(around, record)
		return nil
	})
	if err != nil || slices.ContainsFunc(around, func(record audit.Record) bool { return isOurs(record, call) }) {
		return nil, true, err
	}
	if sighting, complete := closest(kind, around, call); sighting != nil {
		late := audit.Record{Event: audit.LateActor, ID: id, Of: sighting.Seq, Action: sighting.Action, Fields: sighting.Fields}
		late.Actor, late.Candidates = plan.Attribute(append(sighting.Suspects(), call.Actor), complete)
		r.nameRival(ctx, call)
		return []audit.Record{late}, true, nil
	}
	if state := t.resources.state(call.Ref); !readAt.After(call.Actor.Time.Add(skew+call.Takes)) || state != nil && state.Intent != nil {
		return nil, false, nil
	}
	if call.Opaque && call.Spec != nil && t.onsets.hasMarkAt(call.Ref, call.Actor.Time, call.Takes) {
		return nil, true, nil // the record of the pause or the resume tells what it did
	}
	if call.Actor.Time.Before(r.cursor.Began) || t.Enforce && t.resources.state(call.Ref).StoodBackFrom(call.Actor) {
		return nil, true, nil
	}
	return r.unseen(kind, call), true, nil
}

// readAt returns when a resource was last read. For a kind that nothing watches,
// that is when the target was.
func (r *trailReader) readAt(ref policy.Ref) (time.Time, error) {
	live, err := r.target.get(ref)
	if errors.Is(err, policy.ErrNotRead) && !r.target.isTracked(ref) || errors.Is(err, policy.ErrOutOfReach) {
		return r.target.health()
	}
	return live.ReadAt, err
}

// isOurs reports whether a call is that of a write record. One whose reply was
// lost left no request ID. Another scalesync with our credentials left no record.
func isOurs(record audit.Record, call policy.Call) bool {
	if record.Event != audit.Write {
		return false
	}
	near := record.Time.Before(call.Actor.Time.Add(skew))
	return record.RequestID != "" && record.RequestID == call.RequestID || call.Self && near && (record.RequestID == "" || call.RequestID == "")
}

// closest returns the sighting that the call fits in value and is nearest to in
// time, and whether it accounts for all of it. A call is the cause of one at most.
func closest(kind *policy.Kind, records []audit.Record, call policy.Call) (best *audit.Record, complete bool) {
	bestDistance := skew
	for i := range records {
		record := &records[i]
		// The call's time is cut down to the second.
		distance := max(0, call.Actor.Time.Sub(record.Time), record.Since.Sub(call.Actor.Time.Add(time.Second+call.Takes)))
		fits, all := fit(kind, record, call)
		vacant := best != nil && len(best.Suspects()) > 0 && len(record.Suspects()) == 0
		if fits && (distance < bestDistance || distance == bestDistance && vacant) {
			best, complete, bestDistance = record, all, distance
		}
	}
	return best, complete
}

// fit reports whether a call set what a poll saw, and whether it set all of it.
// A value that is unknown may be the one that was seen, so it fits only in part.
func fit(kind *policy.Kind, record *audit.Record, call policy.Call) (fits, all bool) {
	if record.Event == audit.Write || record.Reason == audit.GapTrail {
		return false, false
	}
	if record.Action == policy.Delete || call.Spec == nil {
		same := record.Action == policy.Delete && call.Spec == nil
		return same, same
	}
	if call.Opaque {
		return true, true
	}
	all = true
	for _, field := range record.Fields {
		switch {
		case !call.Knows(field.Path):
			fits, all = true, false
		case !call.Sets(field.Path):
			all = false
		case kind.Equal(field.Path, kind.Get(call.Spec, field.Path), field.To):
			fits = true
		default:
			return false, false
		}
	}
	return fits, all
}

// nameRival keeps the caller for the message of a contested hold.
func (r *trailReader) nameRival(ctx context.Context, call policy.Call) {
	t := r.target
	resource, err := t.resources.lock(ctx, call.Ref)
	if err != nil {
		return // the daemon is stopping
	}
	defer func() { t.resources.unlock(call.Ref, t.isTracked(call.Ref)) }()
	if state := resource.state.Load(); state != nil {
		next := plan.Transition{ID: call.Ref.In(t.Name), State: *state}
		next.Fight.Rival = call.Actor.String()
		t.syncer.options.Store.Defer(save(next))
		resource.state.Store(new(next.State))
		t.loop.enqueue(call.Ref)
	}
}

// unseen returns the records of a call whose effect no poll saw as a change.
// A second one ends the first.
func (r *trailReader) unseen(kind *policy.Kind, call policy.Call) []audit.Record {
	t := r.target
	record := audit.Record{
		Event: audit.Change, ID: call.Ref.In(t.Name), Action: policy.Update, Reason: audit.GapTrail, Actor: &call.Actor,
		Fields: kind.Leaves(call.Spec), Message: "Git does not declare it",
	}
	if call.Spec == nil {
		record.Action, record.Fields = policy.Delete, nil
	}
	d := t.desired()
	declared := d.declared[call.Ref]
	live, err := t.get(call.Ref)
	if declared == nil || err != nil {
		return []audit.Record{record}
	}
	if live.Ambiguous != "" {
		record.Message = "it is not known whether this is the resource that Git declares"
		return []audit.Record{record}
	}
	if call.Actor.Time.Before(declared.Changed) {
		record.Message = "made before the current declaration"
		return []audit.Record{record}
	}

	if call.Opaque && call.Spec != nil {
		record.Message = "no poll saw it make a difference, and the cloud's log does not say what it set"
		return []audit.Record{record}
	}

	stands := live.Spec == nil
	if call.Spec != nil {
		// What else was read of the live resource says nothing of this call.
		set, effective := live, t.effective(d.calendar.entries(), declared.Declaration, call.Actor.Time)
		set.Native = nil
		set.Spec = call.Spec
		if call.Partial {
			set.Spec = policy.Merged(effective.Spec, call.Spec)
		}
		have, want, err := kind.Sides(effective, set, t.syncer.now())
		fields := slices.DeleteFunc(kind.Diff(want, have), func(field policy.Field) bool { return !call.Knows(field.Path) })
		if err != nil || len(fields) == 0 {
			record.Message = "it set nothing that differs from Git"
			if len(call.Unknown) > 0 {
				record.Message += fmt.Sprintf(", as far as is known: what it sent for %v cannot be compared", call.Unknown)
			}
			return []audit.Record{record}
		}
		record.Fields = fields
		stands = !slices.ContainsFunc(fields, func(field policy.Field) bool {
			return !kind.Equal(field.Path, kind.Get(live.Spec, field.Path), field.To)
		})
	}
	if stands {
		record.Message = "it set what is live, and is no new drift"
		return []audit.Record{record}
	}
	record.Event, record.Revision, record.Message = audit.Drift, d.revision, "made and undone between two polls"
	if call.Spec != nil {
		record.Action = ""
	}
	return []audit.Record{record, {Event: audit.DriftEnd, ID: record.ID, Since: call.Actor.Time, Reason: audit.Undone}}
}
