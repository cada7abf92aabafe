package rewind

import (
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// A commit leaves no record on a resource unless a write, a hold or the end of a drift
// follows. If something else gives the resource Git's new values first, as is usual beside
// a daemon that observes, it changes unrecorded. This file finds where that may have happened.

// lastRevision returns the one in force at a time.
func (t *target) lastRevision(at time.Time) (revision, bool) {
	for _, r := range slices.Backward(t.revisions) {
		if !r.at.After(at) {
			return *r, true
		}
	}
	return revision{}, false
}

// findRevisions notes the revisions that may have changed the resource's declaration.
func (r *Resource) findRevisions() {
	all := r.target.revisions
	if r.declared == nil {
		r.revisions = all
		for _, s := range slices.Backward(r.steps) {
			if s.was == yes && r.state == nil {
				r.revisions = slices.DeleteFunc(slices.Clone(all), func(rev *revision) bool { return rev.seq > s.seq })
				break
			}
		}
		return
	}
	// Changed starts again from zero after a restore, and when the settings name other files.
	// The file's last commit is then the only sign.
	changed := r.declared.Changed.Truncate(time.Millisecond)
	if changed.IsZero() && len(r.declared.Commits) > 0 {
		changed = r.declared.Commits[0].Time
	}
	if changed.IsZero() || changed.Before(r.target.watch.first) {
		changed = time.Time{}
	}
	last := slices.IndexFunc(all, func(rev *revision) bool { return !changed.IsZero() && !rev.at.Before(changed) })
	r.isLastKnown = last >= 0 && !all[last].first
	for i, rev := range all {
		if rev.restore && i > last && r.declared.Changed.IsZero() {
			last, r.isLastKnown = i, false
		}
	}
	r.revisions = all[:last+1]
}

// declaredSince returns when the current declaration came into force at the latest, or zero
// if that was before the target was watched.
func (r *Resource) declaredSince() time.Time {
	if len(r.revisions) == 0 || r.revisions[len(r.revisions)-1].first {
		return time.Time{}
	}
	return r.revisions[len(r.revisions)-1].at
}

// mayHaveChanged reports whether the declaration may have changed between two times.
func (r *Resource) mayHaveChanged(from, to time.Time) bool {
	if since := r.declaredSince(); r.declared != nil && since.Before(to) {
		to = since
	}
	return slices.ContainsFunc(r.target.revisions, func(rev *revision) bool { return !rev.at.Before(from) && !rev.at.After(to) && !rev.first })
}

func (r *Resource) followsGap(rev *revision) bool {
	t := r.target
	if _, known := t.afterGap[rev.seq]; !known {
		t.afterGap[rev.seq] = slices.ContainsFunc(t.watch.gaps, func(g gap) bool { return g.hides(t) && g.overlaps(rev.at.Add(-t.catchUp(r.kind)), rev.at) })
	}
	return t.afterGap[rev.seq]
}

// wouldRecord reports whether a difference from Git at a time would have led to a record.
// A hold that is already open takes in further fields without one.
func (r *Resource) wouldRecord(at time.Time, run int) bool {
	return r.target.enforced[run] && !slices.ContainsFunc(r.holds, func(hold period) bool { return hold.from.Before(at) && hold.covers(at) })
}

// unexplained returns the revisions of which no record says what they did to the resource.
func (r *Resource) unexplained() []*revision {
	next, revisions := 0, make([]*revision, 0, len(r.revisions))
	for i, rev := range r.revisions {
		isLast, explained := i == len(r.revisions)-1, rev.first
		for ; next < len(r.steps) && (isLast || r.steps[next].seq < r.revisions[i+1].seq); next++ {
			explained = explained || r.steps[next].seq > rev.seq && r.steps[next].ofCommit
		}
		if !explained && (!isLast || !r.isPending) {
			revisions = append(revisions, rev)
		}
	}
	return revisions
}

// laterCommit says why the resource may have changed unrecorded after a time, or is "".
func (r *Resource) laterCommit(at time.Time) string {
	for _, rev := range slices.Backward(r.silent) {
		switch {
		case !rev.at.After(at):
			return ""
		case r.isLastKnown && rev == r.revisions[len(r.revisions)-1]:
			return fmt.Sprintf("Its declaration was added or changed by %s with no write to follow, so it may have had other settings before.", rev)
		case !r.wouldRecord(rev.at, rev.run) || r.followsGap(rev):
			return fmt.Sprintf("If %s changed it, and something other than scalesync applied that, it had other settings before.", rev)
		}
	}
	return ""
}

// earlierCommit says why a commit may still have been waiting at a time, or is "".
func (r *Resource) earlierCommit(at time.Time) string {
	settled := time.Time{}
	if r.state != nil && !r.state.Differs.After(at) {
		settled = r.state.Differs.Add(-promptly)
	}
	for _, s := range r.steps {
		if s.settles && !s.at.After(at) {
			settled = policy.Latest(settled, s.at)
		}
	}
	wouldRecord := r.wouldRecord(at, r.target.watch.runAt(at))
	for _, rev := range slices.Backward(r.silent) {
		if rev.at.After(at) || !rev.at.After(settled) {
			continue
		}
		if !wouldRecord || at.Sub(rev.at) < r.target.catchUp(r.kind) && r.followsGap(rev) {
			return fmt.Sprintf("If %s changed it, no record tells when something other than scalesync applied that.", rev)
		}
	}
	return ""
}

// uncheckedCommit says why the way forward may have missed a change, where no later record
// has all the settings to check it against, or is "".
func (r *Resource) uncheckedCommit(since, at time.Time) string {
	for _, rev := range slices.Backward(r.silent) {
		if rev.at.After(since) && !rev.at.After(at.Add(r.target.lag(r.kind))) {
			return fmt.Sprintf("If %s declared what was already live, no record has those settings.", rev)
		}
	}
	return ""
}

// laterImport says why the resource may have been outside Git, and unwatched, at a time
// before its first record, or is "".
func (r *Resource) laterImport(at time.Time, first step) string {
	since, used := r.target.watched[r.kind.Name]
	if used && !since.After(at) && !r.kind.Fixed && !r.kind.Selective && !r.target.hasGap(at, first.at) {
		return "" // changes to it were recorded either way
	}
	for _, rev := range r.silent {
		if rev.at.After(at) && rev.seq < first.seq {
			return fmt.Sprintf("It may have entered Git only with %s, and changes before that were not recorded.", rev)
		}
	}
	return ""
}
