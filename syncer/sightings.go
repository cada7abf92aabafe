package syncer

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// historyLength is how many of a resource's latest records its calls are matched with.
const historyLength = 500

// sightings are a target's recent ones, each open to the calls that arrive late.
type sightings struct {
	target *target
	events []audit.Event
	// resumed is how far an earlier run got, if there was one, and logFrom is where this one
	// began to read.
	resumed, logFrom time.Time

	byRef map[policy.Ref][]*sighting
	// The records up to lastSeq have been collected, as of collected.
	lastSeq   uint64
	collected time.Time
}

// collect takes in the records that are new, and returns their resources.
func (s *sightings) collect(ctx context.Context) (refs []policy.Ref, err error) {
	t, now := s.target, time.Now()
	query := audit.Query{Since: policy.Earliest(s.collected, now).Add(-skew), Events: s.events}
	err = t.syncer.options.Store.Records(ctx, query, func(record audit.Record) error {
		if record.Seq <= s.lastSeq {
			return nil
		}
		s.lastSeq = record.Seq
		// A resume has a message where its pause ran out, was replaced or is no longer ours.
		if record.ID.Target() != t.Name || record.Event == audit.Resume && record.Message != "" {
			return nil
		}
		if ref, err := record.ID.Ref(); err == nil && t.Platform.Kind(ref.Kind) != nil {
			closed := slices.ContainsFunc(record.Suspects(), func(actor policy.Actor) bool { return !actor.Tool })
			s.byRef[ref] = append(s.byRef[ref], &sighting{record: record, closed: closed, kind: t.Platform.Kind(ref.Kind)})
			refs = append(refs, ref)
		}
		return nil
	})
	if err == nil {
		s.collected = now
	}
	return refs, err
}

// forget drops those that were recorded before a time.
func (s *sightings) forget(before time.Time) {
	for ref, all := range s.byRef {
		s.byRef[ref] = slices.DeleteFunc(all, func(one *sighting) bool { return one.record.Time.Before(before) })
	}
	maps.DeleteFunc(s.byRef, func(_ policy.Ref, all []*sighting) bool { return len(all) == 0 })
}

// attribute records what a resource's calls add to its sightings up to a time. It returns the
// last call that it named as the one cause of a drift, if any.
func (s *sightings) attribute(ctx context.Context, ref policy.Ref, calls []policy.Call, upTo time.Time) (rival *policy.Call, err error) {
	if len(calls) == 0 || len(s.byRef[ref]) == 0 {
		return nil, nil
	}
	options := s.target.syncer.options
	var history []audit.Record
	query := audit.Query{
		IDs: policy.Filter{ref.In(s.target.Name)}, Limit: historyLength, Events: []audit.Event{audit.Write, audit.Drift, audit.Change, audit.Pause, audit.Resume},
	}
	if err := options.Store.Records(ctx, query, func(record audit.Record) error { history = append(history, record); return nil }); err != nil {
		return nil, err
	}
	// The copies take the place of the sightings once the records are on disk.
	var all []*sighting
	for _, one := range s.byRef[ref] {
		all = append(all, s.placed(ref, *one, history))
	}
	changed := map[*sighting]policy.Call{}
	for _, call := range withoutRepeatedMarks(calls) {
		if isAccountedFor(call, history, all) {
			continue
		}
		for one, m := range bestMatches(all, call) {
			if !one.closed && !one.record.Time.After(upTo) && one.suspect(call, m.whole) {
				changed[one] = call
			}
		}
	}
	var records, told []audit.Record
	for _, one := range all {
		if call, isChanged := changed[one]; isChanged {
			late := one.lateRecord()
			records = append(records, late)
			if one.isAboutPause() {
				late.ID = s.target.markID(call.Ref)
			}
			told = append(told, late)
			if late.Actor != nil && one.record.Event == audit.Drift {
				call.Actor = *late.Actor
				rival = &call
			}
		}
	}
	if len(records) == 0 {
		return nil, nil
	}
	err = options.Store.Update(func(tx *audit.Tx) {
		for _, record := range records {
			tx.Append(record)
		}
	})
	if err != nil {
		return nil, err
	}
	s.byRef[ref] = all
	for _, record := range told {
		options.Recorded(record)
	}
	return rival, nil
}

// placed returns a sighting with all that is known of when its change was made.
func (s *sightings) placed(ref policy.Ref, one sighting, history []audit.Record) *sighting {
	record := one.record
	if one.onsets == nil {
		one.onsets = s.target.onsets.of(one.kind, ref, record)
	}
	isEarlierRuns := record.Time.Before(s.resumed)
	if one.onsets == nil && isEarlierRuns && s.target.WriteLog != nil {
		one.onsets = []onset{{after: record.Time, seen: record.Time}} // a watch most likely told that run
	}
	// A trail's pause may be found long after it was set, even while we run.
	one.notBefore = time.Time{}
	if !isEarlierRuns && !s.resumed.IsZero() && (s.target.WriteLog != nil || !s.mayMissPause(ref)) {
		one.notBefore = s.resumed.Add(-nearby)
	}
	for _, earlier := range history {
		if record.Event == audit.Resume && earlier.Seq == record.Of {
			one.pauseEnd = earlier.Until
		}
		// Had the change been made by the time of such a record, it would have been found then.
		isAlike := one.isAboutPause() == (earlier.Event == audit.Pause || earlier.Event == audit.Resume)
		if isAlike && earlier.Time.Before(record.Time) && earlier.Time.After(one.notBefore) {
			one.notBefore = earlier.Time
		}
	}
	one.isCovered = one.notBefore.After(s.logFrom)
	return &one
}

// mayMissPause reports whether a resource's pause is read only where it matters.
func (s *sightings) mayMissPause(ref policy.Ref) bool {
	live, err := s.target.get(ref)
	return err != nil || live.Partial && live.Pause == nil
}

// isAccountedFor reports whether a call was our own write, or an earlier run has placed it.
func isAccountedFor(call policy.Call, history []audit.Record, all []*sighting) bool {
	isOurWrite := func(record audit.Record) bool {
		since := call.Actor.Time.Sub(record.Time)
		// A sync writes with the credentials of whoever ran it.
		isSyncs := call.LikeOurs && record.Caller != "" && since.Abs() < nearby && call.Creates == (record.Action == policy.Create)
		return isSyncs || since < writeTimeout+skew && isOurs(record, call)
	}
	return slices.ContainsFunc(history, isOurWrite) || slices.ContainsFunc(all, func(one *sighting) bool {
		return one.closed && slices.ContainsFunc(one.record.Suspects(), func(named policy.Actor) bool { return isSameCall(named, call.Actor) })
	})
}

// bestMatches returns the sightings that a call fits best in time.
func bestMatches(all []*sighting, call policy.Call) map[*sighting]match {
	// One call may both pause and edit. If it says so, the two do not compete.
	meantPause := call.Mark != nil && call.Mark.IsDeliberate()
	matches := map[*sighting]match{}
	for _, one := range all {
		if m := one.match(call); m.closeness != unrelated {
			matches[one] = m
		}
	}
	best := maps.Clone(matches)
	maps.DeleteFunc(best, func(one *sighting, m match) bool {
		for other, rival := range matches {
			alike := one.isAboutPause() == other.isAboutPause()
			// Of two that no watch saw, only the first can be its doing.
			first := alike && m.unwatched && rival.unwatched && rival.closeness == m.closeness && other.record.Seq < one.record.Seq
			if first || rival.closeness < m.closeness && (alike || !meantPause) {
				return true
			}
		}
		return false
	})
	return best
}

// withoutRepeatedMarks puts calls in order, and takes the mark from each that only repeats the last.
func withoutRepeatedMarks(calls []policy.Call) []policy.Call {
	calls = slices.Clone(calls)
	slices.SortStableFunc(calls, func(a, b policy.Call) int { return a.Actor.Time.Compare(b.Actor.Time) })
	last := map[policy.Ref]policy.Call{}
	for i, call := range calls {
		if call.Mark == nil {
			continue
		}
		mark, previous := *call.Mark, last[call.Ref]
		if previous.Mark != nil && previous.Actor.Time.Before(call.Actor.Time) && mark.IsKnown() {
			mark.Restated = previous.Mark.Restated
			if reflect.DeepEqual(mark, *previous.Mark) {
				calls[i].Mark = nil
			}
		}
		last[call.Ref] = call
	}
	return calls
}
