package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/fleet"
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
		if err := a.checkAgreement(ctx, daemon, false); err != nil {
			return Status{}, err
		}
		return daemon.Status(ctx, selection)
	}
	targets := a.targets()
	source, err := a.gitSource(targets, false)
	if err != nil {
		return Status{}, a.explainNoDaemon(err)
	}
	history, err := a.history(ctx)
	if err != nil {
		return Status{}, err
	}
	s, err := a.newSyncer(targets, syncer.Options{Source: source, History: history})
	if err != nil {
		return Status{}, err
	}
	status, err := s.Status(ctx, selection)
	if err != nil {
		return Status{}, err
	}
	if err := a.verifyFile(ctx); isDamage(err) {
		status.AuditDamage = err.Error()
	} else if err != nil {
		return Status{}, err
	}
	return status, nil
}

// explainNoDaemon words the error of a status that has no daemon to ask and cannot read Git.
func (a *app) explainNoDaemon(err error) error {
	if errors.Is(err, errNoSource) {
		return fmt.Errorf("no daemon listens in %s, and no Git source is set. Run this on the daemon's host with its --config or --state-dir, or give --source-url", a.StateDir)
	}
	return fmt.Errorf("no daemon listens in %s, and %w", a.StateDir, err)
}

// Assess returns a sentence for each reason why something is unknown or failing,
// and whether anything differs.
func Assess(status Status) (problems []string, differs bool) {
	if status.AuditError != "" {
		problems = append(problems, "The audit log cannot be written, so all writes have stopped.")
	}
	if status.AuditDamage != "" {
		problems = append(problems, "The audit log is damaged; "+recoveryHint+".")
	}
	switch {
	case status.Source.Error != "":
		problems = append(problems, "Git's latest commit is unknown or could not be accepted.")
	case status.Source.Revision == "":
		problems = append(problems, "Git has not been read yet.")
	}
	for _, t := range status.Targets {
		problems, differs = append(problems, problemsOf(t)...), differs || len(t.Resources) > 0
	}
	return problems, differs
}

func problemsOf(t TargetStatus) (problems []string) {
	add := func(format string, args ...any) { problems = append(problems, t.Name+fmt.Sprintf(format, args...)) }
	switch {
	case t.Rejected != nil:
		fallback := "It has no earlier commit to fall back on."
		if t.Revision != "" {
			fallback = fmt.Sprintf("It still uses %s.", ShortRevision(t.Revision))
		}
		add(" refused commit %s: %s. %s", ShortRevision(t.Rejected.Revision), Count(len(t.Rejected.Faults), "error"), fallback)
	case t.Revision == "":
		add(" has accepted no commit yet.")
	}
	switch unknown := t.Counts[syncer.Unknown]; {
	case unknown > 0:
		add(" has %s that cannot be read.", Count(unknown, "resource"))
	case !t.Reachable:
		add(" cannot be read in full.")
	}
	if failing := t.Counts[syncer.Failing]; failing > 0 {
		add(" has %s that cannot be brought in sync.", Count(failing, "resource"))
	}
	return problems
}

// DescribeUnhealthy returns a line that counts the unhealthy declared resources, or "".
func DescribeUnhealthy(status Status) string {
	var all []syncer.Unhealthy
	for _, t := range status.Targets {
		all = append(all, t.Unhealthy...)
	}
	if len(all) == 0 {
		return ""
	}
	return fmt.Sprintf("Unhealthy: %s (%s). scalesync get --unhealthy says why.",
		Count(len(all), "declared resource"), fleet.DescribeReasons(all))
}

// DescribeUncounted returns a line that counts the declared resources of unknown health, or "".
func DescribeUncounted(status Status) string {
	uncounted := 0
	for _, t := range status.Targets {
		uncounted += t.Uncounted
	}
	if uncounted == 0 {
		return ""
	}
	return fmt.Sprintf("Health not yet known: %s (not counted yet). scalesync get checks them now.", Count(uncounted, "declared resource"))
}
