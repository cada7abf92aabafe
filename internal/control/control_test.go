package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

// listen returns a socket on which nothing answers yet, and an impatient client of it.
func listen(t *testing.T) (net.Listener, *Client) {
	dir := t.TempDir()
	listener, err := Listen(t.Context(), dir)
	require.Equal(t, err, nil)
	t.Cleanup(func() { _ = listener.Close() })
	client, err := Dial(t.Context(), dir)
	require.Equal(t, err, nil)
	client.pingTimeout = 200 * time.Millisecond
	return listener, client
}

func serve(t *testing.T, handler http.Handler) *Client {
	listener, client := listen(t)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return client
}

func TestLongCallGoesOnWhileAReleaseWithoutPingsAnswers(t *testing.T) {
	t.Parallel()
	mux, pings := http.NewServeMux(), make(chan struct{}, 100)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { pings <- struct{}{}; http.NotFound(w, r) })
	handle(mux, "sync", func(context.Context, syncer.Request) (syncer.Result, error) {
		for range 4 * pingAttempts {
			<-pings
		}
		return syncer.Result{Revision: "done"}, nil
	})
	client := serve(t, mux)
	result, err := client.Do(t.Context(), syncer.Request{})
	require.Equal(t, err, nil)
	require.Equal(t, result.Revision, "done")
	_, err = client.Settings(t.Context())
	require.Equal(t, errors.Is(err, ErrNoRoute), true)
}

func TestCallEndsWhenTheDaemonStopsHalfway(t *testing.T) {
	t.Parallel()
	var stopped atomic.Bool
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_ = json.NewEncoder(w).Encode(audit.Record{Seq: 1})
			_ = http.NewResponseController(w).Flush()
			stopped.Store(true)
		}
		if stopped.Load() {
			<-t.Context().Done()
		}
	}))
	records := 0
	err := client.Records(t.Context(), audit.Query{Follow: true}, func(audit.Record) error { records++; return nil })
	require.Equal(t, records, 1)
	require.Equal(t, errors.Is(err, ErrNoAnswer), true)
	require.Equal(t, errors.Is(client.Backup(io.Discard), ErrNoAnswer), true)
}

func TestStatusEndsWhenOnlyPingsAreAnswered(t *testing.T) {
	t.Parallel()
	client := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			<-t.Context().Done()
		}
	}))
	_, err := client.Status(t.Context(), syncer.Selection{})
	require.Equal(t, errors.Is(err, ErrNoAnswer), true)
}

func TestSyncOfACallerWhoLeftIsNotRun(t *testing.T) {
	listener, client := listen(t)
	// A released command sends no ping first.
	conn, err := client.http.Transport.(*http.Transport).DialContext(t.Context(), "", "")
	require.Equal(t, err, nil)
	const body = `{"write": true}`
	_, err = fmt.Fprintf(conn, "POST /v1/sync HTTP/1.1\r\nHost: scalesync\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	require.Equal(t, errors.Join(err, conn.(*net.UnixConn).CloseWrite()), nil)

	server := NewServer(t.Context(), Daemon{Settings: func() *Settings { return &Settings{} }})
	go func() { _ = server.Serve(listener) }()
	defer func() { _, _ = server.Close(), conn.Close() }()
	reply, err := io.ReadAll(conn)
	require.Equal(t, err, nil)
	require.Equal(t, strings.Contains(string(reply), "the caller left before the sync began"), true)
}

func TestRequestsAreBoundedAndALargePlanFits(t *testing.T) {
	mux := http.NewServeMux()
	handle(mux, "status", func(context.Context, syncer.Selection) (syncer.Status, error) { return syncer.Status{}, nil })
	handle(mux, "sync", func(_ context.Context, request syncer.Request) (syncer.Result, error) {
		return syncer.Result{Revision: fmt.Sprint(len(request.Approved))}, nil
	})
	client := serve(t, mux)
	client.pingTimeout = pingTimeout

	plan := make([]syncer.Change, 30_000)
	for i := range plan {
		plan[i] = syncer.Change{ID: policy.ID(fmt.Sprint("prod/hpa/shop/web-", i)), Message: strings.Repeat("x", 600)}
	}
	result, err := client.Do(t.Context(), syncer.Request{Write: true, Approved: plan})
	require.Equal(t, err, nil)
	require.Equal(t, result.Revision, "30000")

	_, err = client.Do(t.Context(), syncer.Request{Approved: []syncer.Change{{Message: strings.Repeat("x", maxSyncRequest)}}})
	require.Equal(t, strings.Contains(fmt.Sprint(err), "over the limit of 64 MiB; nothing was written"), true)
	_, err = client.Status(t.Context(), syncer.Selection{Targets: []string{strings.Repeat("x", 8*maxRequest)}})
	require.Equal(t, strings.Contains(fmt.Sprint(err), "over the limit of 1 MiB"), true)
}
