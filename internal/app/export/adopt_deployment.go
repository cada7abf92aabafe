package export

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app/gitops"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
)

// deployment is the way by which one target's overlay reaches its cluster, and what else
// uses the repository's files.
type deployment struct {
	*overlays
	target  source.Target
	overlay user
	// above are the kustomizations that build on the overlay. Of those, candidates show no sign
	// of being for anything else, and aggregators are taken to be this deployment's.
	above, candidates, aggregators []user
	// ownAppliers name the overlay or an aggregator.
	ownAppliers []gitops.Applier
	// others are the kustomizations and appliers that are no part of it.
	others []user
}

func (o *overlays) deploymentOf(target source.Target, kustomization string) *deployment {
	d := &deployment{overlays: o, target: target, overlay: o.userOf(kustomization)}
	d.above = where(o.kustomizations, func(u user) bool { return u.buildsOn(d.overlay) })
	foreign := where(d.above, d.isForeign)
	d.candidates = where(d.above, func(u user) bool { return !u.isAmong(foreign) && !slices.ContainsFunc(foreign, u.buildsOn) })
	outermost := where(d.candidates, func(u user) bool {
		return !slices.ContainsFunc(d.candidates, func(outer user) bool { return outer.buildsOn(u) })
	})
	if len(outermost) == 1 {
		d.aggregators = d.candidates
	}
	own := append([]user{d.overlay}, d.aggregators...)
	for _, u := range o.kustomizations {
		if u.isAmong(d.aggregators) {
			d.others = append(d.others, d.namedBeside(u, own))
		} else if !d.overlay.folders[u.folder] {
			d.others = append(d.others, u)
		}
	}
	d.ownAppliers = where(o.appliers, func(a gitops.Applier) bool { return d.namesAny(a, own...) })
	for _, a := range o.appliers {
		// With no applier of the overlay itself, a folder's only applier may be deploying this environment part by part.
		isPart := len(d.ownAppliers) == 0 && d.sharesEnvironment(a.Folder) && !d.isElsewhere(a.File) &&
			len(where(o.appliers, func(b gitops.Applier) bool { return b.Folder == a.Folder })) == 1
		if !isPart && !d.namesAny(a, own...) {
			d.others = append(d.others, d.appliedBy(a))
		}
	}
	return d
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// isForeign reports whether a kustomization that builds on the overlay is for something else.
func (d *deployment) isForeign(u user) bool {
	isVariant := path.Dir(u.folder) == path.Dir(d.overlay.folder) || strings.HasPrefix(u.folder, d.overlay.folder+"/")
	isRead := slices.ContainsFunc(d.readings, func(r user) bool {
		return r.folder == u.folder && r.target != d.target.Name && d.targetNamed(r.target).Platform == d.target.Platform
	})
	isAppliedApart := slices.ContainsFunc(d.appliers, func(a gitops.Applier) bool {
		return d.namesAny(a, u) && (d.isElsewhere(a.File) || slices.ContainsFunc(d.appliers, func(b gitops.Applier) bool { return d.namesAny(b, d.overlay) }))
	})
	isCopy := manifest.Renames(d.files, u.file) && !d.sharesEnvironment(path.Dir(u.file))
	return isVariant || isCopy || isRead || isAppliedApart || d.isElsewhere(path.Dir(u.file))
}

// label has the words that say which environment this is.
func (d *deployment) label() string { return d.target.Name + " " + path.Dir(d.overlay.file) }

func (d *deployment) sharesEnvironment(name string) bool {
	return source.SharesEnvironment(name, d.label())
}

// isElsewhere reports whether a path is named for another environment or target.
func (d *deployment) isElsewhere(name string) bool {
	return source.NamesOtherEnvironment(name, d.label()) || slices.ContainsFunc(d.targets, func(t source.Target) bool {
		return t.Platform == d.target.Platform && source.IsNamedLike(name, t.Name) && !source.IsNamedLike(d.label(), t.Name)
	})
}

func (d *deployment) namesAny(a gitops.Applier, kustomizations ...user) bool {
	return user{folder: d.real(a.Folder)}.isAmong(kustomizations)
}

// namedBeside returns what an aggregator uses other than through the overlay, such as a second
// copy of its base. A base that it has through another overlay has that as its user.
func (d *deployment) namedBeside(aggregator user, own []user) user {
	beside := user{name: aggregator.name, files: map[string]bool{}}
	for _, file := range d.namedBy(aggregator.file) {
		if !manifest.IsKustomization(file) || !d.userOf(file).isAmong(own) && d.overlay.folders[d.folderOf(file)] {
			beside.add(d.userOf(file))
		}
	}
	return beside
}

// appliedBy returns the files that an applier uses, but for those of a kustomization that is
// another user already.
func (d *deployment) appliedBy(a gitops.Applier) user {
	applied := user{name: d.applierName(a), files: map[string]bool{}}
	// A folder with no kustomization is applied with all that is below it.
	isBelow := func(file string) bool { return a.Files == nil && a.Applies(file) && !a.Applies(d.overlay.file) }
	for _, file := range d.overlay.inputs {
		isNamed := manifest.IsKustomization(file) && slices.ContainsFunc(append([]string{a.Folder}, a.Components...), func(folder string) bool { return d.real(folder) == d.folderOf(file) })
		if isNamed || isBelow(file) {
			applied.add(d.userOf(file))
		}
	}
	return applied
}

func (d *deployment) applierName(a gitops.Applier) string {
	return fmt.Sprintf("%s (%s)", a.Tool, d.tree.Shown(a.File))
}

// warnOfAppliers is for an overlay that has been edited, and that more than this target may get.
func (d *deployment) warnOfAppliers() {
	var names []string
	for _, a := range d.ownAppliers {
		names = append(names, d.applierName(a))
	}
	if len(names) > 1 || len(names) == 1 && source.NamesAnEnvironment(d.label()) && d.isElsewhere(d.ownAppliers[0].File) {
		d.Warnings = append(d.Warnings, fmt.Sprintf("%s: the overlay %s is applied by %s; check that the new values suit every cluster that gets them before you commit",
			d.target.Name, path.Dir(d.overlay.name), strings.Join(names, " and by ")))
	}
}
