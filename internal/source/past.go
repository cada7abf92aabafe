package source

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/scalesync/scalesync/syncer"
)

// lookback is how many commits before a base may stand in for the daemon's history.
const lookback = 50

// earlier yields the revisions before a commit, newest first. Each is read once, when it is
// first asked for, and by one caller at a time. It ends at the first that cannot be read.
func earlier(ctx context.Context, before func(context.Context, string, int) ([]string, error), commit string,
	read func(context.Context, string) (*syncer.Revision, error),
) iter.Seq[*syncer.Revision] {
	var reading sync.Mutex
	readers := sync.OnceValue(func() (readers []func() (*syncer.Revision, error)) {
		commits, _ := before(ctx, commit, lookback) // with none, the base alone stands in
		for _, commit := range commits {
			readers = append(readers, sync.OnceValues(func() (*syncer.Revision, error) {
				reading.Lock()
				defer reading.Unlock()
				return read(ctx, commit)
			}))
		}
		return readers
	})
	return func(yield func(*syncer.Revision) bool) {
		for _, reader := range readers() {
			if revision, err := reader(); err != nil || !yield(revision) {
				return
			}
		}
	}
}

// batchTime is the longest time that the commits of one push are taken to span.
const batchTime = 24 * time.Hour

// PastOf returns the revisions around the push that brought a commit. found is false if the
// commit is the first, if the source does not have it, or if the source cannot be read.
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
