package rewind

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// Resource is all that a log tells of one resource.
type Resource struct {
	log    *Log
	id     policy.ID
	kind   Kind
	target *target
	// state and declared are the working state's. Either may be nil.
	state    *plan.State
	declared *plan.Declared

	// now is what the working state tells of live state.
	now   sight
	steps []step
	// calls are what the platform's trail alone tells.
	calls []step
	// doubts are the periods in which a change was under way, or not yet seen.
	doubts []doubt
	// holds has the periods of holds, and unsettled those of drifts too.
	holds, unsettled []period
	// unrecorded are the fields that are not compared with Git.
	unrecorded   []policy.Path
	underWindows bool

	// revisions may have changed its declaration, and silent are those of them that left
	// no record. If isLastKnown, the last did change it. If isPending, that is not live yet.
	revisions, silent      []*revision
	isLastKnown, isPending bool
}

// Resource reads the records of one of IDs.
func (l *Log) Resource(ctx context.Context, id policy.ID) (*Resource, error) {
	ref, err := id.Ref()
	if err != nil {
		return nil, err
	}
	records, err := l.store.RecordsOf(ctx, id)
	if err != nil {
		return nil, err
	}
	r := &Resource{log: l, id: id, kind: l.options.Kinds[ref.Kind], target: l.targets[id.Target()], state: l.states[id], declared: l.declarations[id]}
	if r.declared != nil {
		r.findRevisions() // the steps rest on these
	}
	r.readState()
	if until, trimmed := l.trimmedWrites[id]; trimmed {
		r.doubtFor(period{until: until}, "A write was under way until %s, and retention has trimmed its record.", policy.ShowTime(until))
	}
	if r.state != nil && r.state.Intent != nil && !slices.ContainsFunc(records, func(c audit.Concluded) bool { return c.Seq == r.state.Intent.Seq }) {
		r.doubtFor(period{}, "The outcome of its last write is not known.")
	}
	reader := newReader(r, records)
	for _, record := range records {
		reader.read(record)
	}
	if r.declared == nil {
		r.findRevisions()
	}
	r.silent = r.unexplained()
	if r.state != nil && !r.state.Appeared.IsZero() {
		seen := r.state.Appeared.Truncate(time.Millisecond)
		r.doubtFor(period{r.stepBefore(seen), seen}, "Something other than scalesync created it, and it was first seen at %s.", policy.ShowTime(seen))
	}
	if r.state != nil && r.declared == nil && !r.state.Differs.IsZero() {
		r.leftGit(r.state.Differs) // a daemon that observes has no record of that
	}
	return r, nil
}

// stepBefore returns the time of the last step before a time, or zero. The records of one
// reconcile share their time, and so do not count for each other.
func (r *Resource) stepBefore(at time.Time) time.Time {
	for _, s := range slices.Backward(r.steps) {
		if s.at.Before(at) {
			return s.at
		}
	}
	return time.Time{}
}

// leftGit notes that the resource was no longer compared from a time on.
func (r *Resource) leftGit(at time.Time) {
	since := r.target.madeAfter(r.kind, r.stepBefore(at), at)
	r.doubtFor(period{since, at}, "It was out of Git at %s, and an edit that had not been seen by then got no record.", policy.ShowTime(at))
}

// Kind returns the resource's kind.
func (r *Resource) Kind() *policy.Kind { return r.kind.Kind }

// readState finds the settings as the daemon last saw them: those that were last in sync,
// with each open drift over them. Git's own may never have been live.
func (r *Resource) readState() {
	state := r.state
	if state == nil {
		return
	}
	r.underWindows = len(state.Windows) > 0
	for _, hold := range state.Holds {
		r.held(period{from: hold.Since}, hold.Reason)
	}
	switch {
	case state.Deleted:
		r.now.exists = no
		return
	case state.Synced == nil && !state.Expired.IsZero() && r.declared != nil:
		dropped := sight{exists: yes, whole: policy.MaskSpec(r.declared.Spec)}
		dropped.doubt = fmt.Sprintf("The platform dropped it at %s, and its settings are inferred from those that Git declares.", policy.ShowTime(state.Expired))
		r.now = dropped
		return
	case state.Synced == nil && !r.kind.Fixed:
		r.now.exists, r.isPending = no, true
		return
	case state.Synced == nil:
		return
	}
	r.now = sight{exists: yes, whole: policy.MaskSpec(state.Synced)}
	for _, drift := range state.Drifts {
		r.unsettled = append(r.unsettled, period{from: drift.Since})
		r.now.facts = append(r.now.facts, toSides(policy.MaskAll(drift.Fields), false)...)
		if len(drift.Fields) == 0 {
			r.now.exists = no
		}
	}
	if r.declared == nil {
		return
	}
	r.unrecorded = r.declared.Ignore
	have, want, err := r.kind.Sides(r.declared.Declaration, policy.Live{Spec: state.Synced}, r.log.watch.ended)
	if err != nil {
		return
	}
	r.isPending = !state.Differs.IsZero() && len(r.kind.Diff(have, want)) > 0
	// A kind may leave alone the items that Git does not name, such as other containers.
	for _, field := range r.kind.Diff(r.declared.Spec, want) {
		if field.From == nil && field.Path[len(field.Path)-1].Keyed && !r.declared.Ignores(field.Path) {
			r.unrecorded = append(slices.Clip(r.unrecorded), field.Path)
		}
	}
}

// matters reports whether a field that is not compared is a bound, or has a value in Git.
func (r *Resource) matters(path policy.Path) bool {
	return slices.ContainsFunc(r.kind.Leaves(r.declared.Spec), func(leaf policy.Field) bool { return path.Contains(leaf.Path) }) ||
		slices.ContainsFunc(r.kind.RangesOf(r.state.Synced), func(bounds policy.Range) bool { return path.Contains(bounds.Min) || path.Contains(bounds.Max) })
}

func (r *Resource) doubtFor(p period, format string, args ...any) {
	r.doubts = append(r.doubts, doubt{p, fmt.Sprintf(format, args...)})
}

func (r *Resource) isBound(path policy.Path) bool {
	return slices.ContainsFunc(r.kind.RangesOf(policy.Spec{}), func(bounds policy.Range) bool { return path.Equal(bounds.Min) || path.Equal(bounds.Max) })
}

// Turns returns, in order, the times at which the answer may change.
func (r *Resource) Turns() []time.Time {
	w := r.target.watch
	turns := []time.Time{w.first, w.began, r.target.added, w.ended.Add(time.Millisecond), r.declaredSince()}
	for _, s := range r.steps {
		turns = append(turns, s.at)
	}
	for _, d := range r.doubts {
		turns = append(turns, d.from, d.until)
	}
	for _, g := range w.gaps {
		if g.hides(r.target) {
			turns = append(turns, g.from, g.until)
		}
	}
	for _, s := range w.stalls {
		turns = append(turns, s.Since, s.Until)
	}
	slices.SortFunc(turns, time.Time.Compare)
	return slices.DeleteFunc(slices.CompactFunc(turns, time.Time.Equal), time.Time.IsZero)
}
