package main

import (
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

// options leads a command to its settings.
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
	ids := cmd.Flags().StringArray("id", nil, "only the resources under this `prefix`, such as prod/hpa/shop (repeatable)")
	complete(cmd, "target", func(cmd *cobra.Command) []string {
		names, _ := app.TargetNames(options(cmd)) // faulty settings leave nothing to offer
		return names
	})
	return func() app.Selection { return app.Select(*targets, *ids) }
}

// sourceFlags adds the flags that override the settings' source.
func sourceFlags(cmd *cobra.Command) {
	cmd.Flags().String("source-url", "", "Git repository to read, as a `URL` or a path")
	cmd.Flags().String("source-ref", "", "branch, tag or commit to read (default: the remote's HEAD)")
}

// withExtraKinds adds the flag that stands in for the setting of that name.
func withExtraKinds(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.Flags().StringSlice("extra-kinds", nil, "with no settings, also manage these `kinds`: "+strings.Join(app.OptInKinds(), ", "))
		complete(cmd, "extra-kinds", func(*cobra.Command) []string { return app.OptInKinds() })
	}
	return commands
}
