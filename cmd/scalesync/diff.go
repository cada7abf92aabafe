package main

import (
	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newDiff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [DIR]",
		Short: "Show what a sync would change",
		Long: `Show what a sync would change, and write nothing.

DIR is a folder, a file or "-", and stands in for the Git source.`,
		Example: "  scalesync diff ./policies\n  scalesync diff --target prod --id prod/hpa/shop\n  scalesync diff . -o markdown > comment.md",
		Args:    cobra.MaximumNArgs(1),
	}
	output, selection := outputFlag(cmd, "text", "json", "markdown"), selectionFlags(cmd)
	sourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result := app.Diff(cmd.Context(), options(cmd), optionalPath(args), selection())
		if err := printResult(result, *output); err != nil {
			return err
		}
		return exitWith(len(result.Errors) > 0, len(result.Changes) > 0)
	}
	return cmd
}
