package git

import (
	"context"
	"errors"
	"fmt"
	"path"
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
// it, newest first and without merges. A renamed file counts under both names.
// paths, if given, are the files and folders to look at.
//
// If from is empty, unknown or no ancestor of to, as after a force push, each
// file has just the last commit that touched it. Files that none of the last
// 1,000 commits touched are then left out.
func (r *Repository) Commits(ctx context.Context, from, to string, paths ...string) (map[string][]Commit, error) {
	if err := checkHash(to); err != nil {
		return nil, err
	}
	byFile, err := r.commits(ctx, from, to, paths)
	if err != nil {
		return nil, fmt.Errorf("read the history of %.12s: %w", to, err)
	}
	return byFile, nil
}

func (r *Repository) commits(ctx context.Context, from, to string, paths []string) (map[string][]Commit, error) {
	ranged := isHash(from)
	if ranged {
		_, err := r.git(ctx, r.localEnv(), "merge-base", "--is-ancestor", from, to)
		if err != nil && !isExit(err) {
			return nil, err
		}
		ranged = err == nil
	}
	args := []string{
		"log", "-z", "--name-only", "--no-merges", "--no-renames", "--date-order",
		"--format=%x00%H%x00%an <%ae>%x00%s%x00%ct",
	}
	if ranged {
		args = append(args, from+".."+to, "--")
	} else {
		args = append(args, "--max-count="+strconv.Itoa(maxLookback), to, "--")
	}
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
	return parseLog(out, !ranged)
}

// parseLog reads NUL-terminated fields. Each commit is an empty field, four of
// its own, and then its files, the first of them after a newline.
func parseLog(out string, lastOnly bool) (map[string][]Commit, error) {
	byFile := map[string][]Commit{}
	fields := strings.Split(out, "\x00")
	for len(fields) > 1 {
		if len(fields) < 6 {
			return nil, errors.New("git log ended early")
		}
		seconds, _ := strconv.ParseInt(fields[4], 10, 64) // old tools wrote commits with no readable date
		commit := Commit{ID: fields[1], Author: fields[2], Subject: fields[3], Time: time.Unix(seconds, 0).UTC()}
		fields = fields[5:]
		fields[0] = strings.TrimPrefix(fields[0], "\n")
		for ; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
			if file := fields[0]; !lastOnly || byFile[file] == nil {
				byFile[file] = append(byFile[file], commit)
			}
		}
	}
	return byFile, nil
}
