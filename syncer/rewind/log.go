// Package rewind tells what a resource's settings were at an earlier time.
//
// An audit file holds no snapshots. So the answer is reached twice: backwards from the
// working state, undoing each later record, and forwards through the earlier records.
// Where the two disagree, or something could have changed with no record, the answer
// says so. docs/past-settings.md lists those cases.
package rewind

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// Kind is a kind of resource, with how a daemon watches it.
type Kind struct {
	*policy.Kind
	// Polled is set where a change is seen at the next poll, and not at once. Selective is
	// set where the polls cover only what Git names.
	Polled, Selective bool
}

// Options supply what the file does not say.
type Options struct {
	// Kinds are by name. Resources of any other kind are left out.
	Kinds map[string]Kind
	// Copied is set if the file is a running daemon's, and is when it was copied. LastRead
	// is then when that daemon last read each target.
	Copied   time.Time
	LastRead map[string]time.Time
}

// Log is one audit file, ready for questions. It is not safe for concurrent use.
type Log struct {
	store   *audit.Store
	options Options
	watch   watch

	states       map[policy.ID]*plan.State
	declarations map[policy.ID]*plan.Declared
	targets      map[string]*target
	ids          map[policy.ID]bool
	// trimmedWrites are when those were concluded whose records retention has taken.
	trimmedWrites map[policy.ID]time.Time
	// schedules are by the resource whose bounds they move.
	schedules map[policy.ID][]schedule
	// generators are the resources that may keep others, and claims lists them by what they scale.
	generators map[policy.ID]*Resource
	claims     map[claim][]*Resource
}

// Open reads the file once through, and fails if its chain is broken. The store must stay
// open, and must not change, for as long as the log is used.
func Open(ctx context.Context, store *audit.Store, options Options) (*Log, error) {
	l := &Log{store: store, options: options, targets: map[string]*target{}, ids: map[policy.ID]bool{}, schedules: map[policy.ID][]schedule{}}
	if err := store.VerifiedRecords(ctx, l.add); err != nil {
		return nil, err
	}
	alive, err := store.Alive()
	if err != nil {
		return nil, err
	}
	// A daemon whose beats have stopped cannot write its log.
	if options.Copied.Sub(alive) < 2*audit.Heartbeat {
		alive = policy.Latest(alive, options.Copied)
	}
	l.watch.finish(alive)
	l.watch.stalls, err = store.Stalls()
	if err != nil {
		return nil, err
	}
	l.trimmedWrites, err = store.TrimmedWrites()
	if err != nil {
		return nil, err
	}
	if err := l.readState(); err != nil {
		return nil, err
	}
	if err := l.findSchedules(ctx); err != nil {
		return nil, err
	}
	return l, l.findGenerators(ctx)
}

func (l *Log) add(record audit.Record) {
	if record.Event == audit.LateOutcome || record.Event == audit.LateActor {
		return // they are read with their own records
	}
	if record.Event == audit.Handover {
		return // it changes no setting, and does not show that anything was watched
	}
	l.watch.add(record)
	if record.ID == "" {
		return
	}
	t := l.target(record.ID.Target())
	t.add(record, &l.watch)
	if ref, err := record.ID.Ref(); err == nil {
		l.ids[record.ID] = true
		t.noteWatched(ref.Kind, record.Time)
	}
}

func (l *Log) target(name string) *target {
	if l.targets[name] == nil {
		l.targets[name] = &target{name: name, watch: &l.watch, enforced: map[int]bool{}, watched: map[string]time.Time{}, afterGap: map[uint64]bool{}}
	}
	return l.targets[name]
}

func (l *Log) readState() error {
	history, err := syncer.ReadHistory(l.store)
	if err != nil {
		return err
	}
	l.states, err = decodeAll[plan.State](history.Resources)
	if err != nil {
		return err
	}
	l.declarations, err = decodeAll[plan.Declared](history.Declarations)
	if err != nil {
		return err
	}
	targets, err := decodeAll[struct {
		LastRead time.Time `json:"last_read"`
	}](history.Targets)
	if err != nil {
		return err
	}
	for name, stored := range targets {
		l.target(string(name)).lastRead = policy.Latest(stored.LastRead, l.options.LastRead[string(name)])
	}
	for id, state := range l.states {
		l.ids[id], l.target(id.Target()).place = true, state.Place
	}
	for id, declared := range l.declarations {
		if ref, err := id.Ref(); err == nil {
			l.ids[id] = true
			l.target(id.Target()).noteWatched(ref.Kind, declared.Changed)
		}
	}
	return nil
}

func decodeAll[V any](stored map[string]json.RawMessage) (map[policy.ID]*V, error) {
	values := make(map[policy.ID]*V, len(stored))
	for key, body := range stored {
		value := new(V)
		if err := json.Unmarshal(body, value); err != nil {
			return nil, fmt.Errorf("read the stored state of %s: %w", key, err)
		}
		values[policy.ID(key)] = value
	}
	return values, nil
}

// IDs returns, in order, every resource of which the file tells.
func (l *Log) IDs() []policy.ID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.ids)), func(id policy.ID) bool { return !l.Has(id) })
}

// Has reports whether the file tells of a resource.
func (l *Log) Has(id policy.ID) bool {
	ref, err := id.Ref()
	return err == nil && l.ids[id] && l.options.Kinds[ref.Kind].Kind != nil
}

// Targets returns, in order, every target of which the file tells.
func (l *Log) Targets() []string { return slices.Sorted(maps.Keys(l.targets)) }

// Place identifies a target's cluster or account, or is "" if that is not known.
func (l *Log) Place(target string) string { return l.targets[target].place }

// Blind says why nothing was watching one of Targets at a time, or is "".
func (l *Log) Blind(target string, at time.Time) string { return l.targets[target].blind(at) }

// Enforced reports whether the log shows that a daemon enforced one of Targets at a time.
func (l *Log) Enforced(target string, at time.Time) bool {
	return l.targets[target].enforced[l.watch.runAt(at)]
}

// period includes its start and not its end. A zero end is none.
type period struct{ from, until time.Time }

func (p period) covers(at time.Time) bool { return p.overlaps(at, at) }

func (p period) overlaps(from, to time.Time) bool {
	return !to.Before(p.from) && (p.until.IsZero() || from.Before(p.until))
}

// doubt is a sentence that holds for a period.
type doubt struct {
	period
	why string
}
