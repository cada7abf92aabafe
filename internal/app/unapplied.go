package app

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/app/export"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/syncer"
)

type fieldOf struct {
	id   policy.ID
	path string
}

// unapplied has the fields that differ because a file changed, each with the evidence.
type unapplied map[fieldOf]string

// findUnapplied asks the working state, and where that cannot tell, the Git history
// of the checkout at path.
func (a *app) findUnapplied(ctx context.Context, path string, changes []Change, history syncer.History) (found unapplied, warnings []string) {
	found = unapplied{}
	for _, t := range a.targets(nil) {
		doubtful := map[policy.Ref][]policy.Field{}
		paths := []string{path}
		if source.IsFolder(path) {
			paths[0] = filepath.Join(path, t.files.Path)
		}
		for _, change := range changes {
			ref, err := change.ID.Ref()
			if err != nil || change.ID.Target() != t.Name || change.Action != policy.Update {
				continue
			}
			for _, field := range change.Fields {
				switch {
				case field.Held == "dropped":
				case field.Cause != audit.CauseDrift:
					found[fieldOf{change.ID, field.Path.String()}] = "the file changed and not the live value"
				case !wasInSync(history, change.ID, t.Platform.Kind(ref.Kind), field.Field):
					doubtful[ref] = append(doubtful[ref], field.Field)
					paths = append(paths, change.Source.File) // a link may lead out of the target's path
				}
			}
		}
		if len(doubtful) == 0 {
			continue
		}
		reader := newReader()
		err := export.EachEarlierFile(ctx, slices.Compact(paths), func(replacedBy string, content []byte) {
			for _, earlier := range t.files.Documents(reader.Decode("", content), "").Declarations {
				kind := t.Platform.Kind(earlier.Ref.Kind)
				for _, field := range doubtful[earlier.Ref] {
					key := fieldOf{earlier.Ref.In(t.Name), field.Path.String()}
					if found[key] == "" && kind.Equal(field.Path, kind.Get(earlier.Spec, field.Path), field.From) {
						found[key] = fmt.Sprintf("its live value, %s, is what Git declared before %s, which may be waiting to be applied", policy.Show(field.From), replacedBy)
					}
				}
			}
		})
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("%s: %v. Check in git diff that no commit is undone which has yet to be applied", t.Name, err))
		}
	}
	return found, warnings
}

// wasInSync reports whether the declared value is known to have been live, so that
// the difference is surely drift.
func wasInSync(history syncer.History, id policy.ID, kind *policy.Kind, field policy.Field) bool {
	synced := history.LastInSync(id)
	return synced != nil && kind.Equal(field.Path, kind.Get(synced, field.Path), field.To)
}
