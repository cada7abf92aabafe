package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
)

// SyncRequest asks for the plan to be written once.
type SyncRequest struct {
	// Path, if set, names a folder, a file or "-" to read in place of Git.
	Path      *string
	Selection Selection
	Force     bool
	// Confirm, if set, is shown the plan first. Only what it was shown is written.
	Confirm func(ctx context.Context, plan Result) bool
}

var errDeclined = errors.New("nothing was written")

// Sync writes the plan once, through the daemon where one listens. Every failure
// is among the result's Errors. If Confirm declines, nothing is written.
func Sync(ctx context.Context, options Options, request SyncRequest) (result Result, declined bool) {
	a, err := load(options)
	if err == nil {
		result, err = a.sync(ctx, request)
	}
	switch {
	case errors.Is(err, errDeclined):
		return result, true
	case err != nil:
		return failedResult(err), false
	}
	return result, false
}

func (a *app) sync(ctx context.Context, request SyncRequest) (Result, error) {
	switch daemon, err := control.Dial(ctx, a.StateDir); {
	case err != nil:
		return Result{}, err
	case daemon != nil && request.Path != nil:
		return Result{}, fmt.Errorf("a daemon serves %s and syncs only from its own Git source, so it cannot take %q; commit and push the change, then run sync with no path", a.StateDir, *request.Path)
	case daemon != nil:
		if err := a.checkAgreement(ctx, daemon, true); err != nil {
			return Result{}, err
		}
		return confirmAndWrite(ctx, request, daemon.Do)
	}

	targets := a.targets()
	source, err := a.source(ctx, request.Path, targets, &request.Selection, true)
	if err != nil {
		return Result{}, err
	}
	opening := policy.StartTask(ctx, "opening the audit log", 0)
	store, err := a.openStore()
	opening.End()
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = store.Close() }() // records are on disk before each write; the rest can be read again
	history, err := syncer.ReadHistory(store)
	if err != nil {
		return Result{}, err
	}
	s, err := a.newSyncer(targets, syncer.Options{Source: source, Store: store, History: history})
	if err != nil {
		return Result{}, err
	}
	warnings := a.calendarWarnings(request.Path, history, true)
	return confirmAndWrite(ctx, request, func(ctx context.Context, request syncer.Request) (Result, error) {
		request.Caller = control.UserName(os.Getuid())
		result := s.Do(ctx, request)
		result.Warnings = append(result.Warnings, warnings...)
		return result, nil
	})
}

// confirmAndWrite calls do, which runs here or in the daemon, to plan and then to write.
func confirmAndWrite(ctx context.Context, asked SyncRequest, do func(context.Context, syncer.Request) (Result, error)) (Result, error) {
	request := syncer.Request{Selection: asked.Selection, Force: asked.Force}
	if asked.Confirm != nil {
		plan, err := do(ctx, request)
		if ctx.Err() != nil {
			return Result{}, errors.New("the sync was interrupted, and has written nothing")
		} else if err != nil || len(plan.Targets) == 0 {
			return plan, err
		}
		if slices.ContainsFunc(plan.Changes, func(c Change) bool { return c.Writes() }) && !asked.Confirm(ctx, plan) {
			return plan, errDeclined
		}
		request.Approved = plan.Changes
	}
	request.Write = true
	result, err := do(ctx, request)
	if err != nil && ctx.Err() != nil {
		err = errors.New("the sync was interrupted, and may have written some of its changes; scalesync audit log --since 10m lists them")
	} else if len(result.Errors) > 0 && ctx.Err() != nil {
		result.Errors = append(notFromInterrupt(ctx, result.Errors), "the sync was interrupted, so only what is shown as applied is sure to be written; run it again for the rest")
	} else if errors.Is(err, control.ErrNoAnswer) {
		err = fmt.Errorf("%w. The sync is called off; if it had begun, scalesync audit log --event write lists what it wrote", err)
	}
	return result, err
}
