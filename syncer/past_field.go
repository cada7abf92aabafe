package syncer

import (
	"iter"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// fieldPast is what Git shows of a field whose live value is not the base's.
type fieldPast struct {
	past Past
	// plan and field take the difference for a commit's.
	plan  *plan.Plan
	field plan.Field
	// neverApplied is set where the base's value cannot be the one last in sync.
	neverApplied bool
}

// lastInSync returns the value that the field last had in sync. With no evidence for another,
// that is the base's. stuck is set if a commit from the live value would not be written.
func (f fieldPast) lastInSync(stuck bool) any {
	if stuck && f.wasDeclaredAsLive() {
		return f.field.From
	}
	applied := f.replay()
	if len(applied) == 0 {
		return f.field.To
	}
	last, base := applied[len(applied)-1], f.valueIn(f.plan.AsDeclared.Declaration)
	switch {
	case last != base:
		// Git does not show a sync --force, but a live value within reach of the base's alone does.
		if stuck && f.neverApplied || !f.breaksFactor(last, f.field.From) || f.breaksFactor(base, f.field.From) {
			return last
		}
	case f.neverApplied && f.field.Hold.Reason == plan.BrokenRule && len(applied) > 1:
		return applied[len(applied)-2] // the drift came first, and has held the base's value
	}
	return f.field.To
}

// wasDeclaredAsLive reports whether Git declared the live value, and nothing since that would
// have replaced it.
func (f fieldPast) wasDeclaredAsLive() bool {
	kind, field := f.plan.Input.Kind, f.field
	for declaration := range f.earlier() {
		switch former := f.valueIn(declaration); {
		case !f.neverApplied && declaration.Confirms(field.Path, field.To):
			return false
		case kind.Equal(field.Path, former, field.From):
			return true
		case field.Hold.Reason == plan.BrokenRule && !kind.Equal(field.Path, former, field.To) && !f.breaksFactor(field.From, former) && !f.breaksLimit(declaration):
			return false
		}
	}
	return false
}

// replay returns, oldest first, the counts that a daemon under the rules has applied in turn.
// What ran is unknown, so max_shed_percent holds none. It returns nothing for a field that no
// rule judges.
func (f fieldPast) replay() (applied []any) {
	if len(f.plan.Input.Rules) == 0 || !f.isBound() {
		return nil
	}
	declarations := slices.AppendSeq([]*policy.Declaration{f.plan.AsDeclared.Declaration}, f.earlier())
	for _, declaration := range slices.Backward(declarations) {
		value := f.valueIn(declaration)
		_, isCount := value.(float64)
		passes := !isCount || len(applied) == 0 || declaration.Confirms(f.field.Path, value) || !f.breaksFactor(applied[len(applied)-1], value)
		if value == f.field.From || passes && !f.breaksLimit(declaration) {
			applied = append(applied, value)
		}
	}
	return slices.Compact(applied)
}

// earlier yields, newest first, the declarations before the base that have managed the field
// without a break.
func (f fieldPast) earlier() iter.Seq[*policy.Declaration] {
	target := f.plan.Input.ID.Target()
	isIt := func(d *policy.Declaration) bool { return d.Ref == f.plan.AsDeclared.Ref }
	return func(yield func(*policy.Declaration) bool) {
		found := slices.ContainsFunc(f.past.Base.Targets[target].Declarations, isIt) // else it left Git before the base
		for documents := range f.past.goodOnes(target) {
			i := slices.IndexFunc(documents.Declarations, isIt)
			if i < 0 && !found {
				continue
			}
			found = true
			if i < 0 || documents.Declarations[i].Ignores(f.field.Path) || !yield(documents.Declarations[i]) {
				return
			}
		}
	}
}

func (f fieldPast) valueIn(declaration *policy.Declaration) any {
	return f.plan.Input.Kind.Get(declaration.Spec, f.field.Path)
}

// isBound reports whether the field is the minimum or the maximum of a range of counts.
func (f fieldPast) isBound() bool {
	return slices.ContainsFunc(f.plan.Input.Kind.Counts(f.plan.AsDeclared.Spec), func(r policy.Range) bool {
		return f.field.Path.Equal(r.Min) || f.field.Path.Equal(r.Max)
	})
}

// breaksFactor reports whether a step between two counts breaks a max_change_factor.
func (f fieldPast) breaksFactor(from, to any) bool {
	a, hasFrom := from.(float64)
	b, hasTo := to.(float64)
	return hasFrom && hasTo && slices.ContainsFunc(f.plan.Input.Rules, func(rule policy.Rule) bool { return !rule.AllowsChange(a, b) })
}

// breaksLimit reports whether the daemon would hold a declaration's value of the field for a
// min_at_least or a max_at_most.
func (f fieldPast) breaksLimit(declaration *policy.Declaration) bool {
	in, spec := &f.plan.Input, declaration.Spec
	// An ignored bound keeps its live value, and the other is then not set alone.
	for _, path := range declaration.Ignore {
		spec = in.Kind.Set(spec, path, in.Kind.Get(in.Live.Spec, path))
	}
	return in.BreaksLimit(spec, f.field.Path)
}
