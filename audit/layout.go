package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// layout is a report as people read it, for text, Markdown and HTML alike. Its
// text is raw: each of them does its own escaping.
type layout struct {
	Period, Scope string
	Head          Head
	File          string
	Logs          []LogSummary
	Summary       []headline
	Tables        []table
	Notes         []string
}

type headline struct {
	Label, Value, Detail string
	Alert                bool
}

type table struct {
	Title   string
	Columns []string
	// Brief is how many leading columns are short enough to share a terminal's line.
	Brief int
	Rows  [][]cell
}

type cell []line

// line is one line of a cell. Its Style is a class in the HTML.
type line struct{ Style, Text string }

// styled returns a cell of the texts that are not empty.
func styled(style string, texts ...string) (c cell) {
	for _, text := range texts {
		if text != "" {
			c = append(c, line{style, text})
		}
	}
	return c
}

func (r *Report) layout() layout {
	scope := "All resources"
	if len(r.IDs) > 0 {
		scope = "Only " + strings.Join(linesOf(r.IDs, func(id policy.ID) string { return string(id) }), ", ")
	}
	var open, closed []*Episode
	for i := range r.Drifts {
		if drift := &r.Drifts[i]; drift.Ending == stillOpen {
			open = append(open, drift)
		} else {
			closed = append(closed, drift)
		}
	}
	return layout{
		Period:  showTime(r.Since) + " to " + showTime(r.Until) + " UTC",
		Scope:   scope + labelled("; only actors matching ", r.Actor),
		Head:    r.Head,
		File:    r.File,
		Logs:    r.Logs,
		Summary: r.summary(),
		Notes:   r.Notes,
		Tables: []table{
			driftTable("Drift still open", open),
			gapTable(r.Gaps),
			r.tallyTable("Drift by resource", "Resource", r.ByResource, r.resourceOf),
			r.tallyTable("Drift by actor", "Actor", r.ByActor, blamed),
			driftTable("Drift that ended", closed),
			holdTable("Holds", r.Holds),
			holdTable("Pauses", r.Pauses),
			writeTable("Confirmed and forced writes", r.Overrides),
			writeTable("Changes made through Git", r.GitChanges),
			writeTable("Windows that opened and closed", r.WindowWrites),
			writeTable("Reverts run by hand", r.ManualReverts),
			writeTable("Failed and unknown writes", r.FailedWrites),
			changeTable(r.OtherChanges),
			targetTable("Rejected revisions", "Target", r.Rejected),
			targetTable("Resources that left Git and stay live", "Resource", r.Releases),
		},
	}
}

func (r *Report) summary() []headline {
	t := r.Totals
	some := func(n int, what string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf("%d %s", n, what)
	}
	repair := headline{Label: "Median time to repair", Value: "none", Detail: "nothing was reverted"}
	if r.Repair.Count > 0 {
		repair.Value = showSeconds(r.Repair.Median)
		repair.Detail = "95th percentile " + showSeconds(r.Repair.P95) + ", worst " + showSeconds(r.Repair.Worst)
	}
	gaps := headline{Label: "Gaps in coverage", Value: strconv.Itoa(t.Gaps), Alert: t.Gaps > 0}
	if t.Gaps > 0 {
		gaps.Detail = showSeconds(t.GapSeconds) + " of " + showSeconds(secondsBetween(r.Since, r.Until))
	}
	endings := joinSet(", ", some(t.Reverted, Reverted), some(t.Adopted, Adopted), some(t.Undone, Undone),
		some(t.Superseded, Superseded), some(t.Released, Released), some(t.Open, stillOpen))
	return []headline{
		{"Drifts", strconv.Itoa(t.Drifts), endings, false},
		{"Still open", strconv.Itoa(t.Open), "at the end of the period", t.Open > 0},
		repair,
		gaps,
		{"Changes through Git", strconv.Itoa(t.GitChanges), fmt.Sprintf("%s taken, %d rejected", plural(t.Revisions, "revision"), t.Rejected), false},
		{"Failed or unknown writes", strconv.Itoa(t.Failed + t.Unknown), fmt.Sprintf("%d applied, %d failed, %d unknown", t.Applied, t.Failed, t.Unknown), t.Failed+t.Unknown > 0},
		{"Holds and pauses", strconv.Itoa(t.Holds + t.Pauses), plural(t.Holds, "hold") + ", " + plural(t.Pauses, "pause"), false},
		{"Other changes", strconv.Itoa(t.OtherChanges), "outside what Git declares", false},
	}
}

func (r *Report) tallyTable(title, subject string, tallies []Tally, nameOf func(*Episode) string) table {
	afterGap := map[string]bool{}
	for i := range r.Drifts {
		if drift := &r.Drifts[i]; drift.GapSeconds > 0 {
			afterGap[nameOf(drift)] = true
		}
	}
	count := func(n int) cell { return styled("number", strconv.Itoa(n)) }
	return table{title, []string{subject, "Drifts", "Reverted", "Open", "Total duration"}, 5, linesOf(tallies, func(t Tally) []cell {
		stood := showSeconds(t.Seconds)
		if afterGap[t.Name] {
			stood = "≥ " + stood
		}
		return []cell{styled("name", t.Name), count(t.Drifts), count(t.Reverted), count(t.Open), styled("number", stood)}
	})}
}

func driftTable(title string, drifts []*Episode) table {
	return table{title, []string{"Record", "First seen", "Resource", "Ending", "Stood", "Change", "Made by"}, 5, linesOf(drifts, func(e *Episode) []cell {
		change := changeCell(&e.Record)
		if e.Unseen && e.Message == "" {
			change = append(change, line{"aside", "Made and undone between two polls."})
		}
		if e.GapSeconds > 0 {
			change = append(change, line{"aside", "First seen after a gap of " + showSeconds(e.GapSeconds) + ", in which it may have begun."})
		}
		return append(episodeCells(e), append(change, endCell(e)...), actorCell(&e.Record))
	})}
}

func holdTable(title string, holds []Episode) table {
	return table{title, []string{"Record", "First seen", "Resource", "Ending", "Stood", "Reason"}, 5, linesOf(holds, func(e Episode) []cell {
		reason := slices.Concat(styled("", joinSet(": ", e.Reason, e.Message)), styled("code", e.fieldLines()...))
		if !e.Until.IsZero() {
			reason = append(reason, line{"aside", "Set to last until " + showTime(e.Until)})
		}
		reason = append(reason, byCell("Set by ", &e.Record)...)
		if e.End != nil {
			reason = append(reason, byCell("Resumed by ", e.End)...)
		}
		return append(episodeCells(&e), reason)
	})}
}

// byCell names a record's actor or candidates, if it has any.
func byCell(label string, r *Record) cell {
	if r.Actor != nil {
		return styled("aside", label+r.Actor.String())
	}
	return styled("aside", labelled(label+"possibly ", strings.Join(linesOf(r.Candidates, policy.Actor.String), " or ")))
}

func writeTable(title string, writes []Record) table {
	return table{title, []string{"Record", "Time", "Resource", "Outcome", "Change", "Source"}, 4, linesOf(writes, func(r Record) []cell {
		var source cell
		for _, commit := range r.Commits {
			source = append(source, line{"", shortHash(commit.ID) + " " + commit.Subject}, line{"aside", commit.Author})
		}
		source = append(source, styled("", r.windowLines()...)...)
		if r.Cause == CauseDrift {
			source = append(source, line{"", "Revert of drift"})
		}
		if len(r.Commits) == 0 {
			source = append(source, styled("aside", labelled("Revision ", shortHash(r.Revision)))...)
		}
		source = append(source, styled("", labelled("Run by ", r.Caller))...)
		source = append(source, styled("aside", linesOf(r.Overrides, Override.String)...)...)
		return append(leadCells(&r), badge(string(r.Outcome)), changeCell(&r), source)
	})}
}

func changeTable(changes []Record) table {
	return table{"Changes outside what Git declares", []string{"Record", "Time", "Resource", "Change", "Made by"}, 3, linesOf(changes, func(r Record) []cell {
		return append(leadCells(&r), changeCell(&r), actorCell(&r))
	})}
}

func targetTable(title, subject string, records []Record) table {
	return table{title, []string{"Record", "Time", subject, "Revision", "Detail"}, 4, linesOf(records, func(r Record) []cell {
		detail := slices.Concat(styled("", r.commitLines()...), styled("", r.Message), styled("code", r.Faults...))
		return append(leadCells(&r), styled("hash", shortHash(r.Revision)), detail)
	})}
}

var gapMeanings = map[string]string{
	gapLog:    "No records",
	GapDaemon: "No daemon was watching",
	GapTarget: "The target could not be read",
	GapGit:    "Git could not be fetched",
	GapTrail:  "The platform's own log could not be read",
	GapAudit:  "The audit log could not be written",
}

func (g CoverageGap) meaning() string { return cmp.Or(gapMeanings[g.Reason], g.Reason) }

func gapTable(gaps []CoverageGap) table {
	return table{"Gaps in coverage", []string{"Record", "From", "To", "Length", "Scope", "Cause"}, 5, linesOf(gaps, func(g CoverageGap) []cell {
		cause := slices.Concat(styled("", g.meaning()), styled("aside", g.Message))
		if g.Open {
			cause = append(cause, line{"aside", "It had not ended by then."})
		}
		return []cell{
			placeCell(g.Log, g.Seq), styled("time", showTime(g.Since)), styled("time", showTime(g.Until)),
			styled("number", showSeconds(g.Seconds)), styled("id", cmp.Or(string(g.ID), labelled("all of ", g.Log), "everything")), cause,
		}
	})}
}

func leadCells(r *Record) []cell {
	return []cell{placeCell(r.Log, r.Seq), styled("time", showTime(r.Time)), styled("id", string(r.ID))}
}

// placeCell says where a record is. log is "" in a report of one.
func placeCell(log string, seq uint64) cell {
	return slices.Concat(styled("log", log), styled("seq", seqCell(seq)))
}

func episodeCells(e *Episode) []cell {
	stood := showSeconds(e.Seconds)
	if e.Unseen {
		stood = "unknown"
	} else if e.Trimmed || e.Ending == stillOpen {
		stood = "≥ " + stood
	} else if e.GapSeconds > 0 {
		stood += " to " + showSeconds(e.Seconds+e.GapSeconds)
	}
	return append(leadCells(&e.Record), badge(e.Ending), styled("number", stood))
}

// badge takes its class from a fixed list, never from the log.
func badge(word string) cell {
	switch word {
	case Reverted, Adopted, Undone, stillOpen, string(Applied), string(Failed), string(Unknown):
		return styled("badge "+word, word)
	}
	return styled("badge", word)
}

func changeCell(r *Record) cell {
	var action string
	switch r.Action {
	case policy.Create:
		action = "Creation of the resource"
	case policy.Delete:
		action = "Deletion of the resource"
	}
	return slices.Concat(styled("", action), styled("code", r.fieldLines()...), styled("aside", r.Message))
}

// endCell says who ended a drift, where that is known.
func endCell(e *Episode) cell {
	switch end := e.End; {
	case end == nil:
		return nil
	case len(end.Commits) > 0:
		return styled("aside", "Ended by "+strings.Join(end.commitLines(), ", "))
	case end.Actor != nil:
		return styled("aside", "Ended by "+end.Actor.String())
	case e.Ending == Adopted:
		return styled("aside", labelled("Adopted in revision ", shortHash(end.Revision)))
	}
	return nil
}

func actorCell(r *Record) cell {
	switch {
	case r.Actor == nil && len(r.Candidates) > 0:
		return styled("", r.candidateLines()...)
	case r.Actor == nil:
		return styled("aside", "actor unknown")
	}
	var at string
	if !r.Actor.Time.IsZero() {
		at = "at " + showTime(r.Actor.Time)
	}
	return slices.Concat(styled("", r.Actor.String()), styled("aside", joinSet(" ", r.Actor.Evidence, at, labelled("from ", r.Actor.Address))))
}
