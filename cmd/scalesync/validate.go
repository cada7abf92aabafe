package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newValidate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check policy files offline",
		Long: `Check policy files with no settings or credentials, and list every error.

Each folder is checked as one target's files. Files named singly are checked
together. "-" is standard input.`,
		Example: "  scalesync validate clusters/prod clusters/staging\n  helm template ./chart | scalesync validate -",
		Args:    cobra.MinimumNArgs(1),
	}
	output := outputFlag(cmd, "text", "json")
	exclude := cmd.Flags().StringArray("exclude", nil, "skip the files and folders that match this `glob` (repeatable)")
	substitute := cmd.Flags().StringArray("substitute", nil, "fill in ${NAME} as Flux does, from `NAME=VALUE` (repeatable; \"\" fills in only the defaults)")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		result, err := app.Validate(cmd.Context(), paths, *exclude, *substitute, cmd.Flags())
		if err != nil {
			return err
		}
		return cmp.Or(printValidation(result, *output), exitWith(result.Unreadable, !result.Valid))
	}
	return cmd
}

func printValidation(v app.Validation, format string) error {
	if format == "json" {
		return printJSON(v)
	}
	p := newPrinter(os.Stdout)
	for _, problem := range v.Errors {
		p.line(red, "%s", problem)
	}
	for _, problem := range v.Warnings {
		p.text(plain, "%s: ", problem.Position).text(yellow, "warning: ").line(plain, "%s", problem.Message)
	}
	printSkipped(p, "", v.SkippedKinds)
	p.line(bold, "%s: %s, %s.", describeDocuments(v.Documents, v.PassedOver), app.Count(len(v.Errors), "error"), app.Count(len(v.Warnings), "warning"))
	return p.flush()
}
