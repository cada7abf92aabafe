package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

// awaitStatus is status with --revision or --wait.
func awaitStatus(cmd *cobra.Command, request app.AwaitRequest, format string, all bool) error {
	if wait := cmd.Flag("wait"); wait.Changed {
		var err error
		if request.Wait, err = app.ParseDuration(wait.Value.String()); err != nil {
			return fmt.Errorf("--wait cannot be %q: %w", wait.Value, err)
		}
	}
	if isTerminal(os.Stderr) {
		request.Progress = progressPrinter()
	}
	status, err := app.AwaitStatus(cmd.Context(), options(cmd), request)
	if err != nil {
		return statusFailure(err, format)
	}
	awaited := status.Awaited
	if format == "json" {
		err = printJSON(status)
	} else {
		p := statusPrinter{newPrinter(os.Stdout), status.Time, all}
		p.awaited(awaited, request.Wait)
		err = p.details(status.Status)
	}
	// Without --wait, something that cannot be read is an error. With it, the time has only run out.
	problems, _ := app.Assess(status.Status)
	return cmp.Or(err, exitWith(awaited.Refused || !awaited.Live && request.Wait == 0 && len(problems) > 0, !awaited.Live))
}

func subjectOf(awaited app.Awaited) string {
	if awaited.Revision == "" {
		return "The latest commit"
	}
	return "Commit " + app.ShortRevision(awaited.Revision)
}

func (p statusPrinter) awaited(awaited app.Awaited, waited time.Duration) {
	switch {
	case awaited.Live && len(awaited.Later) > 0:
		var later []string
		for _, revision := range awaited.Later {
			later = append(later, app.ShortRevision(revision))
		}
		p.line(green, "%s is followed by %s, which is live, and may have changed or undone it.", subjectOf(awaited), strings.Join(later, " or, on other targets, "))
	case awaited.Live:
		p.line(green, "%s is live.", subjectOf(awaited))
	case awaited.Refused:
		p.line(red, "%s is not live, and will not be until another commit corrects the files.", subjectOf(awaited))
	case waited > 0:
		p.line(yellow, "%s is not live after %s.", subjectOf(awaited), waited)
	default:
		p.line(yellow, "%s is not live yet.", subjectOf(awaited))
	}
	p.list(len(awaited.Outstanding), func(i int) { p.line(plain, "  %s", awaited.Outstanding[i]) })
}

// progressPrinter returns a function that prints what is outstanding, whenever that changes.
func progressPrinter() func(app.Awaited) {
	const named = 3
	var last []string
	return func(awaited app.Awaited) {
		if slices.Equal(last, awaited.Outstanding) {
			return
		}
		last = awaited.Outstanding
		p := newPrinter(os.Stderr)
		p.text(dim, "%s ", time.Now().UTC().Format(time.RFC3339)).text(plain, "waiting: %s", strings.Join(last[:min(named, len(last))], "; "))
		if len(last) > named {
			p.text(plain, "; and %d more", len(last)-named)
		}
		p.end()
		_ = p.flush() // the result does not depend on it
	}
}
