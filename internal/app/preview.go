package app

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

// PreviewRequest asks for the plan of a pull request.
type PreviewRequest struct {
	// Dir is a folder of a checkout, and Base names the commit that it will be merged into.
	Dir, Base string
	Selection Selection
	Offline   bool
}

// PreviewMerge returns what the daemon will do after a merge, and writes nothing. It uses no
// state folder. Every failure is among the result's Errors.
func PreviewMerge(ctx context.Context, options Options, request PreviewRequest) Preview {
	a, err := load(options)
	var preview Preview
	if err == nil {
		preview, err = a.preview(ctx, request)
	}
	if err := interruptOr(ctx, err); err != nil {
		preview = syncer.NewPreview()
		preview.Result = failedResult(err)
	}
	return preview
}

func (a *app) preview(ctx context.Context, request PreviewRequest) (Preview, error) {
	if err := a.checkReplacesSource(request.Dir); err != nil {
		return Preview{}, err
	}
	targets := a.targets()
	pr, err := source.OpenPullRequest(ctx, request.Dir, request.Base, newReader(), filesOf(targets))
	if err != nil {
		return Preview{}, err
	}
	warnings, err := a.useRulesOfBase(ctx, pr)
	if err != nil {
		return Preview{}, err
	}
	s, err := a.newSyncer(targets, syncer.Options{Source: pr})
	if err != nil {
		return Preview{}, err
	}
	preview := s.Preview(ctx, syncer.PreviewRequest{Selection: request.Selection, Past: pr.Past, Offline: request.Offline})
	preview.Warnings = slices.Insert(preview.Warnings, 0, append(warnings, pr.Warnings...)...)
	for _, document := range pr.Unmanaged {
		preview.Unmanaged = append(preview.Unmanaged, document.String())
	}
	return preview, nil
}

// useRulesOfBase keeps a pull request that edits the settings from loosening the rule that
// it breaks. The daemon goes by the settings that it has.
func (a *app) useRulesOfBase(ctx context.Context, pr *source.PullRequest) (warnings []string, err error) {
	if a.File == "" {
		return nil, nil
	}
	before, inCheckout, err := pr.AtBase(ctx, a.File)
	if err != nil || !inCheckout || before == nil {
		return nil, err
	}
	if now, err := manifest.ReadFile(a.File); err != nil || bytes.Equal(now, before) {
		return nil, err
	}
	rules, readable := config.RulesIn(before)
	if !readable {
		return []string{fmt.Sprintf("%s differs from the base's, whose rules cannot be read; the daemon keeps its own settings until it is given these", a.File)}, nil
	}
	a.Rules = rules
	return []string{fmt.Sprintf("%s differs from the base's. This plan uses the base's rules, as the daemon does, and the new file for all other settings", a.File)}, nil
}
