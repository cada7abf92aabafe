package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
)

// ask puts a question on standard error, and reports whether it was answered with a yes.
func ask(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return false
	case answer := <-answered:
		return answer == "y" || answer == "yes"
	}
}

// sayDeclined ends a command whose question was answered with a no.
func sayDeclined() error {
	complain(nil, []string{"Nothing was written."})
	return findings
}
