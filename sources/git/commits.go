package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxLookback bounds the commits searched when there is no range to go by.
const maxLookback = 1000

// Commit says who made a change, and when.
type Commit struct {
	ID string
	// Author reads "Name <mail>".
	Author  string
	Subject string
	// Time is when it was committed, in UTC.
	Time time.Time
}

// Commits returns, for each file changed in from..to, the commits that changed
// it, newest first. A merge counts only for a file that differs from all of its
// parents, and that no other commit changed. A renamed file counts under both names.
// paths, if given, are the files and folders to look at.
//
// If from is empty, each file has just the last commit that touched it, and files
// that none of the last 1,000 commits touched are left out.
//
// If from is no ancestor of to, as after a force push, Git does not say who moved
// the ref. Only the commits that replace from's are then returned: those that are
// no older than from, and no copy of one in its history. So a rollback has none,
// and nor has a move from an unknown commit or to an unrelated history.
func (r *Repository) Commits(ctx context.Context, from, to string, paths ...string) (map[string][]Commit, error) {
	if err := checkCommitID(to); err != nil {
		return nil, err
	}
	byFile, err := r.commits(ctx, from, to, paths)
	if err != nil {
		return nil, fmt.Errorf("read the history of %.12s: %w", to, err)
	}
	return byFile, nil
}

// IsAncestor reports whether a commit is to, or in its history. One that is
// unknown is not.
func (r *Repository) IsAncestor(ctx context.Context, commit, to string) (bool, error) {
	if !IsCommitID(commit) || !IsCommitID(to) {
		return false, nil
	}
	return r.succeeds(ctx, "merge-base", "--is-ancestor", commit, to)
}

// revisions returns the arguments of git log that select the commits which lead
// from one revision to another, or nil if none does.
func (r *Repository) revisions(ctx context.Context, from, to string) ([]string, error) {
	lookback := "--max-count=" + strconv.Itoa(maxLookback)
	if from == "" {
		return []string{lookback, to}, nil
	}
	if forward, err := r.IsAncestor(ctx, from, to); err != nil || !IsCommitID(from) {
		return nil, err
	} else if forward {
		return []string{from + ".." + to}, nil
	}
	if related, err := r.succeeds(ctx, "merge-base", from, to); !related {
		return nil, err
	}
	committed, err := r.read(ctx, "log", "--max-count=1", "--format=%ct", from, "--")
	if err != nil {
		return nil, err
	}
	return []string{lookback, "--max-age=" + cmp.Or(strings.TrimSpace(committed), "0"), "--cherry-pick", "--right-only", from + "..." + to}, nil
}

func (r *Repository) commits(ctx context.Context, from, to string, paths []string) (map[string][]Commit, error) {
	revisions, err := r.revisions(ctx, from, to)
	if revisions == nil {
		return nil, err
	}
	args := slices.Concat([]string{
		"log", "-z", "--name-only", "--diff-merges=combined", "--no-renames", "--date-order",
		"--format=%x00%H %P%x00%an <%ae>%x00%s%x00%ct",
	}, revisions, []string{"--"})
	if len(paths) == 0 {
		// Given a path, git skips branches whose changes a merge threw away.
		paths = []string{"."}
	}
	for _, p := range paths {
		args = append(args, path.Clean(p))
	}
	out, err := r.read(ctx, args...)
	if err != nil {
		return nil, err
	}
	return parseLog(out, from == "")
}

// parseLog reads NUL-terminated fields. Each commit is an empty field, four of
// its own, and then its files, the first of them after a newline, or for a merge
// after another empty field.
func parseLog(out string, lastOnly bool) (map[string][]Commit, error) {
	byFile, merges := map[string][]Commit{}, map[string][]Commit{}
	fields := strings.Split(out, "\x00")
	for len(fields) > 1 {
		if len(fields) < 6 {
			return nil, errors.New("git log ended early")
		}
		seconds, _ := strconv.ParseInt(fields[4], 10, 64) // old tools wrote commits with no readable date
		id, parents, _ := strings.Cut(fields[1], " ")
		commit := Commit{ID: id, Author: fields[2], Subject: fields[3], Time: time.Unix(seconds, 0).UTC()}
		into := byFile
		fields = fields[5:]
		if strings.Contains(parents, " ") {
			into, fields = merges, fields[1:]
		} else {
			fields[0] = strings.TrimPrefix(fields[0], "\n")
		}
		for ; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
			if file := fields[0]; !lastOnly || into[file] == nil {
				into[file] = append(into[file], commit)
			}
		}
	}
	maps.Copy(merges, byFile)
	return merges, nil
}

// Before returns up to limit of the commits that a branch was at before it came to one,
// newest first.
func (r *Repository) Before(ctx context.Context, commit string, limit int) ([]string, error) {
	if err := checkCommitID(commit); err != nil {
		return nil, err
	}
	out, err := r.read(ctx, "rev-list", "--first-parent", "--skip=1", "--max-count="+strconv.Itoa(limit), commit, "--")
	return strings.Fields(out), err
}

// BeforeBatch returns where a branch stood before the push that brought a commit. Git does not
// record pushes, so one is taken to be the commit and those made within a time before it, up to
// limit. The result is "" for a first commit.
func (r *Repository) BeforeBatch(ctx context.Context, commit string, within time.Duration, limit int) (before string, err error) {
	if err := checkCommitID(commit); err != nil {
		return "", err
	}
	out, err := r.read(ctx, "rev-list", "--first-parent", "--timestamp", "--max-count="+strconv.Itoa(limit+1), commit, "--")
	var newest int64
	for i, line := range slices.Collect(strings.Lines(out)) {
		stamp, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		seconds, _ := strconv.ParseInt(stamp, 10, 64) // git wrote it
		if i == 0 {
			newest = seconds
			continue
		}
		before = id
		if newest-seconds > int64(within.Seconds()) {
			break
		}
	}
	return before, err
}
