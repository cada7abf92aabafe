// Command scalesync keeps autoscaling settings equal to YAML in Git.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

// The exit codes other than 0, as diff(1) has them.
const (
	findings exitCode = 1
	trouble  exitCode = 2
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exitWith returns the gravest code that applies, or nil.
func exitWith(incomplete, found bool) error {
	switch {
	case incomplete:
		return trouble
	case found:
		return findings
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	err := newRoot().ExecuteContext(ctx)
	if err == nil {
		return
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if ctx.Err() != nil {
		// Many libraries give the context's error, where its cause names the signal.
		err = errors.New(strings.ReplaceAll(err.Error(), ctx.Err().Error(), context.Cause(ctx).Error()))
	}
	if problems, ok := errors.AsType[app.SettingsProblems](err); ok {
		fmt.Fprintln(os.Stderr, problems.Error())
	} else {
		fmt.Fprintln(os.Stderr, "scalesync: "+app.Plain(err.Error()))
	}
	os.Exit(int(trouble))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "scalesync",
		Short: "Keep autoscaling settings equal to YAML in Git",
		Long: `scalesync keeps the autoscaling settings of Kubernetes, AWS, Google Cloud and Azure
equal to YAML in Git. It writes only the fields that differ, and records who changed
what.

A target is one cluster or cloud account, named in the settings file. A resource's ID
is TARGET/KIND/SCOPE/NAME, such as prod/hpa/shop/web; scalesync get lists them.

Exit codes: 0 nothing to report, 1 differences or other findings, 2 an error.`,
		Example:       "  scalesync diff ./policies\n  scalesync run --config scalesync.yaml",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// A command trades memory for speed. The daemon's heap is long-lived, so
			// room to double it would buy little.
			switch {
			case os.Getenv("GOGC") != "":
			case cmd.Name() == "run":
				debug.SetGCPercent(25)
			default:
				debug.SetGCPercent(300)
			}
			return checkFlags(cmd)
		},
	}
	flags := root.PersistentFlags()
	flags.String("config", "", "settings `file` (default: ./scalesync.yaml, the user's config directory, /etc/scalesync)")
	flags.String("state-dir", "", "`folder` of the audit log, the Git cache and the daemon's socket")
	flags.String("log-level", "", "debug, info, warn or error (default: info for run, else error)")
	flags.String("log-format", "", "text or json (default text)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(withExtraKinds(newGet(), newValidate(), newDiff(), newSync(), newRun(), newStatus(), newCalendar(), newImport(), newAdopt(), newHandover(), newPause(), newResume(), newDoctor())...)
	root.AddCommand(newInit(), newAudit(), newVersion())
	explainArgs(root)
	return asGroup(root)
}

// asGroup makes a command that only holds others refuse an unknown one.
func asGroup(group *cobra.Command) *cobra.Command {
	group.Args = cobra.ArbitraryArgs
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, command := range cmd.Commands() {
			if command.IsAvailableCommand() {
				names = append(names, command.Name())
			}
		}
		return fmt.Errorf("unknown command %q%s", args[0], app.Suggest(args[0], names))
	}
	return group
}
