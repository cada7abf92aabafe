package git

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// Edits returns, by file, the lines that were added and removed between two commits. It has only
// the files in which one of those lines holds word, and no prose. A file that moved is there
// twice: removed under its old name, and added under its new one.
func (r *Repository) Edits(ctx context.Context, from, to, word string) (added, removed map[string]string, err error) {
	return r.edits(ctx, word, "diff-tree", from, to)
}

func (r *Repository) edits(ctx context.Context, word, command string, commits ...string) (added, removed map[string]string, err error) {
	out, err := r.compare(ctx, command, commits, "--raw", "--patch", "--unified=0", "--no-renames", "--diff-filter=ADM", "-G"+regexp.QuoteMeta(word))
	if err != nil {
		return nil, nil, fmt.Errorf("find the lines that changed since %.12s: %w", commits[0], err)
	}
	// Each file has a status and a name, and after an empty field come their patches, in that order.
	listing, patches, _ := strings.Cut(out, "\x00\x00")
	fields := strings.Split(listing, "\x00")
	added, removed = map[string]string{}, map[string]string{}
	for patch := range strings.SplitSeq(patches, "\ndiff --git ") {
		if len(fields) < 2 {
			break
		}
		if file := fields[1]; !isProse(file) {
			_, hunks, _ := strings.Cut(patch, "\n@@")
			added[file], removed[file] = linesAfter("+", hunks), linesAfter("-", hunks)
		}
		fields = fields[2:]
	}
	return added, removed, nil
}

func linesAfter(sign, hunks string) string {
	var text strings.Builder
	for line := range strings.Lines(hunks) {
		if rest, found := strings.CutPrefix(line, sign); found {
			text.WriteString(strings.TrimSuffix(rest, "\n") + "\n")
		}
	}
	return text.String()
}
