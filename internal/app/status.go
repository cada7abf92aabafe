package app

import (
	"context"
	"fmt"

	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/syncer"
)

// ReadStatus asks the daemon. Where none listens, it reads Git and the targets itself.
func ReadStatus(ctx context.Context, options Options, selection Selection) (Status, error) {
	a, err := load(options)
	if err != nil {
		return Status{}, err
	}
	if daemon, err := control.Dial(ctx, a.StateDir); err != nil {
		return Status{}, err
	} else if daemon != nil {
		return daemon.Status(ctx, selection)
	}
	targets := a.targets(nil)
	source, err := a.gitSource(targets, false)
	if err != nil {
		return Status{}, fmt.Errorf("no daemon listens in %s, and %w", a.StateDir, err)
	}
	history, err := a.history(ctx)
	if err != nil {
		return Status{}, err
	}
	s, err := a.newSyncer(targets, syncer.Options{Source: source, History: history})
	if err != nil {
		return Status{}, err
	}
	return s.Status(ctx, selection)
}

// Assess says whether anything is unknown or failing, and whether anything differs.
func Assess(status Status) (incomplete, differs bool) {
	incomplete = status.AuditError != "" || status.Source.Error != "" || status.Source.Revision == ""
	for _, t := range status.Targets {
		incomplete = incomplete || !t.Reachable || t.Rejected != nil || t.Revision == "" || t.Counts[syncer.Unknown]+t.Counts[syncer.Failing] > 0
		differs = differs || len(t.Resources) > 0
	}
	return incomplete, differs
}
