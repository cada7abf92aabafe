package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/scalesync/scalesync/internal/policy"
)

// Reader finds and decodes policy files. Where a file system gives its files a
// ContentID, as Git's does, an unchanged file is decoded only once.
type Reader struct {
	platforms   []*policy.Platform
	variables   Variables
	fingerprint string
	cache       *cache
	gate        *fileGate
	ctx         context.Context
	// Tests change these, to compare each short cut with the long way.
	skimFrom      int
	rendersInFull bool
}

// NewReader returns a reader of the platforms' formats.
func NewReader(platforms ...*policy.Platform) *Reader {
	return &Reader{platforms: platforms, cache: &cache{used: map[cacheKey]cacheEntry{}}, ctx: context.Background(), gate: &fileGate{}, skimFrom: skimFrom}
}

// formats yields those of the opt-in kinds, or all the others.
func (r *Reader) formats(optIn bool) iter.Seq2[*policy.Platform, *policy.Format] {
	return func(yield func(*policy.Platform, *policy.Format) bool) {
		for _, platform := range r.platforms {
			for _, format := range platform.Formats {
				if platform.IsOptIn(format) == optIn && !yield(platform, format) {
					return
				}
			}
		}
	}
}

// formatOf returns the first format of a kind, in any version, or nil.
func (r *Reader) formatOf(kind string) *policy.Format {
	for _, platform := range r.platforms {
		if i := slices.IndexFunc(platform.Formats, func(format *policy.Format) bool { return format.Kind == kind }); i >= 0 {
			return platform.Formats[i]
		}
	}
	return nil
}

// Until returns a reader whose reads and builds end with an error once ctx is done. It shares r's cache.
func (r *Reader) Until(ctx context.Context) *Reader {
	limited := *r
	limited.ctx = ctx
	return &limited
}

func (r *Reader) stopped() error {
	return fmt.Errorf("stopped reading the files: %w", context.Cause(r.ctx))
}

// Read decodes the file or folder at root, less the excluded globs. Faults of
// the files are in the set. The error means that fsys failed to give a file.
func (r *Reader) Read(fsys fs.FS, root string, exclude []string) (Set, error) {
	info, err := fs.Stat(fsys, root)
	if errors.Is(err, fs.ErrNotExist) {
		set := faultIn(root, "cannot be read: %v. Check the path. If you meant to remove every resource, keep the folder with an empty file named %s", cause(err), EmptyMarker)
		set.Missing = true
		return set, nil
	} else if err != nil {
		return faultIn(root, "cannot be read: %v", cause(err)), nil
	}
	found := &finder{fsys: fsys, cache: r.cache, root: root, matched: root, exclude: exclude}
	switch {
	case info.IsDir():
		found.folder(root, false)
	case IsKustomization(root):
		found.kustomizations = []string{root}
	default:
		found.files = []string{root}
	}
	return r.readFound(found)
}

// ReadMatching is Read for what some globs match below the folder root. A file counts
// once, and a glob that matches nothing is a fault.
func (r *Reader) ReadMatching(fsys fs.FS, root string, globs, exclude []string) (Set, error) {
	found := &finder{fsys: fsys, cache: r.cache, root: root, exclude: exclude, matches: []string{}}
	for _, glob := range globs {
		found.matching(glob)
	}
	for _, names := range []*[]string{&found.files, &found.kustomizations} {
		*names = slices.Compact(slices.Sorted(slices.Values(*names)))
	}
	return r.readFound(found)
}

func (r *Reader) readFound(found *finder) (Set, error) {
	if found.err != nil {
		return Set{}, found.err
	}
	set, fsys := found.notes, found.fsys
	set.Root, set.Matches = found.root, found.matches
	rendered, inputs, err := r.renderOutermost(found)
	if err != nil {
		return Set{}, err
	}
	set.Add(rendered)
	set.Add(found.checkBareBases(rendered))
	set.Add(r.checkBypassed(found, inputs))
	for _, file := range found.besideKustomizations {
		if _, used := inputs[file]; !used {
			set.noteUnread(file, "is in the folder of a kustomization that does not use it")
		}
	}

	set.Problems = append(set.Problems, slices.DeleteFunc(found.rawFiles, func(raw policy.Problem) bool { return inputs[raw.File] })...)
	files := slices.DeleteFunc(found.files, func(file string) bool { return inputs[file] })
	results := make([]*Set, len(files))
	var group errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() (err error) {
			for i := first; i < len(files) && err == nil; i += workers {
				results[i], err = r.cachedFile(fsys, files[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Set{}, err
	}
	set.Documents = slices.Grow(set.Documents, len(results))
	for _, result := range results {
		set.Add(*result)
	}
	return set, nil
}

func (r *Reader) readFile(fsys fs.FS, file string, size int64) (*Set, error) {
	var set Set
	err := r.gate.readSized(fsys, file, size, func(content []byte) { set = r.Decode(file, content) })
	if errors.Is(err, errTooLarge) {
		set = faultIn(file, "%v", err)
	} else if err != nil {
		return nil, err
	}
	if set.hasFault() {
		r.noteFaulty(fsys, &set, file, []string{file})
	}
	return &set, nil
}

// cause drops the operation and path that a message gives anyway.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
