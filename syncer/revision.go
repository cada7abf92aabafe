package syncer

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// maxFaults is the most faults that one record names.
const maxFaults = 200

// refresh reads the source, and accepts what it finds. On error, the last good
// revision stands.
func (s *Syncer) refresh(ctx context.Context) (*snapshot, error) {
	select {
	case s.reading <- struct{}{}:
		defer func() { <-s.reading }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	status, started := *s.source.Load(), s.now()
	revision, err := s.options.Source.Read(ctx)
	if err != nil {
		status.Error = err.Error()
	} else {
		status = SourceStatus{Revision: revision.ID, LastRead: started}
		if err = s.acceptRevision(ctx, revision); err != nil {
			status.Error = "the revision could not be accepted: " + err.Error()
		}
	}
	// A caller that gave up has learnt nothing about the source.
	if err == nil || ctx.Err() == nil {
		s.source.Store(&status)
	}
	return s.latest.Load(), err
}

// update is one target's step from one revision to the next.
type update struct {
	from, to *desired
	// changed are the resources whose plans may differ now, and toStore the
	// declarations that differ from the stored ones in any way.
	changed, toStore []policy.Ref
	// forcePushed is set if the commits that are yet to be applied may be gone from
	// the history. Their authors are then not named for later writes.
	forcePushed bool
	replays     *replays
	// rejection is the record of a refusal that is new.
	rejection *audit.Record
}

// commitLog returns, by file, the commits since a revision, or the last of each
// file if that is "".
type commitLog func(since string) map[string][]policy.Commit

// acceptRevision moves all targets to a revision, on disk and in memory, or none.
func (s *Syncer) acceptRevision(ctx context.Context, revision *Revision) error {
	last := s.latest.Load()
	if revision == last.revision {
		return nil
	}
	next := &snapshot{generation: last.generation + 1, revision: revision, targets: map[string]*desired{}}
	updates, log := map[*target]*update{}, s.commitsUpTo(ctx, revision)
	forcePushed, replays := map[string]bool{}, s.replaysUpTo(ctx, revision)
	for _, t := range s.targets {
		from := t.desired()
		if _, asked := forcePushed[from.revision]; !asked {
			forcePushed[from.revision] = s.isForcePush(ctx, from.revision, revision)
		}
		updates[t] = t.updateTo(revision, log, replays, s.changesSince(ctx, from.revision, revision), forcePushed[from.revision])
		next.targets[t.Name] = updates[t].to
	}
	if ctx.Err() != nil {
		return context.Cause(ctx) // the commits may be missing
	}
	if s.options.Store != nil && !revision.Local {
		if err := s.updateStored(s.targets, func(tx *audit.Tx, t *target, stored *targetState) { updates[t].save(tx, t, stored) }); err != nil {
			return err
		}
	}
	s.latest.Store(next)
	for _, t := range s.targets {
		if rejection := updates[t].rejection; rejection != nil {
			s.options.Recorded(*rejection)
		}
		if t.loop != nil {
			t.loop.revised(updates[t].changed)
			t.resources.repoint(updates[t].to.declared)
		}
	}
	return nil
}

// commitsUpTo asks the source at most once for each earlier revision.
func (s *Syncer) commitsUpTo(ctx context.Context, revision *Revision) commitLog {
	logs := map[string]map[string][]policy.Commit{}
	return func(since string) map[string][]policy.Commit {
		if _, asked := logs[since]; !asked && s.options.Store != nil && !revision.Local {
			commits, err := s.options.Source.Commits(ctx, since, revision.ID)
			logs[since] = commits
			if err != nil && ctx.Err() == nil {
				s.options.Log.Warn("writes for this revision will not name their commits", "error", err)
			}
		}
		return logs[since]
	}
}

// Contains reports whether a revision that the source has given is a commit, or has it in
// its history.
func (s *Syncer) Contains(ctx context.Context, revision, commit string) (bool, error) {
	if ancestry, ok := s.options.Source.(Ancestry); ok {
		return ancestry.IsAncestor(ctx, commit, revision)
	}
	return revision == commit, nil
}

// isForcePush reports whether a revision may have dropped commits of an earlier one.
func (s *Syncer) isForcePush(ctx context.Context, earlier string, revision *Revision) bool {
	ancestry, ok := s.options.Source.(Ancestry)
	if !ok || earlier == "" || earlier == revision.ID || s.options.Store == nil {
		return false
	}
	kept, err := ancestry.IsAncestor(ctx, earlier, revision.ID)
	return err != nil || !kept
}

func (t *target) updateTo(revision *Revision, log commitLog, replays *replays, changes fileChanges, forcePushed bool) *update {
	documents, from := revision.Targets[t.Name], t.desired()
	if len(documents.Faults) > 0 {
		return &update{to: from.rejecting(revision.ID, describe(documents.Faults))}
	}
	u := &update{from: from, forcePushed: forcePushed, replays: replays}
	to, err := newDesired(t.Platform, revision.ID, u.declare(t, documents.Declarations, log))
	if err == nil {
		u.to, to.local = to, revision.Local
		err = policy.Recover(func() error { u.trackRemovals(t, documents, log, changes); return nil })
	}
	if err == nil {
		to.calendar, err = u.nextCalendar(t, revision, log)
	}
	if err != nil {
		return &update{to: from.rejecting(revision.ID, []string{err.Error()})}
	}
	if to.calendar != from.calendar {
		u.changed = slices.Collect(maps.Keys(to.declared))
	}
	u.changed = slices.Concat(u.changed, slices.Collect(maps.Keys(from.scheduledBounds)), slices.Collect(maps.Keys(to.scheduledBounds)))
	return u
}

// declare gives each declaration its commits, and notes those that have changed.
func (u *update) declare(t *target, declarations []*policy.Declaration, log commitLog) map[policy.Ref]*plan.Declared {
	perFile := map[string]int{}
	for _, declaration := range declarations {
		perFile[declaration.Position.File]++
	}
	declared := make(map[policy.Ref]*plan.Declared, len(declarations))
	for _, declaration := range declarations {
		ref := declaration.Ref
		next, old := &plan.Declared{Declaration: declaration}, u.from.declared[ref]
		declared[ref] = next
		if old != nil {
			next.Predecessor, next.ConfirmedAt = old.Predecessor, old.ConfirmedAt
		}
		if old != nil && !reflect.DeepEqual(old.Confirmed, next.Confirmed) {
			next.ConfirmedAt = t.syncer.now()
		}
		if u.from.usable && next.SameAs(old) {
			next.Commits, next.Changed = old.Commits, old.Changed
			if u.forcePushed {
				next.Commits = nil
			}
			// A plan's warnings may rest on these.
			if !policy.Identical(old.Unmanaged, next.Unmanaged) || !maps.Equal(old.Annotations, next.Annotations) {
				u.changed = append(u.changed, ref)
			}
			if len(old.Commits) != len(next.Commits) || old.Position != next.Position || old.ResourceFile != next.ResourceFile || !maps.Equal(old.Labels, next.Labels) || !maps.Equal(old.Annotations, next.Annotations) {
				u.toStore = append(u.toStore, ref)
			}
			continue
		}
		u.changed, u.toStore = append(u.changed, ref), append(u.toStore, ref)
		switch {
		case u.from.usable:
			commits := touching(declaration, log(u.from.revision))
			if len(declaration.Inputs) > 0 || perFile[declaration.Position.File] > 1 {
				commits = u.replays.narrow(ref.In(t.Name), commits)
			}
			next.Changed, next.Commits = t.syncer.now(), commitsOf(commits, u.unappliedCommits(t, old))
		// In a file of several documents, the last commit may have been about any.
		case perFile[declaration.Position.File] == 1:
			next.Commits = commitsOf(touching(declaration, log("")), u.unappliedCommits(t, old))
		}
	}
	return declared
}

// unappliedCommits returns those of a declaration, which may be nil, unless all
// that it asks for has been in sync.
func (u *update) unappliedCommits(t *target, declared *plan.Declared) []policy.Commit {
	if declared == nil || u.forcePushed {
		return nil
	}
	state := t.resources.state(declared.Ref)
	if state == nil || state.Differs.IsZero() || state.Synced != nil && len(t.Platform.Kind(declared.Ref.Kind).Diff(state.Synced, declared.Spec)) == 0 {
		return nil
	}
	return declared.Commits
}

// commitsOf returns the commits that a record names, newest first.
func commitsOf(recent, earlier []policy.Commit) []policy.Commit {
	commits := newestFirst(slices.Concat(recent, earlier))
	return commits[:min(len(commits), plan.MaxCommits)]
}

// save records the step, with the documents that are now the last good ones.
func (u *update) save(tx *audit.Tx, t *target, stored *targetState) {
	if rejected := u.to.rejected; rejected != nil {
		if stored.Rejected != rejected.Revision {
			stored.Rejected, u.rejection = rejected.Revision, rejected.record(t.Name)
			tx.Append(*u.rejection)
		}
		return
	}
	record := audit.Record{Event: audit.Revision, ID: policy.ID(t.Name), Revision: u.to.revision}
	if !stored.Backup.IsZero() {
		record.Message = "the first since the state was restored from a backup of " + stored.Backup.UTC().Format(time.RFC3339)
	}
	if stored.Revision != u.to.revision || stored.Rejected != "" || record.Message != "" {
		tx.Append(record)
	}
	stored.Revision, stored.Origin, stored.Rejected, stored.Backup = u.to.revision, t.Origin, "", time.Time{}
	stored.Calendar = u.to.calendar
	u.saveRemovals(tx, t)
	// bbolt takes many keys much faster in order.
	slices.SortFunc(u.toStore, policy.Ref.Compare)
	for _, ref := range u.toStore {
		if declared := u.to.declared[ref]; declared != nil {
			tx.Put(audit.Declarations, string(ref.In(t.Name)), declared)
		} else {
			tx.Delete(audit.Declarations, string(ref.In(t.Name)))
		}
	}
}

func (r *Rejection) record(target string) *audit.Record {
	record := &audit.Record{Event: audit.Rejected, ID: policy.ID(target), Revision: r.Revision, Faults: r.Faults[:min(len(r.Faults), maxFaults)]}
	if more := len(r.Faults) - maxFaults; more > 0 {
		record.Message = fmt.Sprintf("and %d more errors, which scalesync validate lists", more)
	}
	return record
}

func describe(problems []policy.Problem) []string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
	}
	return lines
}
