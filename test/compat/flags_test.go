package compat

import (
	"cmp"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	compareBuilds(t, func(t *testing.T, b build) facts {
		found := facts{}
		describeCommand(t, b, nil, found)
		return found
	})
}

// The parts of cobra's help.
var (
	commandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  .*?(?:\(default (.*)\))?$`)
)

// describeCommand adds what the help says of a command and of those below it.
func describeCommand(t *testing.T, b build, path []string, found facts) {
	run := func(args ...string) string {
		return string(output(t, exec.Command(b.binary(), args...)))
	}
	command := strings.Join(append([]string{"scalesync"}, path...), " ")
	found[command+" is a command"] = true
	help := run(slices.Concat(path, []string{"--help"})...)
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, name, value, byDefault := match[1], match[2], match[3], match[4]
		flag := command + " " + name
		if value == "" {
			found[flag+" is a switch"] = true
		} else {
			found[flag+" takes a value, by default "+cmp.Or(byDefault, "none")] = true
		}
		if short != "" {
			found[flag+" is also "+short] = true
		}
		if name != "--output" && name != "--event" {
			continue
		}
		// The completions end with a line that starts with a colon.
		choices, _, _ := strings.Cut(run(slices.Concat([]string{"__complete"}, path, []string{name, ""})...), ":")
		for choice := range strings.FieldsSeq(choices) {
			found[flag+" can be "+choice] = true
		}
	}
	if list := commandList.FindStringSubmatch(help); list != nil {
		for line := range strings.Lines(list[1]) {
			describeCommand(t, b, append(slices.Clip(path), strings.Fields(line)[0]), found)
		}
	}
}
