package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app"
)

const (
	// commentLimit keeps a plan within the 65,536 characters of a GitHub comment.
	commentLimit = 60_000
	// longestText is the most characters of one value or message.
	longestText = 1000
	// longestList is the most lines of one list, so that it leaves room for the next.
	longestList = 25
)

// comment is Markdown in lines. Its formats are ours, and its arguments other people's text.
type comment struct{ lines []string }

func (c *comment) add(format string, args ...string) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		if short := fmt.Sprintf("%.*s", longestText, arg); short != arg {
			arg = short + "…"
		}
		escaped[i] = app.Markdown(arg)
	}
	c.lines = append(c.lines, fmt.Sprintf(format, escaped...))
}

func (c *comment) items(messages []string) {
	for i, message := range messages {
		if i == longestList {
			c.add("- and %s like these", app.Count(len(messages)-i, "more line"))
			return
		}
		c.add("- %s", message)
	}
}

func (c *comment) list(title string, messages []string) {
	if len(messages) > 0 {
		c.add("\n**%s**\n", title)
		c.items(messages)
	}
}

const foldStart, foldEnd = "\n<details><summary>", "\n</details>"

// fold hides what body adds behind a title, which must be our own text.
func (c *comment) fold(title string, body func()) {
	c.lines = append(c.lines, foldStart+title+"</summary>\n")
	body()
	c.lines = append(c.lines, foldEnd)
}

// String returns as many lines as fit, and says how many do not.
func (c *comment) String() string {
	const roomForTheEnd = 200
	var text strings.Builder
	end := ""
	for i, line := range c.lines {
		if text.Len()+len(line) > commentLimit-roomForTheEnd {
			fmt.Fprintf(&text, "%s\n%s did not fit in a comment. Run `scalesync diff` for all.\n", end, app.Count(len(c.lines)-i, "more line"))
			break
		}
		text.WriteString(line + "\n")
		if strings.HasPrefix(line, foldStart) {
			end = foldEnd + "\n"
		} else if line == foldEnd {
			end = ""
		}
	}
	return text.String()
}

// markdownPlan returns a plan for a pull-request comment, with the gravest first.
func markdownPlan(plan app.Preview) string {
	var c comment
	c.add("### scalesync: %s", summarise(plan))
	c.list("Errors", plan.Errors)
	if dangers := append(dangersOf(plan.Changes), calendarDangers(plan.Calendar)); len(slices.Concat(dangers...)) > 0 {
		c.add("\n**Check before merging**\n")
		for _, lines := range dangers {
			c.items(lines)
		}
	}
	if plan.Offline {
		c.add("\n" + offlineNote)
	}
	var released []string
	for _, id := range plan.Released {
		released = append(released, fmt.Sprintf("%s %s", id, describeRelease(plan.ReleaseReasons[id])))
	}
	c.list("Released", released)
	c.list("Not managed", plan.Unmanaged)
	c.list("Warnings", plan.Warnings)
	c.list("Notes", plan.Notes)

	var groups []group
	for i, target := range plan.Targets {
		c.add("\n**%s**: %s. %s.", target.Name, cmp.Or(target.Place, "not reached"), describeReading(target, plan))
		if hasNewCaveat(plan.Targets, i) {
			c.add("\n%s", target.Caveat)
		}
		if target.SkippedKinds != "" {
			c.add("\nSkipped %s.", target.SkippedKinds)
		}
		groups = append(groups, c.table(changesOf(plan.Changes, target), plan.Offline, true)...)
	}
	for _, entry := range plan.Calendar {
		c.entry(entry)
	}
	c.foldRest(plan, groups)
	return c.String()
}

// foldRest adds what a reviewer may want to look up, and need not read.
func (c *comment) foldRest(plan app.Preview, groups []group) {
	if len(groups) > 0 {
		c.fold("The resources in each group", func() {
			for i, g := range groups {
				// The fields of a creation each have a group, of the same resources.
				if i == 0 || g.action != string(app.Create) || g.action != groups[i-1].action || !slices.Equal(g.ids, groups[i-1].ids) {
					c.members(g)
				}
			}
		})
	}
	if len(plan.NoWrite) > 0 {
		c.fold(app.Count(len(plan.NoWrite), "edited resource")+" with nothing to write", func() {
			for _, id := range plan.NoWrite {
				c.add("- %s: %s", string(id), describeNoWrite(plan))
			}
		})
	}
	if len(plan.Unrelated) > 0 {
		c.fold(app.Count(len(plan.Unrelated), "unrelated difference")+", with or without this merge", func() { c.table(plan.Unrelated, plan.Offline, false) })
	}
	if len(plan.UnrelatedWarnings) > 0 {
		c.fold(app.Count(len(plan.UnrelatedWarnings), "unrelated warning"), func() { c.items(plan.UnrelatedWarnings) })
	}
}

// entry adds a window or a freeze that a pull request changes.
func (c *comment) entry(e app.AgendaEntry) {
	c.add("\n**%s**\n", headingOf(e))
	c.items(describeEntry(e))
	var lines []string
	for _, r := range e.Resources {
		if len(r.Bounds) > 0 || e.Change == "changed" && !e.IsFreeze() {
			lines = append(lines, fmt.Sprintf("%s: %s", r.ID, describeBounds(e, r.Bounds)))
		}
	}
	c.items(lines)
}
