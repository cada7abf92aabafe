package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func TestServesHealthUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, out := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(ctx, []string{"-listen=127.0.0.1:0", "-group=web:1:5", "-console-user=kim=arn:aws:iam::111122223333:user/kim"}, out)
		_ = out.CloseWithError(err)
		done <- err
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.Get(strings.TrimSpace(strings.TrimPrefix(line, "listening on ")) + "/health")
	if err != nil {
		t.Fatal(err)
	}
	if err := resp.Body.Close(); err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("health: status %d, error %v", resp.StatusCode, err)
	}
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestBadSeedsAreRefused(t *testing.T) {
	for _, value := range []string{"web", ":1:2", "web:3:2", "web:-1:2", "web:1:x"} {
		if addGroup(awssim.New(), value) == nil {
			t.Errorf("-group %s was accepted", value)
		}
	}
	for _, value := range []string{"kim", "kim=kim", "kim=arn:aws:iam::111122223333:role/oncall"} {
		if addConsoleUser(awssim.New(), value) == nil {
			t.Errorf("-console-user %s was accepted", value)
		}
	}
}
