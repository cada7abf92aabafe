package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/render"
)

var recordColumns = []string{
	"seq", "time", "event", "id", "of", "revision", "action", "cause", "outcome", "reason", "fields",
	"actor", "evidence", "candidates", "commits", "caller", "since", "until", "message", "faults", "request_id", "hash",
}

// logColumn comes last, and only where several logs are merged.
const logColumn = "log"

func withLog(merged bool, cells []string, log string) []string {
	if !merged {
		return cells
	}
	return append(slices.Clip(cells), log)
}

func recordCells(r *Record) []string {
	const separator = " | "
	var actor, evidence string
	if r.Actor != nil {
		actor, evidence = r.Actor.String(), r.Actor.Evidence
	}
	commits := linesOf(r.Commits, func(c policy.Commit) string { return fmt.Sprintf("%s %s (%s)", c.ID, c.Subject, c.Author) })
	// The columns are fixed, so what they have no place for goes with the message.
	message := joinSet(separator, slices.Concat([]string{r.Message}, r.windowLines(), linesOf(r.Overrides, Override.String))...)
	return []string{
		seqCell(r.Seq), timeCell(r.Time), string(r.Event), string(r.ID), seqCell(r.Of), r.Revision,
		string(r.Action), string(r.Cause), string(r.Outcome), r.Reason, strings.Join(r.fieldLines(), separator),
		actor, evidence, strings.Join(linesOf(r.Candidates, policy.Actor.String), separator), strings.Join(commits, separator),
		r.Caller, timeCell(r.Since), timeCell(r.Until), message, strings.Join(r.Faults, separator), r.RequestID, r.Hash,
	}
}

func seqCell(seq uint64) string {
	if seq == 0 {
		return ""
	}
	return strconv.FormatUint(seq, 10)
}

func timeCell(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format("2006-01-02T15:04:05.000Z")
}

func numberCell(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// csv is the report as one table, so that any tool reads it. A row's section is
// its list's JSON key; figures fill only name and value.
func (r *Report) csv() string {
	var text strings.Builder
	merged := len(r.Logs) > 0
	text.WriteString(render.CSVLine(slices.Concat([]string{"section", "name", "value", "ending", "ended", "seconds"}, withLog(merged, recordColumns, logColumn))))
	row := func(record *Record, lead ...string) {
		text.WriteString(render.CSVLine(slices.Concat(lead, make([]string, 6-len(lead)), withLog(merged, recordCells(record), record.Log))))
	}
	row(&Record{Since: r.Since, Until: r.Until}, "period")
	for _, id := range r.IDs {
		row(&Record{}, "filter", "id", string(id))
	}
	if r.Actor != "" {
		row(&Record{}, "filter", "actor", r.Actor)
	}
	if !merged {
		row(&Record{Seq: r.Head.Seq, Hash: r.Head.Hash}, "head")
	}
	for _, log := range r.Logs {
		row(&Record{Seq: log.Head.Seq, Hash: log.Head.Hash, Log: log.Name}, "head")
		for _, target := range log.Targets {
			row(&Record{Log: log.Name}, "logs", "target", target)
		}
		row(&Record{Log: log.Name}, "logs", "gaps", strconv.Itoa(log.Gaps), "", "", numberCell(log.GapSeconds))
	}
	for _, f := range r.figures() {
		row(&Record{}, f.section, f.name, numberCell(f.value))
	}
	tallies := func(section string, tallies []Tally) {
		for _, t := range tallies {
			row(&Record{}, section, t.Name, strconv.Itoa(t.Drifts), "", "", numberCell(t.Seconds))
		}
	}
	tallies("drift_by_resource", r.ByResource)
	tallies("drift_by_actor", r.ByActor)
	episodes := func(section string, episodes []Episode) {
		for _, e := range episodes {
			seconds := numberCell(e.Seconds)
			if e.Unseen {
				seconds = ""
			}
			var name, value string
			if e.GapSeconds > 0 {
				name, value = "gap_seconds", numberCell(e.GapSeconds)
			}
			row(&e.Record, section, name, value, e.Ending, timeCell(e.Ended), seconds)
			if e.Event == Pause && e.End != nil && len(e.End.Suspects()) > 0 {
				row(e.End, "resumes")
			}
		}
	}
	episodes("drifts", r.Drifts)
	episodes("holds", r.Holds)
	episodes("pauses", r.Pauses)
	records := func(section string, records []Record) {
		for _, record := range records {
			row(&record, section)
		}
	}
	records("git_changes", r.GitChanges)
	records("manual_reverts", r.ManualReverts)
	records("window_writes", r.WindowWrites)
	records("overrides", r.Overrides)
	records("other_changes", r.OtherChanges)
	records("failed_writes", r.FailedWrites)
	records("rejected_revisions", r.Rejected)
	records("releases", r.Releases)
	for _, g := range r.Gaps {
		ending := ended
		if g.Open {
			ending = stillOpen
		}
		record := Record{Seq: g.Seq, Event: Gap, ID: g.ID, Reason: g.Reason, Since: g.Since, Until: g.Until, Message: g.Message, Log: g.Log}
		row(&record, "gaps", "", "", ending, "", numberCell(g.Seconds))
	}
	for _, note := range r.Notes {
		row(&Record{Message: note}, "notes")
	}
	return text.String()
}

// figure is one number of a report, under its JSON keys.
type figure struct {
	section, name string
	value         float64
}

func (r *Report) figures() []figure {
	total := func(name string, n int) figure { return figure{"totals", name, float64(n)} }
	repair := func(name string, n float64) figure { return figure{"time_to_repair", name, n} }
	t := r.Totals
	return []figure{
		total("drifts", t.Drifts), total("reverted", t.Reverted), total("adopted", t.Adopted), total("undone", t.Undone),
		total("superseded", t.Superseded), total("released", t.Released), total("open", t.Open),
		total("writes", t.Writes), total("applied", t.Applied), total("failed", t.Failed), total("unknown", t.Unknown),
		total("git_changes", t.GitChanges), total("other_changes", t.OtherChanges),
		total("revisions", t.Revisions), total("rejected_revisions", t.Rejected),
		total("holds", t.Holds), total("pauses", t.Pauses), total("gaps", t.Gaps), {"totals", "gap_seconds", t.GapSeconds},
		repair("count", float64(r.Repair.Count)), repair("median_seconds", r.Repair.Median),
		repair("p95_seconds", r.Repair.P95), repair("worst_seconds", r.Repair.Worst),
	}
}
