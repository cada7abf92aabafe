package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
)

// ErrNoRoute means that the daemon does not know a call.
var ErrNoRoute = errors.New("the daemon does not know the call")

const versionHint = "it may be another version of scalesync, so compare the two, and restart it after an upgrade"

// Client calls a daemon. Each call fails with ErrNoAnswer if the daemon falls silent.
type Client struct {
	http        http.Client
	stateDir    string
	pingTimeout time.Duration
}

// Dial returns a client, or nil where no daemon listens.
func Dial(ctx context.Context, stateDir string) (*Client, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return withAddress(stateDir, func(address string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", address) })
	}
	client := &Client{http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}, stateDir, pingTimeout}
	conn, err := dial(ctx, "", "")
	switch {
	case errors.Is(err, syscall.EAGAIN): // a daemon listens, and its queue of connections is full
		return client, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("you may not open the daemon's socket in %s; join the daemon's group, or give another --state-dir: %w", stateDir, fs.ErrPermission)
	case err != nil:
		return nil, err
	}
	return client, conn.Close()
}

// stream gives the reply's body to read, and returns the daemon's error before read's.
func (c *Client) stream(ctx context.Context, name string, in any, read func(io.Reader) error) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	task := policy.StartTask(ctx, waiting, 0)
	defer task.End()
	// A request that is sent to a stopped daemon would be there when it wakes.
	err := c.awaitAnswer(ctx)
	if err == nil {
		go c.watch(ctx, giveUp)
		err = c.post(ctx, name, in, task, read)
	} else if !errors.Is(err, ErrNoAnswer) {
		err = fmt.Errorf("call the daemon: %w", err)
	}
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, ErrNoAnswer) {
		return cause
	}
	return err
}

func (c *Client) post(ctx context.Context, name string, in any, task *policy.Task, read func(io.Reader) error) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://scalesync/v1/"+name, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(followProgress(request, task))
	if err != nil {
		return fmt.Errorf("call the daemon: %w", err)
	}
	defer func() { _ = response.Body.Close() }() // read has reported any error
	if response.StatusCode == http.StatusNotFound {
		return fmt.Errorf("%w %s; %s", ErrNoRoute, name, versionHint)
	} else if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the daemon answered %s to %s; %s", response.Status, name, versionHint)
	}
	err = read(response.Body)
	if message, quoteErr := strconv.Unquote(response.Trailer.Get(errorTrailer)); quoteErr == nil {
		return errors.New("the daemon: " + message)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the daemon went away before its answer was complete")
	}
	return err
}

func call[Out any](ctx context.Context, c *Client, name string, in any) (out Out, err error) {
	err = c.stream(ctx, name, in, func(body io.Reader) error {
		reply, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		return json.Unmarshal(reply, &out)
	})
	return out, err
}

// Status returns the daemon's status.
func (c *Client) Status(ctx context.Context, selection syncer.Selection) (syncer.Status, error) {
	return quickCall[syncer.Status](ctx, c, "status", selection)
}

type ancestry struct {
	Revision string `json:"revision"`
	Commit   string `json:"commit"`
}

// Contains reports whether one of the daemon's revisions is a commit, or has it in its history.
func (c *Client) Contains(ctx context.Context, revision, commit string) (bool, error) {
	return quickCall[bool](ctx, c, "contains", ancestry{revision, commit})
}

// History returns the daemon's working state.
func (c *Client) History(ctx context.Context) (syncer.History, error) {
	return quickCall[syncer.History](ctx, c, "history", struct{}{})
}

// Settings returns those of the daemon's settings that a command may disagree with.
func (c *Client) Settings(ctx context.Context) (Settings, error) {
	return quickCall[Settings](ctx, c, "settings", struct{}{})
}

// Do has the daemon plan or sync once.
func (c *Client) Do(ctx context.Context, request syncer.Request) (syncer.Result, error) {
	return call[syncer.Result](ctx, c, "sync", request)
}

// Report implements Log.
func (c *Client) Report(ctx context.Context, q audit.Query) (*audit.Report, error) {
	return call[*audit.Report](ctx, c, "report", q)
}

// Verify implements Log.
func (c *Client) Verify(ctx context.Context, head string) (audit.Verification, error) {
	return call[audit.Verification](ctx, c, "verify", head)
}

// Records implements Log.
func (c *Client) Records(ctx context.Context, q audit.Query, each func(audit.Record) error) error {
	return c.stream(ctx, "records", q, func(body io.Reader) error {
		for decoder := json.NewDecoder(body); ; {
			var record audit.Record
			if err := decoder.Decode(&record); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := each(record); err != nil {
				return err
			}
		}
	})
}

// Backup implements Log.
func (c *Client) Backup(w io.Writer) error { return c.Copy(context.Background(), w) }

// Copy is Backup, for as long as ctx lasts.
func (c *Client) Copy(ctx context.Context, w io.Writer) error {
	return c.stream(ctx, "backup", struct{}{}, func(body io.Reader) error {
		_, err := io.Copy(w, body)
		return err
	})
}

// Close implements Log. A client keeps nothing open.
func (c *Client) Close() error { return nil }
