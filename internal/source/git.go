package source

import (
	"context"
	"errors"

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
		return readRevision(id, g.Targets, func(t Target) (manifest.Set, string, error) { return untrusted, t.Path, nil })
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
	return readRevision(id, g.Targets, func(t Target) (manifest.Set, string, error) {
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

// Moves implements syncer.MoveTracker.
func (g *Git) Moves(ctx context.Context, from, to string) (map[string]string, error) {
	return g.Repository.Moves(ctx, from, to)
}

// Edits implements syncer.MoveTracker.
func (g *Git) Edits(ctx context.Context, from, to, word string) (added, removed map[string]string, err error) {
	return g.Repository.Edits(ctx, from, to, word)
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
