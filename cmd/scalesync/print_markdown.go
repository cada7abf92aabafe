package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/scalesync/scalesync/internal/app"
)

// commentLimit keeps a plan within the 65,536 characters of a GitHub comment.
const commentLimit = 60_000

// markdownPlan returns a plan for a pull-request comment.
func markdownPlan(result app.Result) string {
	var lines []string
	add := func(format string, args ...string) {
		escaped := make([]any, len(args))
		for i, arg := range args {
			escaped[i] = app.Markdown(arg)
		}
		lines = append(lines, fmt.Sprintf(format, escaped...))
	}
	add("### scalesync: %s", summarise(result))
	list := func(title string, messages []string) {
		if len(messages) > 0 {
			add("\n**%s**\n", title)
		}
		for _, message := range messages {
			add("- %s", message)
		}
	}
	list("Errors", result.Errors)
	for _, target := range result.Targets {
		add("\n**%s**: %s. %s.", target.Name, cmp.Or(target.Place, "not reached"), describeReading(target, result.Revision))
		if target.SkippedKinds != "" {
			add("\nSkipped %s.", target.SkippedKinds)
		}
		changes := changesOf(result, target)
		if len(changes) > 0 {
			add("\n| Action | Resource | Field | Live | Declared | Note |\n|---|---|---|---|---|---|")
		}
		for _, change := range changes {
			const row = "| %s | %s | %s | %s | %s | %s |"
			notes := change.Effects
			if change.Action != app.Update {
				notes = append(notes, heldNote(change.Held, change.Message))
			}
			add(row, string(change.Action), string(change.ID), "", "", "", strings.Join(append(notes, change.Error), " "))
			for _, field := range change.Fields {
				add(row, "", "", field.Path.String(), app.Show(field.From), app.Show(field.To), heldNote(field.Held, field.Message))
			}
		}
	}
	list("Warnings", result.Warnings)

	var text strings.Builder
	for i, line := range lines {
		if text.Len()+len(line) > commentLimit {
			fmt.Fprintf(&text, "\n%s did not fit in a comment. Run `scalesync diff` for all.\n", app.Count(len(lines)-i, "more line"))
			break
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

func heldNote(reason, message string) string {
	if reason == "" {
		return ""
	}
	return "held (" + reason + "): " + message
}
