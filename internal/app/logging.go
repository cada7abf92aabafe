package app

import (
	"bytes"
	"io"
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/journal"
)

// newLogHandler writes lines of "json", or else of text.
func newLogHandler(out io.Writer, format string, level slog.Level) slog.Handler {
	if format == "json" {
		return slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})
	}
	if toJournal, _ := journal.StderrIsJournalStream(); toJournal && out == os.Stderr { // on an error it is not known to be
		out = priorityWriter{out}
	}
	return slog.NewTextHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: spreadRecord})
}

// spreadRecord gives an audit record's parts keys of their own. As one value it would be escaped JSON.
func spreadRecord(_ []string, attr slog.Attr) slog.Attr {
	if record, is := attr.Value.Any().(interface{ TextAttrs() []slog.Attr }); is {
		return slog.GroupAttrs("", record.TextAttrs()...)
	}
	return attr
}

// priorityWriter starts each line of slog's text with the syslog priority of its level.
// journald takes that off again, and filters and colours by it.
type priorityWriter struct{ out io.Writer }

var priorities = map[string]string{"DEBUG": "<7>", "WARN": "<4>", "ERROR": "<3>"}

func (w priorityWriter) Write(line []byte) (int, error) {
	_, level, _ := bytes.Cut(line, []byte(" level="))
	level, _, _ = bytes.Cut(level, []byte(" "))
	if _, err := w.out.Write(append([]byte(priorities[string(level)]), line...)); err != nil {
		return 0, err
	}
	return len(line), nil
}
