package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// result is the first word of a line of the report.
type result string

const (
	passed       result = "passed"
	failed       result = "failed"
	confirmed    result = "confirmed"
	contradicted result = "contradicted"
	// observed is for a behaviour that scalesync copes with either way.
	observed result = "observed"
	notRun   result = "not run"
	removed  result = "removed"
	left     result = "left"
)

// report prints results as they come, and counts them.
type report struct {
	out     io.Writer
	results []result
}

// say prints lines that may hold a platform's text.
func (r *report) say(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		_, _ = fmt.Fprintln(r.out, policy.Plain(strings.ReplaceAll(line, "\t", "  "))) // the clean-up goes on with no reader
	}
}

// add prints a result, with any details below it.
func (r *report) add(outcome result, subject, details string) {
	const indent = "\n                "
	r.results = append(r.results, outcome)
	if details != "" {
		subject += indent + strings.ReplaceAll(strings.TrimSpace(details), "\n", indent)
	}
	r.say("%-12s  %s", outcome, subject)
}

func (r *report) count(outcome result) int {
	return len(slices.DeleteFunc(slices.Clone(r.results), func(other result) bool { return other != outcome }))
}

func (r *report) summary() string {
	var counts []string
	for _, outcome := range []result{passed, failed, confirmed, contradicted, observed, notRun} {
		counts = append(counts, fmt.Sprint(r.count(outcome), " ", outcome))
	}
	return strings.Join(counts, ", ")
}
