package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/syncer"
)

// errorTrailer carries the error of a call. It comes after the body, so that a
// stream which fails halfway is not taken for a whole one.
const errorTrailer = "Scalesync-Error"

const (
	maxRequest = 1 << 20
	// maxSyncRequest has room for a confirmed plan of about 100,000 changes.
	maxSyncRequest = 64 << 20
)

// Log is the audit log, whether it is opened or asked of the daemon.
type Log interface {
	Records(ctx context.Context, q audit.Query, each func(audit.Record) error) error
	Report(ctx context.Context, q audit.Query) (*audit.Report, error)
	Verify(ctx context.Context, head string) (audit.Verification, error)
	Backup(w io.Writer) error
	Close() error
}

// Settings are those of a daemon's that concern its callers. They hold no secret.
type Settings struct {
	// File is the settings file's absolute path, or "" if there is none.
	File string `json:"file"`
	// Source has the settings that decide what is read from Git, by key.
	Source  map[string]string `json:"source"`
	Targets []string          `json:"targets"`
	// ByTarget has, for each target, the settings that decide what it plans, by key.
	ByTarget map[string]map[string]string `json:"reach,omitempty"`
	// OwnerOnly keeps a sync that writes to the daemon's user and root.
	OwnerOnly bool `json:"owner_only"`
}

// Daemon is what a server serves. A reload changes what its functions return.
type Daemon struct {
	Store    *audit.Store
	Syncer   func() *syncer.Syncer
	Settings func() *Settings
	// Owner is the ID of the daemon's user.
	Owner int
}

// NewServer serves a daemon until ctx ends.
func NewServer(ctx context.Context, d Daemon) *http.Server {
	mux, store, current := http.NewServeMux(), d.Store, d.Syncer
	mux.HandleFunc("GET /v1/ping", func(http.ResponseWriter, *http.Request) {})
	handle(mux, "settings", func(context.Context, struct{}) (*Settings, error) { return d.Settings(), nil })
	handle(mux, "status", func(ctx context.Context, selection syncer.Selection) (syncer.Status, error) {
		return current().Status(ctx, selection)
	})
	handle(mux, "contains", func(ctx context.Context, q ancestry) (bool, error) {
		return current().Contains(ctx, q.Revision, q.Commit)
	})
	handle(mux, "history", func(context.Context, struct{}) (syncer.History, error) { return current().History() })
	handle(mux, "sync", func(ctx context.Context, request syncer.Request) (syncer.Result, error) {
		var err error
		if request.Caller, err = d.admit(ctx, request.Write); err != nil {
			return syncer.Result{}, err
		}
		return current().Do(ctx, request), nil
	})
	d.handleHandovers(mux)
	handle(mux, "report", store.Report)
	handle(mux, "verify", store.Verify)
	stream(mux, "records", func(w http.ResponseWriter, r *http.Request, q audit.Query) error {
		encoder, controller := json.NewEncoder(w), http.NewResponseController(w)
		return store.Records(r.Context(), q, func(record audit.Record) error {
			if err := encoder.Encode(record); err != nil || !q.Follow {
				return err
			}
			return controller.Flush()
		})
	})
	stream(mux, "backup", func(w http.ResponseWriter, _ *http.Request, _ struct{}) error { return store.Backup(w) })

	return &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, callerKey{}, conn)
		},
	}
}

// stream adds a route that writes its own reply.
func stream[In any](mux *http.ServeMux, name string, serve func(http.ResponseWriter, *http.Request, In) error) {
	mux.HandleFunc("POST /v1/"+name, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", errorTrailer)
		var in In
		// Only once the body is read to its end does the server notice a caller leave.
		body, err := readRequest(name, r.Body)
		if err == nil {
			err = json.Unmarshal(body, &in)
		}
		if err == nil {
			err = serve(w, r, in)
		}
		if err != nil {
			_, _ = w.Write(nil) // ends the header, if serve wrote nothing
			w.Header().Set(errorTrailer, strconv.QuoteToASCII(err.Error()))
		}
	})
}

// readRequest bounds the memory that a caller can make the daemon use.
func readRequest(name string, body io.Reader) ([]byte, error) {
	limit := int64(maxRequest)
	if name == "sync" {
		limit = maxSyncRequest
	}
	content, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil || int64(len(content)) <= limit {
		return content, err
	}
	// A caller that is still sending would see a broken pipe, and not the refusal.
	_, _ = io.CopyN(io.Discard, body, 16*maxSyncRequest)
	advice := "name fewer IDs"
	if name == "sync" {
		advice = "nothing was written; narrow it with --target or --id, or use --yes, which sends no plan"
	}
	return nil, fmt.Errorf("the %s request is over the limit of %d MiB; %s", name, limit>>20, advice)
}

// handle adds a route whose reply is one JSON value.
func handle[In, Out any](mux *http.ServeMux, name string, serve func(context.Context, In) (Out, error)) {
	stream(mux, name, func(w http.ResponseWriter, r *http.Request, in In) (err error) {
		var out Out
		withProgress(w, r, func(ctx context.Context) { out, err = serve(ctx, in) })
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(out)
	})
}
