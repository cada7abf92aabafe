package setup

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app/gitops"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
)

// repository is the work tree that is looked at.
type repository struct {
	files      fs.FS
	reader     *manifest.Reader
	deployment deployment
	// ignored are the paths that Git ignores.
	ignored []string
}

// readAll reads every folder, and also returns those that have to be named to be reached. A
// kustomization that cannot be rendered, and only lists others, gives way to those.
func (r repository) readAll() (all manifest.Set, nested []string, err error) {
	everything := source.Target{Path: ".", Paths: []string{"."}, Substitute: manifest.Variables{}}
	for _, name := range r.ignored {
		everything.Exclude = append(everything.Exclude, manifest.ExcludeGlob(name))
	}
	for added := true; added && err == nil; {
		all, err = everything.ReadFrom(r.reader, r.files, ".")
		added = false
		for _, folder := range all.Bypassed {
			if !slices.Contains(nested, folder) {
				nested, everything.Paths, added = append(nested, folder), append(everything.Paths, manifest.QuoteGlob(folder)), true
			}
		}
		for _, faulty := range all.Faulty {
			if glob := manifest.ExcludeGlob(faulty.File); faulty.Format != nil && !faulty.Invalid && r.onlyListsFolders(faulty.File) && !slices.Contains(everything.Exclude, glob) {
				everything.Exclude, added = append(everything.Exclude, glob), true
				// It still says which environment applies what.
				r.deployment.Appliers = append(r.deployment.Appliers, gitops.Applier{File: faulty.File, Folder: path.Dir(faulty.File), Files: faulty.Inputs})
			}
		}
	}
	return all, nested, err
}

// onlyListsFolders reports whether a file is a kustomization that neither adds nor changes anything.
func (r repository) onlyListsFolders(file string) bool {
	settings := manifest.SettingsOf(r.files, file)
	isFile := func(item *policy.Node) bool {
		info, err := fs.Stat(r.files, path.Join(path.Dir(file), item.Text))
		return err == nil && !info.IsDir()
	}
	return manifest.IsKustomization(file) && settings != nil && !slices.ContainsFunc(settings.Children, func(field *policy.Node) bool {
		lists := field.Key == "resources" || field.Key == "bases"
		return lists && slices.ContainsFunc(field.Children, isFile) || !lists && !slices.Contains([]string{"apiVersion", "kind", "metadata"}, field.Key)
	})
}

// leftOut says why a file or a kustomization's folder is for no target, or is "".
func (r repository) leftOut(member string) string {
	if slices.ContainsFunc(r.ignored, func(name string) bool { return strings.HasPrefix(member+"/", name+"/") }) {
		return "is ignored by Git"
	}
	isApplied := func(a gitops.Applier) bool {
		return a.Folder == member || a.Folder == path.Dir(member) || a.Files != nil && a.Applies(member)
	}
	if folder := source.UnappliedFolder(member); folder != "" && !slices.ContainsFunc(r.deployment.Appliers, isApplied) {
		return "lies in a folder named " + folder + ", so it seems not to be applied as it is"
	}
	return ""
}
