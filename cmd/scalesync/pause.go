package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newPause() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause ID",
		Short: "Make scalesync leave a resource alone for a time",
		Long: `Make scalesync leave a resource alone for a time.

It marks the live object with your own credentials, so it needs no daemon. On AWS
the mark is a tag on the group or scalable target, and covers its policies and
schedules. On Azure it is a tag, and on Google Cloud a line of the description.`,
		Example: `  scalesync pause prod/hpa/shop/web --for 4h --reason "checkout incident"`,
		Args:    cobra.ExactArgs(1),
	}
	output := outputFlag(cmd, "text", "json")
	length := cmd.Flags().String("for", "4h", "how long, as a `duration` such as 30m, 4h or 2d")
	reason := cmd.Flags().String("reason", "", "why, for the next person and the audit log")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		duration, err := app.ParseDuration(*length)
		if err == nil && duration < time.Second {
			err = errors.New("it must be at least 1s")
		}
		if err != nil {
			return fmt.Errorf("--for cannot be %q: %w", *length, err)
		}
		result, err := app.Pause(cmd.Context(), options(cmd), args[0], time.Now().Add(duration), *reason)
		if err != nil {
			return err
		}
		return printPause(result, *output)
	}
	return cmd
}

func newResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume ID",
		Short:   "End a pause",
		Long:    "End a pause. A daemon in enforce mode then reverts what differs, as far as its guards allow.",
		Example: "  scalesync resume prod/hpa/shop/web",
		Args:    cobra.ExactArgs(1),
	}
	output := outputFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := app.Resume(cmd.Context(), options(cmd), args[0])
		if err != nil {
			return err
		}
		return printPause(result, *output)
	}
	return cmd
}

func printPause(result app.PauseResult, format string) error {
	if format == "json" {
		return printJSON(result)
	}
	wasPaused := result.Former.Active(time.Now())
	p := newPrinter(os.Stdout)
	switch {
	case result.Pause != nil:
		p.line(plain, "Paused %s, in %s, until %s.", result.Covers, result.Place, result.Until)
	case wasPaused:
		p.line(plain, "Resumed %s, in %s.", result.Covers, result.Place)
	default:
		p.line(yellow, "There was no pause on %s, in %s.", result.Covers, result.Place)
	}
	if wasPaused {
		p.line(yellow, "Before, it was %s.", result.Former)
	}
	return p.flush()
}
