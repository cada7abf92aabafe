package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// pausePlanner turns IDs and prefixes into marks.
type pausePlanner struct {
	app      *app
	resuming bool
	plan     PausePlan
	// index has each mark's position in the plan, under every ID that its carrier has.
	index map[policy.ID]int
	// pausedWith has the resources that are paused by a mark other than their own.
	pausedWith []inheritedPause
}

type inheritedPause struct{ id, carrier policy.ID }

func planPauses(ctx context.Context, options Options, ids []string, resuming bool) PausePlan {
	a, err := load(options)
	if err != nil {
		return PausePlan{Errors: errorLines(err)}
	}
	p := &pausePlanner{app: a, resuming: resuming, index: map[policy.ID]int{}}
	for _, text := range ids {
		add := p.addWhole
		if IsPrefix(text) {
			add = p.addPrefix
		}
		if err := add(ctx, normalizeID(text)); err != nil {
			p.fail(err)
		}
	}
	for _, pause := range p.pausedWith {
		if _, planned := p.index[pause.carrier]; !planned {
			p.fail(fmt.Errorf("%s stays paused with %s; resume that", pause.id, pause.carrier))
		}
	}
	return p.plan
}

func (p *pausePlanner) fail(err error) {
	if !slices.Contains(p.plan.Errors, err.Error()) {
		p.plan.Errors = append(p.plan.Errors, err.Error())
	}
}

func (p *pausePlanner) addWhole(ctx context.Context, id policy.ID) error {
	t, mark, err := p.app.markOf(ctx, id)
	if err == nil {
		p.add(t, mark.Place, policy.Live{Ref: mark.ref})
	}
	return err
}

// addPrefix reads with a provider of its own, so that it sees no other prefix's failures.
func (p *pausePlanner) addPrefix(ctx context.Context, prefix policy.ID) error {
	t, err := p.app.targetOf(prefix)
	if err != nil {
		return err
	}
	interest, err := interestUnder(t, prefix)
	if err != nil {
		return fmt.Errorf("%s: %w", prefix, err)
	}
	place, err := t.Provider.Connect(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	refs, unread := listUnder(ctx, t, prefix, interest)
	for _, err := range unread {
		if errors.Is(err, policy.ErrOutOfReach) {
			return fmt.Errorf("%s is %w; check its namespace or group against the settings, or %s", prefix, policy.ErrOutOfReach, spellingHint(t, prefix))
		}
		p.fail(fmt.Errorf("%s: what could not be read is left as it is: %w", prefix, err))
	}
	if len(refs) == 0 && len(unread) == 0 {
		return fmt.Errorf("nothing live is under %s; check its spelling, or %s", prefix, spellingHint(t, prefix))
	}
	for _, ref := range refs {
		if p.resuming {
			p.addIfPaused(ctx, t, place.Label, ref)
			continue
		}
		// A resource whose settings cannot be read can still be marked.
		live, _ := t.Provider.Get(ref)
		live.Ref = ref
		if live.Owner != "" && !live.OwnsBounds {
			p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf("%s needs no pause: %s generates it, and scalesync never writes it", ref.In(t.Name), live.Owner))
			continue
		}
		p.add(t, place.Label, live)
	}
	return nil
}

func (p *pausePlanner) addIfPaused(ctx context.Context, t target, place string, ref policy.Ref) {
	live, err := t.Provider.Get(ref)
	if inspector, ok := t.Provider.(policy.Inspector); ok && err == nil && live.Partial && live.Pause == nil {
		live.Facts, err = inspector.Inspect(ctx, live, nil)
	}
	switch {
	case err != nil:
		p.fail(fmt.Errorf("%s: it is not known whether it is paused, so it is left as it is: %w", ref.In(t.Name), err))
	case !live.Pause.Active(time.Now()):
	case live.PausedWith != policy.Ref{}:
		p.pausedWith = append(p.pausedWith, inheritedPause{ref.In(t.Name), live.PausedWith.In(t.Name)})
	default:
		p.add(t, place, live)
	}
}

// add plans the mark that covers a resource, unless it is planned already.
func (p *pausePlanner) add(t target, place string, live policy.Live) {
	kind := t.Platform.Kind(live.Ref.Kind)
	carrier := kind.ParentOf(live.Ref)
	names := []policy.ID{carrier.In(t.Name)}
	if live.Alias != (policy.Ref{}) {
		// A name that several groups answer to is no alias of any one of them.
		if other, err := t.Provider.Get(live.Alias); err == nil && other.Ambiguous == "" {
			names = append(names, kind.ParentOf(live.Alias).In(t.Name))
		}
	}
	at := len(p.plan.Marks)
	for _, name := range names {
		if known, planned := p.index[name]; planned {
			at = known
		}
	}
	if at == len(p.plan.Marks) {
		p.plan.Marks = append(p.plan.Marks, PauseMark{ID: names[0], Place: place, ref: carrier, provider: t.Provider, platform: t.Platform.Name})
	}
	for _, name := range names {
		p.index[name] = at
	}
	if mark, id := &p.plan.Marks[at], live.Ref.In(t.Name); id != mark.ID && !slices.Contains(mark.Matched, id) {
		mark.Matched = append(mark.Matched, id)
	}
}
