package app

import (
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/syncer"
)

// target is one target of the settings, as each package needs it.
type target struct {
	syncer.Target
	files source.Target
	// optInKinds are those that its provider serves. They may be more than it manages.
	optInKinds []string
	// accessHint is that of its platform.
	accessHint string
}

// countInterval is long, since the APIs that tell what runs allow few reads.
const countInterval = 5 * time.Minute

// callObserver hears of one target's API calls.
type callObserver = func(operation string, throttled bool)

// targetOptions say how the providers are built. Each may be left out.
type targetOptions struct {
	observerOf func(target string) callObserver
	// everyKind has them serve all opt-in kinds, managed or not. It is for commands that only read.
	everyKind bool
}

// targets returns every target of the settings, each with a new provider. It contacts nothing.
func (a *app) targets() []target { return a.targetsWith(targetOptions{}) }

func (a *app) targetsWith(options targetOptions) []target {
	targets := make([]target, len(a.Targets))
	for i, settings := range a.Targets {
		targets[i] = a.newTarget(settings, options)
	}
	return targets
}

func (a *app) newTarget(settings config.Target, options targetOptions) target {
	p, with := platformNamed(settings.Platform()), providerOptions{optInKinds: settings.ExtraKinds()}
	if options.everyKind {
		with.optInKinds = p.OptInKinds()
	}
	if options.observerOf != nil {
		with.observe = options.observerOf(settings.Name)
	}
	built := p.build(settings, with)
	return target{
		Target: syncer.Target{
			Name: settings.Name, Implicit: settings.Implicit, Enforce: settings.Mode == "enforce",
			Platform: p.Platform, Provider: built.provider, TrailInterval: built.trailInterval, WriteLog: built.writeLog, CountInterval: countInterval,
			Origin: a.origin(settings, built.origin),
			Prune:  settings.Prune, PruneLimit: *settings.PruneLimit,
			Grace: settings.Grace.Duration, Settle: settings.Settle.Duration, WriteRate: *settings.WriteRate,
		},
		files: source.Target{
			Name: settings.Name, Implicit: settings.Implicit, Platform: p.Platform,
			Path: settings.Path, Paths: settings.Paths, Exclude: settings.Exclude, Substitute: settings.Substitute,
			Calendar: a.Calendar, Locate: built.locate, ExtraKinds: settings.ExtraKinds(),
		},
		optInKinds: with.optInKinds,
		accessHint: p.accessHint,
	}
}

// serves reports whether the target's provider reads a kind.
func (t target) serves(kind *policy.Kind) bool {
	return !kind.OptIn || slices.Contains(t.optInKinds, kind.Name)
}

// origin is a fingerprint of the settings that decide which documents a target
// reads. It is stored, and if it changes the stored revision is not enforced, so
// its spelling must stay the same from one release to the next.
func (a *app) origin(t config.Target, ofPlatform []any) string {
	keys := struct{ ssh, gpg string }{a.Source.Verify.AllowedSigners, a.Source.Verify.GPGKeys}
	parts := append([]any{git.Redact(a.Source.URL), a.Source.Ref, keys, t.Path, t.Exclude}, ofPlatform...)
	if kinds := t.ExtraKinds(); len(kinds) > 0 {
		parts = append(parts, kinds)
	}
	if a.Calendar != "" {
		parts = append(parts, "calendar "+a.Calendar)
	}
	if t.Paths != nil {
		parts = append(parts, "paths", t.Paths)
	}
	if t.Substitute != nil {
		parts = append(parts, "substitute "+t.Substitute.Fingerprint())
	}
	return fmt.Sprintf("%s %q", t.Platform(), parts)
}

// selectTargets returns the targets that a selection reaches.
func selectTargets(targets []target, selection Selection) ([]target, error) {
	var names []string
	for _, t := range targets {
		names = append(names, t.Name)
	}
	if err := selection.Check(names); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t target) bool { return !selection.Reaches(t.Name) }), nil
}

func filesOf(targets []target) (files []source.Target) {
	for _, t := range targets {
		files = append(files, t.files)
	}
	return files
}

func (a *app) newSyncer(targets []target, options syncer.Options) (*syncer.Syncer, error) {
	options.Rules = map[string][]policy.Rule{}
	for _, t := range targets {
		options.Targets, options.Rules[t.Name] = append(options.Targets, t.Target), a.rulesOf(t.Name)
	}
	options.Log, options.Now, options.At = a.log, a.now, a.at
	return syncer.New(options)
}
