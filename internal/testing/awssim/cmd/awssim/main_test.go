package main

import (
	"bufio"
	"context"
	"errors"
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
		err := run(ctx, []string{"-listen=127.0.0.1:0", "-group=web:1:5",
			"-service=shop/api:2", "-table=orders:5", "-nodegroup=prod/workers:1:5", "-console-user=kim=arn:aws:iam::111122223333:user/kim"}, out)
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

func TestServicesAndTablesAreSeeded(t *testing.T) {
	sim := awssim.New()
	if err := errors.Join(addService(sim, "shop/api:2"), addTable(sim, "orders:5")); err != nil {
		t.Fatal(err)
	}
	tasks, units := sim.Capacity("service/shop/api", "ecs:service:DesiredCount"), sim.Capacity("table/orders", "dynamodb:table:WriteCapacityUnits")
	if tasks != 2 || units != 5 {
		t.Errorf("got %d tasks and %d units, want 2 and 5", tasks, units)
	}
}

func TestBadSeedsAreRefused(t *testing.T) {
	for _, value := range []string{"web", ":1:2", "web:3:2", "web:-1:2", "web:1:x"} {
		if addGroup(awssim.New(), value) == nil {
			t.Errorf("-group %s was accepted", value)
		}
	}
	for _, value := range []string{"api:1", "shop/api", "shop/api:-1", "a/b/c:1"} {
		if addService(awssim.New(), value) == nil {
			t.Errorf("-service %s was accepted", value)
		}
	}
	for _, value := range []string{"orders", "a/b:1", "orders:x"} {
		if addTable(awssim.New(), value) == nil {
			t.Errorf("-table %s was accepted", value)
		}
	}
	for _, value := range []string{"workers:1:2", "prod/workers:3:2", "prod/workers:0:0"} {
		if addNodeGroup(awssim.New(), value) == nil {
			t.Errorf("-nodegroup %s was accepted", value)
		}
	}
	for _, value := range []string{"kim", "kim=kim", "kim=arn:aws:iam::111122223333:role/oncall"} {
		if addConsoleUser(awssim.New(), value) == nil {
			t.Errorf("-console-user %s was accepted", value)
		}
	}
}
