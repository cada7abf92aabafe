package git

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A Change is a commit, or the edits that are not committed yet.
type Change struct {
	// Commit is "" for those edits.
	Commit string
	// Parent is the commit that it was made to.
	Parent string
}

// EarlierFile is the content that a file had until a change replaced or removed it.
type EarlierFile struct {
	Name string
	// ReplacedBy is a commit, or "" for an edit that is not committed.
	ReplacedBy string
	blob       string
}

func recentCommits(limit int) []string {
	return []string{"log", "--max-count=" + strconv.Itoa(limit), "--first-parent", "--no-show-signature", "--no-color"}
}

// Changes returns the edits that are not committed, and then up to limit of the commits that
// changed something at or below some paths, newest first. A first commit is left out.
func (c *Checkout) Changes(ctx context.Context, paths []string, limit int) ([]Change, error) {
	head, err := c.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	out, err := c.repo.read(ctx, slices.Concat(recentCommits(limit), []string{"--format=%H %P", head, "--"}, paths)...)
	changes := []Change{{Parent: head}}
	for line := range strings.Lines(out) {
		if ids := strings.Fields(line); len(ids) > 1 {
			changes = append(changes, Change{Commit: ids[0], Parent: ids[1]})
		}
	}
	return changes, err
}

// EarlierFiles lists the regular files at or below some paths that the edits which are not
// committed, and up to limit commits, have replaced or removed, newest first.
func (c *Checkout) EarlierFiles(ctx context.Context, paths []string, limit int) ([]EarlierFile, error) {
	raw := append([]string{"--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=MD", "HEAD", "--"}, paths...)
	edits, err := c.repo.read(ctx, append([]string{"diff-index"}, raw...)...)
	if err != nil {
		return nil, err
	}
	commits, err := c.repo.read(ctx, slices.Concat(recentCommits(limit), []string{"--diff-merges=first-parent", "--format=%H"}, raw)...)
	return parseRaw(edits + commits), err
}

// parseRaw reads NUL-terminated fields: a commit's ID, and then for each of its
// files ":MODE MODE OLD NEW STATUS" and a name. Files before any ID are uncommitted.
func parseRaw(text string) (files []EarlierFile) {
	var commit string
	for fields := strings.Split(text, "\x00"); len(fields) > 1; fields = fields[1:] {
		words := strings.Fields(fields[0])
		if len(words) == 1 {
			commit = words[0]
		} else if len(words) == 5 {
			fields = fields[1:]
			if strings.HasPrefix(words[0], ":100") {
				files = append(files, EarlierFile{Name: fields[0], ReplacedBy: commit, blob: words[2]})
			}
		}
	}
	return files
}

// ReadEarlier calls each with the content of every file that has at most maxSize bytes.
func (c *Checkout) ReadEarlier(ctx context.Context, files []EarlierFile, maxSize int64, each func(EarlierFile, []byte)) error {
	var ids strings.Builder
	for _, file := range files {
		ids.WriteString(file.blob + "\n")
	}
	sizes, err := c.repo.runWithInput(ctx, c.repo.localEnv(), strings.NewReader(ids.String()), "git", "cat-file", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	blobs := blobReader{repo: c.repo}
	defer blobs.close()
	for _, file := range files {
		var line string
		line, sizes, _ = strings.Cut(sizes, "\n")
		size, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			return errors.New("an earlier version of the file is missing from the checkout")
		} else if size > maxSize {
			continue
		}
		content, err := blobs.read(file.blob, size)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		each(file, content)
	}
	return nil
}
