package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app"
)

// actionMark returns the sign of a change. One with no action could not be planned.
func actionMark(change app.Change) (string, style) {
	switch change.Action {
	case app.Create:
		return "+", green
	case app.Update:
		return "~", yellow
	case app.Delete:
		return "-", red
	}
	return "!", red
}

func printResult(result app.Result, format string) error {
	switch format {
	case "json":
		return printJSON(result)
	case "markdown":
		_, err := os.Stdout.WriteString(markdownPlan(result))
		return err
	}
	return printPlan(os.Stdout, result)
}

func printPlan(file *os.File, result app.Result) error {
	p := newPrinter(file)
	for _, target := range result.Targets {
		p.text(bold, "%s", target.Name).line(plain, ": %s", cmp.Or(target.Place, "not reached"))
		p.line(dim, "%s", describeReading(target, result.Revision))
		printSkipped(p, "", target.SkippedKinds)
		for _, change := range changesOf(result, target) {
			p.end()
			note := string(change.Outcome)
			if change.Outcome == app.Applied && change.Held != "" {
				note = "partly applied"
			}
			printChange(p, change, note)
		}
		p.end()
	}
	if len(result.Targets) > 0 {
		p.line(bold, "%s", summarise(result))
	}
	err := p.flush()
	complain(result.Warnings, result.Errors)
	return err
}

func changesOf(result app.Result, target app.Summary) []app.Change {
	return slices.DeleteFunc(slices.Clone(result.Changes), func(c app.Change) bool { return c.ID.Target() != target.Name })
}

func describeDocuments(read, skipped int) string {
	if skipped == 0 {
		return app.Count(read, "document") + " read"
	}
	return fmt.Sprintf("%s read, %d of other kinds skipped", app.Count(read, "document"), skipped)
}

func printSkipped(p *printer, indent, kinds string) {
	if kinds != "" {
		p.line(yellow, "%sskipped %s", indent, kinds)
	}
}

func describeReading(target app.Summary, revision string) string {
	text := describeDocuments(target.Documents, target.PassedOver)
	if !strings.HasPrefix(revision, "local:") {
		text += ", at " + app.ShortRevision(revision)
	}
	if !target.History && target.Place != "" {
		text += "; no history, so any difference counts as drift"
	}
	return text
}

// printChange puts a note, if there is one, beside the ID.
func printChange(p *printer, change app.Change, note string) {
	sign, colour := actionMark(change)
	p.text(colour, "%s %s", sign, change.ID)
	if note != "" {
		p.text(bold, "  %s", note)
	}
	if at := change.Source; at.Line > 0 {
		p.text(dim, "  %s:%d", at.File, at.Line)
	} else if at.File != "" {
		p.text(dim, "  %s", at.File)
	}
	p.end()

	width := 0
	for _, field := range change.Fields {
		width = max(width, len(field.Path.String()))
	}
	said := map[string]bool{"": true}
	hold := func(indent, reason, message string) {
		if !said[message] {
			said[message] = true
			p.text(yellow, "%sheld (%s): ", indent, reason).line(plain, "%s", message)
		}
	}
	for _, field := range change.Fields {
		field.From, field.To = withoutCommonItems(field.From, field.To)
		values := app.Show(field.To)
		switch {
		case change.Action == app.Create:
		case field.Held != "":
			values = field.LiveAndGit()
		default:
			values = app.Show(field.From) + " → " + values
		}
		p.text(plain, "    %-*s  %s", width, field.Path, values)
		if field.Cause == app.CauseDrift {
			p.text(dim, "  drift")
		}
		if field.Held != "" && said[field.Message] {
			p.text(yellow, "  held")
		}
		p.end()
		hold("      ", field.Held, field.Message)
	}
	if change.Held != "" {
		hold("    ", change.Held, change.Message)
	} else if change.Message != "" {
		p.line(dim, "    %s", change.Message)
	}
	for _, effect := range change.Effects {
		p.line(red, "    ! %s", effect)
	}
	if change.Error != "" {
		p.line(red, "    %s", change.Error)
	}
}

// withoutCommonItems shortens a field whose sides are several items with one key, such
// as unnamed triggers of one type, to those that differ.
func withoutCommonItems(from, to any) (shortFrom, shortTo any) {
	before, _ := from.([]any)
	after, _ := to.([]any)
	only := func(items, others []any) []any {
		return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
			_, isObject := item.(map[string]any)
			return isObject && slices.ContainsFunc(others, func(other any) bool { return app.Show(other) == app.Show(item) })
		})
	}
	removed, added := only(before, after), only(after, before)
	if len(removed) == len(before) || len(removed)+len(added) == 0 || len(before)-len(removed) != len(after)-len(added) {
		return from, to
	}
	return append(removed, "…"), append(added, "…")
}

// summarise never calls a result in sync while any of it is unknown.
func summarise(result app.Result) string {
	counts := map[string]int{}
	for _, change := range result.Changes {
		switch {
		case change.Outcome != "" && change.Outcome != app.Held:
			counts[string(change.Outcome)]++
		case change.Outcome == "" && change.Writes():
			counts["to "+string(change.Action)]++
		}
		if change.Held != "" && change.Writes() {
			counts["of those partly held"]++
		} else if change.Held != "" {
			counts["held"]++
		}
	}
	for _, target := range result.Targets {
		counts["in sync"] += target.InSync
		counts["unknown"] += target.Unknown
	}
	if len(result.Changes)+len(result.Errors) == 0 {
		return fmt.Sprintf("No changes: %s in sync.", app.Count(counts["in sync"], "resource"))
	}
	var parts []string
	for _, word := range []string{"to create", "to update", "to delete", "applied", "failed", "of those partly held", "held", "unknown", "in sync"} {
		if counts[word] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[word], word))
		}
	}
	if len(result.Errors) > 0 {
		parts = append(parts, app.Count(len(result.Errors), "error"))
	}
	return strings.Join(parts, ", ") + "."
}
