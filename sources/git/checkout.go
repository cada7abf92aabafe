package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Checkout reads the commits of a user's work tree. It changes nothing there.
type Checkout struct{ repo *Repository }

// OpenCheckout does no I/O. dir is any folder of the work tree.
func OpenCheckout(dir string) *Checkout {
	return &Checkout{&Repository{opts: Options{Timeout: defaultTimeout}, workTree: dir}}
}

// ErrNoCommit means that a name stands for no commit of the checkout.
var ErrNoCommit = errors.New("no such commit")

// Resolve returns the commit that a name stands for, such as origin/main or HEAD~1.
func (c *Checkout) Resolve(ctx context.Context, name string) (string, error) {
	if err := c.repo.checkVersion(ctx); err != nil {
		return "", err
	}
	if _, err := c.repo.read(ctx, "rev-parse", "--git-dir"); err != nil {
		return "", err
	}
	out, err := c.repo.read(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if id := strings.TrimSpace(out); err == nil && isWholeCommitID(id) {
		return id, nil
	} else if err != nil && !isExit(err) {
		return "", err
	}
	return "", ErrNoCommit
}

// IsShallow reports whether the checkout's history is cut short.
func (c *Checkout) IsShallow(ctx context.Context) bool {
	out, _ := c.repo.read(ctx, "rev-parse", "--is-shallow-repository") // what needs the history reports a failure
	return strings.TrimSpace(out) == "true"
}

// RemoteURL returns the URL of origin, or else of the first remote, or "". It may hold credentials.
func (c *Checkout) RemoteURL(ctx context.Context) string {
	remotes, _ := c.repo.read(ctx, "remote") // outside Git there is none
	for _, name := range append([]string{"origin"}, strings.Fields(remotes)...) {
		if url, err := c.repo.read(ctx, "config", "--get", "remote."+name+".url"); err == nil {
			return strings.TrimSpace(url)
		}
	}
	return ""
}

// Ignored returns the untracked files and folders that Git ignores.
func (c *Checkout) Ignored(ctx context.Context) []string {
	out, _ := c.repo.read(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") // outside Git there are none
	return strings.FieldsFunc(strings.ReplaceAll(out, "/\x00", "\x00"), func(r rune) bool { return r == 0 })
}

// Skipped returns the tracked files that a sparse checkout leaves out.
func (c *Checkout) Skipped(ctx context.Context) (files []string) {
	out, _ := c.repo.read(ctx, "ls-files", "-z", "-t") // outside Git there are none
	for entry := range strings.SplitSeq(out, "\x00") {
		if file, skipped := strings.CutPrefix(entry, "S "); skipped {
			files = append(files, file)
		}
	}
	return files
}

var plainRef = regexp.MustCompile(`^\w[\w./+-]*$`)

// FetchCommand returns the command that gets a name which Resolve does not find, with its
// history, or "" if none would.
func (c *Checkout) FetchCommand(ctx context.Context, name string) string {
	command, shallow := "git fetch", c.IsShallow(ctx)
	if shallow {
		command += " --unshallow"
	}
	if end := strings.IndexAny(name, "~^"); end >= 0 {
		name = name[:end]
	}
	if _, err := c.Resolve(ctx, name); err == nil || !plainRef.MatchString(name) {
		if shallow {
			return command
		}
		return ""
	}
	out, _ := c.repo.read(ctx, "remote") // with none, origin is the best guess
	remotes := append(strings.Fields(out), "origin")
	if remote, branch, found := strings.Cut(strings.TrimPrefix(name, "refs/remotes/"), "/"); found && slices.Contains(remotes, remote) {
		return fmt.Sprintf("%s %s %s:refs/remotes/%[2]s/%[3]s", command, remote, branch)
	}
	if isWholeCommitID(name) {
		return command + " origin " + name
	} else if IsCommitID(name) {
		return command + " origin '+refs/heads/*:refs/remotes/origin/*'"
	}
	return fmt.Sprintf("%s origin %s:%[2]s", command, name)
}

// ForkPoint returns the latest commit that HEAD shares with another, or "" if the checkout
// has none.
func (c *Checkout) ForkPoint(ctx context.Context, commit string) (string, error) {
	out, err := c.repo.read(ctx, "merge-base", "--end-of-options", commit, "HEAD")
	if !isExit(err) {
		return strings.TrimSpace(out), err
	}
	// A shallow checkout hides the parents of HEAD from all but this.
	out, _ = c.repo.read(ctx, "cat-file", "commit", "HEAD") // with no HEAD there is no fork point
	if header, _, _ := strings.Cut(out, "\n\n"); strings.Contains(header, "\nparent "+commit+"\n") {
		return commit, nil
	}
	return "", nil
}

// Moves returns the new name of each tracked file that has been renamed since a commit.
func (c *Checkout) Moves(ctx context.Context, since string) (map[string]string, error) {
	return c.repo.renames(ctx, "diff-index", since)
}

// Edits is Repository.Edits, from a commit to the tracked files.
func (c *Checkout) Edits(ctx context.Context, since, word string) (added, removed map[string]string, err error) {
	return c.repo.edits(ctx, word, "diff-index", since)
}

// MovesBetween is Repository.Moves, for the checkout.
func (c *Checkout) MovesBetween(ctx context.Context, from, to string) (map[string]string, error) {
	return c.repo.Moves(ctx, from, to)
}

// EditsBetween is Repository.Edits, for the checkout.
func (c *Checkout) EditsBetween(ctx context.Context, from, to, word string) (added, removed map[string]string, err error) {
	return c.repo.Edits(ctx, from, to, word)
}

// Before is Repository.Before, for the checkout.
func (c *Checkout) Before(ctx context.Context, commit string, limit int) ([]string, error) {
	return c.repo.Before(ctx, commit, limit)
}

// Tree is Repository.Tree, for the checkout.
func (c *Checkout) Tree(ctx context.Context, commit string) (*Tree, error) {
	return c.repo.Tree(ctx, commit)
}
