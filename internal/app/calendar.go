package app

import (
	"cmp"
	"context"
	"time"

	"github.com/scalesync/scalesync/syncer"
)

// ReadAgenda lists the windows and freezes in Git, or at a path, and contacts no target.
// Every failure is among the result's Errors.
func ReadAgenda(ctx context.Context, options Options, path *string, selection Selection, horizon time.Duration) Agenda {
	a, err := load(options)
	var agenda Agenda
	if err == nil {
		agenda, err = a.agenda(ctx, path, selection, horizon)
	}
	if err != nil {
		agenda = syncer.NewAgenda(cmp.Or(options.At, time.Now()))
		agenda.Errors = errorLines(err)
	}
	return agenda
}

func (a *app) agenda(ctx context.Context, path *string, selection Selection, horizon time.Duration) (Agenda, error) {
	targets := a.targets()
	source, err := a.source(ctx, path, targets, &selection, false)
	if err != nil {
		return Agenda{}, err
	}
	history, historyErr := a.history(ctx)
	s, err := a.newSyncer(targets, syncer.Options{Source: source, History: history})
	if err != nil {
		return Agenda{}, err
	}
	agenda := s.Agenda(ctx, selection, horizon)
	if historyErr != nil {
		agenda.Warnings = append(agenda.Warnings, "the history could not be read, so a window that waits for a freeze is not shown as held: "+historyErr.Error())
	} else if len(history.Targets) == 0 && agenda.HasWindowInFreeze() {
		agenda.Notes = append(agenda.Notes, "with no daemon's history here, it is not known whether a window was committed during the freeze, and so is held; run scalesync status on the daemon's host to see")
	}
	return agenda, nil
}
