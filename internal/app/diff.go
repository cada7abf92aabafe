package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/syncer"
)

// Diff returns what a sync would do, and writes nothing. A path names a folder, a
// file or "-" to read in place of Git. Every failure is among the result's Errors.
func Diff(ctx context.Context, options Options, path *string, selection Selection) Result {
	a, err := load(options)
	if err != nil {
		return failedResult(err)
	}
	result, _, err := a.plan(ctx, path, selection)
	if err := interruptOr(ctx, err); err != nil {
		return failedResult(err)
	}
	return result
}

// plan also returns the history that it went by.
func (a *app) plan(ctx context.Context, path *string, selection Selection) (Result, syncer.History, error) {
	targets := a.targets()
	source, err := a.source(ctx, path, targets, &selection, false)
	if err != nil {
		return Result{}, syncer.History{}, err
	}
	// A plan with no history is still right, and only more cautious.
	history, historyErr := a.history(ctx)
	if errors.Is(historyErr, control.ErrNoAnswer) {
		return Result{}, syncer.History{}, fmt.Errorf("%w, or name a new --state-dir to go on without its history", historyErr)
	}
	s, err := a.newSyncer(targets, syncer.Options{Source: source, History: history})
	if err != nil {
		return Result{}, syncer.History{}, err
	}
	result := s.Do(ctx, syncer.Request{Selection: selection})
	result.Warnings = append(result.Warnings, a.calendarWarnings(path, history, false)...)
	if historyErr != nil {
		result.Warnings = append(result.Warnings, "the history could not be read: "+historyErr.Error())
	}
	return result, history, nil
}

// failedResult is the result of a command that could not get as far as a plan.
func failedResult(err error) Result {
	return Result{Errors: errorLines(err), Warnings: []string{}, Changes: []Change{}, Targets: []Summary{}}
}
