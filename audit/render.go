package audit

import (
	_ "embed" // for the HTML template
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/render"
)

// ReportFormats lists the formats in which a report can be written.
var ReportFormats = []string{"text", "json", "csv", "markdown", "html"}

//go:embed report.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template { return render.Page(pageSource) })

// Write prints the report in one of ReportFormats.
func (r *Report) Write(w io.Writer, format string) (err error) {
	var text string
	switch format {
	case "text":
		text = r.layout().text()
	case "json":
		text, err = jsonText(r, "  ")
		text += "\n"
	case "csv":
		text = r.csv()
	case "markdown":
		text = r.layout().markdown()
	case "html":
		text, err = r.html()
	default:
		return unknownFormat(format, ReportFormats)
	}
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

// jsonText also escapes the control and direction characters that JSON allows
// raw, since it is often read in a terminal.
func jsonText(value any, indent string) (string, error) {
	var raw, text strings.Builder
	encoder := json.NewEncoder(&raw)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	text.Grow(raw.Len())
	for _, r := range strings.TrimSuffix(raw.String(), "\n") {
		if r < unicode.MaxASCII || unicode.IsGraphic(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String(), nil
}

func (r *Report) html() (string, error) {
	var text strings.Builder
	err := pageTemplate().Execute(&text, struct {
		layout
		Chart  driftChart
		Bounds []boundsChart
	}{r.layout(), r.driftChart(), r.boundsCharts()})
	return text.String(), err
}

func (c cell) join(escape func(string) string, separator string) string {
	return strings.Join(linesOf(c, func(l line) string { return escape(l.Text) }), separator)
}

func (l layout) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "scalesync audit report\n%s\n%s\n", l.Period, policy.Plain(l.Scope))
	for _, log := range l.Logs {
		text.WriteString(policy.Plain(log.String()) + "\n")
	}
	text.WriteString("\n")
	for _, summary := range aligned(linesOf(l.Summary, func(h headline) []string { return []string{h.Label, h.Value, h.Detail} })) {
		text.WriteString(summary + "\n")
	}
	for _, t := range l.Tables {
		if len(t.Rows) == 0 {
			continue
		}
		brief := [][]string{t.Columns[:t.Brief]}
		for _, row := range t.Rows {
			brief = append(brief, linesOf(row[:t.Brief], func(c cell) string { return c.join(policy.Plain, " ") }))
		}
		lines := aligned(brief)
		fmt.Fprintf(&text, "\n%s\n  %s\n", strings.ToUpper(t.Title), lines[0])
		for i, row := range t.Rows {
			fmt.Fprintf(&text, "  %s\n", lines[i+1])
			for _, detail := range slices.Concat(row[t.Brief:]...) {
				fmt.Fprintf(&text, "          %s\n", policy.Plain(detail.Text))
			}
		}
	}
	text.WriteString("\nWHAT THIS REPORT CANNOT KNOW\n")
	for _, note := range l.Notes {
		fmt.Fprintf(&text, "  - %s\n", policy.Plain(note))
	}
	fmt.Fprintf(&text, "\n%s\n", l.howToVerify())
	for _, command := range l.VerifyCommands() {
		fmt.Fprintf(&text, "  %s\n", command)
	}
	return text.String()
}

func (l layout) howToVerify() string {
	if len(l.Logs) > 0 {
		return "Each log has a chain of its own. To check them against this report:"
	}
	return fmt.Sprintf("The chain's head is record %d. To check the log against this report:", l.Head.Seq)
}

// VerifyCommands returns a line of plain text for each log.
func (l layout) VerifyCommands() []string {
	if len(l.Logs) == 0 {
		return []string{verifyCommand(l.File, l.Head)}
	}
	return linesOf(l.Logs, func(log LogSummary) string { return verifyCommand(log.Name, log.Head) })
}

func verifyCommand(file string, head Head) string {
	command := "scalesync audit verify"
	if file != "" {
		command += " --db " + policy.ShellWord(file)
	}
	return policy.Plain(command + " --head " + head.Hash)
}

// aligned returns rows as lines, with their columns padded to one width.
func aligned(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	return linesOf(rows, func(row []string) string {
		var padded strings.Builder
		for i, text := range row {
			fmt.Fprintf(&padded, "%-*s  ", widths[i], text)
		}
		return strings.TrimRight(padded.String(), " ")
	})
}

func (l layout) markdown() string {
	var text strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | ")) }
	header := func(columns ...string) {
		row(columns...)
		row(slices.Repeat([]string{"---"}, len(columns))...)
	}
	fmt.Fprintf(&text, "# scalesync audit report\n\n%s. %s.\n\n", l.Period, policy.Markdown(l.Scope))
	if len(l.Logs) > 0 {
		header("Log", "Coverage", "Head", "Hash")
		for _, log := range l.Logs {
			row(policy.Markdown(log.Name), policy.Markdown(log.Coverage()), fmt.Sprint(log.Head.Seq), policy.Markdown(log.Head.Hash))
		}
		text.WriteString("\n")
	}
	header("Summary", "Figure", "Detail")
	for _, h := range l.Summary {
		row(h.Label, h.Value, h.Detail)
	}
	for _, t := range l.Tables {
		fmt.Fprintf(&text, "\n## %s\n\n", t.Title)
		if len(t.Rows) == 0 {
			text.WriteString("None.\n")
			continue
		}
		header(t.Columns...)
		for _, cells := range t.Rows {
			row(linesOf(cells, func(c cell) string { return c.join(policy.Markdown, "<br>") })...)
		}
	}
	text.WriteString("\n## What this report cannot know\n\n")
	for _, note := range l.Notes {
		fmt.Fprintf(&text, "- %s\n", policy.Markdown(note))
	}
	fmt.Fprintf(&text, "\n## Integrity\n\n%s\n\n", l.howToVerify())
	for _, command := range l.VerifyCommands() {
		fmt.Fprintf(&text, "    %s\n", command)
	}
	return text.String()
}
