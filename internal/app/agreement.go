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
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/git"
)

// forCallers returns the settings as the daemon's socket shows them.
func (a *app) forCallers() *control.Settings {
	settings := &control.Settings{OwnerOnly: a.AllowSync == "owner", Source: map[string]string{
		"source.url": git.Redact(a.Source.URL), "source.ref": a.Source.Ref,
		"source.verify.allowed_signers": a.Source.Verify.AllowedSigners, "source.verify.gpg_keys": a.Source.Verify.GPGKeys,
	}}
	settings.ByTarget = map[string]map[string]string{}
	if a.File != "" {
		settings.File, _ = filepath.Abs(a.File) // without it, the file is compared by what it says
	}
	for _, t := range a.Targets {
		if !t.Implicit {
			settings.Targets, settings.ByTarget[t.Name] = append(settings.Targets, t.Name), a.planSettingsOf(t)
		} else if kinds := t.ExtraKinds(); len(kinds) > 0 {
			settings.Source[config.ExtraKindsKey] = strings.Join(kinds, ",")
		}
	}
	return settings
}

// planKeys are the settings of a target, or of its platform, that decide what it
// plans. Callers may well differ from the daemon in others, such as credentials.
var planKeys = []string{
	"path", "paths", "exclude", "substitute", "prune", "prune_limit", "namespaces", "default_namespace", "extra_kinds", "region", "account_id", "group_name_tag",
	"project", "subscription", "resource_groups", "rules", "calendar",
}

// planSettingsOf words the value of each of planKeys.
func (a *app) planSettingsOf(t config.Target) map[string]string {
	tree, values := policy.SpecOf(t), map[string]string{}
	tree["calendar"] = a.Calendar
	// The values may be secrets.
	if t.Substitute != nil {
		tree["substitute"] = "with the checksum " + t.Substitute.Fingerprint()
	}
	tree["rules"] = policy.WithoutEmpty(policy.As[any](a.rulesOf(t.Name)), nil)
	for _, key := range planKeys {
		value := tree[key]
		if value == nil {
			value = policy.Dig[any](tree, t.Platform(), key)
		}
		if list, isList := value.([]any); value == "" || isList && len(list) == 0 {
			value = nil
		}
		values[key] = policy.Show(value)
	}
	return values
}

// targetConflict names a setting of a target in which ours differ from the daemon's, or is "".
func targetConflict(ours, theirs *control.Settings) string {
	for _, name := range ours.Targets {
		for _, key := range planKeys {
			if their, known := theirs.ByTarget[name][key]; known && their != ours.ByTarget[name][key] {
				return fmt.Sprintf("its target %s has %s %s where %s has %s", name, key, their, ours.File, ours.ByTarget[name][key])
			}
		}
	}
	return ""
}

// describeSetting says what the daemon has for a setting of its source.
func describeSetting(key, value string) string {
	switch {
	case value != "":
		return fmt.Sprintf("its %s is %q", key, value)
	case key == "source.ref":
		return "it has no source.ref set, so follows the remote's default branch,"
	}
	return fmt.Sprintf("it has no %s set,", key)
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
// A command may well share the daemon's variables, so those that agree pass. One that
// writes must also agree with a file that was not named, or was edited with no reload.
func (a *app) checkAgreement(ctx context.Context, daemon *control.Client, writes bool) error {
	if len(a.Overrides) == 0 && !writes {
		return nil
	}
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("a daemon serves %s from its own source and settings, and %s. Leave that out to use the daemon's, or see the plan for it with scalesync diff",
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
			return refuse("%s where %s has %q", describeSetting(key, theirs.Source[key]), by, ours.Source[key])
		}
	}
	for _, name := range ours.Targets {
		if otherFile != "" && !slices.Contains(theirs.Targets, name) {
			return refuse("has no target %s, which %s has", name, otherFile)
		}
	}
	switch conflict := targetConflict(ours, &theirs); {
	case conflict != "" && otherFile != "":
		return refuse("%s", conflict)
	case conflict != "" && writes:
		return fmt.Errorf("a daemon serves %s with its own settings, and %s. Nothing was written; reload the daemon, or run sync with its settings", a.StateDir, conflict)
	}
	return nil
}
