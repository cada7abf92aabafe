package audit

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/render"
)

// LogFormats lists the formats of a LogWriter.
var LogFormats = []string{"text", "json", "jsonl", "csv"}

// LogWriter prints records one at a time, and buffers none.
type LogWriter struct {
	w       io.Writer
	format  string
	colour  bool
	started bool
	// merged gives CSV a column for each record's log.
	merged bool
}

// NewLogWriter returns a writer of one of LogFormats. Only text takes colour.
func NewLogWriter(w io.Writer, format string, colour bool) (*LogWriter, error) {
	if !slices.Contains(LogFormats, format) {
		return nil, unknownFormat(format, LogFormats)
	}
	return &LogWriter{w: w, format: format, colour: colour}, nil
}

// Merging prepares for the records of several logs, and must come before the first. Text
// begins with a line for each of the logs.
func (l *LogWriter) Merging(logs []LogSummary) error {
	l.merged = true
	if l.format != "text" {
		return nil
	}
	lines := linesOf(logs, func(log LogSummary) string { return policy.Plain(log.String()) + "\n" })
	_, err := io.WriteString(l.w, strings.Join(lines, "")+"\n")
	return err
}

func unknownFormat(format string, known []string) error {
	return fmt.Errorf("unknown format %q; use one of %s", format, strings.Join(known, ", "))
}

// Write prints a record.
func (l *LogWriter) Write(record Record) error {
	var text string
	var err error
	switch l.format {
	case "text":
		text = l.text(&record)
	case "csv":
		text = render.CSVLine(withLog(l.merged, recordCells(&record), record.Log))
		if !l.started {
			text = render.CSVLine(withLog(l.merged, recordColumns, logColumn)) + text
		}
	case "jsonl":
		text, err = jsonText(record, "")
		text += "\n"
	default:
		text, err = jsonText(record, "")
		if l.started {
			text = ",\n" + text
		} else {
			text = "[\n" + text
		}
	}
	if err != nil {
		return fmt.Errorf("print record %d: %w", record.Seq, err)
	}
	l.started = true
	_, err = io.WriteString(l.w, text)
	return err
}

// Close ends the output. It does not close the underlying writer.
func (l *LogWriter) Close() (err error) {
	switch {
	case l.format == "json" && l.started:
		_, err = io.WriteString(l.w, "\n]\n")
	case l.format == "json":
		_, err = io.WriteString(l.w, "[]\n")
	case l.format == "csv" && !l.started:
		_, err = io.WriteString(l.w, render.CSVLine(withLog(l.merged, recordColumns, logColumn)))
	}
	return err
}

// The terminal's codes for colours.
const (
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

func (l *LogWriter) paint(code, text string) string {
	if !l.colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (r *Record) colour() string {
	switch {
	case r.Outcome == Failed || r.Event == Rejected || r.Event == Gap:
		return red
	case r.Outcome == Unknown || r.Event == Drift || r.Event == Hold || r.Event == Pause:
		return yellow
	case r.Outcome == Applied || beginningOf(r.Event) != "":
		return green
	}
	return cyan
}

func (l *LogWriter) text(r *Record) string {
	line := []string{
		l.paint(faint, showTime(r.Time)+"Z"),
		l.paint(r.colour(), fmt.Sprintf("%-10s", policy.Plain(string(r.Event)))),
		policy.Plain(string(r.ID)),
		l.paint(r.colour(), policy.Plain(string(r.Outcome))),
	}
	for _, fact := range r.facts() {
		line = append(line, policy.Plain(fact))
	}
	place := joinSet(" ", policy.Plain(r.Log), fmt.Sprintf("#%d", r.Seq))
	if r.Of > 0 && r.Event != Checkpoint {
		place += fmt.Sprintf(" of #%d", r.Of)
	}
	text := joinSet("  ", append(line, l.paint(faint, place))...) + "\n"
	for _, detail := range slices.Concat(r.fieldLines(), r.windowLines(), r.commitLines(), r.candidateLines(), linesOf(r.Overrides, Override.String), []string{r.Message}, r.Faults) {
		if detail != "" {
			text += "    " + policy.Plain(detail) + "\n"
		}
	}
	return text
}

// facts are the short things that share a record's line. Some are empty.
func (r *Record) facts() []string {
	facts := []string{r.Reason, labelled("cause: ", string(r.Cause))}
	if r.Action != policy.Update {
		facts = append(facts, string(r.Action))
	}
	switch r.Event {
	case Revision, Rejected:
		facts = append(facts, shortHash(r.Revision))
	case Checkpoint:
		facts = append(facts, fmt.Sprintf("trimmed up to #%d", r.Of))
	case Gap:
		facts = append(facts, "since "+showTime(earliest(r.Since, r.Time))+"Z")
	}
	if !r.Until.IsZero() {
		facts = append(facts, "until "+showTime(r.Until)+"Z")
	}
	if r.Actor != nil {
		facts = append(facts, "by "+r.Actor.String())
	}
	return append(facts, labelled("run by ", r.Caller))
}
