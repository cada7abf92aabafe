package syncer

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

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

// stateOf returns the zero state if nothing is remembered of a resource.
func (h History) stateOf(id policy.ID) (state plan.State) {
	if json.Unmarshal(h.Resources[string(id)], &state) != nil {
		return plan.State{}
	}
	return state
}

// LastInSync returns the values at which a resource was last in sync, or nil.
func (h History) LastInSync(id policy.ID) policy.Spec { return h.stateOf(id).Synced }

// Declared returns what a target's last good commit declares. It is false if there has been none.
func (h History) Declared(target string) (declarations []*policy.Declaration, accepted bool) {
	var state targetState
	if json.Unmarshal(h.Targets[target], &state) != nil || state.Revision == "" {
		return nil, false
	}
	for id, stored := range h.Declarations {
		declaration := &policy.Declaration{}
		if policy.ID(id).Target() == target && json.Unmarshal(stored, declaration) == nil {
			declarations = append(declarations, declaration)
		}
	}
	return declarations, true
}

// WindowValue is a bound that a window has set, and that has not been given back.
type WindowValue struct {
	Path            policy.Path
	Window          string
	Declared, Value float64
}

// WindowValues returns those of a resource.
func (h History) WindowValues(id policy.ID, kind *policy.Kind) (values []WindowValue) {
	state := h.stateOf(id)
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
