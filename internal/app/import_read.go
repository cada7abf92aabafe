package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// read returns the selected resources that exist, and reports what could not be read.
func (im *importer) read(ctx context.Context, t target) ([]policy.Ref, error) {
	only := im.request.Selection.IDs
	var interest policy.Interest
	for _, kind := range t.Platform.Kinds {
		prefix := policy.ID(t.Name + "/" + kind.Name)
		selected := only.Selects(prefix) || slices.ContainsFunc(only, func(id policy.ID) bool { return id.Under(prefix) })
		if selected && (im.request.Workloads || !kind.Restarts) && t.serves(kind) {
			interest.Kinds = append(interest.Kinds, kind.Name)
		}
	}
	login := policy.HideProgress(ctx)
	_, err := t.Provider.Connect(ctx)
	login.End()
	if err != nil || len(interest.Kinds) == 0 {
		return nil, err
	}
	defer policy.StartTask(ctx, t.Name+": reading", 0).End()
	loadErr := t.Provider.Load(ctx, interest)
	var refs []policy.Ref
	for _, kind := range interest.Kinds {
		refs = append(refs, t.Provider.List(kind)...)
	}
	slices.SortFunc(refs, policy.Ref.Compare)
	refs = slices.DeleteFunc(refs, func(ref policy.Ref) bool {
		live, _ := t.Provider.Get(ref) // its error is reported when it is imported
		// An object with two names is taken by its first, unless only the other is asked for.
		return !only.Selects(ref.In(t.Name)) || live.Secondary && only.Selects(live.Alias.In(t.Name))
	})
	if loadErr != nil && (ctx.Err() != nil || !im.reportUnread(t, len(refs) > 0)) {
		return nil, loadErr
	}
	return refs, nil
}

// reportUnread reports the parts of a target that could not be read, and returns false if
// that leaves nothing to import safely. found says whether the others have anything.
func (im *importer) reportUnread(t target, found bool) bool {
	failed := slices.DeleteFunc(t.Provider.Parts(), func(part policy.Part) bool { return part.Err == nil })
	if len(failed) > 0 && failed[0].Kind == "" {
		return im.reportServices(t, failed, found)
	}
	if len(failed) == 0 || slices.ContainsFunc(failed, func(part policy.Part) bool { return !t.Platform.Kind(part.Kind).Optional }) {
		return false
	}
	for _, part := range slices.CompactFunc(failed, func(a, b policy.Part) bool { return a.Kind == b.Kind }) {
		message := fmt.Sprintf("%s: %v", t.Name, part.Err)
		switch asked, missing := t.Platform.Kind(part.Kind).OptIn, errors.Is(part.Err, policy.ErrNotInstalled); {
		case asked && !missing:
			im.result.Errors = append(im.result.Errors, message)
		case asked || !missing:
			im.result.Warnings = append(im.result.Warnings, message)
		}
	}
	return true
}

// reportServices lists a cloud's services that failed, in one line for each cause. Few teams
// use them all, so that is only a warning, unless it leaves out what was surely meant.
func (im *importer) reportServices(t target, failed []policy.Part, found bool) bool {
	if len(failed) == len(t.Provider.Parts()) {
		return false
	}
	for _, failure := range groupByCause(failed) {
		denied := errors.Is(failure.Err, policy.ErrForbidden)
		why := "could not be read"
		if denied {
			why = "cannot be read with these permissions"
		}
		message := fmt.Sprintf("%s: %s %s, so nothing of it is imported: %v", t.Name, joinServices(failure.names), why, failure.Err)
		asked := slices.ContainsFunc(im.request.Selection.IDs, func(id policy.ID) bool {
			return id.Target() == t.Name && namesKind(id)
		})
		if asked && !found || !failure.Optional && (!denied || !found) {
			im.result.Errors = append(im.result.Errors, message)
		} else {
			im.result.Warnings = append(im.result.Warnings, message)
		}
	}
	return true
}
