package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// Count words a number of things: "1 change", "2 changes".
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// errorLines gives each of the errors that err joins a line of a result.
func errorLines(err error) []string { return strings.Split(err.Error(), "\n") }

// ShortRevision cuts a commit down to what people quote.
func ShortRevision(revision string) string {
	if strings.Contains(revision, ":") {
		return revision
	}
	return fmt.Sprintf("%.10s", revision)
}

// Plain makes other people's text safe to show on a terminal.
func Plain(text string) string { return policy.Plain(text) }

// Markdown makes other people's text safe to show in Markdown.
func Markdown(text string) string { return policy.Markdown(text) }

// Show words a field's value.
func Show(value any) string { return policy.Show(value) }

// Suggest returns the end of a message about an unknown word.
func Suggest(word string, known []string) string { return policy.Suggest(word, known) }

// WithProgress returns a context in which long work tells show how far it is, and "" when idle.
func WithProgress(ctx context.Context, show func(line string)) context.Context {
	return policy.WithProgress(ctx, show)
}
