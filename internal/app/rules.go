package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
)

// checkRuleKinds refuses a prefix with a kind that its target cannot have, as its rule
// would guard nothing.
func checkRuleKinds(settings *config.Settings) error {
	var problems config.Problems
	for i, rule := range settings.Rules {
		for _, id := range rule.IDs {
			t := settings.Targets[slices.IndexFunc(settings.Targets, func(t config.Target) bool { return t.Name == id.Target() })]
			if err := platformNamed(t.Platform()).CheckPrefix(normalizeID(string(id))); err != nil {
				problems = append(problems, policy.Problem{Position: policy.Position{File: settings.File}, Message: fmt.Sprintf("rules[%d].ids has %s, and %v", i, id, err)})
			}
		}
	}
	if problems != nil {
		return problems
	}
	return nil
}

// rulesOf returns the rules that reach a target, with their prefixes as IDs are stored.
func (a *app) rulesOf(target string) (rules []policy.Rule) {
	for _, rule := range a.Rules {
		if !rule.IDs.Reaches(target) {
			continue
		}
		rule.IDs = slices.Clone(rule.IDs)
		for i, id := range rule.IDs {
			rule.IDs[i] = normalizeID(strings.TrimSuffix(string(id), "/"))
		}
		rules = append(rules, rule)
	}
	return rules
}
