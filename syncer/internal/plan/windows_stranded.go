package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// findStranded finds the marks of bounds that still have a window's value, and that the
// declaration now ignores or lacks.
func (p *Plan) findStranded() {
	in, history := &p.Input, p.history()
	p.stranded = nil
	frozen := in.Calendar.Freezes(in.Now) != nil
	for _, mark := range p.Next.Windows {
		if p.bound(mark.Path) != nil || history == nil {
			continue
		}
		if value, set := in.Kind.Count(history, mark.Path); set && mark.Left == nil {
			mark.Left, mark.LeftInFreeze = &value, true
		}
		mark.LeftInFreeze = mark.LeftInFreeze && frozen
		if mark.Left != nil && *mark.Left != mark.Declared && in.Kind.Get(in.Live.Spec, mark.Path) == *mark.Left {
			p.stranded = append(p.stranded, mark)
		}
	}
}

// warnOfStranded names the window's values that neither a closing nor a change will take back.
func (p *Plan) warnOfStranded(fields []Field) {
	for _, mark := range p.stranded {
		if !mark.LeftInFreeze && !slices.ContainsFunc(fields, func(field Field) bool { return field.Path.Contains(mark.Path) }) {
			p.warn("%s. Git now leaves that field alone, so set it yourself, or declare it again", mark.wordLeft(*mark.Left))
		}
	}
}

// stillInForce returns what was last in sync as a declaration, and a state to go with it, where
// a commit that waits has other bounds than are live. Otherwise it returns nil.
func (p *Plan) stillInForce() (*policy.Declaration, *State) {
	kind, declared, state := p.Input.Kind, p.AsDeclared.Declaration, p.Next.State
	state.Synced = p.history()
	if state.Synced == nil {
		return nil, nil
	}
	last := &policy.Declaration{Ref: declared.Ref, Position: declared.Position, Spec: state.Synced, Ignore: declared.Ignore}
	differs := !slices.EqualFunc(sortedPaths(kind, state.Synced), sortedPaths(kind, declared.Spec), policy.Path.Equal)
	for _, mark := range state.Windows {
		if mark.LeftInFreeze {
			differs, state.Synced = true, kind.Set(state.Synced, mark.Path, *mark.Left)
			last.Ignore = slices.DeleteFunc(slices.Clone(last.Ignore), func(ignored policy.Path) bool { return ignored.Contains(mark.Path) })
		}
		if _, set := kind.Count(state.Synced, mark.Path); set {
			last.Spec = kind.Set(last.Spec, mark.Path, mark.Declared)
		}
	}
	if !differs {
		return nil, nil
	}
	return last, &state
}

func sortedPaths(kind *policy.Kind, spec policy.Spec) []policy.Path {
	return slices.SortedFunc(slices.Values(kind.WindowPaths(spec)), func(a, b policy.Path) int { return strings.Compare(a.String(), b.String()) })
}

// wordLeftWindows ends the reason for a release with the window's values that stay, if any.
func (p *Plan) wordLeftWindows() string {
	var left []string
	for _, mark := range p.Next.Windows {
		if live, set := p.Input.Kind.Count(p.Input.Live.Spec, mark.Path); set && live != mark.Declared {
			left = append(left, mark.wordLeft(live))
		}
	}
	if left == nil {
		return ""
	}
	return "; " + strings.Join(left, "; ")
}

func (m WindowMark) wordLeft(value float64) string {
	return fmt.Sprintf("%s stays at %s from window %s, where Git declared %s", m.Path, policy.Show(value), m.Window, policy.Show(m.Declared))
}
