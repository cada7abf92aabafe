package app

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

type fieldKey struct {
	id   policy.ID
	path string
}

// unapplied has the fields that differ because a file changed, each with the evidence.
type unapplied map[fieldKey]string

// findUnapplied asks the working state, and where that cannot tell, the Git history
// of the checkout at path.
func findUnapplied(ctx context.Context, path string, targets []source.Target, changes []Change, history syncer.History) (found unapplied, warnings []string) {
	found = unapplied{}
	for _, t := range targets {
		plain, rendered := newHistorySearch(t, found), newHistorySearch(t, found)
		for _, change := range changes {
			ref, err := change.ID.Ref()
			if err != nil || change.ID.Target() != t.Name || change.Action != policy.Update {
				continue
			}
			s := plain
			if change.Source.Line == 0 {
				s = rendered
			}
			for _, field := range change.Fields {
				switch {
				case field.Held == syncer.ServerAltered:
				case field.Cause != audit.CauseDrift:
					found[fieldKey{change.ID, field.Path.String()}] = "the file changed and not the live value"
				case !wasInSync(history, change.ID, t.Platform.Kind(ref.Kind), field.Field):
					s.fields[ref], s.files[change.Source.File] = append(s.fields[ref], field.Field), true
				}
			}
		}
		if err := cmp.Or(plain.searchFiles(ctx, path), rendered.searchRenders(ctx, path)); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s: %v. Check in git diff that this undoes no commit that is still waiting", t.Name, err))
		}
	}
	return found, warnings
}

// historySearch has the fields of one target that only Git's history can tell from drift, and the
// files that declare them. It adds to found.
type historySearch struct {
	target source.Target
	fields map[policy.Ref][]policy.Field
	files  map[string]bool
	found  unapplied
}

func newHistorySearch(target source.Target, found unapplied) historySearch {
	return historySearch{target: target, fields: map[policy.Ref][]policy.Field{}, files: map[string]bool{}, found: found}
}

func (s historySearch) searchFiles(ctx context.Context, path string) error {
	if len(s.fields) == 0 {
		return nil
	}
	if source.IsFolder(path) {
		path = filepath.Join(path, s.target.Path)
	}
	reader := newReader().Substituting(s.target.Substitute)
	// A link may lead out of the target's path.
	return source.EachEarlierFile(ctx, slices.AppendSeq([]string{path}, maps.Keys(s.files)), func(replacedBy string, content []byte) {
		s.compare(replacedBy, reader.Decode("", content))
	})
}

// searchRenders reads the whole target as it was before each commit to the folders that its
// kustomizations draw on. One file alone says nothing: an overlay may have overridden it.
func (s historySearch) searchRenders(ctx context.Context, path string) error {
	if len(s.fields) == 0 {
		return nil
	}
	tree, err := source.WorkTreeOf(path)
	if err != nil {
		return err
	}
	target, paths := s.target, []string{}
	if !source.IsFolder(path) {
		target.Path, target.Paths, target.Exclude = filepath.Base(path), nil, nil
	} else if target.Path != "." {
		paths = append(paths, filepath.Join(path, target.Path))
	}
	for kustomization := range s.files {
		for _, file := range manifest.FilesOf(os.DirFS(tree.Top), tree.File(kustomization)) {
			file = filepath.Join(tree.Top, file)
			paths = append(paths, filepath.Dir(file), file) // the file may be a link
		}
	}
	reader := newReader().Until(ctx)
	return source.EachEarlierTree(ctx, slices.Compact(paths), func(replacedBy string, files fs.FS) error {
		defer reader.Sweep()
		set, err := target.ReadFrom(reader, files, tree.Inside)
		s.compare(replacedBy, set)
		return err
	})
}

// compare notes the fields whose live values an earlier set declares.
func (s historySearch) compare(replacedBy string, set manifest.Set) {
	for _, earlier := range s.target.Documents(set, "").Declarations {
		kind := s.target.Platform.Kind(earlier.Ref.Kind)
		for _, field := range s.fields[earlier.Ref] {
			key := fieldKey{earlier.Ref.In(s.target.Name), field.Path.String()}
			if s.found[key] == "" && kind.Equal(field.Path, kind.Get(earlier.Spec, field.Path), field.From) {
				s.found[key] = fmt.Sprintf("its live value, %s, is what Git declared before %s, which may be waiting to be applied", policy.Show(field.From), replacedBy)
			}
		}
	}
}

// wasInSync reports whether the declared value is known to have been live, so that
// the difference is surely drift.
func wasInSync(history syncer.History, id policy.ID, kind *policy.Kind, field policy.Field) bool {
	synced := history.LastInSync(id)
	return synced != nil && kind.Equal(field.Path, kind.Get(synced, field.Path), field.To)
}
