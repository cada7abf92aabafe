package app

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
)

// EventNames lists the events that a record can have.
func EventNames() (names []string) {
	for _, event := range audit.Events {
		names = append(names, string(event))
	}
	return names
}

// ParseEvents fails on a name that EventNames does not list.
func ParseEvents(names []string) (events []audit.Event, err error) {
	for _, name := range names {
		if !slices.Contains(audit.Events, audit.Event(name)) {
			return nil, fmt.Errorf("--event cannot be %q%s", name, policy.Suggest(name, EventNames()))
		}
		events = append(events, audit.Event(name))
	}
	return events, nil
}

// ExplainNoRecords says why a query may have matched nothing, with advice for each of its filters.
func ExplainNoRecords(q Query) string {
	var advice []string
	for _, id := range q.IDs {
		if id == policy.ID(id.Target()) {
			advice = append(advice, fmt.Sprintf("Check that a target is, or was, named %q.", id))
		} else {
			advice = append(advice, fmt.Sprintf("Check the ID %s: it starts with the target's name, and %s.", id, policy.WholeNames))
		}
	}
	if q.Actor != "" {
		advice = append(advice, fmt.Sprintf("--actor looks for %q in the names of users, tools and commit authors; some changes name only a tool, or nobody.", q.Actor))
	}
	if len(q.Events) > 0 {
		advice = append(advice, "Leave out --event to see records of other kinds.")
	}
	if !q.Since.IsZero() {
		advice = append(advice, "--since leaves out all before "+policy.ShowTime(q.Since)+".")
	}
	if !q.Until.IsZero() {
		advice = append(advice, "--until leaves out all from "+policy.ShowTime(q.Until)+" on.")
	}
	if len(advice) == 0 {
		return "the audit log has no records yet"
	}
	return "no record matches. " + strings.Join(advice, " ")
}

// Listing says how WriteRecords prints.
type Listing struct {
	Out io.Writer
	// Format is one of LogFormats.
	Format string
	Colour bool
	// Warn is told, before any record is written, which files are copies of one log.
	Warn func(notes []string)
}

// WriteRecords writes the records that match, of the named files or with none of the log that
// OpenLog finds. It reports whether there were any.
func WriteRecords(ctx context.Context, options Options, files []string, q Query, listing Listing) (matched bool, err error) {
	buffered := bufio.NewWriter(listing.Out)
	out := io.Writer(buffered)
	if q.Follow {
		out = listing.Out
	}
	writer, err := audit.NewLogWriter(out, listing.Format, listing.Colour)
	if err != nil {
		return false, err
	}
	write := func(record audit.Record) error {
		matched = true
		return writer.Write(record)
	}
	if len(files) > 1 {
		err = readMerged(ctx, files, q, listing, writer, write)
	} else {
		err = readOne(ctx, options, cmp.Or(files...), q, write)
	}
	// After an error, JSON is left unclosed, so that it cannot pass for the whole log.
	if err == nil {
		err = writer.Close()
	}
	return matched, errors.Join(err, buffered.Flush())
}

func readOne(ctx context.Context, options Options, file string, q Query, each func(audit.Record) error) error {
	log, err := OpenLog(ctx, options, file)
	if err != nil {
		return err
	}
	if _, fromDaemon := log.(*control.Client); q.Follow && !fromDaemon {
		// Holding the file open would shut out the very daemon that could add to it.
		return cmp.Or(errors.New("--follow needs a daemon that runs on this host; give its --config or --state-dir, and no --db"), log.Close())
	}
	err = log.Records(ctx, q, each)
	if q.Follow && ctx.Err() != nil {
		err = nil // an interrupt is how following ends
	}
	return cmp.Or(err, log.Close())
}

// readMerged has the writer begin text with a line for each log.
func readMerged(ctx context.Context, files []string, q Query, listing Listing, writer *audit.LogWriter, each func(audit.Record) error) (err error) {
	if q.Follow {
		return errors.New("--follow reads one running daemon, so it cannot take --db")
	}
	merged, err := openMerged(ctx, files)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, merged.Close()) }()
	listing.Warn(merged.Notes)
	var summaries []audit.LogSummary
	if listing.Format == "text" { // they take a pass over every log
		summaries, err = merged.Summaries(ctx, q)
		if err != nil {
			return err
		}
	}
	if err := writer.Merging(summaries); err != nil {
		return err
	}
	return merged.Records(ctx, q, each)
}
