package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newAuditLog() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "List records, oldest first",
		Example: "  scalesync audit log --id prod/hpa/shop/web --since 7d\n  scalesync audit log --event drift --follow -o jsonl",
		Args:    cobra.NoArgs,
	}
	output, query := outputFlag(cmd, app.LogFormats...), queryFlags(cmd)
	events := cmd.Flags().StringSlice("event", nil, "only records of this `event`, such as drift, write or hold (repeatable)")
	limit := cmd.Flags().Int("limit", 0, "only the newest `N` records")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new records; needs a running daemon")
	complete(cmd, "event", func(*cobra.Command) []string { return app.EventNames() })
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		q, err := query()
		if err != nil {
			return err
		}
		if q.Events, err = app.ParseEvents(*events); err != nil {
			return err
		}
		q.Limit, q.Follow = *limit, *follow
		if q.Limit < 0 {
			return errors.New("--limit cannot be negative")
		}
		if q.Follow && !q.Until.IsZero() {
			return errors.New("--follow goes on until it is interrupted, so it cannot take --until")
		}
		listing := app.Listing{Out: os.Stdout, Format: *output, Colour: hasColour(os.Stdout), Warn: func(notes []string) { complain(notes, nil) }}
		matched, err := app.WriteRecords(cmd.Context(), options(cmd), auditFiles(cmd), q, listing)
		if err == nil && !matched && *output == "text" && cmd.Context().Err() == nil {
			complain([]string{app.ExplainNoRecords(q)}, nil)
		}
		return err
	}
	return cmd
}
