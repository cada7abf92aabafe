package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Fetch returns the ID of the commit that Options.Ref names at the remote, once
// the cache holds it. It always asks the remote, and downloads only what is new.
// A damaged cache is rebuilt; an unreachable remote leaves the cache as it is.
func (r *Repository) Fetch(ctx context.Context) (sha string, err error) {
	if sha, err = r.fetch(ctx); err != nil {
		// An older Git may do for plain fetches, so its version only explains a failure.
		if tooOld := r.checkVersion(ctx); errors.Is(tooOld, ErrVersion) {
			err = fmt.Errorf("%w (%w)", tooOld, err)
		}
		return "", fmt.Errorf("fetch %s: %w", Redact(r.opts.URL), err)
	}
	return sha, nil
}

func (r *Repository) fetch(ctx context.Context) (string, error) {
	if err := r.opts.check(); err != nil {
		return "", err
	}
	via := transport{env: r.remoteEnv(ctx)}
	sha, err := r.fetchVia(ctx, via)
	path := localPath(r.opts.URL)
	if exit, exited := errors.AsType[*exitError](err); !exited || !exit.refusedOwner || path == "" {
		return sha, err
	}
	via, release, err := via.trusting(path)
	if err != nil {
		return "", err
	}
	defer release()
	return r.fetchVia(ctx, via)
}

func (r *Repository) fetchVia(ctx context.Context, via transport) (string, error) {
	want, err := r.resolve(ctx, via)
	if err != nil {
		return "", err
	}
	r.pin.Store(new(want.pin()))
	unlock, err := r.cache.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()

	if r.cache.isSuspect() {
		if _, err := r.discardIfDamaged(ctx); err != nil {
			return "", err
		}
	}
	sha, err := r.update(ctx, via, want)
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		return sha, err
	}
	// git fails alike for a broken connection and a broken cache.
	if discarded, _ := r.discardIfDamaged(ctx); discarded {
		return r.update(ctx, via, want)
	}
	return "", err
}

func (o Options) check() error {
	switch {
	case o.URL == "":
		return errors.New("no URL is set")
	case o.CacheDir == "":
		return errors.New("no cache folder is set")
	case strings.HasPrefix(o.URL, "-"):
		return errors.New(`a URL must not start with "-"`)
	case strings.HasPrefix(o.Ref, "-"):
		return fmt.Errorf(`the ref %q must not start with "-"`, o.Ref)
	}
	return nil
}

// discardIfDamaged checks every object and ref, and deletes a cache that fails.
func (r *Repository) discardIfDamaged(ctx context.Context) (discarded bool, err error) {
	_, err = r.git(ctx, r.localEnv(), "fsck", "--no-dangling", "--no-progress")
	switch {
	case err == nil:
		return false, r.cache.clearSuspect()
	case ctx.Err() != nil:
		return false, ctx.Err()
	}
	return true, os.RemoveAll(r.cache.dir)
}

// update makes the cache hold the wanted ref, and returns its commit.
func (r *Repository) update(ctx context.Context, via transport, want resolvedRef) (string, error) {
	if err := r.cache.prepare(want.objectFormat); err != nil {
		return "", fmt.Errorf("%w: %w", ErrCache, err)
	}
	r.cache.removeAbandoned()

	// git sets a ref only once all that it leads to has arrived, so the ref is
	// the proof of a whole download, where the commit alone is not.
	local := "refs/fetched/" + digest(r.opts.Ref)
	if sha, err := r.commitOf(ctx, local); err == nil && strings.HasPrefix(sha, want.id) {
		return sha, nil
	}

	err := r.cache.removeLeftovers()
	if err != nil {
		return "", err
	}
	if want.name != "" {
		err = r.download(ctx, via, "+"+want.name+":"+local)
	} else {
		err = r.downloadCommit(ctx, via, want.id, local)
	}
	if err != nil {
		return "", err
	}
	sha, err := r.commitOf(ctx, local)
	if err != nil {
		return "", fmt.Errorf("%q is not a commit: %w", r.opts.Ref, err)
	}
	// A failed clean-up takes nothing from this fetch, and read notes it.
	_, _ = r.read(ctx, "gc", "--auto", "--quiet")
	return sha, nil
}

func (r *Repository) download(ctx context.Context, via transport, refspecs ...string) error {
	fetch := []string{
		"fetch", "--quiet", "--prune", "--update-shallow", "--no-tags", "--no-recurse-submodules",
		"--no-auto-gc", "--no-write-fetch-head",
	}
	args := slices.Concat(fetch, via.flags, []string{"--", r.opts.URL}, refspecs)
	_, err := r.git(ctx, append(slices.Clip(via.env), "GIT_DIR="+r.cache.dir), args...)
	return err
}

// downloadCommit points the local ref at the commit with the given ID.
func (r *Repository) downloadCommit(ctx context.Context, via transport, id, local string) error {
	if isWholeCommitID(id) {
		if err := r.download(ctx, via, "+"+id+":"+local); !isExit(err) {
			return err
		}
	}
	// No server takes an abbreviation, and some take only the tips of refs.
	if err := r.download(ctx, via, "+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"); err != nil {
		return err
	}
	sha, err := r.commitOf(ctx, id)
	if isExit(err) {
		return fmt.Errorf("the remote has no branch, tag or single commit %q", r.opts.Ref)
	}
	if err != nil {
		return err
	}
	_, err = r.git(ctx, r.localEnv(), "update-ref", local, sha)
	return err
}

// commitOf returns the whole ID of the cached commit that rev leads to.
func (r *Repository) commitOf(ctx context.Context, rev string) (string, error) {
	out, err := r.git(ctx, r.localEnv(), "rev-parse", "--verify", rev+"^{commit}")
	return strings.TrimSpace(out), err
}
