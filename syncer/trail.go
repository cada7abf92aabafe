package syncer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// skew allows for the two clocks, and for reads that lag.
const skew = 5 * time.Second

// cursor is how far a target's trail has been read. It is stored under the
// target's name, and each call that it has taken in under a key below that.
type cursor struct {
	Place string `json:"place"`
	// Began is when the trail was first read. Earlier calls can name an actor, but
	// get no record of their own.
	Began time.Time `json:"began"`
	Until time.Time `json:"until"`
	// Marks are those that may yet explain a pause or a resume.
	Marks []keptMark `json:"marks,omitempty"`
}

// trailReader follows one target's trail, and names the actors of changes.
type trailReader struct {
	target *target
	cursor cursor
	// seen holds the time of each call that has been taken in, by its stored key.
	seen map[string]time.Time
	// resumed is the stored cursor's Until, if there was one.
	resumed   time.Time
	sightings sightings
}

// run returns when ctx ends.
func (r *trailReader) run(ctx context.Context) {
	t := r.target
	if err := r.loadCursor(); err != nil {
		t.syncer.options.Log.Warn("the position in the platform's log is lost, so that log is read as on a first start", "target", t.Name, "error", err)
	}
	read := r.read
	if t.WriteLog != nil {
		defer t.WriteLog.Close()
		read = newLogReader(r).read
	} else {
		r.resume(audit.Pause, audit.Resume)
	}
	backoff := policy.Backoff{First: 2 * t.TrailInterval, Longest: 8 * t.TrailInterval}
	status := TrailStatus{Name: t.Platform.TrailName}
	for delay := t.TrailInterval; ; {
		started := time.Now()
		err := policy.Recover(func() error { return read(ctx) })
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			status, delay = TrailStatus{Name: status.Name, LastRead: started}, t.TrailInterval
		} else {
			err = fmt.Errorf("who made a change cannot be recorded for now, but syncing goes on: %w", err)
			status.Error, delay = err.Error(), backoff.After(delay)
		}
		late, _ := t.reach()
		t.onsets.forget(started.Add(-2 * late))
		t.trailStatus.Store(new(status))
		t.syncer.recordGap(t, audit.GapTrail, r.cursor.Until, err)
		if !policy.Sleep(ctx, delay) {
			return
		}
	}
}

// reach is that of the target's write log or trail.
func (t *target) reach() (delay, history time.Duration) {
	if t.WriteLog != nil {
		return t.WriteLog.Reach()
	}
	return t.Trail.Reach()
}

// resume prepares the sightings of some events, and returns where the first read begins.
func (r *trailReader) resume(events ...audit.Event) time.Time {
	now := time.Now()
	delay, history := r.target.reach()
	from := policy.Latest(policy.Earliest(r.cursor.Until, now).Add(-delay), now.Add(-history))
	r.sightings = sightings{target: r.target, events: events, resumed: r.resumed, logFrom: from, collected: from, byRef: map[policy.Ref][]*sighting{}}
	return from
}

// loadCursor resumes from what was stored for the same place, or else starts now.
func (r *trailReader) loadCursor() error {
	t, store := r.target, r.target.syncer.options.Store
	place, _ := t.place() // the target has connected
	r.cursor, r.seen = cursor{Place: place.ID, Began: time.Now().Truncate(time.Second), Until: time.Now()}, map[string]time.Time{}
	values, err := store.State(audit.Cursors, t.Name)
	if err != nil {
		return err
	}
	var stored cursor
	if json.Unmarshal(values[t.Name], &stored) == nil && stored.Place == place.ID {
		r.cursor, r.resumed = stored, stored.Until
	}
	for key, body := range values {
		var at time.Time
		if key != t.Name && policy.ID(key).Target() == t.Name && at.UnmarshalJSON(body) == nil {
			r.seen[key] = at
		}
	}
	return store.Update(func(tx *audit.Tx) { tx.Put(audit.Cursors, t.Name, r.cursor) })
}

// read takes in the calls since the cursor, and moves it on.
func (r *trailReader) read(ctx context.Context) error {
	t, now := r.target, time.Now()
	delay, history := t.Trail.Reach()
	// A cursor that lies ahead comes from a clock that has since been set back.
	from, oldest := policy.Earliest(r.cursor.Until, now).Add(-delay), now.Add(-history)
	lost := from.Before(oldest)
	if lost {
		from = oldest
	}
	calls, err := t.Trail.Calls(ctx, from, now.Add(delay))
	if err != nil {
		return err
	}
	next := r.cursor
	next.Until = now
	for _, call := range calls {
		if done, err := r.takeIn(ctx, call); err != nil {
			return err
		} else if !done {
			next.Until = policy.Earliest(next.Until, call.Actor.Time)
		}
	}
	next.Marks, err = r.attributePauses(ctx, calls, now.Add(-delay))
	if err != nil {
		return err
	}

	forgotten := maps.Clone(r.seen)
	maps.DeleteFunc(forgotten, func(_ string, at time.Time) bool { return !at.Before(next.Until.Add(-2 * delay)) })
	err = t.syncer.options.Store.Update(func(tx *audit.Tx) {
		if lost {
			tx.Append(audit.Record{
				Event: audit.Gap, ID: policy.ID(t.Name), Reason: audit.GapTrail, Since: r.cursor.Until, Until: oldest, Message: "the platform's log no longer has this period",
			})
		}
		for key := range forgotten {
			tx.Delete(audit.Cursors, key)
		}
		tx.Put(audit.Cursors, t.Name, next)
	})
	if err != nil {
		return err
	}
	for key := range forgotten {
		delete(r.seen, key)
	}
	r.cursor = next
	return nil
}

// takeIn records what a call adds to the log. It is not done while a poll may yet
// see the call's change.
func (r *trailReader) takeIn(ctx context.Context, call policy.Call) (done bool, err error) {
	s, key := r.target.syncer, r.keyOf(call)
	if _, seen := r.seen[key]; seen {
		return true, nil
	}
	// The call has the object's own name, and we may know it by another.
	if live, _ := r.target.get(call.Ref); live.Alias != (policy.Ref{}) && !r.target.isTracked(call.Ref) && (live.Secondary || r.target.isTracked(live.Alias)) {
		call.Ref = live.Alias
	}
	records, ready, err := r.explain(ctx, call)
	if err != nil || !ready {
		return false, err
	}
	err = s.options.Store.Update(func(tx *audit.Tx) {
		var previous uint64
		for _, record := range records {
			record.Of = cmp.Or(record.Of, previous)
			previous = tx.Append(record)
		}
		tx.Put(audit.Cursors, key, call.Actor.Time)
	})
	if err != nil {
		return false, err
	}
	r.seen[key] = call.Actor.Time
	for _, record := range records {
		s.options.Recorded(record)
	}
	return true, nil
}

func (r *trailReader) keyOf(call policy.Call) string {
	return string(call.Ref.In(r.target.Name)) + "/" + call.Actor.Evidence
}
