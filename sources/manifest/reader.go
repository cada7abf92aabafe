package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/scalesync/scalesync/internal/policy"
)

// Reader finds and decodes policy files. Where a file system gives its files a
// ContentID, as Git's does, an unchanged file is decoded only once.
type Reader struct {
	platforms []*policy.Platform

	mu sync.Mutex
	// kept holds what was used before the last Sweep, and used what was used since.
	kept, used map[string]decoded
}

// decoded is the result of a file or a kustomization.
type decoded struct {
	Set
	// inputs holds the content ID of each file that went into it.
	inputs map[string]string
	// failed is set on a kustomization that could not be rendered.
	failed bool
}

// NewReader returns a reader of the platforms' formats.
func NewReader(platforms ...*policy.Platform) *Reader {
	return &Reader{platforms: platforms, used: map[string]decoded{}}
}

// Sweep forgets the files that were not read since the previous Sweep.
func (r *Reader) Sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept, r.used = r.used, make(map[string]decoded, len(r.used))
}

// Read decodes the file or folder at root, less the excluded globs. Faults of
// the files are in the set. The error means that fsys failed to give a file.
func (r *Reader) Read(fsys fs.FS, root string, exclude []string) (Set, error) {
	info, err := fs.Stat(fsys, root)
	if err != nil {
		return faultIn(root, "cannot be read: %v", cause(err)), nil
	}
	found := finder{fsys: fsys, root: root, exclude: exclude}
	switch {
	case info.IsDir():
		found.folder(root, false)
	case IsKustomization(root):
		found.kustomizations = []string{root}
	default:
		found.files = []string{root}
	}
	if found.err != nil {
		return Set{}, found.err
	}

	set := found.notes
	rendered, inputs, err := r.renderOutermost(fsys, found.kustomizations)
	if err != nil {
		return Set{}, err
	}
	set.Add(rendered)

	files := slices.DeleteFunc(found.files, func(file string) bool { return inputs[file] })
	results := make([]decoded, len(files))
	var group errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() (err error) {
			for i := first; i < len(files) && err == nil; i += workers {
				results[i], err = r.remembered(fsys, files[i], r.readFile)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Set{}, err
	}
	for _, result := range results {
		set.Add(result.Set)
	}
	return set, nil
}

func (r *Reader) readFile(fsys fs.FS, file string) (decoded, error) {
	result := decoded{inputs: map[string]string{file: contentID(fsys, file)}}
	content, err := readWithinLimit(fsys, file)
	switch {
	case errors.Is(err, errTooLarge):
		result.Set = faultIn(file, "%v", err)
	case err != nil:
		return decoded{}, err
	default:
		result.Set = r.Decode(file, content)
	}
	return result, nil
}

func readWithinLimit(fsys fs.FS, file string) ([]byte, error) {
	if info, err := fs.Stat(fsys, file); err == nil && info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	return fs.ReadFile(fsys, file)
}

// remembered returns the earlier result for name if none of its inputs changed.
func (r *Reader) remembered(fsys fs.FS, name string, decode func(fs.FS, string) (decoded, error)) (decoded, error) {
	r.mu.Lock()
	result, current := r.used[name]
	if !current {
		result, current = r.kept[name]
	}
	r.mu.Unlock()
	for input, id := range result.inputs {
		current = current && id != "" && id == contentID(fsys, input)
	}
	if !current {
		var err error
		if result, err = decode(fsys, name); err != nil {
			return decoded{}, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used[name] = result
	return result, nil
}

// contentID changes whenever what stands at name does. It is "" where fsys
// cannot promise that.
func contentID(fsys fs.FS, name string) string {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return "absent"
	}
	if info.IsDir() {
		return "folder"
	}
	if identified, ok := info.(interface{ ContentID() string }); ok {
		return identified.ContentID()
	}
	return ""
}

// cause drops the operation and path that a message gives anyway.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// finder walks a folder for policy files and kustomizations.
type finder struct {
	fsys    fs.FS
	root    string
	exclude []string

	files, kustomizations []string
	notes                 Set
	err                   error
}

func (f *finder) folder(dir string, linked bool) {
	entries, err := fs.ReadDir(f.fsys, dir)
	if err != nil {
		f.err = err
		return
	}
	for _, entry := range entries {
		if IsKustomization(entry.Name()) {
			if file := path.Join(dir, entry.Name()); !f.excluded(file) {
				f.kustomizations = append(f.kustomizations, file)
			}
			return
		}
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "Chart.yaml" }) {
		f.notes.Add(warningIn(dir, "skipped, as it is a Helm chart; use: helm template … | scalesync diff -"))
		return
	}
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && !f.excluded(name) {
			f.entry(name, entry.Type(), linked)
		}
	}
}

func (f *finder) entry(name string, mode fs.FileMode, linked bool) {
	isPolicy := isPolicyFile(name)
	if mode&fs.ModeSymlink != 0 {
		info, err := fs.Stat(f.fsys, name)
		switch {
		case err != nil && isPolicy:
			f.notes.Add(faultIn(name, "is a link that leads to no file in the repository: %v", cause(err)))
			return
		case err != nil:
			f.notes.Add(warningIn(name, "skipped, as it is a link that leads nowhere in the repository"))
			return
		case info.IsDir() && linked:
			f.notes.Add(faultIn(name, "is a link to a folder inside a linked folder; remove or exclude one of them"))
			return
		}
		mode, linked = info.Mode(), true
	}
	switch {
	case mode.IsDir():
		f.folder(name, linked)
	case mode&fs.ModeIrregular != 0:
		f.notes.Add(warningIn(name, "skipped, as submodules are not read"))
	case isPolicy && mode.IsRegular():
		f.files = append(f.files, name)
	}
}

func isPolicyFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// excluded matches as .gitignore does: a glob with a slash against the path below
// the root, and one without against a name at any depth.
func (f *finder) excluded(name string) bool {
	return slices.ContainsFunc(f.exclude, func(glob string) bool {
		glob = strings.TrimSuffix(glob, "/")
		if !strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, path.Base(name))
		}
		return doublestar.MatchUnvalidated(path.Join(".", glob), strings.TrimPrefix(name, f.root+"/"))
	})
}

// ReadFile returns the content of a file on disk, or of standard input for "-",
// and stops at the limit on size.
func ReadFile(name string) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it was only read
	}
	// Parse refuses what is over the limit.
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}
