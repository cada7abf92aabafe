// Package git fetches, verifies and reads revisions of one repository.
//
// It runs the git program (2.34 or later) on a bare cache and checks nothing
// out, so the user's credential helpers, SSH settings and URL rewrites apply.
package git

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

const defaultTimeout = 2 * time.Minute

// Options says what to fetch, where to keep it and whom to trust.
type Options struct {
	// URL is whatever git can fetch, the path of a local repository too, whoever owns it.
	URL string
	// Ref is a branch, a tag, or a commit of at least seven digits. Empty means
	// the remote's HEAD. A name that is both a branch and a tag is an error;
	// refs/heads/NAME or refs/tags/NAME says which is meant.
	Ref string
	// CacheDir is created when missing. Processes may share it.
	CacheDir string
	// Timeout limits each git command. The default is two minutes.
	Timeout time.Duration
	// AllowedSigners is the path of an SSH allowed_signers file.
	AllowedSigners string
	// GPGKeys is the path of a file of exported OpenPGP public keys.
	GPGKeys string
}

// Repository is a remote repository and its local cache. It is safe for
// concurrent use.
type Repository struct {
	opts  Options
	cache cache
	// workTree is set, and cache is not, on the repository of a Checkout.
	workTree string
	// pin is what Pinned returns.
	pin atomic.Pointer[string]
	// versionOK is set once the git program has been found new enough.
	versionOK atomic.Bool
}

// New returns a Repository. It does no I/O; Fetch reports bad options.
func New(opts Options) *Repository {
	if opts.Timeout <= 0 {
		opts.Timeout = defaultTimeout
	}
	// Each URL has a cache of its own, so that one remote's commits never pass
	// for another's. New credentials keep the cache.
	dir := filepath.Join(opts.CacheDir, digest(Redact(opts.URL))+".git")
	return &Repository{opts: opts, cache: cache{dir: dir}}
}

// digest turns any text into a short name that is safe for a file or a ref.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// IsCommitID reports whether s looks like a commit ID, whole or abbreviated. Under
// seven digits, a deleted branch such as "2024" could match a commit by chance.
func IsCommitID(s string) bool {
	return len(s) >= 7 && len(s) <= 2*sha256.Size && strings.Trim(s, "0123456789abcdefABCDEF") == ""
}

// checkCommitID keeps options and revision expressions off git's command line.
func checkCommitID(sha string) error {
	if !IsCommitID(sha) {
		return fmt.Errorf("%q is not a commit ID", sha)
	}
	return nil
}

func isWholeCommitID(s string) bool {
	return IsCommitID(s) && (len(s) == 2*sha1.Size || len(s) == 2*sha256.Size)
}
