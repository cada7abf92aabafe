package main

import (
	"cmp"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try Git, each target and each permission, and name what is missing",
		Long: `Try Git, each target, and each permission that its mode needs. It changes nothing:
Kubernetes, Google Cloud and Azure are asked what you may do, and AWS is sent writes
for resources that do not exist, which CloudTrail shows as failed calls.

It uses your credentials, so run it as the daemon's user, with its environment.`,
		Example: "  scalesync doctor\n  scalesync doctor --target aws -o json",
		Args:    cobra.NoArgs,
	}
	output, selection := outputFlag(cmd, "text", "json"), selectionFlags(cmd)
	sourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checks, err := app.Doctor(cmd.Context(), options(cmd), selection())
		if err != nil {
			return err
		}
		has := func(result app.CheckResult) bool {
			return slices.ContainsFunc(checks, func(c app.Check) bool { return c.Result == result })
		}
		return cmp.Or(printChecks(checks, *output), exitWith(has(app.CheckBlocked), has(app.CheckFailed)))
	}
	return cmd
}

func printChecks(checks []app.Check, format string) error {
	if format == "json" {
		return printJSON(struct {
			Checks []app.Check `json:"checks"`
		}{checks})
	}
	p := newPrinter(os.Stdout)
	for _, c := range checks {
		style := map[app.CheckResult]style{app.CheckOK: green, app.CheckWarning: yellow}[c.Result]
		p.text(cmp.Or(style, red), "%-8s", c.Result).line(plain, "%s: %s", c.Subject, c.What)
		if c.Problem != "" {
			p.line(plain, "          %s", c.Problem)
			p.line(bold, "          %s", c.Hint)
		}
	}
	return p.flush()
}
