package export

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app/gitops"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/sources/manifest"
)

// user is anything that uses files of the repository, and so may change when one is edited: a
// kustomization, an applier, or a target's reading of a file or a kustomization.
type user struct {
	name, file string
	// inputs are all the files that it uses, and files their real paths.
	inputs []string
	files  map[string]bool
	// folder is the real one of a kustomization, and folders those of it and all that it builds on.
	folder  string
	folders map[string]bool
	// On a target, kind is what it takes from the files, or "" if they have faults.
	target, kind string
	// mayOverride is set where it builds on an overlay, and may set the adopted values itself.
	mayOverride bool
}

func (u user) buildsOn(base user) bool { return u.folder != base.folder && u.folders[base.folder] }

func (u user) isAmong(kustomizations []user) bool {
	return slices.ContainsFunc(kustomizations, func(k user) bool { return k.folder == u.folder })
}

// isExposed reports whether an edit of its files must be taken to change it.
func (u user) isExposed() bool { return !u.mayOverride }

func (u user) add(other user) { maps.Copy(u.files, other.files) }

// remembered caches the results of find.
func remembered[T any](find func(string) T) func(string) T {
	known := map[string]T{}
	return func(key string) T {
		if _, isKnown := known[key]; !isKnown {
			known[key] = find(key)
		}
		return known[key]
	}
}

// findKustomizations goes by the files that each names, so it also counts those that cannot
// be rendered. It searches only once.
func (o *overlays) findKustomizations(ctx context.Context) error {
	if o.files.root != nil {
		return ctx.Err()
	}
	tree, err := source.WorkTreeOf(o.path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(tree.Top)
	if err != nil {
		return err
	}
	o.tree, o.files = tree, draftFS{root, o.Draft}
	o.tracer, o.real, o.userOf = o.reader.Tracer(o.files), remembered(o.files.real), remembered(o.readUser)
	o.namedBy = remembered(func(kustomization string) []string { return manifest.NamedBy(o.files, kustomization) })
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // Git cannot have checked anything out there
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir() && manifest.IsKustomization(name):
			o.kustomizations = append(o.kustomizations, o.userOf(name))
		}
		return ctx.Err()
	})
}

// findReadings notes the files and kustomizations that each target reads, and the appliers, once.
func (o *overlays) findReadings(ctx context.Context) error {
	if o.readings != nil {
		return nil
	}
	given := o.path
	// A lone file is read as every target's, so their own paths are read from the top.
	if !source.IsFolder(given) {
		given = o.tree.Top
	}
	tree, err := source.WorkTreeOf(given)
	if err != nil {
		return err
	}
	revision, err := (&source.Local{Path: given, Reader: o.reader, Targets: o.targets}).Read(ctx)
	if err != nil {
		return err
	}
	checkout := git.OpenCheckout(o.tree.Top)
	if err := checkout.CheckOwner(ctx); err != nil {
		return err
	}
	for _, file := range checkout.Skipped(ctx) {
		if manifest.IsKustomization(file) && o.real(file) == "" {
			o.notCheckedOut = file
		}
	}
	o.appliers = gitops.Find(o.files.root.FS()).Appliers
	for _, t := range o.targets {
		seen := map[[2]string]bool{}
		add := func(file, kind string) {
			if !seen[[2]string{file, kind}] {
				reading := o.userOf(tree.File(file))
				reading.name, reading.target, reading.kind = "target "+t.Name, t.Name, kind
				o.readings, seen[[2]string{file, kind}] = append(o.readings, reading), true
			}
		}
		for _, declared := range revision.Targets[t.Name].Declarations {
			add(declared.Position.File, declared.Ref.Kind)
		}
		for _, fault := range revision.Targets[t.Name].Faults {
			add(fault.File, "")
		}
	}
	return nil
}

// warnOfUsers names the kustomizations that use a plain file which has been edited.
func (o *overlays) warnOfUsers(ctx context.Context, adoption Adoption) {
	if !source.IsFolder(o.path) || o.findKustomizations(ctx) != nil {
		return
	}
	file := o.files.real(o.tree.File(adoption.Position.File))
	var names []string
	for _, u := range o.kustomizations {
		if u.files[file] {
			names = append(names, u.name)
		}
	}
	if len(names) > 0 {
		o.Warnings = append(o.Warnings, fmt.Sprintf("%s: its file is also used by %s; check what that renders before you commit", adoption.ID, strings.Join(names, ", ")))
	}
}

func (o *overlays) readUser(file string) user {
	u := user{name: o.tree.Shown(file), file: file, inputs: []string{file}, files: map[string]bool{}, folders: map[string]bool{}}
	if manifest.IsKustomization(file) {
		u.folder, u.inputs = o.folderOf(file), manifest.FilesOf(o.files, file)
	}
	for _, input := range u.inputs {
		u.files[o.real(input)] = true
		if manifest.IsKustomization(input) {
			u.folders[o.folderOf(input)] = true
		}
	}
	return u
}

// folderOf identifies a kustomization. Two folders may link to one file, and render differently.
func (o *overlays) folderOf(kustomization string) string {
	return o.real(path.Dir(filepath.ToSlash(kustomization)))
}

// otherUsers returns, for each of a document's inputs, all else that an edit of that file could change.
func (d *deployment) otherUsers(adoption Adoption, document *policy.Node, inputs []string) map[string][]user {
	ref, _ := adoption.ID.Ref() // it is a plan's
	readings := slices.DeleteFunc(slices.Clone(d.readings), func(u user) bool {
		if u.target == d.target.Name {
			return u.folder == d.overlay.folder || u.kind != ref.Kind
		}
		isTwin := func(other Adoption) bool { return other.ID.Target() == u.target && d.areTwins(adoption, other) }
		return d.targetNamed(u.target).Platform != d.target.Platform || u.kind != "" && u.kind != ref.Kind ||
			u.folder == d.overlay.folder && slices.ContainsFunc(d.adoptions, isTwin)
	})
	changers := where(d.above, func(u user) bool { return manifest.MayChange(d.files, u.file, document) })
	users := map[string][]user{}
	for _, u := range slices.Concat(d.others, readings) {
		u.mayOverride = slices.ContainsFunc(changers, func(changer user) bool { return u.folders[changer.folder] })
		for _, file := range inputs {
			if u.files[d.real(file)] {
				users[file] = append(users[file], u)
			}
		}
	}
	return users
}

// areTwins reports whether two targets adopt the same values into one resource of one overlay.
func (o *overlays) areTwins(a, b Adoption) bool {
	ref, _ := a.ID.Ref() // it is a plan's
	return b.ID == ref.In(b.ID.Target()) && b.Position.Line == 0 &&
		o.folderOf(o.tree.File(a.Position.File)) == o.folderOf(o.tree.File(b.Position.File)) &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y policy.Field) bool { return x.Path.Equal(y.Path) && policy.Identical(x.To, y.To) })
}
