package rewind

import (
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

const (
	// firstRead is the time that a daemon is given to read Git and a target after its start.
	firstRead = 30 * time.Second
	// usualPoll stands in for the time between polls where no record shows it.
	usualPoll = 30 * time.Second
)

// revision is a commit that a target took.
type revision struct {
	seq uint64
	at  time.Time
	id  string
	run int
	// first is set on a target's first, when no resource has a history.
	first, restore bool
}

func (r *revision) String() string {
	return fmt.Sprintf("commit %.8s at %s", r.id, policy.ShowTime(r.at))
}

// target is what the log tells of a target as a whole.
type target struct {
	name, place string
	watch       *watch
	// added is when it entered the settings, if the log shows that.
	added, lastRead time.Time
	hasRecords      bool
	revisions       []*revision
	// enforced has the runs in which the daemon wrote by itself. No record gives the mode.
	enforced map[int]bool
	// watched has the time from which each kind is known to have been in use.
	watched map[string]time.Time
	// afterGap remembers, by a revision's record, whether it came in or soon after a gap.
	afterGap map[uint64]bool
	// poll is the longest time between two reads, gaps aside, that a record shows.
	poll time.Duration
}

func (t *target) add(r audit.Record, w *watch) {
	if !t.hasRecords && (!w.trimmed || len(w.starts) > 0 && r.Time.Sub(w.runStart()) < firstRead) {
		t.added = r.Time
	}
	t.hasRecords = true
	switch r.Event {
	case audit.Revision:
		first := len(t.revisions) == 0 && !w.trimmed
		t.revisions = append(t.revisions, &revision{r.Seq, r.Time, r.Revision, len(w.starts), first, isRestore(r)})
	case audit.Write:
		t.enforced[len(w.starts)] = t.enforced[len(w.starts)] || r.Caller == ""
	case audit.Drift, audit.Change:
		if !r.Since.IsZero() && r.Time.Sub(r.Since) > t.poll && !t.hasGap(r.Since, r.Time) {
			t.poll = r.Time.Sub(r.Since)
		}
	}
}

func (t *target) noteWatched(kind string, at time.Time) {
	if since, known := t.watched[kind]; !known || at.Before(since) {
		t.watched[kind] = at
	}
}

func (g gap) hides(t *target) bool { return g.target == "" || g.target == t.name }

func (t *target) blind(at time.Time) string {
	switch w := t.watch; {
	case at.Before(w.first) && w.trimmed:
		return fmt.Sprintf("Retention has trimmed the records before %s.", policy.ShowTime(w.first))
	case at.Before(w.first):
		return fmt.Sprintf("The log begins only at %s.", policy.ShowTime(w.first))
	case w.began.IsZero():
		return "No daemon has run on this log, so it holds only what each sync found."
	case at.Before(w.began):
		return fmt.Sprintf("No daemon was watching before %s.", policy.ShowTime(w.began))
	case at.After(w.ended):
		return fmt.Sprintf("No daemon is known to have watched after %s.", policy.ShowTime(w.ended))
	case at.Before(t.added):
		return fmt.Sprintf("The target %s was not watched before %s.", t.name, policy.ShowTime(t.added))
	}
	for _, g := range t.watch.gaps {
		switch {
		case !g.hides(t) || !g.covers(at):
		case g.until.IsZero():
			return fmt.Sprintf("%s from %s on.", g.why, policy.ShowTime(g.from))
		default:
			return fmt.Sprintf("%s from %s to %s.", g.why, policy.ShowTime(g.from), policy.ShowTime(g.until))
		}
	}
	for _, s := range t.watch.stalls {
		if (period{s.Since, s.Until}).covers(at) {
			return fmt.Sprintf("The daemon did not run from %s to %s.", policy.ShowTime(s.Since), policy.ShowTime(s.Until))
		}
	}
	return ""
}

func (t *target) hasGap(from, to time.Time) bool {
	return from.Before(t.watch.began) || slices.ContainsFunc(t.watch.gaps, func(g gap) bool { return g.hides(t) && g.overlaps(from, to) })
}

// lag is how long a change may go unseen while all is well.
func (t *target) lag(kind Kind) time.Duration {
	switch {
	case !kind.Polled:
		return 0
	case t.poll == 0:
		return usualPoll
	}
	return 2 * t.poll // the records may show only reads that came early
}

// madeAfter returns the earliest time at which a change may have been made that was seen
// at some time. What is found soon after a gap may be from its start, or the poll before,
// unless the resource is known to have been compared since.
func (t *target) madeAfter(kind Kind, compared, seen time.Time) time.Time {
	from := seen.Add(-t.lag(kind))
	for _, s := range slices.Backward(t.watch.stalls) {
		if start := s.Since.Add(-t.lag(kind)); (period{s.Since, s.Until.Add(promptly)}).overlaps(from, seen) && start.Before(from) {
			from = start
		}
	}
	for _, g := range slices.Backward(t.watch.gaps) {
		if start := g.from.Add(-t.lag(kind)); g.hides(t) && g.overlaps(policy.Latest(from.Add(-t.catchUp(kind)), compared), seen) && start.Before(from) {
			from = start
		}
	}
	return from
}

// catchUp is how long after a gap the daemon may still be finding what changed in it.
func (t *target) catchUp(kind Kind) time.Duration { return t.lag(kind) + firstRead }
