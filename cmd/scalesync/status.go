package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether everything is as Git says, and if not, why and since when",
		Long: `Say whether everything is as Git says, and if not, why and since when.

It asks the daemon on this host. Without one, it reads Git and the targets itself;
only then can --source-url and --source-ref name another source.

With --revision it exits 0 only if that commit, or a later one that contains it, is
in force and the selection is in sync. --wait gives that time to happen: the exit
code is 1 when the time is up, and 2 as soon as the commit is refused.`,
		Example: "  scalesync status\n  scalesync status --target prod -o json\n  scalesync status --revision HEAD --wait 10m",
		Args:    cobra.NoArgs,
	}
	output, selection := outputFlag(cmd, "text", "json"), selectionFlags(cmd)
	all := cmd.Flags().Bool("all", false, "list everything, not just a screenful")
	revision := cmd.Flags().String("revision", "", "say whether this `commit` is live")
	wait := cmd.Flags().String("wait", "", "wait up to this `duration`, such as 10m, for the commit to be live")
	sourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *revision != "" || *wait != "" {
			return awaitStatus(cmd, app.AwaitRequest{Selection: selection(), Revision: *revision}, *output, *all)
		}
		status, err := app.ReadStatus(cmd.Context(), options(cmd), selection())
		if err != nil {
			return statusFailure(err, *output)
		}
		problems, differs := app.Assess(status)
		if *output == "json" {
			err = printJSON(status)
		} else {
			err = printStatus(status, *all, problems, differs)
		}
		return cmp.Or(err, exitWith(len(problems) > 0, differs))
	}
	return cmd
}

// statusFailure returns an error, and gives a reader of JSON something to read.
func statusFailure(err error, format string) error {
	if format == "json" {
		return cmp.Or(printJSON(map[string][]string{"errors": strings.Split(err.Error(), "\n")}), err)
	}
	return err
}
