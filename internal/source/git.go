package source

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

// Git reads revisions from a repository. It serves one caller at a time.
type Git struct {
	Repository *git.Repository
	Reader     *manifest.Reader
	Targets    []Target

	latest *syncer.Revision
}

// Read implements syncer.Source. A commit that is not trusted is an invalid one.
func (g *Git) Read(ctx context.Context) (*syncer.Revision, error) {
	id, err := g.Repository.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	if g.latest != nil && g.latest.ID == id {
		return g.latest, nil
	}
	read, err := g.read(ctx, id)
	if err == nil {
		g.latest = read
	}
	return read, err
}

func (g *Git) read(ctx context.Context, id string) (*syncer.Revision, error) {
	if err := g.Repository.Verify(ctx, id); errors.Is(err, git.ErrUntrusted) {
		untrusted := manifest.Set{Problems: []policy.Problem{{Message: err.Error()}}}
		return revision(id, g.Targets, func(t Target) (manifest.Set, string, error) { return untrusted, t.Path, nil })
	} else if err != nil {
		return nil, err
	}
	return g.readTree(ctx, id)
}

func (g *Git) readTree(ctx context.Context, id string) (*syncer.Revision, error) {
	tree, err := g.Repository.Tree(ctx, id)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tree.Close() }() // every read has reported its own error
	reader := g.Reader.Until(ctx)
	defer reader.Sweep()
	return revision(id, g.Targets, func(t Target) (manifest.Set, string, error) {
		set, err := t.ReadFrom(reader, tree, ".")
		return set, t.Path, err
	})
}

// IsAncestor implements syncer.Ancestry.
func (g *Git) IsAncestor(ctx context.Context, commit, to string) (bool, error) {
	return g.Repository.IsAncestor(ctx, commit, to)
}

// Pinned implements syncer.Pinner.
func (g *Git) Pinned() string { return g.Repository.Pinned() }

// batchTime is how much older than the last commit of a push its first is taken to be, at most.
const batchTime = 24 * time.Hour

// PastOf returns what came before a commit and those that may have been pushed with it. It finds nothing where that is the first, or
// the source does not have it or cannot be read.
func (g *Git) PastOf(ctx context.Context, commit string) (past syncer.Past, found bool, err error) {
	latest, err := g.Read(ctx)
	if err != nil {
		return syncer.Past{}, false, nil //nolint:nilerr // the syncer's own read reports it
	}
	if arrived, err := g.IsAncestor(ctx, commit, latest.ID); err != nil || !arrived {
		return syncer.Past{}, false, err
	}
	base, err := g.Repository.BeforeBatch(ctx, commit, batchTime, lookback)
	if err != nil || base == "" {
		return syncer.Past{}, false, err
	}
	past.Earlier = earlier(ctx, g.Repository.Before, base, g.read)
	if past.Later, err = g.fallbacks(ctx, commit, latest); err != nil {
		return syncer.Past{}, false, err
	}
	if past.Batch, err = g.batch(ctx, base, commit, latest.ID); err != nil {
		return syncer.Past{}, false, err
	}
	past.Base, err = g.read(ctx, base)
	return past, err == nil, err
}

// batch returns, newest first, the revisions between a base and the latest: those that contain
// a commit, and those before it, up to lookback of each.
func (g *Git) batch(ctx context.Context, base, commit, latest string) (revisions []*syncer.Revision, err error) {
	after, errAfter := g.Repository.Before(ctx, latest, lookback)
	before, errBefore := g.Repository.Before(ctx, commit, lookback)
	if err := errors.Join(errAfter, errBefore); err != nil {
		return nil, err
	}
	for i, id := range after {
		if contains, err := g.IsAncestor(ctx, commit, id); err != nil {
			return nil, err
		} else if !contains {
			after = after[:i]
			break
		}
	}
	for _, id := range slices.Concat(after, before) {
		if id == base {
			break
		}
		revision, err := g.read(ctx, id)
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, revision)
	}
	return revisions, nil
}

// fallbacks returns, oldest first, the revisions that contain a commit, and that a target
// may still go by because it has refused the latest.
func (g *Git) fallbacks(ctx context.Context, commit string, latest *syncer.Revision) (revisions []*syncer.Revision, err error) {
	isRefused := func(revision *syncer.Revision) bool {
		return slices.ContainsFunc(g.Targets, func(t Target) bool { return len(revision.Targets[t.Name].Faults) > 0 })
	}
	if !isRefused(latest) {
		return nil, nil
	}
	for revision := range earlier(ctx, g.Repository.Before, latest.ID, g.read) {
		if contains, err := g.IsAncestor(ctx, commit, revision.ID); err != nil || !contains {
			return revisions, err
		}
		revisions = slices.Insert(revisions, 0, revision)
		if !isRefused(revision) {
			break
		}
	}
	return revisions, nil
}

// Moves implements syncer.MoveTracker.
func (g *Git) Moves(ctx context.Context, from, to string) (map[string]string, error) {
	return g.Repository.Moves(ctx, from, to)
}

// Commits implements syncer.Source.
func (g *Git) Commits(ctx context.Context, from, to string) (map[string][]policy.Commit, error) {
	log, err := g.Repository.Commits(ctx, from, to)
	byFile := make(map[string][]policy.Commit, len(log))
	for file, commits := range log {
		for _, commit := range commits {
			byFile[file] = append(byFile[file], policy.Commit{ID: commit.ID, Author: commit.Author, Subject: commit.Subject, Time: commit.Time})
		}
	}
	return byFile, err
}
