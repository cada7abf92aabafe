package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/scalesync/scalesync/internal/app"
)

// style is an ANSI style.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func hasColour(file *os.File) bool {
	return isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// printer writes lines in which nothing can act on the terminal but our styles.
type printer struct {
	out    *bufio.Writer
	colour bool
}

func newPrinter(file *os.File) *printer { return &printer{bufio.NewWriter(file), hasColour(file)} }

// text adds to the current line.
func (p *printer) text(s style, format string, args ...any) *printer {
	text := app.Plain(fmt.Sprintf(format, args...))
	if p.colour && s != plain {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	_, _ = p.out.WriteString(text) // flush reports a failure
	return p
}

// line ends the current line with some text.
func (p *printer) line(s style, format string, args ...any) {
	p.text(s, format, args...).end()
}

func (p *printer) end() { _ = p.out.WriteByte('\n') }

func (p *printer) flush() error { return p.out.Flush() }

// complain lists warnings and errors on standard error.
func complain(warnings, errors []string) {
	p := newPrinter(os.Stderr)
	for _, warning := range warnings {
		p.text(yellow, "warning: ").line(plain, "%s", warning)
	}
	for _, message := range errors {
		p.line(red, "%s", message)
	}
	_ = p.flush() // there is nowhere left to report it
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printPartlyDone ends the output of a command that goes on after a failure, and may be repeated.
func printPartlyDone(p *printer, done, failed int) {
	p.line(red, "%d done, %s. Fix what failed, and run it again.", done, app.Count(failed, "error"))
}
