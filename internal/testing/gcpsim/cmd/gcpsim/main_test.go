package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

func TestServesSeededGroups(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out, printed := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(ctx, []string{"-listen", "127.0.0.1:0", "-group", "zones/us-central1-a/web:3", "-group", "regions/us-central1/api:0"}, printed)
		printed.CloseWithError(err)
		done <- err
	}()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	base := strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
	for path, want := range map[string]string{
		"/health": "",
		"/compute/v1/projects/shop-prod/zones/us-central1-a/instanceGroupManagers/web": `"targetSize":3`,
		"/compute/v1/projects/shop-prod/regions/us-central1/instanceGroupManagers/api": `"targetSize":0`,
	} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer demo")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || response.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
			t.Errorf("GET %s = %d %s, %v; want 200 with %s", path, response.StatusCode, body, err, want)
		}
	}
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestRefusesMalformedGroups(t *testing.T) {
	for _, value := range []string{"web:3", "zones/us-central1-a/web", "zones/us-central1/web:3", "zones/us-central1-a/web:99999999999"} {
		if addGroup(gcpsim.New(), value) == nil {
			t.Errorf("-group %s was accepted", value)
		}
	}
}
