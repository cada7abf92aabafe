package syncer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// Selection narrows a command. Its zero value selects everything.
type Selection struct {
	Targets []string      `json:"targets,omitempty"`
	IDs     policy.Filter `json:"ids,omitempty"`
}

// Narrows reports whether the selection names anything.
func (s Selection) Narrows() bool { return len(s.Targets)+len(s.IDs) > 0 }

// Reaches reports whether the selection covers any of a target.
func (s Selection) Reaches(target string) bool {
	return (len(s.Targets) == 0 || slices.Contains(s.Targets, target)) && s.IDs.Reaches(target)
}

// Check fails unless the selection names only these targets, and reaches one.
func (s Selection) Check(targets []string) error {
	named := slices.Clone(s.Targets)
	for _, id := range s.IDs {
		named = append(named, id.Target())
	}
	for _, name := range named {
		if !slices.Contains(targets, name) {
			return fmt.Errorf("there is no target %q%s", name, policy.Suggest(name, targets))
		}
	}
	if !slices.ContainsFunc(targets, s.Reaches) {
		return errors.New("the IDs and the targets that were named have nothing in common")
	}
	return nil
}

// selected returns the targets that a selection reaches and that are in use.
func (s *Syncer) selected(selection Selection, pinned *snapshot) ([]*target, error) {
	var names []string
	for _, t := range s.targets {
		names = append(names, t.Name)
	}
	return slices.DeleteFunc(slices.Clone(s.targets), func(t *target) bool {
		return !selection.Reaches(t.Name) || !selection.Narrows() && t.isIdle(pinned.targets[t.Name])
	}), selection.Check(names)
}

// selectRefs returns those of some refs that a filter selects.
func (t *target) selectRefs(only policy.Filter, refs []policy.Ref) []policy.Ref {
	return slices.DeleteFunc(slices.Clone(refs), func(ref policy.Ref) bool { return !only.Selects(ref.In(t.Name)) })
}

// checkDeclared fails for a prefix that selects nothing, which would otherwise
// read as in sync. A target with no good revision may yet hold anything.
func checkDeclared(targets []*target, pinned *snapshot, prefixes policy.Filter) error {
	for _, prefix := range prefixes {
		selects := func(t *target) bool {
			under := func(ref policy.Ref) bool { return ref.In(t.Name).Under(prefix) }
			d := pinned.targets[t.Name]
			return !d.usable || slices.ContainsFunc(t.refs(d), under)
		}
		if !slices.ContainsFunc(targets, selects) {
			return fmt.Errorf("nothing is declared under %s; %s", prefix, policy.WholeNames)
		}
	}
	return nil
}

// idleRules warns of each prefix of a rule that selects nothing, and so may be misspelt.
// Unreviewed files declare only a part.
func (t *target) idleRules(d *desired) (warnings []string) {
	for _, rule := range t.rules {
		for _, prefix := range rule.IDs {
			selects := func(ref policy.Ref) bool {
				return ref.In(t.Name).Under(prefix) || t.parentOf(ref).In(t.Name).Under(prefix)
			}
			if prefix.Target() == t.Name && prefix != policy.ID(t.Name) && d.usable && !d.local && !slices.ContainsFunc(t.refs(d), selects) {
				warnings = append(warnings, fmt.Sprintf("a rule in the settings has the prefix %s, which matches nothing that Git declares; check its spelling", prefix))
			}
		}
	}
	return warnings
}
