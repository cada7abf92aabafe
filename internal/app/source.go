package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/syncer"
)

var errNoSource = errors.New("there is no source to read; set source.url, or give --source-url")

// gitSource reads the settings' repository. Only a command that holds the state's
// lock uses the cache there: another user's files in it would break the daemon.
func (a *app) gitSource(targets []target, ownsState bool) (*source.Git, error) {
	if a.Source.URL == "" {
		return nil, errNoSource
	}
	cache := filepath.Join(a.StateDir, "git")
	if !ownsState {
		dir, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w, as it has no folder: %w", git.ErrCache, err)
		}
		cache = filepath.Join(dir, "scalesync", "git")
	}
	repository := git.New(git.Options{
		URL: a.Source.URL, Ref: a.Source.Ref, CacheDir: cache, Timeout: a.Source.Timeout.Duration,
		AllowedSigners: a.Source.Verify.AllowedSigners, GPGKeys: a.Source.Verify.GPGKeys,
	})
	return &source.Git{Repository: repository, Reader: newReader(), Targets: filesOf(targets)}, nil
}

// readGit returns the latest revision, for a command that does not hold the state's lock.
func (a *app) readGit(ctx context.Context, targets []target) (*syncer.Revision, error) {
	repository, err := a.gitSource(targets, false)
	if err != nil {
		return nil, err
	}
	return repository.Read(ctx)
}

// localSource reads a folder, a file or "-". A lone file has no place in the
// repository to say which of several clusters it is for, so the user must.
func localSource(ctx context.Context, path string, targets []target, selection *Selection) (syncer.Source, error) {
	local := &source.Local{Path: path, Reader: newReader(), Targets: filesOf(targets)}
	revision, err := local.Read(ctx)
	if err != nil || source.IsFolder(path) || selection.Narrows() {
		return local, err
	}
	for i, t := range targets {
		if len(revision.Targets[t.Name].Declarations) == 0 {
			continue
		}
		if j := slices.IndexFunc(targets[:i], func(other target) bool { return other.Platform == t.Platform }); j >= 0 {
			return nil, fmt.Errorf("%s could be for target %s or %s; say which with --target", path, targets[j].Name, t.Name)
		}
		selection.Targets = append(selection.Targets, t.Name)
	}
	return local, nil
}

// source returns the local source if a path is given, and otherwise Git.
func (a *app) source(ctx context.Context, path *string, targets []target, selection *Selection, ownsState bool) (syncer.Source, error) {
	if path != nil {
		if err := a.checkReplacesSource(*path); err != nil {
			return nil, err
		}
		return localSource(ctx, *path, targets, selection)
	}
	repository, err := a.gitSource(targets, ownsState)
	if errors.Is(err, errNoSource) {
		return nil, fmt.Errorf("%w or a folder of policy files", err)
	} else if err != nil {
		return nil, err
	}
	return repository, nil
}

// calendarWarnings says which windows and freezes a lone file goes without, where the settings
// name a folder of them. stale is set if no daemon keeps the history up to date.
func (a *app) calendarWarnings(path *string, history syncer.History, stale bool) []string {
	const advice = "give the repository's folder instead"
	switch {
	case path == nil || source.IsFolder(*path) || a.Calendar == "":
	case len(history.Declarations) == 0:
		return []string{fmt.Sprintf("with one file and no history, the windows and freezes in %s are not applied; %s", a.Calendar, advice)}
	case stale:
		return []string{fmt.Sprintf("with one file, the windows and freezes in %s are those that were last read here, and any newer are not applied; %s", a.Calendar, advice)}
	}
	return nil
}

// checkReplacesSource fails if a flag names the source that a path is read in place of.
func (a *app) checkReplacesSource(path string) error {
	if flag := a.sourceFlag(); flag != "" {
		return fmt.Errorf("%s is read in place of Git, so %s would have no effect; give one or the other", path, flag)
	}
	return nil
}
