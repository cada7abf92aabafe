package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/app/export"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/syncer"
)

// ImportRequest says what to import, and where to.
type ImportRequest struct {
	// Dir stands for the repository's root.
	Dir       string
	Selection Selection
	// Workloads adds the kinds whose writes restart something.
	Workloads bool
	// Overwrite replaces the files of an earlier import.
	Overwrite bool
}

// ImportResult says what became of each resource.
type ImportResult struct {
	Written []ImportEntry `json:"written"`
	// Unchanged were declared already. Kept are files in the way, with other content.
	Unchanged []ImportEntry `json:"unchanged"`
	Kept      []ImportEntry `json:"kept"`
	Skipped   []ImportEntry `json:"skipped"`
	Errors    []string      `json:"errors"`
	Warnings  []string      `json:"warnings"`
}

// ImportEntry is a resource with its file, or with the reason why it has none.
type ImportEntry struct {
	ID     policy.ID `json:"id"`
	File   string    `json:"file,omitempty"`
	Reason string    `json:"reason,omitempty"`
}

// importer is one run of Import.
type importer struct {
	request ImportRequest
	result  ImportResult
	// known has what the folder and the source declare, for their windows.
	known       []*syncer.Revision
	history     syncer.History
	differences []difference
	// allFiles is what each target of the settings reads, selected or not.
	allFiles []source.Target
	// folders has, by target, where its new files go.
	folders map[string]string
}

// Import writes live state as policy files. Every failure is among the result's Errors.
func Import(ctx context.Context, options Options, request ImportRequest) ImportResult {
	im := &importer{request: request, result: ImportResult{
		Written: []ImportEntry{}, Unchanged: []ImportEntry{}, Kept: []ImportEntry{}, Skipped: []ImportEntry{},
		Errors: []string{}, Warnings: []string{},
	}}
	a, err := load(options)
	var all, targets []target
	if err == nil {
		all = a.targets()
		targets, err = importTargets(all, request)
	}
	if err != nil {
		im.result.Errors = errorLines(err)
		return im.result
	}
	im.allFiles, im.folders = filesOf(all), map[string]string{}
	for _, t := range targets {
		im.folders[t.Name] = t.files.FolderForNew(request.Dir, im.allFiles)
	}
	im.findWindows(ctx, a, targets)
	for _, t := range targets {
		if err := im.target(ctx, t); err != nil {
			im.result.Errors = append(im.result.Errors, fmt.Sprintf("%s: %v", t.Name, err))
		}
	}
	im.adviseOnDifferences(ctx)
	return im.result
}

func (im *importer) warn(format string, args ...any) {
	im.result.Warnings = append(im.result.Warnings, fmt.Sprintf(format, args...))
}

// importTargets returns the selected targets, unless it is unclear what to read or where its files go.
func importTargets(all []target, request ImportRequest) ([]target, error) {
	if request.Dir == "-" {
		return nil, errors.New("import writes files, so it needs a folder and not standard output")
	}
	targets, err := selectTargets(all, request.Selection)
	if err != nil {
		return nil, err
	}
	if !request.Selection.Narrows() && targets[0].Implicit {
		var choices []string
		for _, t := range targets {
			choices = append(choices, "--target "+t.Name)
		}
		several := "several"
		if len(choices) == 2 {
			several = "both"
		}
		return nil, fmt.Errorf("with no settings file, say what to read: %s, or %s", strings.Join(choices, ", "), several)
	}
	for _, t := range targets {
		for _, other := range targets {
			folder := t.files.FolderForNew(request.Dir, filesOf(targets))
			if other.Name != t.Name && other.Platform == t.Platform && folder != "" && other.files.Covers(folder) {
				return nil, fmt.Errorf("target %s would read the files of %s too; give each its own path, or import one with --target", other.Name, t.Name)
			}
		}
	}
	return targets, nil
}

// declaredIn returns what the folder declares for a target.
func (im *importer) declaredIn(ctx context.Context, t target) (map[policy.Ref]*policy.Declaration, error) {
	declared := map[policy.Ref]*policy.Declaration{}
	if !source.IsFolder(filepath.Join(im.request.Dir, t.files.Path)) {
		return declared, nil
	}
	files := t.files
	if folder := im.folders[t.Name]; files.Paths != nil && !source.IsFolder(filepath.Join(im.request.Dir, folder)) {
		files.Paths = slices.DeleteFunc(slices.Clone(files.Paths), func(glob string) bool { return glob == folder })
	}
	set, err := files.ReadPath(newReader().Until(ctx), im.request.Dir)
	if err != nil {
		return nil, err
	}
	set = set.With(t.files.ExtraKinds)
	// A faulty file may declare anything, and a second declaration would be an error.
	if i := slices.IndexFunc(set.Problems, func(p policy.Problem) bool { return !p.Warning }); i >= 0 {
		return nil, fmt.Errorf("first fix the files that are already there: %s", set.Problems[i])
	}
	for _, declaration := range t.files.Documents(set, "").Declarations {
		declared[declaration.Ref] = declaration
	}
	return declared, nil
}

func (im *importer) target(ctx context.Context, t target) error {
	declared, err := im.declaredIn(ctx, t)
	if err != nil {
		return err
	}
	refs, err := im.read(ctx, t)
	if err != nil {
		return err
	}
	if len(refs) == 0 && len(im.request.Selection.IDs) == 0 {
		im.warn("%s: found nothing to import%s", t.Name, im.optInAdvice(t, policy.ID(t.Name)))
	}
	for _, prefix := range im.request.Selection.IDs {
		under := func(ref policy.Ref) bool { return ref.In(t.Name).Under(prefix) }
		if prefix.Target() == t.Name && !slices.ContainsFunc(refs, under) {
			im.warn("found nothing to import under %s%s", prefix, im.optInAdvice(t, prefix))
		}
	}
	var written []policy.Ref
	task := policy.StartTask(ctx, t.Name+": importing", len(refs))
	defer task.End()
	for _, ref := range refs {
		if wrote, err := im.resource(t, ref, declared); err != nil {
			return err
		} else if wrote {
			written = append(written, ref)
		}
		task.Add(1)
	}
	if declared, err = im.declaredIn(ctx, t); err != nil {
		return err
	}
	if i := slices.IndexFunc(written, func(ref policy.Ref) bool { return declared[ref] == nil }); i >= 0 {
		return fmt.Errorf("the target does not read the new file of %s; add it to its folder's kustomization, or check exclude", written[i])
	}
	im.warnOfAlarmsLeft(t, written, declared)
	return nil
}

// resource imports one resource, unless the folder has it already.
func (im *importer) resource(t target, ref policy.Ref, inFolder map[policy.Ref]*policy.Declaration) (wrote bool, err error) {
	live, err := t.Provider.Get(ref)
	if errors.Is(err, policy.ErrForbidden) {
		im.result.Skipped = append(im.result.Skipped, ImportEntry{ID: ref.In(t.Name), Reason: err.Error()})
		return false, nil
	} else if err != nil {
		im.result.Errors = append(im.result.Errors, fmt.Sprintf("%s: %v", ref.In(t.Name), err))
		return false, nil
	}
	live.Spec = im.withoutWindows(t, live)
	declared := cmp.Or(inFolder[ref], inFolder[live.Alias])
	folder := im.folders[t.Name]
	entry := ImportEntry{ID: ref.In(t.Name), File: filepath.Join(im.request.Dir, path.Join(folder, export.FileOf(ref)))}
	if declared != nil {
		same := live.Spec != nil && export.Matches(t.Platform, declared, live, time.Now()) == nil
		if file := declared.Position.File; same || file != entry.File {
			im.result.Unchanged = append(im.result.Unchanged, ImportEntry{ID: entry.ID, File: file})
			if !same {
				im.noteDifference(t, declared, live)
			}
			return false, nil
		}
	}
	if folder == "" {
		return false, fmt.Errorf("%s needs a new file, and the target's paths have no plain folder of its own for that; add one, such as scaling/%s, and import again", entry.ID, t.Name)
	}
	if finding, open := im.leftByWindow(t, live); open {
		im.result.Skipped = append(im.result.Skipped, ImportEntry{ID: entry.ID, Reason: finding + "; set its usual value, or import it once the window has closed"})
		return false, nil
	} else if finding != "" {
		im.warn("%s: %s; check its file", entry.ID, finding)
	}
	content, err := export.Render(t.Platform, live, time.Now())
	if err != nil {
		im.result.Skipped = append(im.result.Skipped, ImportEntry{ID: entry.ID, Reason: err.Error()})
		return false, nil
	}
	for _, warning := range append(slices.Clip(live.Warnings), live.Unused) {
		if warning != "" {
			im.warn("%s: %s", entry.ID, warning)
		}
	}
	_, document := t.Platform.Export(live)
	if ignored := policy.Dig[string](document, "metadata", "annotations", policy.IgnoreKey); ignored != "" {
		im.warn("%s: its file leaves %s as it is live, by the annotation %s", entry.ID, ignored, policy.IgnoreKey)
	}
	return im.write(entry, content)
}

func (im *importer) write(entry ImportEntry, content []byte) (wrote bool, err error) {
	if _, err := os.Lstat(entry.File); err == nil && !im.request.Overwrite {
		im.result.Kept = append(im.result.Kept, entry)
		return false, nil
	}
	if err := writeBelow(im.request.Dir, entry.File, content); err != nil {
		return false, err
	}
	im.result.Written = append(im.result.Written, entry)
	return true, nil
}

// writeBelow follows no link out of dir. The files are for a repository, so all
// may read them.
func writeBelow(dir, file string, content []byte) error {
	name, err := filepath.Rel(dir, file)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return cmp.Or(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, content, 0o644), root.Close())
}
