package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/syncer"
)

// findWindows reads the history, the folder and the source. Each may well be empty before a
// first import.
func (im *importer) findWindows(ctx context.Context, a *app, targets []target) {
	im.history, _ = a.history(ctx) // import needs no access to the state, and Git has most of it
	defer policy.StartTask(ctx, "reading the policy files", 0).End()
	local := &source.Local{Path: im.request.Dir, Reader: newReader(), Targets: filesOf(targets)}
	if revision, err := local.Read(ctx); err == nil {
		im.known = append(im.known, revision)
	}
	repository, err := a.gitSource(targets, false)
	if err != nil {
		return
	}
	if revision, err := repository.Read(ctx); err == nil {
		im.known = append(im.known, revision)
	} else if a.Calendar != "" {
		im.warn("the source's windows are unknown, so check that no file gets the value of an open one: %v", err)
	}
}

// withoutWindows returns a live spec with the declared value in place of each that a window
// has set.
func (im *importer) withoutWindows(t target, live policy.Live) policy.Spec {
	kind, spec, id := t.Platform.Kind(live.Ref.Kind), live.Spec, live.Ref.In(t.Name)
	replace := func(path policy.Path, window string, declared any) {
		if value := kind.Get(spec, path); value != declared && value == kind.Get(live.Spec, path) {
			spec = kind.Set(spec, path, declared)
			im.warn("%s: %s is %s under window %s, so the declared %s is taken in its place",
				id, path, policy.Show(value), window, policy.Show(declared))
		}
	}
	for _, revision := range im.known {
		documents := revision.Targets[t.Name]
		if len(documents.Calendar) == 0 {
			continue
		}
		i := slices.IndexFunc(documents.Declarations, func(d *policy.Declaration) bool { return d.Ref == live.Ref || d.Ref == live.Alias })
		if i < 0 {
			continue
		}
		entries, _ := policy.NewCalendar(documents.Calendar) // each has been checked
		declared := documents.Declarations[i]
		windows := entries.Windows().Where(func(e *policy.Entry) bool { return e.Selects(t.Name, declared.Ref, kind) })
		for _, path := range kind.WindowPaths(spec) {
			if window := windowBehind(kind, declared, windows, path, kind.Get(spec, path)); window != nil {
				replace(path, window.Name(), kind.Get(declared.Spec, path))
			}
		}
	}
	// The daemon also knows the values of windows that have left Git.
	for _, left := range im.history.WindowValues(id, kind) {
		if kind.Get(spec, left.Path) == left.Value {
			replace(left.Path, left.Window, left.Declared)
		}
	}
	return spec
}

// windowBehind returns one of some windows that may have given a bound its live value, or nil.
func windowBehind(kind *policy.Kind, declared *policy.Declaration, windows policy.Calendar, path policy.Path, live any) *policy.Entry {
	now := time.Now()
	// While a commit is held, an open window goes by an earlier declared value than this one.
	if b := kind.ApplyWindows(declared, nil, windows.OpenWindows(now)).Bound(path); b != nil && (b.Value != b.Declared || !b.By.Down && b.Floor == live) {
		return b.By
	}
	// A bound that is ignored now may have got its value before that.
	declared = new(*declared)
	declared.Ignore = nil
	return kind.WindowThatSets(declared, windows.Where(func(e *policy.Entry) bool { return e.Period.HasBegun(now) }), path, live)
}

// leftByWindow says which bound of a resource that Git does not declare has the very value of a
// window over it, or is "". It may have left Git while that was open, which open says it still is.
func (im *importer) leftByWindow(t target, live policy.Live) (finding string, open bool) {
	kind, now := t.Platform.Kind(live.Ref.Kind), time.Now()
	if !slices.ContainsFunc(im.known, func(revision *syncer.Revision) bool { return len(revision.Targets[t.Name].Calendar) > 0 }) {
		return "", false
	}
	for _, revision := range im.known {
		if slices.ContainsFunc(revision.Targets[t.Name].Declarations, func(d *policy.Declaration) bool { return d.Ref == live.Ref || d.Ref == live.Alias }) {
			return "", false
		}
	}
	for _, revision := range im.known {
		entries, _ := policy.NewCalendar(revision.Targets[t.Name].Calendar) // each has been checked
		for _, window := range entries.Windows().Where(func(e *policy.Entry) bool { return e.Period.HasBegun(now) && e.Selects(t.Name, live.Ref, kind) }) {
			for _, r := range kind.WindowRanges(live.Spec) {
				for i, amount := range []*policy.Amount{window.Min, window.Max} {
					if path := []policy.Path{r.Min, r.Max}[i]; amount != nil && !amount.Share && kind.Get(live.Spec, path) == amount.Value && !open {
						finding, open = fmt.Sprintf("its %s is %s, which may be left from %s", path, policy.Show(amount.Value), window), window.InForce(now)
					}
				}
			}
		}
	}
	return finding, open
}
