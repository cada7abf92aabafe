package manifest

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// These checks find where a target's paths and excludes cut across its kustomizations, so that
// an autoscaler would be missed, or read without its patches.

// checkBypassed warns of folders that have an autoscaler, and lie below a kustomization that
// uses nothing of them. Flux reaches such folders through its own Kustomizations.
func (r *Reader) checkBypassed(found *finder, used map[string]bool) (set Set) {
	read := map[string]bool{}
	for _, file := range slices.Concat(slices.Collect(maps.Keys(used)), found.files) {
		read[file], read[path.Dir(file)] = true, true
	}
	for _, file := range found.besideKustomizations {
		folder := path.Dir(file)
		hidden := within(file, func(name string) bool { return found.isBelowRoot(name) && strings.HasPrefix(path.Base(name), ".") })
		if read[folder] || !isPolicyFile(file) && !IsKustomization(file) || hidden || found.liesExcluded(file) {
			continue
		}
		files := []string{file}
		if IsKustomization(file) {
			files = slices.Clone(found.filesOf(file))
		}
		inChart := within(folder, func(dir string) bool { return IsChart(found.fsys, dir) })
		if _, format := r.firstWithOurKind(found.fsys, slices.DeleteFunc(files, func(file string) bool { return read[file] })); format != nil && !inChart {
			set.Bypassed, read[folder] = append(set.Bypassed, folder), true
		}
	}
	if len(set.Bypassed) > 0 {
		others := ""
		if len(set.Bypassed) > 1 {
			others = " The same goes for " + SomeOf(set.Bypassed[1:], 8, ", ") + "."
		}
		set.Add(warningIn(set.Bypassed[0], "has an autoscaler that is not read, as the kustomization above it does not use this folder."+others+
			" To manage it, add the folder to the target's paths; otherwise, exclude it"))
	}
	return set
}

// checkBareBases reports each base that counts only because its overlay is excluded. Under one
// path that is a warning, as it is also the way to choose the base.
func (f *finder) checkBareBases(rendered Set) (set Set) {
	bare := map[string]bool{}
	for part := range rendered.Parts() {
		for _, document := range part.Documents {
			folder := path.Dir(document.File)
			if folder != f.root && !slices.Contains(f.matches, folder) && !slices.Contains(f.matches, document.File) {
				bare[document.File] = true
			}
		}
	}
	for _, excluded := range f.excludedPaths {
		_ = fs.WalkDir(f.fsys, excluded, func(overlay string, _ fs.DirEntry, _ error) error { // what cannot be read shows no overlay
			if len(bare) == 0 {
				return fs.SkipAll
			} else if !IsKustomization(overlay) {
				return nil
			}
			for _, base := range f.filesOf(overlay) {
				if bare[base] {
					delete(bare, base)
					set.Problems = append(set.Problems, policy.Problem{Position: policy.Position{File: base}, Warning: f.matches == nil, Message: fmt.Sprintf(
						"is the base of %s, which is excluded, so its own values would apply in place of that overlay's. Exclude this folder too, or name it in paths if that is meant",
						path.Dir(overlay))})
				}
			}
			return nil
		})
	}
	return set
}

// checkRawFiles reports the files that an entry of paths takes out of a kustomization. One that
// is spelt out may be meant, and is only a warning.
func (f *finder) checkRawFiles(files []string, glob string) {
	usedBy := map[string][]string{}
	for _, file := range files {
		for dir := file; dir != "." && dir != f.root; {
			dir = path.Dir(dir)
			if _, known := usedBy[dir]; !known {
				usedBy[dir] = nil
				if kustomization := KustomizationIn(f.fsys, dir); kustomization != "" {
					usedBy[dir] = f.filesOf(kustomization)
				}
			}
			if _, used := slices.BinarySearch(usedBy[dir], file); used {
				f.rawFiles = append(f.rawFiles, policy.Problem{Position: policy.Position{File: file}, Warning: QuoteGlob(glob) == glob, Message: fmt.Sprintf(
					"is part of the kustomization in %s, and the entry %s of paths reads it without that one's namespace and patches; name %[1]s instead", dir, glob)})
				break
			}
		}
	}
}

// SomeOf joins the first few of some texts, with a count of the rest.
func SomeOf(items []string, limit int, separator string) string {
	if len(items) > limit {
		return fmt.Sprintf("%s, and %d more", strings.Join(items[:limit], separator), len(items)-limit)
	}
	return strings.Join(items, separator)
}
