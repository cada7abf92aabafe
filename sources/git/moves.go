package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Moves returns the new name of each file that Git takes to have been renamed between
// two commits, by its old name.
func (r *Repository) Moves(ctx context.Context, from, to string) (map[string]string, error) {
	return r.renames(ctx, "diff-tree", from, to)
}

func (r *Repository) renames(ctx context.Context, command string, commits ...string) (map[string]string, error) {
	for _, commit := range commits {
		if err := checkCommitID(commit); err != nil {
			return nil, err
		}
	}
	out, err := r.read(ctx, slices.Concat([]string{command, "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R"}, commits, []string{"--"})...)
	if err != nil {
		return nil, fmt.Errorf("find the files that moved since %.12s: %w", commits[0], err)
	}
	moves := map[string]string{}
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(fields) == 3 { // a status, the old name and the new
			moves[fields[1]] = fields[2]
		}
	}
	return moves, nil
}
