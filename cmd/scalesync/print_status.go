package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/app"
)

// screenful is the most entries of a list that status shows without --all.
const screenful = 8

// statusPrinter words times as ages, and cuts long lists short.
type statusPrinter struct {
	*printer
	now time.Time
	all bool
}

func printStatus(status app.Status, all bool, problems []string, differs bool) error {
	p := statusPrinter{newPrinter(os.Stdout), status.Time, all}
	switch {
	case len(problems) > 0:
		p.list(len(problems), func(i int) { p.line(red, "%s", problems[i]) })
	case differs:
		p.line(yellow, "Not everything is as Git says.")
	default:
		p.line(green, "Everything is as Git says.")
	}
	return p.details(status)
}

// details prints all that follows the verdict, and flushes.
func (p statusPrinter) details(status app.Status) error {
	if unhealthy := app.DescribeUnhealthy(status); unhealthy != "" {
		p.line(yellow, "%s", unhealthy)
	}
	if uncounted := app.DescribeUncounted(status); uncounted != "" {
		p.line(yellow, "%s", uncounted)
	}
	p.text(plain, "Git: %s, last read %s", cmp.Or(app.ShortRevision(status.Source.Revision), "no revision"), p.ago(status.Source.LastRead))
	if !status.Daemon {
		p.text(yellow, "; no daemon answers in this state folder, so Git and the targets were read directly. One may run on another host")
	}
	p.end()
	if status.Source.Pinned != "" {
		p.line(yellow, "  source.ref is pinned to %s, so new commits on a branch are not applied", status.Source.Pinned)
	}
	for _, failure := range []string{status.Source.Error, status.AuditError, status.AuditDamage, status.Clock} {
		if failure != "" {
			p.line(red, "  %s", failure)
		}
	}
	for _, t := range status.Targets {
		p.end()
		p.target(t)
	}
	return p.flush()
}

func (p statusPrinter) ago(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return max(p.now.Sub(at), 0).Round(time.Second).String() + " ago"
}

// list calls each for as many of n entries as are shown, and counts the rest.
func (p statusPrinter) list(n int, each func(int)) {
	for i := range n {
		if i == screenful && !p.all {
			p.line(dim, "  and %d more; --all lists them", n-i)
			return
		}
		each(i)
	}
}

func (p statusPrinter) target(t app.TargetStatus) {
	p.text(bold, "%s", t.Name).line(plain, " (%s): %s", t.Mode, cmp.Or(t.Place, "not reached"))
	if !t.Reachable {
		p.line(red, "  unknown, last good read %s: %s", p.ago(t.LastRead), t.Error)
	}
	var counts []string
	for _, condition := range app.Conditions {
		if n := t.Counts[condition]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, strings.NewReplacer("_", " ", "differs", "different").Replace(string(condition))))
		}
	}
	if t.Revision == "" {
		p.line(plain, "  no commit accepted yet, last read %s", p.ago(t.LastRead))
	} else {
		p.line(plain, "  %s at %s, last read %s", cmp.Or(strings.Join(counts, ", "), "nothing declared"), app.ShortRevision(t.Revision), p.ago(t.LastRead))
	}
	p.list(len(t.Calendar), func(i int) { p.line(yellow, "  %s", describeOccasion(t.Calendar[i])) })
	printSkipped(p.printer, "  ", t.SkippedKinds)
	if t.Trail != nil && t.Trail.Error != "" {
		p.line(yellow, "  %s, last read %s: %s", cmp.Or(t.Trail.Name, "CloudTrail"), p.ago(t.Trail.LastRead), t.Trail.Error)
	}
	if t.Rejected != nil {
		p.line(red, "  commit %s is refused:", app.ShortRevision(t.Rejected.Revision))
		p.list(len(t.Rejected.Faults), func(i int) { p.line(plain, "    %s", t.Rejected.Faults[i]) })
	}
	p.list(len(t.Resources), func(i int) {
		note := string(t.Resources[i].State)
		if since := t.Resources[i].Since; !since.IsZero() {
			note += fmt.Sprintf(" since %s (%s)", since.UTC().Format("2006-01-02 15:04 MST"), p.ago(since))
		}
		printChange(p.printer, t.Resources[i].Change, note)
	})
	p.list(len(t.Pauses), func(i int) {
		p.line(yellow, "  %s is %s", t.Pauses[i].ID, &t.Pauses[i].Pause)
	})
	p.list(len(t.Warnings), func(i int) { p.text(yellow, "  warning: ").line(plain, "%s", t.Warnings[i]) })
	p.list(len(t.Undeclared), func(i int) { p.line(dim, "  not in Git: %s", t.Undeclared[i]) })
}
