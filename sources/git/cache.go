package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// cacheConfig overrides the user's settings where they would run hooks, leave a
// process in the background or keep old objects alive.
const cacheConfig = `[core]
	repositoryFormatVersion = 1
	bare = true
	logAllRefUpdates = false
	hooksPath = /dev/null
	commitGraph = false
[extensions]
	objectFormat = %s
[fetch]
	writeCommitGraph = false
[maintenance]
	auto = false
[gc]
	auto = 1000
	autoPackLimit = 20
	autoDetach = false
	pruneExpire = 1.day.ago
	writeCommitGraph = false
`

// abandonedAfter is how long the cache of a URL outlives its last use.
const abandonedAfter = 7 * 24 * time.Hour

// ErrCache means that Options.CacheDir cannot be made or written, which says nothing of the remote.
var ErrCache = errors.New("the Git cache cannot be written")

var cacheName = regexp.MustCompile(`^[0-9a-f]{16}\.git$`)

// A cache is a bare repository below CacheDir. It never holds the URL. Changing
// it takes the lock; reading does not, as git keeps objects readable throughout.
type cache struct{ dir string }

func (c cache) path(name string) string { return filepath.Join(c.dir, name) }

// lock waits until no other Fetch, in any process, is using CacheDir.
func (c cache) lock(ctx context.Context) (unlock func(), err error) {
	root := filepath.Dir(c.dir)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCache, err)
	}
	f, err := os.OpenFile(filepath.Join(root, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCache, err)
	}
	unlock = func() { _ = f.Close() }
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(20 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		unlock()
		return nil, fmt.Errorf("lock %s: %w", f.Name(), err)
	}
}

// prepare creates the repository, or restores its fixed files.
func (c cache) prepare(objectFormat string) error {
	for _, name := range []string{"objects", "refs"} {
		if err := os.MkdirAll(c.path(name), 0o700); err != nil {
			return err
		}
	}
	for name, want := range map[string]string{
		"HEAD":   "ref: refs/heads/unused\n",
		"config": fmt.Sprintf(cacheConfig, objectFormat),
	} {
		if got, _ := os.ReadFile(c.path(name)); string(got) == want {
			continue
		}
		if err := os.WriteFile(c.path(name), []byte(want), 0o600); err != nil {
			return err
		}
	}
	now := time.Now()
	return os.Chtimes(c.dir, now, now) // for removeAbandoned
}

// markSuspect asks the next Fetch, in any process, to check every object.
func (c cache) markSuspect() {
	if c.dir == "" { // a checkout is not ours to mark
		return
	}
	_ = os.WriteFile(c.path("suspect"), nil, 0o600) // with no cache there is nothing to check
}

func (c cache) isSuspect() bool {
	_, err := os.Stat(c.path("suspect"))
	return err == nil
}

func (c cache) clearSuspect() error { return os.RemoveAll(c.path("suspect")) }

// removeLeftovers deletes the locks and partial files of a git that was killed.
func (c cache) removeLeftovers() error {
	return filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		name := entry.Name()
		if strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, ".keep") || name == "gc.pid" ||
			name == "packed-refs.new" || strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") {
			return os.Remove(path)
		}
		return nil
	})
}

// removeAbandoned deletes what it can of the caches of URLs no longer in use.
func (c cache) removeAbandoned() {
	root := filepath.Dir(c.dir)
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && cacheName.MatchString(entry.Name()) && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
}
