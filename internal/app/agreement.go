package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/sources/git"
)

// forCallers returns the settings as the daemon's socket shows them.
func (a *app) forCallers() *control.Settings {
	settings := &control.Settings{OwnerOnly: a.AllowSync == "owner", Source: map[string]string{
		"source.url": git.Redact(a.Source.URL), "source.ref": a.Source.Ref,
		"source.verify.allowed_signers": a.Source.Verify.AllowedSigners, "source.verify.gpg_keys": a.Source.Verify.GPGKeys,
	}}
	if a.File != "" {
		settings.File, _ = filepath.Abs(a.File) // without it, the file is compared by what it says
	}
	for _, t := range a.Targets {
		if !t.Implicit {
			settings.Targets = append(settings.Targets, t.Name)
		}
		if t.Implicit && t.Kubernetes != nil && len(t.Kubernetes.ExtraKinds) > 0 {
			settings.Source[config.ExtraKindsKey] = strings.Join(t.Kubernetes.ExtraKinds, ",")
		}
	}
	return settings
}

// sourceFlag returns a flag that names the source, or "".
func (a *app) sourceFlag() string {
	for _, key := range []string{"source.url", "source.ref"} {
		if by := a.Overrides[key]; strings.HasPrefix(by, "--") {
			return by
		}
	}
	return ""
}

// checkAgreement fails where a flag, a variable or a named settings file asks for
// another source or target than the daemon has, which would answer from its own.
// A command may well share the daemon's variables, so those that agree pass.
func (a *app) checkAgreement(ctx context.Context, daemon *control.Client) error {
	if len(a.Overrides) == 0 {
		return nil
	}
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("a daemon serves %s from its own source and settings, and %s. Leave that out, or use diff, which reads what it is told",
			a.StateDir, fmt.Sprintf(format, args...))
	}
	theirs, err := daemon.Settings(ctx)
	if errors.Is(err, control.ErrNoRoute) {
		if flag := cmp.Or(a.sourceFlag(), a.Overrides[config.ExtraKindsKey]); flag != "" {
			return refuse("cannot follow %s", flag)
		}
		return nil
	} else if err != nil {
		return err
	}
	ours := a.forCallers()
	// The daemon's own file may have been edited since it was read.
	otherFile := ""
	if ours.File != theirs.File {
		otherFile = a.Overrides["config"]
	}
	for _, key := range slices.Sorted(maps.Keys(ours.Source)) {
		by := a.Overrides[key]
		if ours.Source[key] != "" {
			by = cmp.Or(by, otherFile)
		}
		if by != "" && ours.Source[key] != theirs.Source[key] {
			return refuse("its %s is %q where %s has %q", key, theirs.Source[key], by, ours.Source[key])
		}
	}
	for _, name := range ours.Targets {
		if otherFile != "" && !slices.Contains(theirs.Targets, name) {
			return refuse("has no target %s, which %s has", name, otherFile)
		}
	}
	return nil
}
