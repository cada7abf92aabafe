package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/syncer"
)

// AwaitRequest asks whether a commit is live.
type AwaitRequest struct {
	Selection Selection
	// Revision names the commit. With none, any will do.
	Revision string
	// Wait is how long to go on asking. Progress, if set, hears each answer but the last.
	Wait     time.Duration
	Progress func(Awaited)
}

// AwaitedStatus is the last status that was read, with what it says of the commit.
type AwaitedStatus struct {
	Status
	Awaited Awaited `json:"awaited"`
}

// How often to ask. A daemon answers from memory; without one, each answer reads every target.
const (
	daemonPoll   = 250 * time.Millisecond
	shortestPoll = time.Second
	longestPoll  = 30 * time.Second
)

// AwaitStatus reads the status until the commit is live or refused, or the time is up.
func AwaitStatus(ctx context.Context, options Options, request AwaitRequest) (AwaitedStatus, error) {
	started := time.Now()
	a, err := load(options)
	if err != nil {
		return AwaitedStatus{}, err
	}
	w := &waiter{app: a, selection: request.Selection}
	if w.commit, err = a.commitNamed(ctx, request.Revision); err != nil {
		return AwaitedStatus{}, err
	}
	// An error at first is most likely the caller's. A later one may pass.
	last, err := w.check(ctx)
	if err != nil {
		return AwaitedStatus{}, err
	}
	deadline := started.Add(request.Wait)
	for !last.Awaited.Live && !last.Awaited.Refused && time.Now().Before(deadline) {
		if request.Progress != nil {
			request.Progress(last.Awaited)
		}
		pause := daemonPoll
		if !w.sawDaemon {
			pause = min(max(time.Since(started)/10, shortestPoll), longestPoll)
		}
		if !policy.Sleep(ctx, min(pause, time.Until(deadline))) {
			return AwaitedStatus{}, errors.New("the wait was interrupted")
		}
		switch next, err := w.check(ctx); {
		case errors.Is(err, errSelection):
			return AwaitedStatus{}, err
		case err != nil:
			last.Awaited.Outstanding = []string{err.Error()}
		default:
			last = next
		}
	}
	return last, nil
}

// commitNamed resolves a name in the current checkout, or else at the source.
func (a *app) commitNamed(ctx context.Context, name string) (string, error) {
	if name == "" || git.IsCommitID(name) {
		return name, nil
	}
	if commit, err := git.OpenCheckout(".").Resolve(ctx, name); err == nil || errors.Is(err, git.ErrOtherOwner) {
		return commit, err
	}
	settings := *a.Settings
	settings.Source.Ref = name
	remote, err := (&app{Settings: &settings}).gitSource(nil, false)
	var commit string
	if err == nil {
		commit, err = remote.Repository.Fetch(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("--revision %q is not a commit, branch or tag in this checkout or in the Git source: %w", name, err)
	}
	return commit, nil
}

// statusSource is a daemon, or a syncer of our own.
type statusSource interface {
	Status(ctx context.Context, selection Selection) (Status, error)
	Contains(ctx context.Context, revision, commit string) (bool, error)
}

type waiter struct {
	*app
	selection Selection
	commit    string
	sawDaemon bool
	git       *source.Git
}

var errSelection = errors.New("the commit is in force, but --id selects nothing in it")

func (w *waiter) check(ctx context.Context) (AwaitedStatus, error) {
	from, err := w.statusSource(ctx)
	if err != nil {
		return AwaitedStatus{}, err
	}
	status, selectionErr := from.Status(ctx, w.selection)
	if selectionErr != nil {
		// What a prefix names may first be declared by the commit.
		if status, err = from.Status(ctx, wholeTargets(w.selection)); err != nil || w.commit == "" || len(w.selection.IDs) == 0 {
			return AwaitedStatus{}, selectionErr
		}
	}
	awaited, err := awaitedIn(status, w.commit, func(revision string) (bool, error) {
		if revision == "" || w.commit == "" {
			return revision != "", nil
		}
		return from.Contains(ctx, revision, w.commit)
	})
	if err == nil && selectionErr != nil && awaited.inForce {
		// The commit may have come into force between the two answers.
		if _, err := from.Status(ctx, w.selection); err != nil {
			return AwaitedStatus{}, fmt.Errorf("%w: %w", errSelection, err)
		}
		return w.check(ctx)
	}
	return AwaitedStatus{status, awaited}, err
}

// wholeTargets widens a selection to all of the targets that it reaches.
func wholeTargets(selection Selection) Selection {
	whole := Selection{Targets: selection.Targets}
	if len(whole.Targets) == 0 {
		for _, id := range selection.IDs {
			whole.Targets = append(whole.Targets, id.Target())
		}
	}
	return whole
}

// statusSource keeps to a daemon once it has seen one, which may only be restarting.
func (w *waiter) statusSource(ctx context.Context) (statusSource, error) {
	switch daemon, err := control.Dial(ctx, w.StateDir); {
	case err != nil:
		return nil, err
	case daemon != nil:
		w.sawDaemon = true
		return daemon, w.checkAgreement(ctx, daemon, false)
	case w.sawDaemon:
		return nil, errors.New("the daemon has stopped")
	}
	targets := w.targets()
	if w.git == nil {
		var err error
		if w.git, err = w.gitSource(targets, false); err != nil {
			return nil, w.explainNoDaemon(err)
		}
	}
	history, err := w.history(ctx)
	if err != nil {
		return nil, err
	}
	s, err := w.newSyncer(targets, syncer.Options{Source: w.git, History: history})
	if err != nil || len(history.Targets) > 0 || w.commit == "" {
		return s, err
	}
	// Without a past, a deletion that is still due would go unseen.
	switch past, found, err := w.git.PastOf(ctx, w.commit); {
	case err != nil:
		return nil, err
	case found:
		return s, s.AssumePast(ctx, past, w.selection)
	}
	return s, nil
}
