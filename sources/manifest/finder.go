package manifest

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/scalesync/scalesync/internal/policy"
)

// finder walks a folder for policy files and kustomizations.
type finder struct {
	fsys    fs.FS
	cache   *cache
	root    string
	exclude []string
	// matched is the root, or the match of a glob that is being walked. matches has all of
	// those, and is nil where there are no globs.
	matched string
	matches []string

	files, kustomizations []string
	// besideKustomizations are read only if a kustomization uses them.
	besideKustomizations []string
	// excludedPaths are the files and folders that exclude has kept out.
	excludedPaths []string
	// rawFiles count only where no kustomization that is rendered uses the file.
	rawFiles []policy.Problem
	notes    Set
	err      error
}

func (f *finder) folder(dir string, linked bool) {
	entries, err := fs.ReadDir(f.fsys, dir)
	if err != nil {
		f.err = err
		return
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if dir == f.matched && has(EmptyMarker) {
		f.notes.MayBeEmpty = true
	}
	for _, entry := range entries {
		if IsKustomization(entry.Name()) {
			if file := path.Join(dir, entry.Name()); !f.excluded(file) {
				f.kustomizations = append(f.kustomizations, file)
			} else {
				f.excludedPaths = append(f.excludedPaths, file)
			}
			f.listKustomized(dir)
			return
		}
	}
	if has("Chart.yaml") {
		f.skip(dir, "is a Helm chart", "; use: helm template … | scalesync diff -")
		return
	}
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
			f.notes.noteUnread(name, "is skipped, as its name starts with a dot")
		case f.excluded(name):
			f.leaveOut(name)
		default:
			f.checkExcludes(name)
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
			f.skip(name, "is a link that leads nowhere in the repository", "")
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
		f.skip(name, "is a submodule", "")
	case isPolicy && mode.IsRegular():
		f.files = append(f.files, name)
	default:
		// A checkout with no support for links commits them as plain files.
		f.notes.noteUnread(name, "is neither a folder nor a policy file")
	}
}

// filesOf is FilesOf, with a result that is shared.
func (f *finder) filesOf(kustomization string) []string {
	return ask(f.cache, f.fsys, "files", kustomization, FilesOf)
}

// skip warns of a path that is not read.
func (f *finder) skip(name, why, advice string) {
	f.notes.Add(warningIn(name, "skipped, as it "+why+advice))
	f.notes.noteUnread(name, why)
}

// listKustomized notes all that lies in a kustomization's folder, without following links.
func (f *finder) listKustomized(dir string) {
	_ = fs.WalkDir(f.fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f.besideKustomizations = append(f.besideKustomizations, name)
		} else if err != nil {
			f.notes.noteUnread(name, "cannot be read")
		}
		return nil
	})
}

// IsChart reports whether a folder is a Helm chart.
func IsChart(fsys fs.FS, dir string) bool {
	_, err := fs.Stat(fsys, path.Join(dir, "Chart.yaml"))
	return err == nil
}

func isPolicyFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func (f *finder) leaveOut(name string) {
	f.notes.noteUnread(name, "is excluded")
	f.excludedPaths = append(f.excludedPaths, name)
}

func (f *finder) excluded(name string) bool {
	return slices.ContainsFunc(f.exclude, func(glob string) bool { return excludes(glob, f.root, name) })
}

// excludes matches as .gitignore does: a glob with a slash against the path below
// the root, and one without against a name at any depth.
func excludes(glob, root, name string) bool {
	glob = strings.TrimSuffix(glob, "/")
	if !strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, path.Base(name))
	}
	return doublestar.MatchUnvalidated(path.Join(".", glob), strings.TrimPrefix(name, root+"/"))
}
