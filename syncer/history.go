package syncer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// History is the working state as the store holds it. Its zero value is none.
type History struct {
	Resources    map[string]json.RawMessage `json:"resources"`
	Declarations map[string]json.RawMessage `json:"declarations"`
	Targets      map[string]json.RawMessage `json:"targets"`
	Removals     map[string]json.RawMessage `json:"removals,omitempty"`
}

// ReadHistory returns a store's working state.
func ReadHistory(store *audit.Store) (History, error) {
	resources, errResources := store.State(audit.Resources, "")
	declarations, errDeclarations := store.State(audit.Declarations, "")
	targets, errTargets := store.State(audit.Targets, "")
	removals, errRemovals := store.State(audit.Removals, "")
	return History{resources, declarations, targets, removals}, errors.Join(errResources, errDeclarations, errTargets, errRemovals)
}

// WindowValue is a bound that a window has set, and that has not been given back.
type WindowValue struct {
	Path            policy.Path
	Window          string
	Declared, Value float64
}

// WindowValues returns those of a resource.
func (h History) WindowValues(id policy.ID, kind *policy.Kind) (values []WindowValue) {
	var state plan.State
	if json.Unmarshal(h.Resources[string(id)], &state) != nil {
		return nil // nothing is remembered of it
	}
	for _, mark := range state.Windows {
		value, set := kind.Count(state.Synced, mark.Path)
		if mark.Left != nil {
			value, set = *mark.Left, true
		}
		if set && value != mark.Declared {
			values = append(values, WindowValue{mark.Path, mark.Window, mark.Declared, value})
		}
	}
	return values
}

// MarkBackup marks a copy of the store as one. Git and the targets will have moved
// on by the time that it is restored. So a syncer that starts from it writes nothing
// until it has read Git, prunes nothing that has left Git by then, and takes every
// difference for drift.
func MarkBackup(copied *audit.Store, at time.Time) error {
	history, err := ReadHistory(copied)
	if err != nil {
		return err
	}
	// The state may be that of another release, so its other keys stay as they are.
	mark := func(tx *audit.Tx, bucket audit.Bucket, values map[string]json.RawMessage, key string, value any) {
		for _, id := range slices.Sorted(maps.Keys(values)) {
			members := map[string]json.RawMessage{}
			err = errors.Join(err, json.Unmarshal(values[id], &members))
			members[key] = policy.As[json.RawMessage](value)
			tx.Put(bucket, id, members)
		}
	}
	stored := copied.Update(func(tx *audit.Tx) {
		mark(tx, audit.Targets, history.Targets, "backup", at)
		mark(tx, audit.Resources, history.Resources, "local", true)
	})
	return errors.Join(err, stored)
}

// History returns the working state, with all that has been deferred.
func (s *Syncer) History() (History, error) {
	// If the log cannot be written, what is on disk is the best there is.
	_ = s.options.Store.Update(func(*audit.Tx) {})
	return ReadHistory(s.options.Store)
}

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

// LastInSync returns the values at which a resource was last in sync, or nil.
func (h History) LastInSync(id policy.ID) policy.Spec {
	var state plan.State
	if json.Unmarshal(h.Resources[string(id)], &state) != nil {
		return nil
	}
	return state.Synced
}
