package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newPause() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause ID...",
		Short: "Make scalesync leave resources alone for a time",
		Long: `Make scalesync leave resources alone for a time.

It marks the live object with your own credentials, so it needs no daemon. On AWS
the mark is a tag on the group or scalable target, and covers its policies and
schedules. On Azure it is a tag, and on Google Cloud a line of the description.

An ID prefix, such as prod/hpa, stands for all that is live under it. On a terminal, it
lists what it matched and asks first.`,
		Example: `  scalesync pause prod/hpa/shop/web --for 4h --reason "checkout incident"
  scalesync pause prod/hpa/shop aws/asg/web --until "2030-03-02 18:00"`,
		Args: cobra.MinimumNArgs(1),
	}
	output, yes := outputFlag(cmd, "text", "json"), cmd.Flags().BoolP("yes", "y", false, "do not ask")
	end := pauseEndFlags(cmd)
	reason := cmd.Flags().String("reason", "", "why, for the next person and the audit log")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		until, err := end(time.Now())
		if err != nil {
			return err
		}
		if len(args) > 1 || app.IsPrefix(args[0]) {
			return setPauses(cmd, app.PauseRequest{IDs: args, Until: until, Reason: *reason}, *yes, *output)
		}
		result, err := app.Pause(cmd.Context(), options(cmd), args[0], until, *reason)
		if err != nil {
			return err
		}
		return printPause(result, *output)
	}
	return cmd
}

// pauseEndFlags adds --for and --until, and returns what reads them.
func pauseEndFlags(cmd *cobra.Command) func(now time.Time) (time.Time, error) {
	length := cmd.Flags().String("for", "4h", "how long, as a `duration` such as 30m, 4h or 2d")
	until := cmd.Flags().String("until", "", "up to this `time`: a date, a date with a time (UTC), or RFC 3339")
	return func(now time.Time) (time.Time, error) {
		if !cmd.Flags().Changed("until") {
			duration, err := app.ParseDuration(*length)
			if err == nil && duration < time.Second {
				err = errors.New("it must be at least 1s")
			}
			if err != nil {
				return now, fmt.Errorf("--for cannot be %q: %w", *length, err)
			}
			return now.Add(duration), nil
		}
		at, ok := app.ParseTime(*until, now)
		switch {
		case cmd.Flags().Changed("for"):
			return now, errors.New("--for and --until both say when the pause ends; give one of them")
		case !ok:
			return now, notADateError("--until", *until)
		case !at.Truncate(time.Second).After(now):
			return now, fmt.Errorf("--until %q is %s, and it is %s now; give a later time, or a length with --for",
				*until, at.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
		}
		return at, nil
	}
}

func newResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume ID...",
		Short: "End a pause",
		Long: `End a pause. A daemon in enforce mode then reverts what differs, unless a change is held.

An ID prefix, such as prod/hpa, stands for all that is paused under it. On a terminal, it
lists what it matched and asks first.`,
		Example: "  scalesync resume prod/hpa/shop/web\n  scalesync resume prod/hpa/shop aws/asg/web",
		Args:    cobra.MinimumNArgs(1),
	}
	output, yes := outputFlag(cmd, "text", "json"), cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 || app.IsPrefix(args[0]) {
			return setPauses(cmd, app.PauseRequest{IDs: args}, *yes, *output)
		}
		result, err := app.Resume(cmd.Context(), options(cmd), args[0])
		if err != nil {
			return err
		}
		return printPause(result, *output)
	}
	return cmd
}

func setPauses(cmd *cobra.Command, request app.PauseRequest, yes bool, format string) error {
	if !yes && isTerminal(os.Stdin) {
		request.Confirm = func(ctx context.Context, plan app.PausePlan) bool { return confirmPauses(ctx, plan, request.Until) }
	}
	results, declined := app.SetPauses(cmd.Context(), options(cmd), request)
	if declined {
		return sayDeclined()
	}
	if err := printPauses(results, format); err != nil {
		return err
	}
	return exitWith(len(results.Errors) > 0, false)
}

func confirmPauses(ctx context.Context, plan app.PausePlan, until time.Time) bool {
	// Standard output is for the result alone.
	p, place := newPrinter(os.Stderr), ""
	for _, mark := range plan.Marks {
		if mark.Place != place {
			place = mark.Place
			p.line(bold, "In %s:", place)
		}
		p.line(plain, "  %s", mark.ID)
		for _, id := range mark.Matched {
			p.line(dim, "    with %s", id)
		}
	}
	if p.flush() != nil {
		return false
	}
	complain(plan.Warnings, plan.Errors)
	pauses := app.Count(len(plan.Marks), "pause")
	if until.IsZero() {
		return ask(ctx, fmt.Sprintf("End %s?", pauses))
	}
	return ask(ctx, fmt.Sprintf("Set %s, until %s?", pauses, until.UTC().Format(time.RFC3339)))
}
