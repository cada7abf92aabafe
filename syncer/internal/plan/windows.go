package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// WindowMark is what is remembered of a bound under a window. State.Synced then has the
// window's value, which alone could not tell the window's closing from a commit.
type WindowMark struct {
	Path policy.Path `json:"path"`
	// Declared is Git's own value, as it last was in force.
	Declared float64 `json:"declared"`
	// Window, with its Commits, is the last that applied.
	Window  string          `json:"window"`
	Commits []policy.Commit `json:"commits,omitempty"`
	// Since is when the mark was made. Scheduled is the value that schedules would have left.
	Since     time.Time `json:"since"`
	Scheduled *float64  `json:"scheduled,omitempty"`
	// Forced is set once sync --force has taken it past what a rule or a freeze leaves free.
	Forced bool `json:"forced,omitempty"`
	// Left is the window's value, once Git ignores the bound or no longer declares it.
	// LeftInFreeze is set while the freeze lasts in which that was committed.
	Left         *float64 `json:"left,omitempty"`
	LeftInFreeze bool     `json:"left_in_freeze,omitempty"`
}

// applyWindows gives the input's declaration the effective values, and finds the bounds on
// which windows bear.
func (p *Plan) applyWindows() {
	in := &p.Input
	if in.Declared == nil || len(in.Calendar) == 0 && len(p.Next.Windows) == 0 {
		return
	}
	for _, warning := range in.calendarWarnings() {
		p.warnOnce("%s", warning)
	}
	declared := in.Declared.Declaration
	spec := declared.Spec
	for _, r := range in.Kind.WindowRanges(declared.Spec) {
		for _, path := range []policy.Path{r.Min, r.Max, r.Default} {
			if b := p.windowedBound(r, path); b != nil {
				p.windowed, spec = append(p.windowed, b), in.Kind.Set(spec, path, b.value)
			}
		}
	}
	p.findStranded()
	if p.windowed != nil {
		in.Declared = new(*in.Declared)
		in.Declared.Declaration = withSpec(declared, spec)
	}
}

func withSpec(declared *policy.Declaration, spec policy.Spec) *policy.Declaration {
	changed := *declared
	changed.Spec = spec
	return &changed
}

// windowedBound returns nil unless a window applies to a bound, or has left its value there.
func (p *Plan) windowedBound(r policy.Range, path policy.Path) *windowedBound {
	in, declared := &p.Input, p.AsDeclared.Declaration
	count, set := in.Kind.Count(declared.Spec, path)
	if path == nil || !set || declared.Ignores(path) {
		return nil
	}
	mark, marked := p.markOf(path, count)
	wanted, free := p.levels(r, path)
	if wanted.open == nil && free.open == nil && !marked {
		return nil
	}
	lastInSync, _ := in.Kind.Count(p.history(), path)
	mark.Scheduled = p.scheduledValue(mark, marked, lastInSync)
	for _, l := range []*level{&wanted, &free} {
		// A window that closes gives back what it took from a schedule.
		if scheduled := mark.Scheduled; l.open == nil && l.sameCommit && scheduled != nil && *scheduled > l.value && *scheduled != lastInSync {
			if _, stands := p.scheduledBy(policy.Field{Path: path, From: *scheduled}); stands && in.Kind.Get(in.Live.Spec, path) == lastInSync {
				l.value = *scheduled
			}
		}
	}
	if slices.ContainsFunc(in.waiting, func(field Field) bool { return field.Path.Equal(path) }) {
		wanted = free
	}
	wasRaised := marked && lastInSync != mark.Declared && lastInSync > min(mark.Declared, count)
	return &windowedBound{mark: mark, level: wanted, free: free, marked: marked, wasRaised: wasRaised}
}

// levels returns how a bound stands under the open windows: as Git wants it, and without the
// commits and windows that a rule or a freeze holds.
func (p *Plan) levels(r policy.Range, path policy.Path) (wanted, free level) {
	in, declared := &p.Input, p.AsDeclared.Declaration
	// inForce has the declared values as they last were in force, and accepted also has the
	// commits since that nothing holds.
	inForce, accepted := declared.Spec, declared.Spec
	for _, other := range []policy.Path{r.Min, r.Max, r.Default} {
		if to, set := in.Kind.Count(declared.Spec, other); set && other != nil {
			if was, _ := p.markOf(other, to); was.Declared != to {
				inForce = in.Kind.Set(inForce, other, was.Declared)
				if !p.accepts(r, other, was.Declared, to) {
					accepted = in.Kind.Set(accepted, other, was.Declared)
				}
			}
		}
	}
	levelOf := func(spec policy.Spec, windows policy.Calendar) (l level) {
		now := in.Kind.ApplyWindows(withSpec(declared, spec), in.Live.Spec, windows)
		l.declared, _ = in.Kind.Count(spec, path)
		l.value, _ = in.Kind.Count(now.Spec, path)
		l.open, l.sameCommit = now.Bound(path), policy.Identical(inForce, spec) ||
			in.Kind.Get(in.Kind.ApplyWindows(withSpec(declared, inForce), in.Live.Spec, windows).Spec, path) == l.value
		return l
	}
	wanted = levelOf(declared.Spec, in.Calendar.OpenWindows(in.Now))
	free = wanted
	if in.Rules != nil || in.Calendar.Freezes(in.Now) != nil {
		free = levelOf(accepted, in.freeWindows(withSpec(declared, accepted), path, in.Now))
	}
	return wanted, free
}

// scheduledValue returns the value that schedules would have left in a bound, or nil.
func (p *Plan) scheduledValue(mark WindowMark, marked bool, lastInSync float64) *float64 {
	in, path := &p.Input, mark.Path
	scheduled, timed := p.lastScheduled(path, mark.Since)
	if live, set := in.Kind.Count(in.Live.Spec, path); scheduled == nil && set && live != lastInSync && (!marked || !timed) {
		if _, explained := p.scheduledBy(policy.Field{Path: path, From: live}); explained {
			scheduled = &live
		}
	}
	return cmp.Or(scheduled, mark.Scheduled)
}

// markOf returns a bound's mark, or else a new one.
func (p *Plan) markOf(path policy.Path, declared float64) (mark WindowMark, marked bool) {
	if i := slices.IndexFunc(p.Next.Windows, func(mark WindowMark) bool { return mark.Path.Equal(path) }); i >= 0 && p.history() != nil {
		return p.Next.Windows[i], true
	}
	if lastInSync, known := p.Input.Kind.Count(p.history(), path); known {
		declared = lastInSync
	}
	return WindowMark{Path: path, Declared: declared, Since: p.Input.Now.UTC()}, false
}

// accepts reports whether a commit's change of a bound would pass the freezes, and the rules
// that need no count of what runs.
func (p *Plan) accepts(r policy.Range, path policy.Path, from, to float64) bool {
	in := &p.Input
	return (p.confirms(path, to) || in.Calendar.Freezes(in.Now) == nil) && p.passesRules(r, path, from, to)
}

func (p *Plan) passesRules(r policy.Range, path policy.Path, from, to float64) bool {
	in, confirmed := &p.Input, p.confirms(path, to)
	return !slices.ContainsFunc(in.Rules, func(rule policy.Rule) bool {
		return !path.Equal(r.Default) && (!confirmed && !rule.AllowsChange(from, to) || limitBreach(in.Kind, rule, p.AsDeclared.Spec, r, path) != "")
	})
}

// freeWindows returns the windows that are open at a time, and whose values for a bound pass
// the freezes and the same rules.
func (in *Input) freeWindows(declared *policy.Declaration, path policy.Path, at time.Time) policy.Calendar {
	return in.admitted(declared, path, at).OpenWindows(at).Where(func(window *policy.Entry) bool {
		alone := in.Kind.ApplyWindows(declared, in.Live.Spec, policy.Calendar{window})
		bound := alone.Leading(path)
		return bound == nil || in.brokenRule(alone.Spec, bound) == ""
	})
}

// markWindows brings State.Windows up to date. have is nil for a resource that does not exist.
func (p *Plan) markWindows(have policy.Spec) {
	kind := p.Input.Kind
	p.Next.Windows = slices.Clone(p.stranded)
	for _, b := range p.windowed {
		declaredBefore := b.mark.Declared
		switch live := kind.Get(have, b.mark.Path); {
		case live == b.value && b.mark.Forced:
			b.mark.Declared = b.declared
		case live == b.value || live == b.free.value:
			b.mark.Declared = b.free.declared
		}
		if p.Input.Revision.Local && b.mark.Declared != declaredBefore {
			p.Next.Local = true
		}
		b.mark.Left, b.mark.LeftInFreeze = nil, false
		for _, open := range []*policy.WindowBound{b.free.open, b.open} {
			if open != nil && (open.Value != open.Declared || b.mark.Window == "") {
				b.mark.Window, b.mark.Commits = open.By.Name(), open.By.Commits
			}
		}
		b.mark.Forced = b.value != b.free.value && (b.mark.Forced || p.Input.Mode.Force && p.Input.Mode.Write && p.Result.Pause == nil)
		if lastInSync := kind.Get(p.Next.Synced, b.mark.Path); b.open != nil || b.free.open != nil || lastInSync != b.mark.Declared && lastInSync != b.declared {
			p.Next.Windows = append(p.Next.Windows, b.mark)
		}
	}
}

// windowOf names the window behind a differing field's wanted value, or else behind its live one.
func (p *Plan) windowOf(field Field) string {
	in, b := &p.Input, p.bound(field.Path)
	switch {
	case b.windowName() != "", b.isBelowFloor(field):
		return b.open.By.Name()
	case b != nil && in.Kind.Get(p.history(), field.Path) == field.From && field.From != b.mark.Declared:
		return b.mark.Window
	case len(in.Calendar) == 0 || in.Declared == nil:
		return ""
	}
	begun := in.Calendar.Windows().Where(func(window *policy.Entry) bool { return window.Period.HasBegun(in.Now) })
	if window := in.Kind.WindowThatSets(p.AsDeclared.Declaration, begun, field.Path, field.From); window != nil {
		return window.Name()
	}
	return ""
}

// nameWindows adds, to the record of a write, the windows that it opens, closes or keeps to.
func (p *Plan) nameWindows(record *audit.Record) {
	for _, field := range p.Result.Change.Fields {
		b := p.bound(field.Path)
		if b == nil || !field.isFree() || field.Window == "" || b.mark.Window == "" || slices.Contains(record.Windows, b.mark.Window) {
			continue
		}
		record.Windows = append(record.Windows, b.mark.Window)
		if field.isWindow() {
			record.Commits = append(slices.Clip(record.Commits), b.mark.Commits...)
		}
	}
}
