package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// ErrOtherOwner means that Git will not work in a checkout, since it is another user's.
var ErrOtherOwner = errors.New("belongs to another user, so Git refuses to read it")

// ownerRefusal has both of the wordings that Git has used.
var ownerRefusal = regexp.MustCompile(`dubious ownership in repository at '(.*)'|unsafe repository \('(.*)' is owned by`)

// refusedFolder returns the repository that git's complaints refuse for its owner, or "".
func refusedFolder(stderr string) string {
	if found := ownerRefusal.FindStringSubmatch(stderr); found != nil {
		return found[1] + found[2]
	}
	return ""
}

// otherOwnerError leaves the trust to the user: git in a work tree runs what its settings name.
func otherOwnerError(folder string) error {
	quoted := "'" + strings.ReplaceAll(folder, "'", `'\''`) + "'"
	return fmt.Errorf("the checkout %s %w. Run this as its owner, or if you trust them, first run: git config --global --add safe.directory %s",
		folder, ErrOtherOwner, quoted)
}

// CheckOwner returns ErrOtherOwner if that is why the checkout cannot be read. The methods
// that return no error would take such a checkout for a folder outside Git.
func (c *Checkout) CheckOwner(ctx context.Context) error {
	if _, err := c.repo.read(ctx, "rev-parse", "--git-dir"); errors.Is(err, ErrOtherOwner) {
		return err
	}
	return nil
}

// localPath returns the folder that a URL names, or "" if it is on another machine.
func localPath(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme == "file" {
		return parsed.Path
	}
	if first, _, _ := strings.Cut(address, "/"); strings.Contains(first, ":") {
		return ""
	}
	return address
}

// trusting returns a transport that fetches from a local repository whoever owns it.
//
// Git's upload-pack runs none of a repository's hooks or commands, and from 2.48 it serves any
// owner's. The security releases from 2.39.4 until then refuse. They are told that this one
// repository is safe, in a file that only upload-pack reads: the variables that hold settings
// do not reach it, and not all of those releases take safe.directory from the command line.
func (t transport) trusting(path string) (_ transport, release func(), err error) {
	file, err := os.CreateTemp("", "scalesync-git-")
	if err != nil {
		return t, nil, err
	}
	release = func() { _ = os.Remove(file.Name()) } // it holds nothing but the path
	_, err = file.WriteString(safeDirectories(path))
	if err := errors.Join(err, file.Close()); err != nil {
		release()
		return t, nil, err
	}
	return transport{
		env:   append(t.env, "SCALESYNC_GIT_TRUST="+file.Name()),
		flags: []string{`--upload-pack=GIT_CONFIG_GLOBAL="$SCALESYNC_GIT_TRUST" GIT_NO_LAZY_FETCH=1 git upload-pack`},
	}, release, nil
}

// safeDirectories lists the names under which Git looks for the repository at a path.
// Some releases compare them as they are given, and some after following links.
func safeDirectories(path string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	settings := "[safe]\n"
	for _, suffix := range []string{"/.git", "", ".git/.git", ".git"} {
		name := strings.TrimRight(path, "/") + suffix
		absolute, _ := filepath.Abs(name) // with no working directory, git finds nothing either
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
			settings += fmt.Sprintf("\tdirectory = \"%s\"\n\tdirectory = \"%s\"\n", escape(name), escape(resolved))
		}
	}
	return settings
}
