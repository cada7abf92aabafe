package syncer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// mostSpans is how many runs of one recurring entry an agenda lists.
const mostSpans = 400

// Agenda is what is in force and what is coming.
type Agenda struct {
	Time     time.Time `json:"time"`
	Revision string    `json:"revision"`
	// Entries are in the order of their next starts.
	Entries  []AgendaEntry `json:"entries"`
	Errors   []string      `json:"errors"`
	Warnings []string      `json:"warnings"`
	// Notes name the prefixes of targets that another daemon may serve.
	Notes []string `json:"notes"`
}

// Occasion is a window or a freeze, at its current or next span.
type Occasion struct {
	// Kind is "window" or "freeze".
	Kind string `json:"kind"`
	Name string `json:"name"`
	policy.Span
	InForce bool   `json:"in_force"`
	Reason  string `json:"reason,omitempty"`
	// Kept is set on a window that Git has since changed or removed, and that a freeze keeps.
	Kept bool `json:"kept,omitempty"`
	// Direction is "up" or "down" on a window.
	Direction string `json:"direction,omitempty"`
}

// IsFreeze tells it from a window.
func (o Occasion) IsFreeze() bool { return o.Direction == "" }

func (c *calendar) occasionOf(e *policy.Entry, now time.Time) Occasion {
	o := Occasion{Kept: !slices.Contains(c.Entries, e), Kind: e.Ref.Kind, Name: e.Name(), Span: e.Period.Next(now), InForce: e.InForce(now), Reason: e.Reason}
	if e.Down {
		o.Direction = "down"
	} else if !e.IsFreeze() {
		o.Direction = "up"
	}
	return o
}

// AgendaEntry is an occasion with all that it applies to.
type AgendaEntry struct {
	Occasion
	// Change is "added", "changed" or "removed" in the plan of a pull request. A window is also
	// changed where a resource's values under it are.
	Change string          `json:"change,omitempty"`
	Source policy.Position `json:"source"`
	IDs    policy.Filter   `json:"ids"`
	// Recurrence words the schedule, if it has one. Spans starts with the occasion's own.
	Recurrence string           `json:"recurrence,omitempty"`
	Spans      []policy.Span    `json:"spans"`
	Resources  []AgendaResource `json:"resources"`
	Totals     []Total          `json:"totals"`
}

// SureHolds counts the bounds that will be held, whatever runs.
func (entry *AgendaEntry) SureHolds() (n int) {
	for _, resource := range entry.Resources {
		for _, bound := range resource.Bounds {
			if bound.Held != "" && bound.HeldAbove == nil {
				n++
			}
		}
	}
	return n
}

// AgendaResource has the bounds of one resource that differ from the declared ones.
type AgendaResource struct {
	ID     policy.ID     `json:"id"`
	Bounds []AgendaBound `json:"bounds"`
}

// AgendaBound is one count under a window.
type AgendaBound struct {
	Path     policy.Path `json:"path"`
	Declared float64     `json:"declared"`
	Value    float64     `json:"value"`
	// Window is the one that decides it, which may be another that overlaps.
	Window string `json:"window"`
	// From is set on a value that comes only later, as an overlapping window turns.
	From time.Time `json:"from,omitzero"`
	// Held and Message are those of a hold that is certain or, with HeldAbove, that comes if more
	// than so many run.
	Held      string   `json:"held,omitempty"`
	HeldAbove *float64 `json:"held_above,omitempty"`
	Message   string   `json:"message,omitempty"`
}

// Total adds up a window's resources of one unit. Of several ranges, each gives its largest.
// A bound that is sure to be held counts with the value that it has meanwhile, and one that
// is not known as zero.
type Total struct {
	Unit        string  `json:"unit"`
	Resources   int     `json:"resources"`
	DeclaredMin float64 `json:"declared_min"`
	DeclaredMax float64 `json:"declared_max"`
	Min         float64 `json:"min"`
	Max         float64 `json:"max"`
}

// NewAgenda returns one with nothing in it.
func NewAgenda(at time.Time) Agenda {
	return Agenda{Time: at.UTC().Truncate(time.Second), Entries: []AgendaEntry{}, Errors: []string{}, Warnings: []string{}, Notes: []string{}}
}

// Agenda reads the source, and contacts no target. Recurring entries are listed for as far as
// horizon, and once at least.
func (s *Syncer) Agenda(ctx context.Context, selection Selection, horizon time.Duration) Agenda {
	agenda := NewAgenda(s.planTime())
	pinned, err := s.refresh(ctx)
	var targets []*target
	if err == nil {
		targets, err = s.selected(selection, pinned)
	}
	if err := cmp.Or(err, checkDeclared(targets, pinned, selection.IDs)); err != nil {
		agenda.Errors = append(agenda.Errors, err.Error())
		return agenda
	}
	agenda.Revision = pinned.revision.ID
	for _, t := range s.targets {
		documents := pinned.revision.Targets[t.Name]
		if selection.Reaches(t.Name) {
			agenda.Errors, agenda.Notes = appendNew(agenda.Errors, describe(documents.Faults)...), appendNew(agenda.Notes, describe(documents.Notes)...)
			agenda.Warnings = appendNew(agenda.Warnings, describe(s.warningsOf(documents))...)
		}
	}
	if len(agenda.Errors) == 0 {
		var warnings []string
		agenda.Entries, warnings = s.agendaOf(pinned, selection, horizon)
		agenda.Warnings = appendNew(agenda.Warnings, warnings...)
	}
	return agenda
}

// warningsOf adds, to the warnings of some documents, those that depend on the time.
func (s *Syncer) warningsOf(documents Documents) []policy.Problem {
	entries, _ := policy.NewCalendar(documents.Calendar) // acceptRevision reports an invalid entry
	return slices.Concat(documents.Warnings, entries.Over(s.now()))
}

func (s *Syncer) agendaOf(pinned *snapshot, selection Selection, horizon time.Duration) (entries []AgendaEntry, warnings []string) {
	entries, now := []AgendaEntry{}, s.planTime()
	for _, t := range s.targets {
		pl := planner{target: t, pinned: pinned}
		if !selection.Reaches(t.Name) || pl.desired().calendar == nil {
			continue
		}
		refs := t.selectRefs(selection.IDs, slices.SortedFunc(maps.Keys(pl.desired().declared), policy.Ref.Compare))
		for _, e := range pl.desired().calendar.withKept(now) {
			occasion := pl.desired().calendar.occasionOf(e, now)
			if occasion.Span == (policy.Span{}) {
				continue
			}
			// Several targets may read one document.
			i := slices.IndexFunc(entries, func(other AgendaEntry) bool {
				return other.Source == e.Position && other.Occasion == occasion
			})
			if i < 0 {
				i, entries = len(entries), append(entries, agendaEntryOf(e, occasion, now.Add(horizon)))
			}
			for _, ref := range refs {
				warnings = append(warnings, entries[i].add(pl, e, ref)...)
			}
		}
	}
	if len(selection.IDs) > 0 {
		entries = slices.DeleteFunc(entries, func(e AgendaEntry) bool { return len(e.Resources) == 0 })
	}
	slices.SortStableFunc(entries, func(a, b AgendaEntry) int { return a.From.Compare(b.From) })
	slices.Sort(warnings)
	return entries, slices.Compact(warnings)
}

func agendaEntryOf(e *policy.Entry, occasion Occasion, horizon time.Time) AgendaEntry {
	entry := AgendaEntry{Occasion: occasion, Source: e.Position, IDs: e.IDs, Resources: []AgendaResource{}, Totals: []Total{}}
	entry.Spans = []policy.Span{entry.Span}
	if !e.Period.Recurs() {
		return entry
	}
	entry.Recurrence = fmt.Sprintf("%q in %s, for %s", e.Spec["schedule"], cmp.Or(policy.Dig[string](e.Spec, "timeZone"), "UTC"), e.Spec["duration"])
	for span := e.Period.Next(entry.Until); span.From.Before(horizon) && len(entry.Spans) < mostSpans; span = e.Period.Next(span.Until) {
		entry.Spans = append(entry.Spans, span)
	}
	return entry
}

// add lists a declared resource, if the entry applies to it.
func (entry *AgendaEntry) add(pl planner, e *policy.Entry, ref policy.Ref) (warnings []string) {
	in := pl.input(ref)
	ranges := in.Kind.WindowRanges(in.Declared.Spec)
	if !e.Selects(pl.target.Name, ref, in.Kind) || !e.IsFreeze() && len(ranges) == 0 {
		return nil
	}
	resource := AgendaResource{ID: in.ID, Bounds: []AgendaBound{}}
	if !e.IsFreeze() {
		pl.addCalendarAndRules(ref, &in)
		if entry.Kept {
			if in.Stored == nil {
				return nil
			}
			in.Calendar = slices.Concat(in.Calendar.Freezes(in.Now), in.Stored.Windows)
		}
		declared, spec, bounds, more := in.Forecast(e)
		for _, b := range bounds {
			resource.Bounds = append(resource.Bounds, AgendaBound{b.Path, b.Declared, b.Value, b.By.Name(), b.From, b.Hold.Reason, b.HeldAbove, b.Hold.Message})
		}
		for _, warning := range more {
			warnings = append(warnings, fmt.Sprintf("%s: %s", in.ID, warning))
		}
		entry.addToTotals(in.Kind, ranges, declared, spec)
	}
	entry.Resources = append(entry.Resources, resource)
	return warnings
}

func (entry *AgendaEntry) addToTotals(kind *policy.Kind, ranges []policy.Range, declared, effective policy.Spec) {
	largest := func(bound func(policy.Spec, policy.Range) float64, spec policy.Spec) (count float64) {
		for _, r := range ranges {
			if value := bound(spec, r); !math.IsInf(value, 0) {
				count = max(count, value)
			}
		}
		return count
	}
	i := slices.IndexFunc(entry.Totals, func(total Total) bool { return total.Unit == ranges[0].Unit })
	if i < 0 {
		i, entry.Totals = len(entry.Totals), append(entry.Totals, Total{Unit: ranges[0].Unit})
	}
	total := &entry.Totals[i]
	total.Resources++
	total.DeclaredMin, total.DeclaredMax = total.DeclaredMin+largest(kind.Min, declared), total.DeclaredMax+largest(kind.Max, declared)
	total.Min, total.Max = total.Min+largest(kind.Min, effective), total.Max+largest(kind.Max, effective)
}

// HasWindowInFreeze reports whether a window is open, or opens, before a freeze in force ends.
func (a *Agenda) HasWindowInFreeze() bool {
	return slices.ContainsFunc(a.Entries, func(freeze AgendaEntry) bool {
		return freeze.IsFreeze() && freeze.InForce && slices.ContainsFunc(a.Entries, func(e AgendaEntry) bool { return !e.IsFreeze() && e.From.Before(freeze.Until) })
	})
}
