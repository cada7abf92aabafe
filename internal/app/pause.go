package app

import (
	"context"
	"fmt"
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
}

// Pause marks a live resource as paused. It needs no daemon.
func Pause(ctx context.Context, options Options, id string, until time.Time, reason string) (PauseResult, error) {
	return setPause(ctx, options, typedID(id), &policy.Pause{Until: until.UTC().Format(time.RFC3339), Reason: reason})
}

// Resume clears the mark of a pause.
func Resume(ctx context.Context, options Options, id string) (PauseResult, error) {
	return setPause(ctx, options, typedID(id), nil)
}

func setPause(ctx context.Context, options Options, id policy.ID, pause *policy.Pause) (PauseResult, error) {
	a, err := load(options)
	if err != nil {
		return PauseResult{}, err
	}
	ref, err := id.Ref()
	if err != nil {
		return PauseResult{}, err
	}
	targets, err := a.selectTargets(Selection{IDs: policy.Filter{id}})
	if err != nil {
		return PauseResult{}, err
	}
	t := targets[0]
	if err := t.Platform.CheckRef(ref); err != nil {
		return PauseResult{}, fmt.Errorf("%s: %w", id, err)
	}
	place, err := t.Provider.Connect(ctx)
	if err != nil {
		return PauseResult{}, fmt.Errorf("%s: %w", t.Name, err)
	}
	covers, former, err := t.Provider.SetPause(ctx, ref, pause)
	if err != nil {
		return PauseResult{}, fmt.Errorf("%s: %w", id, err)
	}
	return PauseResult{ID: id, Place: place.Label, Covers: covers, Former: former, Pause: pause}, nil
}
