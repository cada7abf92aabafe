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
)

// The most commits and faults that one record names.
const (
	maxCommits = 20
	maxFaults  = 200
)

// declared is a declaration with what Git says of it.
type declared struct {
	*policy.Declaration
	// Commits changed it since it was last in sync, and Changed is when the latest
	// of them was taken. That is zero for the first version that was seen.
	Commits []policy.Commit `json:"commits,omitempty"`
	Changed time.Time       `json:"changed,omitzero"`
}

// sameAs reports whether two declarations, which may be nil, ask for the same.
func (d *declared) sameAs(other *declared) bool {
	if d == nil || other == nil {
		return d == other
	}
	return d.Declaration == other.Declaration || reflect.DeepEqual(d.Spec, other.Spec) && reflect.DeepEqual(d.Ignore, other.Ignore)
}

// desired is all that a target should hold. It is replaced, never changed.
type desired struct {
	revision string
	// usable is false until there is a good revision: unknown is not empty.
	usable bool
	local  bool
	// rejected is the source's latest revision, if that is not this one.
	rejected *Rejection

	declared map[policy.Ref]*declared
	moves    map[policy.Ref][]policy.ScheduledBound
	claims   map[claim][]policy.Ref
	// removals holds the commits that took resources out of Git, until they are gone.
	removals map[policy.Ref][]policy.Commit
}

// Rejection is a revision that a target did not take.
type Rejection struct {
	Revision string   `json:"revision"`
	Faults   []string `json:"faults"`
}

type claim struct{ kind, scope, what string }

func (t *target) desired() *desired { return (*t.syncer.wanted.Load())[t.Name] }

func (t *target) newDesired(revision string, declarations map[policy.Ref]*declared) *desired {
	d := &desired{
		revision: revision, usable: true, declared: declarations,
		moves: map[policy.Ref][]policy.ScheduledBound{}, claims: make(map[claim][]policy.Ref, len(declarations)),
	}
	for _, ref := range slices.SortedFunc(maps.Keys(declarations), policy.Ref.Compare) {
		kind, spec := t.Platform.Kind(ref.Kind), declarations[ref].Spec
		if what := kind.ExclusiveKeyOf(spec); what != "" {
			key := claim{ref.Kind, ref.Scope, what}
			d.claims[key] = append(d.claims[key], ref)
		}
		if kind.ScheduledBounds != nil {
			for _, move := range kind.ScheduledBounds(ref, spec) {
				d.moves[move.Of] = append(d.moves[move.Of], move)
			}
		}
	}
	return d
}

// refresh reads the source, and lets each target take what it finds. On error,
// the last good revision stands.
func (s *Syncer) refresh(ctx context.Context) (*Revision, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	status := *s.source.Load()
	defer func() { s.source.Store(&status) }()
	started := s.now()
	revision, err := s.options.Source.Read(ctx)
	if err != nil {
		status.Error = err.Error()
		return nil, err
	}
	status = SourceStatus{Revision: revision.ID, LastRead: started}
	if revision != s.taken {
		if err := s.take(ctx, revision); err != nil {
			status.Error = "the revision could not be taken: " + err.Error()
			return nil, err
		}
		s.taken = revision
	}
	return revision, nil
}

// update is one target's step from one revision to the next.
type update struct {
	*target
	from, to *desired
	// changed are the resources whose plans may differ now, and rewritten the
	// declarations that differ from the stored ones in any way.
	changed, rewritten []policy.Ref
}

func (s *Syncer) take(ctx context.Context, revision *Revision) error {
	logs := map[string]map[string][]policy.Commit{}
	commitsSince := func(from string) map[string][]policy.Commit {
		if _, asked := logs[from]; !asked && s.options.Store != nil && !revision.Local {
			var err error
			if logs[from], err = s.options.Source.Commits(ctx, from, revision.ID); err != nil {
				s.options.Log.Warn("writes for this revision will not name their commits", "error", err)
			}
		}
		return logs[from]
	}
	updates := make([]update, len(s.targets))
	wanted := map[string]*desired{}
	for i, t := range s.targets {
		updates[i] = t.step(revision, commitsSince)
		wanted[t.Name] = updates[i].to
	}
	if s.options.Store != nil && !revision.Local {
		for _, u := range updates {
			if err := u.save(); err != nil {
				return err
			}
		}
	}
	s.wanted.Store(&wanted)
	for _, u := range updates {
		u.revised(u.changed)
	}
	return nil
}

func (t *target) step(revision *Revision, commitsSince func(string) map[string][]policy.Commit) update {
	documents, u := revision.Targets[t.Name], update{target: t, from: t.desired()}
	if len(documents.Faults) > 0 {
		kept := *u.from
		kept.rejected = &Rejection{Revision: revision.ID, Faults: describe(documents.Faults)}
		u.to = &kept
		return u
	}
	previous := ""
	if u.from.usable {
		previous = u.from.revision
	}
	perFile := map[string]int{}
	for _, declaration := range documents.Declarations {
		perFile[declaration.Position.File]++
	}
	declarations := make(map[policy.Ref]*declared, len(documents.Declarations))
	for _, declaration := range documents.Declarations {
		ref := declaration.Ref
		next, old := &declared{Declaration: declaration}, u.from.declared[ref]
		declarations[ref] = next
		if u.from.usable && next.sameAs(old) {
			next.Commits, next.Changed = old.Commits, old.Changed
			t.share(ref, next.Spec)
			if old.Position != next.Position || !maps.Equal(old.Labels, next.Labels) || !maps.Equal(old.Annotations, next.Annotations) {
				u.rewritten = append(u.rewritten, ref)
			}
			continue
		}
		u.changed, u.rewritten = append(u.changed, ref), append(u.rewritten, ref)
		if previous != "" {
			next.Changed = t.syncer.now()
		} else if perFile[declaration.Position.File] > 1 {
			continue // the file's last commit may have been about any of its documents
		}
		var unapplied []policy.Commit
		if stored := t.stateOf(ref); old != nil && stored != nil && !stored.Differs.IsZero() && stored.awaits(t.Platform.Kind(ref.Kind), old.Spec) {
			unapplied = old.Commits
		}
		next.Commits = commitsOf(declaration, commitsSince(previous), unapplied)
	}
	u.to = t.newDesired(revision.ID, declarations)
	u.to.local, u.to.removals = revision.Local, maps.Collect(maps.All(u.from.removals))
	maps.DeleteFunc(u.to.removals, func(ref policy.Ref, _ []policy.Commit) bool { return t.stateOf(ref) == nil })
	for ref, old := range u.from.declared {
		if declarations[ref] != nil {
			continue
		}
		if u.rewritten = append(u.rewritten, ref); t.Prune && previous != "" {
			u.to.removals[ref] = commitsOf(old.Declaration, commitsSince(previous), nil)
		}
	}
	// A declared schedule bears on the bounds that it moves.
	for _, moves := range []map[policy.Ref][]policy.ScheduledBound{u.from.moves, u.to.moves} {
		u.changed = slices.AppendSeq(u.changed, maps.Keys(moves))
	}
	return u
}

// awaits reports whether some of a declared spec has yet to be in sync.
func (s *state) awaits(kind *policy.Kind, spec policy.Spec) bool {
	return s.Synced == nil || len(kind.Diff(s.Synced, spec)) > 0
}

// commitsOf returns the commits that touched a declaration's files, newest first.
func commitsOf(declaration *policy.Declaration, log map[string][]policy.Commit, earlier []policy.Commit) []policy.Commit {
	var commits []policy.Commit
	add := func(more []policy.Commit) {
		for _, commit := range more {
			if !slices.ContainsFunc(commits, func(known policy.Commit) bool { return known.ID == commit.ID }) {
				commits = append(commits, commit)
			}
		}
	}
	add(log[declaration.Position.File])
	for _, input := range declaration.Inputs {
		add(log[input])
	}
	add(earlier)
	slices.SortStableFunc(commits, func(a, b policy.Commit) int { return b.Time.Compare(a.Time) })
	return commits[:min(len(commits), maxCommits)]
}

// authorOf returns the author of some commits, if they have just one.
func authorOf(commits []policy.Commit) *policy.Actor {
	// A list that was cut short may have lost another author.
	if len(commits) == 0 || len(commits) == maxCommits ||
		slices.ContainsFunc(commits, func(commit policy.Commit) bool { return commit.Author != commits[0].Author }) {
		return nil
	}
	return &policy.Actor{Name: commits[0].Author, Via: "git", Evidence: "git:" + commits[0].ID}
}

// save records the step, with the documents that are now the last good ones.
func (u update) save() error {
	id := policy.ID(u.Name)
	if rejected := u.to.rejected; rejected != nil {
		if u.remembered().Rejected == rejected.Revision {
			return nil
		}
		record := audit.Record{Event: audit.Rejected, ID: id, Revision: rejected.Revision, Faults: rejected.Faults[:min(len(rejected.Faults), maxFaults)]}
		if more := len(rejected.Faults) - maxFaults; more > 0 {
			record.Message = fmt.Sprintf("and %d more faults, which scalesync validate lists", more)
		}
		err := u.amend(func(tx *audit.Tx, stored *targetState) {
			tx.Append(record)
			stored.Rejected = rejected.Revision
		})
		if err == nil {
			u.syncer.options.Recorded(record)
		}
		return err
	}
	return u.amend(func(tx *audit.Tx, stored *targetState) {
		if stored.Revision != u.to.revision || stored.Rejected != "" {
			tx.Append(audit.Record{Event: audit.Revision, ID: id, Revision: u.to.revision})
		}
		stored.Revision, stored.Origin, stored.Rejected = u.to.revision, u.Origin, ""
		// bbolt takes many keys much faster in order.
		slices.SortFunc(u.rewritten, policy.Ref.Compare)
		for _, ref := range u.rewritten {
			if d := u.to.declared[ref]; d != nil {
				tx.Put(audit.Declarations, string(ref.In(u.Name)), d)
			} else {
				tx.Delete(audit.Declarations, string(ref.In(u.Name)))
			}
		}
	})
}

func describe(problems []policy.Problem) []string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
	}
	return lines
}
