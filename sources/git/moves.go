package git

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Moves returns the new name of each file that seems to have moved between two commits, by its
// old name. It errs towards a move, as a missed one can get a resource deleted: a quarter of the
// content in common is enough, and so is the same name.
func (r *Repository) Moves(ctx context.Context, from, to string) (map[string]string, error) {
	return r.renames(ctx, "diff-tree", from, to)
}

// compare runs diff-tree or diff-index, with fields that end in a zero byte.
func (r *Repository) compare(ctx context.Context, command string, commits []string, options ...string) (string, error) {
	for _, commit := range commits {
		if err := checkCommitID(commit); err != nil {
			return "", err
		}
	}
	return r.read(ctx, slices.Concat([]string{command, "-r", "-z"}, options, commits, []string{"--"})...)
}

func (r *Repository) renames(ctx context.Context, command string, commits ...string) (map[string]string, error) {
	out, err := r.compare(ctx, command, commits, "--name-status", "--find-renames=25%", "--diff-filter=ADR")
	if err != nil {
		return nil, fmt.Errorf("find the files that moved since %.12s: %w", commits[0], err)
	}
	moves := map[string]string{}
	var added, deleted []string
	// Each entry is a status and a name, and for a rename the new name too.
	for fields := strings.Split(out, "\x00"); len(fields) > 2; fields = fields[2:] {
		switch fields[0] {
		case "A":
			added = append(added, fields[1])
		case "D":
			deleted = append(deleted, fields[1])
		default:
			moves[fields[1]] = fields[2]
			fields = fields[1:]
		}
	}
	maps.Copy(moves, namesakes(deleted, slices.DeleteFunc(added, isProse)))
	return moves, nil
}

// isProse reports a file for people, which may speak of a resource and declares none.
func isProse(file string) bool {
	return slices.Contains([]string{".md", ".rst", ".adoc"}, strings.ToLower(path.Ext(file)))
}

// namesakes pairs each deleted file with the nearest added one whose name is the same but for
// its extensions.
func namesakes(deleted, added []string) map[string]string {
	below := map[string]string{}
	for _, file := range added {
		for _, key := range stemInEachFolderAbove(file) {
			below[key] = file
		}
	}
	pairs := map[string]string{}
	for _, file := range deleted {
		for _, key := range stemInEachFolderAbove(file) {
			if namesake, found := below[key]; found {
				pairs[file] = namesake
				break
			}
		}
	}
	return pairs
}

// stemInEachFolderAbove gives a/b/web, a/web and web for a/b/web.yaml.
func stemInEachFolderAbove(file string) (keys []string) {
	stem, _, _ := strings.Cut(strings.TrimLeft(path.Base(file), "."), ".")
	for file != "." {
		file = path.Dir(file)
		keys = append(keys, path.Join(file, stem))
	}
	return keys
}
