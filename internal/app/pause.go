package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// PauseResult says which mark was set or cleared.
type PauseResult struct {
	ID    policy.ID `json:"id"`
	Place string    `json:"place"`
	// Covers names all that the mark applies to.
	Covers string `json:"covers"`
	// Former is the mark that was there, if any.
	Former *policy.Pause `json:"former,omitempty"`
	// Pause is nil after Resume.
	*policy.Pause
	// Caution says what else may remove a new mark on this platform, if anything.
	Caution string `json:"-"`
}

// PauseCautions returns the cautions of some results, each once.
func PauseCautions(results ...PauseResult) (cautions []string) {
	for _, result := range results {
		if result.Caution != "" && !slices.Contains(cautions, result.Caution) {
			cautions = append(cautions, result.Caution)
		}
	}
	return cautions
}

// Pause marks a live resource as paused. It needs no daemon.
func Pause(ctx context.Context, options Options, id string, until time.Time, reason string) (PauseResult, error) {
	return setPause(ctx, options, normalizeID(id), newPause(until, reason))
}

// Resume clears the mark of a pause.
func Resume(ctx context.Context, options Options, id string) (PauseResult, error) {
	return setPause(ctx, options, normalizeID(id), nil)
}

func newPause(until time.Time, reason string) *policy.Pause {
	return &policy.Pause{Until: until.UTC().Format(time.RFC3339), Reason: reason}
}

func setPause(ctx context.Context, options Options, id policy.ID, pause *policy.Pause) (PauseResult, error) {
	a, err := load(options)
	if err != nil {
		return PauseResult{}, err
	}
	_, mark, err := a.markOf(ctx, id)
	if err != nil {
		return PauseResult{}, err
	}
	return mark.set(ctx, pause)
}

// markOf checks a whole ID, and connects to its target.
func (a *app) markOf(ctx context.Context, id policy.ID) (target, PauseMark, error) {
	ref, err := id.Ref()
	if err != nil {
		return target{}, PauseMark{}, err
	}
	t, err := a.targetOf(id)
	if err != nil {
		return t, PauseMark{}, err
	}
	if err := t.Platform.CheckRef(ref); err != nil {
		return t, PauseMark{}, fmt.Errorf("%s: %w", id, err)
	}
	place, err := t.Provider.Connect(ctx)
	if err != nil {
		return t, PauseMark{}, fmt.Errorf("%s: %w", t.Name, err)
	}
	return t, PauseMark{ID: id, Place: place.Label, ref: ref, provider: t.Provider, platform: t.Platform.Name}, nil
}

// targetOf returns the target of an ID or a prefix, with a new provider.
func (a *app) targetOf(id policy.ID) (target, error) {
	targets, err := selectTargets(a.targets(), Selection{IDs: policy.Filter{id}})
	if err != nil {
		return target{}, err
	}
	return targets[0], nil
}
