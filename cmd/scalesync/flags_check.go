package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// neverEmpty lists the flags that would read as not given if they were empty, as
// after an unset shell variable, and so widen a command or skip its check.
var neverEmpty = []string{"head", "target", "id", "event", "base", "revision", "wait", "at", "dir"}

// defaultIfEmpty lists the flags that a wrapper may leave empty for their default.
var defaultIfEmpty = []string{"config", "state-dir", "db", "source-ref"}

var globalFlags = []string{"config", "state-dir", "log-level", "log-format"}

// unusedBy lists the global flags that a command has no use for. They are not
// refused, since a wrapper may well give them to every command.
var unusedBy = map[string][]string{
	"validate": globalFlags,
	"init":     globalFlags,
	"version":  globalFlags,
	"import":   {"state-dir"},
	"pause":    {"state-dir"},
	"resume":   {"state-dir"},
}

// checkFlags refuses, or warns of, the flags that a command would ignore.
func checkFlags(cmd *cobra.Command) error {
	flags := cmd.Flags()
	for _, name := range neverEmpty {
		if flags.Changed(name) && isEmpty(flags.Lookup(name).Value) {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	for _, name := range defaultIfEmpty {
		if flags.Changed(name) && isEmpty(flags.Lookup(name).Value) {
			complain([]string{fmt.Sprintf("--%s is empty, so its default is used", name)}, nil)
		}
	}
	subject, unused := cmd.Name(), unusedBy[cmd.Name()]
	if flags.Changed("db") && !isEmpty(flags.Lookup("db").Value) {
		subject, unused = "a command with --db", globalFlags
	}
	for _, name := range unused {
		if flags.Changed(name) {
			complain([]string{fmt.Sprintf("--%s has no effect on %s", name, subject)}, nil)
		}
	}
	return nil
}

func isEmpty(value pflag.Value) bool {
	if list, ok := value.(pflag.SliceValue); ok {
		return len(list.GetSlice()) == 0 || slices.Contains(list.GetSlice(), "")
	}
	return value.String() == ""
}
