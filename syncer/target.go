package syncer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// target is a Target at work.
type target struct {
	Target
	rules     []policy.Rule
	syncer    *Syncer
	resources *resources
	gate      *writeGate
	deletions deletions
	onsets    onsets
	stored    atomic.Pointer[targetState]
	// connection is nil until the first attempt to connect has ended.
	connection atomic.Pointer[connection]
	// refreshes counts the times that any resource may have changed.
	refreshes atomic.Uint64
	// loop is nil unless the syncer is a daemon's, and trailStatus until that has
	// read the trail.
	loop        *loop
	trailStatus atomic.Pointer[TrailStatus]
}

type connection struct {
	place policy.Place
	// instance is set if the stored state is about a replacement of the place.
	instance string
	err      error
}

// instanceMark joins a place's ID and the instance that replaced the first one. The
// first keeps the bare ID, so that its state holds whether or not it can be identified.
const instanceMark = "#"

func newTarget(s *Syncer, settings Target) *target {
	t := &target{Target: settings, rules: s.options.Rules[settings.Name], syncer: s, resources: newResources(), gate: newWriteGate(settings.WriteRate)}
	if t.Trail == nil {
		t.Trail, _ = t.Provider.(policy.Trail)
	}
	t.stored.Store(&targetState{})
	return t
}

// desired returns what the latest revision asks of the target.
func (t *target) desired() *desired { return t.syncer.latest.Load().targets[t.Name] }

// isTracked reports whether a resource is declared or remembered.
func (t *target) isTracked(ref policy.Ref) bool {
	return t.desired().declared[ref] != nil || t.resources.state(ref) != nil
}

// isGenerated reports whether a resource is the work of one that is tracked.
func (t *target) isGenerated(live policy.Live) bool {
	return live.Generator != policy.Ref{} && t.isTracked(live.Generator)
}

// isUndeclared reports whether a resource that is not tracked by its own ref counts as
// undeclared under that ref. An object with two counts once.
func (t *target) isUndeclared(live policy.Live) bool {
	hasAlias := live.Alias != policy.Ref{}
	return !t.isGenerated(live) && !live.Secondary && live.Ambiguous == "" && (!hasAlias || !t.isTracked(live.Alias))
}

// isIdle reports whether the target is one that nothing has called for.
func (t *target) isIdle(d *desired) bool {
	return t.Implicit && d.rejected == nil && len(t.refs(d)) == 0
}

// orphans returns up to limit of the remembered resources that d does not declare.
func (t *target) orphans(d *desired, limit int) (refs []policy.Ref) {
	if !d.usable || d.local {
		return nil
	}
	for ref := range t.resources.remembered() {
		if len(refs) == limit {
			break
		}
		if d.declared[ref] == nil {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (t *target) allOrphans(d *desired) []policy.Ref { return t.orphans(d, math.MaxInt) }

// refs returns, in order, every resource that needs a reconcile.
func (t *target) refs(d *desired) []policy.Ref {
	if !d.usable {
		return nil
	}
	refs := slices.AppendSeq(t.allOrphans(d), maps.Keys(d.declared))
	slices.SortFunc(refs, policy.Ref.Compare)
	return refs
}

func (t *target) parentOf(ref policy.Ref) policy.Ref { return t.Platform.Kind(ref.Kind).ParentOf(ref) }

func (t *target) connect(ctx context.Context) error {
	if c := t.connection.Load(); c != nil && c.err == nil {
		return nil
	}
	defer policy.HideProgress(ctx).End()
	place, err := t.Provider.Connect(ctx)
	t.connection.Store(&connection{place, t.storedInstance(place), err})
	return err
}

// storedInstance returns the replacement of a place that an earlier run saw, or "".
func (t *target) storedInstance(place policy.Place) string {
	for _, ref := range slices.Collect(t.resources.remembered()) {
		if state := t.resources.state(ref); state != nil {
			if instance, found := strings.CutPrefix(state.Place, place.ID+instanceMark); found {
				return instance
			}
		}
	}
	return ""
}

// place returns where the target is, and an error until it has connected.
func (t *target) place() (policy.Place, error) {
	c := t.connection.Load()
	if c == nil {
		return policy.Place{}, policy.ErrNotRead
	}
	place, instance := c.place, c.instance
	if provider, ok := t.Provider.(policy.Replaceable); ok && c.err == nil {
		if now, replaced := provider.Instance(); replaced || instance != "" {
			instance = cmp.Or(now, instance)
		}
	}
	if instance != "" {
		place.ID += instanceMark + instance
	}
	return place, c.err
}

// health returns when all of the target was last read well, by any run, and why
// some of it cannot be read now.
func (t *target) health() (lastRead time.Time, err error) {
	_, err = t.place()
	if err == nil {
		lastRead, err = policy.HealthOf(t.parts())
	}
	if lastRead.IsZero() {
		lastRead = t.stored.Load().LastRead
	}
	return lastRead, err
}

// parts returns those of the view. A kind that is not installed is known to be
// empty, which is a failure only if Git declares it.
func (t *target) parts() []policy.Part {
	parts := t.Provider.Parts()
	for i, part := range parts {
		if errors.Is(part.Err, policy.ErrNotInstalled) && !t.desired().kinds[part.Kind] {
			parts[i].LastRead, parts[i].Err = time.Now(), nil
		}
	}
	return parts
}

// get reads a resource from the view.
func (t *target) get(ref policy.Ref) (live policy.Live, err error) {
	if _, err := t.place(); err != nil {
		return policy.Live{}, err
	}
	err = policy.Recover(func() error {
		live, err = t.Provider.Get(ref)
		return err
	})
	return live, err
}

// viewVersion grows whenever the view may show a resource otherwise.
func (t *target) viewVersion(r *resource) uint64 { return t.refreshes.Load()<<32 + r.changes.Load() }
