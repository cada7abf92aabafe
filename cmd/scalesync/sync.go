package main

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newSync() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync [DIR]",
		Short: "Apply once what diff shows",
		Long: `Apply once what diff shows, even to targets in observe mode. On a terminal, it asks first.

If a daemon runs on this state folder, it does the sync from its own Git source, and
records you as the caller.

DIR is a folder, a file or "-", and is read in place of Git. A sync from DIR never
prunes, and is refused beside a daemon.`,
		Example: "  scalesync sync ./policies\n  scalesync sync --id prod/hpa/shop/web --force",
		Args:    cobra.MaximumNArgs(1),
	}
	output, selection := outputFlag(cmd, "text", "json"), selectionFlags(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	force := cmd.Flags().Bool("force", false, "also write the changes that are held as rule, frozen, capacity, scheduled, prune-limit or dropped")
	sourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := app.SyncRequest{Path: optionalPath(args), Selection: selection(), Force: *force}
		ctx, settings, progress := showProgress(cmd, *output)
		if !*yes && isTerminal(os.Stdin) {
			request.Confirm = func(ctx context.Context, plan app.Result) bool {
				defer progress.restart()
				return confirmSync(ctx, plan)
			}
		}
		result, declined := app.Sync(ctx, settings, request)
		if declined {
			return sayDeclined()
		}
		if err := printResult(result, *output); err != nil {
			return err
		}
		return exitWith(len(result.Errors) > 0, slices.ContainsFunc(result.Changes, func(c app.Change) bool { return c.Held != "" }))
	}
	return cmd
}

func confirmSync(ctx context.Context, plan app.Result) bool {
	// Standard output is for the result alone.
	return printPlan(os.Stderr, app.Preview{Result: plan}) == nil && ask(ctx, "Write these changes?")
}
