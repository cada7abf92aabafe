package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// BrokenRule is the hold of a count that breaks one of the settings' rules.
const BrokenRule = "rule"

// holdRule judges the counts that a field sets. A rename is judged as its successor's creation.
func holdRule(p proposal, field Field) string {
	if p.action == policy.Delete || len(p.Input.Rules) == 0 {
		return ""
	}
	for _, r := range p.Input.Kind.Counts(p.want) {
		for _, rule := range p.Input.Rules {
			for _, check := range []func(policy.Rule, policy.Range, Field) string{p.checkLimits, p.checkFactor, p.checkShedding} {
				if message := check(rule, r, field); message != "" {
					return message
				}
			}
		}
	}
	return ""
}

// sets reports whether writing a field gives a bound of a range its wanted value. The
// removal of a range counts as setting the new ones, which may be it under another name.
func (p proposal) sets(field Field, r policy.Range, bound policy.Path) bool {
	if p.action == policy.Create || field.Path.Contains(bound) {
		return true
	}
	return p.isNew(r) && slices.ContainsFunc(p.removedRanges(), func(removed policy.Range) bool { return field.Path.Contains(removed.Max) })
}

func (p proposal) isNew(r policy.Range) bool { return !hasRange(p.Input.Kind.Counts(p.have), r) }

func (p proposal) removedRanges() []policy.Range {
	wanted := p.Input.Kind.Counts(p.want)
	return slices.DeleteFunc(p.Input.Kind.Counts(p.have), func(r policy.Range) bool { return hasRange(wanted, r) })
}

func hasRange(ranges []policy.Range, r policy.Range) bool {
	return slices.ContainsFunc(ranges, func(other policy.Range) bool { return other.Max.Equal(r.Max) })
}

func (p proposal) checkLimits(rule policy.Rule, r policy.Range, field Field) string {
	for _, bound := range []policy.Path{r.Min, r.Max} {
		if breach := limitBreach(p.Input.Kind, rule, p.want, r, bound); breach != "" && p.sets(field, r, bound) {
			return p.bound(bound).blame() + wordBreach(bound, breach)
		}
	}
	return ""
}

func wordBreach(bound policy.Path, breach string) string {
	return fmt.Sprintf("%s would be %s. No annotation confirms that: correct it in Git, or sync --force.", bound, breach)
}

// limitBreach words a bound's value and the limit that it is beyond, or is "". A schedule
// that sets one bound alone is held to both limits.
func limitBreach(kind *policy.Kind, rule policy.Rule, spec policy.Spec, r policy.Range, bound policy.Path) string {
	count, set := kind.Count(spec, bound)
	_, hasMin := kind.Count(spec, r.Min)
	_, hasMax := kind.Count(spec, r.Max)
	alone := kind.Schedules != nil && hasMin != hasMax
	switch {
	case !set:
	case rule.MinAtLeast != nil && count < float64(*rule.MinAtLeast) && (alone || bound.Equal(r.Min)):
		return fmt.Sprintf("%s, and the rule min_at_least is %d", policy.Show(count), *rule.MinAtLeast)
	case rule.MaxAtMost != nil && count > float64(*rule.MaxAtMost) && (alone || bound.Equal(r.Max)):
		return fmt.Sprintf("%s, and the rule max_at_most is %d", policy.Show(count), *rule.MaxAtMost)
	}
	return ""
}

// BreaksLimit reports whether the bound at a path of a spec breaks a min_at_least or a
// max_at_most.
func (in *Input) BreaksLimit(spec policy.Spec, bound policy.Path) bool {
	for _, r := range in.Kind.Counts(spec) {
		breaks := func(rule policy.Rule) bool { return limitBreach(in.Kind, rule, spec, r, bound) != "" }
		if (bound.Equal(r.Min) || bound.Equal(r.Max)) && slices.ContainsFunc(in.Rules, breaks) {
			return true
		}
	}
	return false
}

// restores reports whether a field only puts back a value that was in sync.
func (p proposal) restores(field Field) bool {
	return p.action == policy.Update && !field.Committed && !field.NeverLive
}

func (p proposal) checkFactor(rule policy.Rule, r policy.Range, field Field) string {
	for _, bound := range []policy.Path{r.Min, r.Max} {
		to, set := p.Input.Kind.Count(p.want, bound)
		if !set || !p.sets(field, r, bound) || p.restores(field) {
			continue
		}
		// Under a window there are two steps: the commit's, and the window's from what is declared.
		from, known := p.former(r, bound)
		windowed := p.bound(bound)
		if windowed != nil {
			to = windowed.declared
			if (p.action == policy.Update || p.history() != nil) && !field.NeverLive {
				from, known = windowed.mark.Declared, true
			}
		}
		// An edit outside Git, to somewhere between, must not let a held commit through.
		if lastInSync, was := p.Input.Kind.Count(p.history(), bound); was && windowed == nil && field.Committed && !rule.AllowsChange(lastInSync, to) {
			from, known = lastInSync, true
		}
		if known && !p.confirms(bound, to) && !rule.AllowsChange(from, to) {
			return wordFactor(rule, bound, from, to) + ". " + p.wayPastRule(bound, to)
		}
		if open := windowed.window(); open != nil && !p.confirmsWindow(open) && !rule.AllowsChange(open.Declared, open.Value) {
			return wordWindowFactor(rule, open)
		}
	}
	return ""
}

func wordFactor(rule policy.Rule, bound policy.Path, from, to float64) string {
	zero := ""
	if min(from, to) == 0 {
		zero = " (0 counts as 1)"
	}
	factor := math.Ceil(max(from, to, 1)/max(min(from, to), 1)*10) / 10
	return fmt.Sprintf("%s would go from %s to %s, by a factor of %s%s, and the rule max_change_factor is %s",
		bound, policy.Show(from), policy.Show(to), policy.Show(factor), zero, policy.Show(*rule.MaxChangeFactor))
}

// checkShedding takes the former maximum for what runs where that is unknown, as it is for
// a schedule, or a profile whose turn is later.
func (p proposal) checkShedding(rule policy.Rule, r policy.Range, field Field) string {
	maximum, set := p.Input.Kind.Count(p.want, r.Max)
	if rule.MaxShedPercent == nil || !set || r.Caps != "" || p.restores(field) {
		return ""
	}
	confirmed, wayOut := p.confirms(r.Max, maximum), p.wayPastRule(r.Max, maximum)
	switch windowed := p.bound(r.Max); {
	case windowed.isLowered():
		confirmed, wayOut = p.confirmsWindow(windowed.open), wayPastRuleFor(windowed.open)
	case windowed != nil:
		// What is no lower than it was declared only takes back a window's raise.
		confirmed = p.confirms(r.Max, windowed.declared) || p.action == policy.Update && windowed.declared >= windowed.mark.Declared
		wayOut = p.wayPastRule(r.Max, windowed.declared)
	}
	if confirmed {
		return ""
	}
	former, hadOne := p.former(r, r.Max)
	lowered := hadOne && maximum < former && p.sets(field, r, r.Max)
	running, err := 0.0, errors.New("it applies at another time")
	switch inForce := hasRange(p.rangesInForce(p.want), r); {
	case p.action == policy.Create && hadOne && !lowered:
		return ""
	case inForce && (p.takesOver(field.Field) || p.lowersMaximum(field.Path, r)):
		running, err = p.inUseForGuard(r)
	case !lowered:
		return ""
	}
	limit := "the rule max_shed_percent is " + policy.Show(*rule.MaxShedPercent)
	switch {
	case err == nil && !rule.AllowsShedding(running, maximum):
		return fmt.Sprintf("a maximum of %s would shed %s of the %s running %s (%s%%), and %s. It is written as soon as at most %s run. %s", policy.Show(maximum),
			policy.Show(running-maximum), policy.Show(running), p.unit(r), percentOf(running-maximum, running), limit, policy.Show(mostToShedFrom(rule, maximum)), wayOut)
	case err == nil || !hadOne || rule.AllowsShedding(former, maximum):
	case errors.Is(err, policy.ErrOffline):
		p.warnOnce("%s is held (rule) if more than %s %s run, as %s", r.Max, policy.Show(mostToShedFrom(rule, maximum)), p.unit(r), limit)
	default:
		return fmt.Sprintf("%s would go from %s to %s, which may shed %s%% as the number that run is unknown (%v), and %s. %s", r.Max,
			policy.Show(former), policy.Show(maximum), percentOf(former-maximum, former), err, limit, wayOut)
	}
	return ""
}

func percentOf(part, whole float64) string { return policy.Show(math.Ceil(part * 100 / whole)) }

// mostToShedFrom returns the highest running count at which a rule allows a maximum. The
// rule must refuse some.
func mostToShedFrom(rule policy.Rule, maximum float64) float64 {
	return math.Floor(maximum * 100 / (100 - *rule.MaxShedPercent))
}

func (p proposal) wayPastRule(bound policy.Path, value float64) string {
	return fmt.Sprintf("If that is meant, add the annotation %s: %s, or sync --force.", policy.ConfirmKey, policy.ConfirmationOf(bound, value))
}

func wayPastRuleFor(bound *policy.WindowBound) string {
	return fmt.Sprintf("If that is meant, add the annotation %s: %s to %s, or sync --force.", policy.ConfirmKey, bound.Confirmation(), bound.By)
}

func wordWindowFactor(rule policy.Rule, bound *policy.WindowBound) string {
	return fmt.Sprintf("under %s, %s. %s", bound.By, wordFactor(rule, bound.Path, bound.Declared, bound.Value), wayPastRuleFor(bound))
}

// warnOfLiveBreaches warns of each live count that is beyond a limit, and is not about
// to be written.
func (p *Plan) warnOfLiveBreaches(have policy.Spec) {
	written := p.Result.FreeFields()
	for _, rule := range p.Input.Rules {
		for _, r := range p.Input.Kind.Counts(have) {
			for _, bound := range []policy.Path{r.Min, r.Max} {
				breach := limitBreach(p.Input.Kind, rule, have, r, bound)
				if breach != "" && !slices.ContainsFunc(written, func(field policy.Field) bool { return field.Path.Contains(bound) }) {
					p.warnOnce("the live %s is %s", bound, breach)
				}
			}
		}
	}
}
