// Package manual takes commands out of the manual, for tests that run them as they are written.
package manual

import (
	"os"
	"strings"
	"testing"
)

// Recipes returns a page's shell blocks, by the line of the heading above them. Each is a
// list of commands, of which one may go on over several lines.
func Recipes(t testing.TB, page string) map[string][][]string {
	t.Helper()
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	recipes := map[string][][]string{}
	var heading string
	// Every other part lies between two fences.
	for i, part := range strings.Split("\n"+string(content), "\n```") {
		if block, isShell := strings.CutPrefix(part, "sh\n"); i%2 == 1 && isShell {
			recipes[heading] = append(recipes[heading], commandsOf(block))
		} else if at := strings.LastIndex(part, "\n#"); i%2 == 0 && at >= 0 {
			heading, _, _ = strings.Cut(part[at+1:], "\n")
		}
	}
	return recipes
}

// Recipe returns the commands of the first shell block under a heading, such as "## Install".
func Recipe(t testing.TB, page, heading string) []string {
	t.Helper()
	blocks := Recipes(t, page)[heading]
	if len(blocks) == 0 {
		t.Fatalf("%s has no commands under %q", page, heading)
	}
	return blocks[0]
}

func commandsOf(block string) (commands []string) {
	for line := range strings.SplitSeq(block, "\n") {
		if last := len(commands) - 1; last >= 0 && strings.HasSuffix(commands[last], `\`) {
			commands[last] += "\n" + line
		} else {
			commands = append(commands, line)
		}
	}
	return commands
}
