package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

func TestServesSeededTargetsUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(ctx, []string{"-listen", "127.0.0.1:0", "-scale-set", "shop/web:3", "-plan", "shop/site:2"}, writer)
		_ = writer.CloseWithError(err)
		done <- err
	}()
	line, err := bufio.NewReader(reader).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	base := strings.TrimSpace(strings.TrimPrefix(line, "listening on "))

	for path, want := range map[string]string{
		"/health": "",
		azuresim.ScaleSetID("shop", "web") + "?api-version=2024-07-01": `"capacity":3`,
		azuresim.PlanID("shop", "site") + "?api-version=2023-12-01":    `"capacity":2`,
	} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer demo")
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		if err != nil || reply.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
			t.Errorf("GET %s: %s %s, %v; want %s", path, reply.Status, body, err, want)
		}
	}
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestRefusesMalformedTargets(t *testing.T) {
	for _, value := range []string{"web:3", "shop/web", "shop/web:-1", "/web:3", "a/b/c:3"} {
		if addTarget(azuresim.New(), azuresim.PlanID, value) == nil {
			t.Errorf("%q was accepted", value)
		}
	}
}
