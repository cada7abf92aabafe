package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newAuditReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report",
		Short:   "Report what changed in a period, who did it, and when nothing was being recorded",
		Example: "  scalesync audit report --since 2026-01-01 --until 2026-04-01 -o html > q1.html\n  scalesync audit report --db eu.db --db us.db",
		Args:    cobra.NoArgs,
	}
	output, query := outputFlag(cmd, app.ReportFormats...), queryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		q, err := query()
		if err != nil {
			return err
		}
		ctx, settings, _ := showProgress(cmd, *output)
		report, err := app.ReadReport(ctx, settings, auditFiles(cmd), q, *output == "html")
		if err != nil {
			return err
		}
		return report.Write(os.Stdout, *output)
	}
	return cmd
}
