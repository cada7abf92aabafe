package syncer

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// eachStored decodes the values that belong to a target and one of its kinds.
func eachStored[V any](s *Syncer, stored map[string]json.RawMessage, each func(*target, policy.Ref, *V)) error {
	for key, body := range stored {
		id := policy.ID(key)
		ref, err := id.Ref()
		t := s.target(id.Target())
		if err != nil || t == nil || t.Platform.Kind(ref.Kind) == nil {
			continue
		}
		value := new(V)
		if err := json.Unmarshal(body, value); err != nil {
			return fmt.Errorf("read the stored state of %s: %w", id, err)
		}
		each(t, ref, value)
	}
	return nil
}

// restore starts the syncer from its stored state, with each target at its last
// good revision.
func (s *Syncer) restore(history History) error {
	lastGood := map[*target]map[policy.Ref]*plan.Declared{}
	for _, t := range s.targets {
		lastGood[t] = map[policy.Ref]*plan.Declared{}
		if body := history.Targets[t.Name]; body != nil {
			if err := json.Unmarshal(body, t.stored.Load()); err != nil {
				return fmt.Errorf("read the stored state of %s: %w", t.Name, err)
			}
		}
	}
	var decoding errgroup.Group
	decoding.Go(func() error {
		return eachStored(s, history.Declarations, func(t *target, ref policy.Ref, d *plan.Declared) {
			d.Spec = policy.Intern(d.Spec)
			lastGood[t][ref] = d
		})
	})
	decoding.Go(func() error {
		return eachStored(s, history.Resources, func(t *target, ref policy.Ref, state *plan.State) {
			state.Synced = policy.Intern(state.Synced)
			t.resources.get(ref).state.Store(state)
		})
	})
	if err := decoding.Wait(); err != nil {
		return err
	}
	restored := &snapshot{targets: map[string]*desired{}}
	for t, declared := range lastGood {
		t.resources.repoint(declared)
		stored := t.stored.Load()
		d, unusable := newDesired(t.Platform, stored.Revision, declared)
		// Unusable declarations stay, so that the next revision clears them from the store.
		d.usable = unusable == nil && stored.Revision != "" && stored.Origin == t.Origin && stored.Backup.IsZero()
		d.removals, d.calendar = map[policy.Ref]plan.Removal{}, stored.Calendar
		restored.targets[t.Name] = d
	}
	s.latest.Store(restored)
	return eachStored(s, history.Removals, func(t *target, ref policy.Ref, removal *plan.Removal) {
		restored.targets[t.Name].removals[ref] = *removal
	})
}

// resumeWriteRates finds each target's last write in the log, so that no reload,
// restart or new sync can beat its rate.
func (s *Syncer) resumeWriteRates() error {
	if s.options.Store == nil {
		return nil
	}
	var longest time.Duration
	for _, t := range s.targets {
		longest = max(longest, t.gate.interval)
	}
	now := s.now()
	query := audit.Query{Since: now.Add(-longest), Until: now.Add(time.Millisecond), Events: []audit.Event{audit.Write}}
	return s.options.Store.Records(context.Background(), query, func(record audit.Record) error {
		if t := s.target(record.ID.Target()); t != nil {
			// A record's time is cut down to the millisecond.
			t.gate.resume(time.Now().Add(record.Time.Sub(now) + time.Millisecond))
		}
		return nil
	})
}
