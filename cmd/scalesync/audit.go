package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/scalesync/scalesync/internal/app"
)

func newAudit() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Read, report on, verify and back up the audit log",
		Long:    "Read, report on, verify and back up the audit log: from the daemon, from the state folder, or with --db from a backup.",
		Example: "  scalesync audit log --since 24h\n  scalesync audit report --since 7d -o html > report.html",
	}
	cmd.PersistentFlags().StringArray("db", nil, "read this database `file`, such as a backup (repeatable for log and report, which merge them)")
	cmd.AddCommand(newAuditLog(), newAuditReport(), newAuditVerify(), newAuditBackup())
	return asGroup(cmd)
}

// auditFiles returns the files that --db names.
func auditFiles(cmd *cobra.Command) []string {
	return cmd.Flag("db").Value.(pflag.SliceValue).GetSlice()
}

// withLog opens the one log that the flags and settings lead to.
func withLog(cmd *cobra.Command, use func(app.Log) error) error {
	files := auditFiles(cmd)
	if len(files) > 1 {
		return fmt.Errorf("audit %s reads one log, and --db names %d; run it once for each", cmd.Name(), len(files))
	}
	log, err := app.OpenLog(cmd.Context(), options(cmd), cmp.Or(files...))
	if err != nil {
		return err
	}
	return cmp.Or(use(log), log.Close())
}

// queryFlags adds the flags that narrow the log, and returns what reads them.
func queryFlags(cmd *cobra.Command) func() (app.Query, error) {
	since := cmd.Flags().String("since", "", "from this `time`: an age such as 7d, a date, or a date with a time (UTC)")
	until := cmd.Flags().String("until", "", "up to, and not including, this `time`")
	actor := cmd.Flags().String("actor", "", "only changes by a user, tool or commit author whose name contains this `text`")
	selection := selectionFlags(cmd)
	return func() (q app.Query, err error) {
		now := time.Now()
		if q.Since, err = parseTime("--since", *since, now); err != nil {
			return q, err
		}
		if q.Until, err = parseTime("--until", *until, now); err != nil {
			return q, err
		}
		if !q.Until.IsZero() && !q.Since.Before(q.Until) {
			return q, errors.New("--since must be earlier than --until; a date is the start of that day")
		}
		q.Actor = *actor
		q.IDs, err = app.LogFilter(selection())
		return q, err
	}
}
