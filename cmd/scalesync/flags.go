package main

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

// options says where a command's settings come from.
func options(cmd *cobra.Command) app.Options {
	return app.Options{File: cmd.Flag("config").Value.String(), Flags: cmd.Flags(), LogLevel: slog.LevelError, RouteLibraryLogs: true}
}

// optionalPath returns a command's one argument, or nil if it has none.
func optionalPath(args []string) *string {
	if len(args) == 0 {
		return nil
	}
	return &args[0]
}

// choice is a flag that takes one of some words. The first is its default.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "format" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return errors.New("use one of " + strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

func outputFlag(cmd *cobra.Command, formats ...string) *string {
	output := &choice{formats[0], formats}
	cmd.Flags().VarP(output, "output", "o", strings.Join(formats, ", "))
	complete(cmd, "output", func(*cobra.Command) []string { return formats })
	return &output.value
}

func complete(cmd *cobra.Command, flag string, words func(*cobra.Command) []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return words(cmd), cobra.ShellCompDirectiveNoFileComp
	}))
}

// selectionFlags adds --target and --id, and returns what reads them.
func selectionFlags(cmd *cobra.Command) func() app.Selection {
	targets := cmd.Flags().StringSlice("target", nil, "only the target with this `name` (repeatable)")
	ids := cmd.Flags().StringArray("id", nil, "only the resources with this ID or ID `prefix`, such as prod/hpa/shop (repeatable)")
	complete(cmd, "target", func(cmd *cobra.Command) []string {
		names, _ := app.TargetNames(options(cmd)) // faulty settings leave nothing to offer
		return names
	})
	return func() app.Selection { return app.Select(*targets, *ids) }
}

// atFlag adds --at, and returns what gives the command's options with that time.
func atFlag(cmd *cobra.Command) func() (app.Options, error) {
	text := cmd.Flags().String("at", "", "as of this `time`: a date, or a date with a time (UTC)")
	return func() (app.Options, error) {
		settings := options(cmd)
		if *text == "" {
			return settings, nil
		}
		at, isTime := app.ParseTime(*text, time.Now())
		// A bare duration would count back, which nobody who looks ahead expects.
		if _, err := app.ParseDuration(*text); !isTime || err == nil {
			return settings, notADateError("--at", *text)
		}
		settings.At = at
		return settings, nil
	}
}

func notADateError(flag, text string) error {
	return fmt.Errorf(`%s cannot be %q; write a date such as 2030-03-02, "2030-03-02 18:00" in UTC, or an RFC 3339 time`, flag, text)
}

// sourceFlags adds the flags that override the settings' source.
func sourceFlags(cmd *cobra.Command) {
	cmd.Flags().String("source-url", "", "Git repository to read, as a `URL` or a path")
	cmd.Flags().String("source-ref", "", "branch, tag or commit to read (default: the remote's HEAD)")
}

// withExtraKinds adds the flag that stands in for the setting of that name.
func withExtraKinds(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.Flags().StringSlice("extra-kinds", nil, "with no settings file, also manage these `kinds`: "+strings.Join(app.OptInKinds(), ", "))
		complete(cmd, "extra-kinds", func(*cobra.Command) []string { return app.OptInKinds() })
	}
	return commands
}

// parseTime reads a flag that may look back, and gives the zero time for "".
func parseTime(flag, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if at, ok := app.ParseTime(text, now); ok {
		return at, nil
	}
	return time.Time{}, fmt.Errorf("%s cannot be %q; write an age such as 7d, a date such as 2026-03-02, or a time such as 2026-03-02T18:00:00Z", flag, text)
}
