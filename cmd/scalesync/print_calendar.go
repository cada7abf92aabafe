package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/app"
)

func showTime(at time.Time) string {
	if at.Second() != 0 {
		return at.UTC().Format("Mon 2006-01-02 15:04:05 MST")
	}
	return at.UTC().Format("Mon 2006-01-02 15:04 MST")
}

func describeOccasion(o app.Occasion) string {
	text := fmt.Sprintf("%s %s, from %s until %s", o.Kind, o.Name, showTime(o.From), showTime(o.Until))
	if o.InForce {
		text = fmt.Sprintf("%s %s, in force until %s", o.Kind, o.Name, showTime(o.Until))
	}
	if o.Kept {
		text += ", as a freeze keeps it whatever Git says now"
	}
	if o.Reason != "" {
		text += " (" + o.Reason + ")"
	}
	return text
}

// describeEntry returns the lines below an entry's heading that are about all its resources.
func describeEntry(e app.AgendaEntry) (lines []string) {
	if e.Recurrence != "" {
		lines = append(lines, "recurs at "+e.Recurrence)
	}
	if e.IsFreeze() {
		return append(lines, fmt.Sprintf("holds changes under %s: %s", joinIDs(e), app.Count(len(e.Resources), "declared resource")))
	}
	for _, t := range e.Totals {
		lines = append(lines, fmt.Sprintf("%s in all, over %s: minimum %s → %s, maximum %s → %s",
			t.Unit, app.Count(t.Resources, "resource"), app.Show(t.DeclaredMin), app.Show(t.Min), app.Show(t.DeclaredMax), app.Show(t.Max)))
	}
	if len(e.Totals) == 0 {
		lines = append(lines, "applies to nothing under "+joinIDs(e))
	}
	return lines
}

func joinIDs(e app.AgendaEntry) string {
	ids := make([]string, len(e.IDs))
	for i, id := range e.IDs {
		ids[i] = string(id)
	}
	return strings.Join(ids, ", ")
}

func describeBounds(e app.AgendaEntry, bounds []app.AgendaBound) string {
	if len(bounds) == 0 {
		return "stays as declared"
	}
	parts := make([]string, len(bounds))
	for i, b := range bounds {
		parts[i] = fmt.Sprintf("%s %s → %s", b.Path, app.Show(b.Declared), app.Show(b.Value))
		if b.Window != e.Name {
			parts[i] += " (by window " + b.Window + ")"
		}
		if !b.From.IsZero() {
			parts[i] += " (from " + showTime(b.From) + ")"
		}
		if b.HeldAbove != nil {
			parts[i] += " (held if more than " + app.Show(*b.HeldAbove) + " run)"
		} else if b.Held != "" {
			parts[i] += " (held)"
		}
	}
	return strings.Join(parts, ", ")
}

func describeHold(b app.AgendaBound) string {
	if b.HeldAbove != nil {
		return "may be held (" + b.Held + "): " + b.Message
	}
	return "will be held (" + b.Held + "): " + b.Message
}

func headingOf(e app.AgendaEntry) string {
	if e.Change == "" || e.Kept && e.Change == "added" {
		return describeOccasion(e.Occasion)
	}
	return e.Change + ": " + describeOccasion(e.Occasion)
}

func printEntry(p *printer, e app.AgendaEntry) {
	p.text(bold, "%s", headingOf(e)).line(dim, "  %s", strings.TrimSuffix(e.Source.String(), ":1"))
	if !e.IsFreeze() {
		printWindowBounds(p, e)
	}
	for _, line := range describeEntry(e) {
		p.line(dim, "    %s", line)
	}
	p.end()
}

func printWindowBounds(p *printer, e app.AgendaEntry) {
	width := 0
	for _, r := range e.Resources {
		width = max(width, len(r.ID))
	}
	for _, r := range e.Resources {
		p.line(plain, "    %-*s  %s", width, r.ID, describeBounds(e, r.Bounds))
		for _, b := range r.Bounds {
			if b.Held != "" {
				p.line(yellow, "      %s", describeHold(b))
			}
		}
	}
}
