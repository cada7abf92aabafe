package main

import (
	"os"
	"time"

	"github.com/scalesync/scalesync/internal/app"
)

func printPauses(results app.PauseResults, format string) error {
	if format == "json" {
		return printJSON(results)
	}
	if err := printMarks(results.Marks...); err != nil {
		return err
	}
	complain(results.Warnings, results.Errors)
	p := newPrinter(os.Stdout)
	switch {
	case len(results.Errors) > 0:
		printPartlyDone(p, len(results.Marks), len(results.Errors))
	case len(results.Marks) == 0 && len(results.Warnings) == 0:
		p.line(yellow, "Nothing there is paused.")
	}
	return p.flush()
}

func printPause(result app.PauseResult, format string) error {
	if format == "json" {
		return printJSON(result)
	}
	return printMarks(result)
}

func printMarks(results ...app.PauseResult) error {
	p := newPrinter(os.Stdout)
	for _, result := range results {
		wasPaused := result.Former.Active(time.Now())
		switch {
		case result.Pause != nil:
			p.line(plain, "Paused %s, in %s, until %s.", result.Covers, result.Place, result.Until)
		case wasPaused:
			p.line(plain, "Resumed %s, in %s.", result.Covers, result.Place)
		default:
			p.line(yellow, "There was no pause on %s, in %s.", result.Covers, result.Place)
		}
		if wasPaused {
			p.line(yellow, "Before, it was %s.", result.Former)
		}
	}
	for _, caution := range app.PauseCautions(results...) {
		p.line(dim, "%s", caution)
	}
	return p.flush()
}
