package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Moves returns the new name of each file that Git takes to have been renamed between
// two commits, by its old name.
func (r *Repository) Moves(ctx context.Context, from, to string) (map[string]string, error) {
	if err := errors.Join(checkHash(from), checkHash(to)); err != nil {
		return nil, err
	}
	out, err := r.read(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=R", from, to, "--")
	if err != nil {
		return nil, fmt.Errorf("compare %.12s with %.12s: %w", from, to, err)
	}
	moves := map[string]string{}
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(fields) == 3 { // a status, the old name and the new
			moves[fields[1]] = fields[2]
		}
	}
	return moves, nil
}
