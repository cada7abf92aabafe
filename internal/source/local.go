package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

// Local reads a folder, a file or "-" in place of Git. A folder stands for the
// repository's root. It is read once.
type Local struct {
	Path    string
	Reader  *manifest.Reader
	Targets []Target

	latest *syncer.Revision
}

// IsFolder reports whether a path names a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Read implements syncer.Source.
func (l *Local) Read(ctx context.Context) (*syncer.Revision, error) {
	if l.latest != nil {
		return l.latest, nil
	}
	targets, id := l.Targets, "local:"+l.Path
	if full, err := filepath.Abs(l.Path); err == nil && l.Path != "-" {
		id = "local:" + full
	}
	if _, err := os.Stat(l.Path); err != nil && l.Path != "-" {
		return nil, err
	}
	if !IsFolder(l.Path) {
		targets = nil
		for _, t := range l.Targets {
			t.Path, t.Paths, t.Exclude, t.Calendar = ".", nil, nil, ""
			targets = append(targets, t)
		}
	}
	read, err := readRevision(id, targets, func(t Target) (manifest.Set, string, error) {
		path := filepath.Join(l.Path, t.Path)
		if _, err := os.Stat(path); err != nil && t.Path != "." {
			message := fmt.Sprintf("does not exist; the folder given stands for the repository's root, and target %s has the path %s", t.Name, t.Path)
			return manifest.Set{Missing: true, Problems: []policy.Problem{{Position: policy.Position{File: path}, Message: message}}}, path, nil
		}
		set, err := t.ReadPath(l.Reader.Until(ctx), l.Path)
		if set.Missing && t.Paths != nil {
			set.Problems[0].Message += ". The folder given stands for the repository's root"
		}
		return set, displayName(path), err
	})
	if err != nil {
		return nil, err
	}
	read.Local, read.Partial, l.latest = true, !IsFolder(l.Path), read
	return read, nil
}

// Commits implements syncer.Source. Local files have none.
func (l *Local) Commits(context.Context, string, string) (map[string][]policy.Commit, error) {
	return nil, nil
}

func displayName(path string) string {
	if path == "-" {
		return "<stdin>"
	}
	return path
}

// ReadPath reads a file, "-", or the target's files in a folder. Files are named
// as the user would reach them.
func (t Target) ReadPath(reader *manifest.Reader, path string) (manifest.Set, error) {
	dir := path
	if !IsFolder(path) {
		if !manifest.IsKustomization(path) {
			content, err := reader.ReadFile(path)
			return reader.Substituting(t.Substitute).Decode(displayName(path), content), err
		}
		dir, t.Path, t.Paths = filepath.Dir(path), filepath.Base(path), nil
	}
	top, inside, err := repositoryOf(dir)
	if err != nil {
		return manifest.Set{}, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return manifest.Set{}, err
	}
	defer func() { _ = root.Close() }() // it was only read
	set, err := t.ReadFrom(reader, root.FS(), filepath.ToSlash(inside))
	rename := func(at *policy.Position) {
		if relative, err := filepath.Rel(inside, at.File); err == nil {
			at.File = filepath.Join(dir, relative)
		}
	}
	for part := range set.Parts() {
		for i := range part.Problems {
			rename(&part.Problems[i].Position)
		}
		for i := range part.Documents {
			part.Documents[i].Declaration = new(*part.Documents[i].Declaration)
			rename(&part.Documents[i].Position)
		}
	}
	return set, err
}
