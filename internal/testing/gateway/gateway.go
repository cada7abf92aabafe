// Package gateway stands between the self-test and a real account. It alone holds the
// credentials: the program and the harness call it on loopback, with keys that are good for
// nothing else. It records each write, and refuses one that names a resource outside its prefix,
// asks for a size above zero, or is of a kind that it does not know.
package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

const (
	readTimeout = 2 * time.Minute
	// writeTimeout covers a write and the operation that it starts.
	writeTimeout = 5 * time.Minute
)

// Call is one request. Nothing in it may be modified.
type Call struct {
	Time time.Time
	// Caller is the name that Key was given.
	Caller string
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
	Write  bool
	// AWS is the request decoded, on that platform.
	AWS awssim.Request

	// The rest is for writes. Before is the resource as it was read just earlier, except on AWS.
	Before, Reply []byte
	// Status is 0 if no reply came.
	Status int
	// Applied is set if the platform took the write, and any operation that it started succeeded.
	Applied bool
}

// Gateway serves the calls of one case.
type Gateway struct {
	URL string

	account        *Account
	prefix, secret string
	keyPattern     *regexp.Regexp
	ctx            context.Context
	stop           context.CancelFunc
	server         *httptest.Server
	// writing is held for reading by each write until its outcome is known.
	writing sync.RWMutex

	mu       sync.Mutex
	hook     func(Call)
	writes   []Call
	refusals []error
}

// Start opens a gateway to the resources whose names are the prefix, or start with it and a
// hyphen. Once ctx ends it passes nothing more on.
func Start(ctx context.Context, account *Account, prefix string) *Gateway {
	g := &Gateway{account: account, prefix: prefix, secret: rand.Text()}
	g.keyPattern = regexp.MustCompile(`(\w+)\.` + g.secret)
	g.ctx, g.stop = context.WithCancel(ctx)
	g.server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: g, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	})
	g.URL = g.server.URL
	return g
}

// Close returns once the writes that have left have their outcome.
func (g *Gateway) Close() {
	g.stop()
	g.server.Close()
	g.Writes()
}

// Key returns a caller's access key or bearer token. For Kubernetes it is the first segment of
// the server's path, as client-go sends no token over plain HTTP. Without a key, other users of
// this machine could borrow the credentials.
func (g *Gateway) Key(caller string) string { return caller + "." + g.secret }

// OnCall sets a function to call before each call is passed on. It may call the gateway.
func (g *Gateway) OnCall(hook func(Call)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hook = hook
}

// Writes waits for the outcomes of those that were passed on, and returns them, oldest first.
func (g *Gateway) Writes() []Call {
	g.writing.Lock()
	defer g.writing.Unlock()
	return slices.SortedStableFunc(slices.Values(g.finishedWrites()), func(a, b Call) int { return a.Time.Compare(b.Time) })
}

func (g *Gateway) finishedWrites() []Call {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.writes)
}

// Refusals says why each call that was not allowed was stopped.
func (g *Gateway) Refusals() []error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.refusals)
}

// passedHeaders leaves out credentials, impersonation, upgrades and overrides of the method.
var passedHeaders = []string{
	"Accept", "Content-Type", "Content-Encoding", "User-Agent", "X-Amz-Target", "X-Amzn-Query-Mode", "Smithy-Protocol", "X-Ms-Client-Request-Id",
}

// RoundTrip passes one request on, or answers it with a refusal.
func (g *Gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	key := g.keyPattern.FindStringSubmatch(r.Header.Get("Authorization") + " " + r.URL.Path)
	if key == nil {
		return refusal(errors.New("the request has no key of this run")), nil
	}
	c, err := readCall(r, key[0], key[1])
	if err != nil {
		return nil, err
	}
	if err := g.vet(c); err != nil {
		return refusal(err), nil
	}
	if c.Write {
		return g.write(c)
	} else if g.ctx.Err() != nil {
		return refusal(errStopping), nil
	}
	ctx, cancel := context.WithTimeout(g.ctx, readTimeout)
	context.AfterFunc(r.Context(), cancel)
	return g.account.api.send(ctx, c)
}

var errStopping = errors.New("the self-test is stopping")

func readCall(r *http.Request, key, caller string) (c *Call, err error) {
	c = &Call{
		Time: time.Now(), Caller: caller, Method: r.Method, Header: r.Header,
		URL: &url.URL{Path: strings.TrimPrefix(r.URL.Path, "/"+key), RawQuery: r.URL.RawQuery},
	}
	if r.Body != nil {
		c.Body, err = io.ReadAll(r.Body)
	}
	return c, err
}

// vet notes a refusal, or else calls the hook.
func (g *Gateway) vet(c *Call) error {
	err := g.account.api.vet(g, c)
	if path.Clean(c.URL.Path) != c.URL.Path {
		err = errors.New("the path is not in its shortest form")
	}
	g.mu.Lock()
	hook := g.hook
	if err != nil {
		err = fmt.Errorf("the self-test refused %s: %w", strings.TrimSpace(c.Method+" "+c.URL.Path+" "+c.AWS.Action), err)
		g.refusals = append(g.refusals, err)
	}
	g.mu.Unlock()
	if err == nil && hook != nil {
		hook(*c)
	}
	return err
}

// operationFollower is a platform whose writes go on after their reply.
type operationFollower interface {
	// succeeded waits for the end of the operation in a write's reply.
	succeeded(ctx context.Context, c *Call) bool
}

// write is seen through even if its caller has gone, so that the clean-up finds what it made.
func (g *Gateway) write(c *Call) (*http.Response, error) {
	g.writing.RLock()
	if g.ctx.Err() != nil {
		g.writing.RUnlock()
		return refusal(errStopping), nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(g.ctx), writeTimeout)
	response, err := g.exchange(ctx, c)
	record := func() {
		defer g.writing.RUnlock()
		defer cancel()
		g.mu.Lock()
		defer g.mu.Unlock()
		g.writes = append(g.writes, *c)
	}
	if follower, follows := g.account.api.(operationFollower); follows && c.Applied {
		go func() {
			c.Applied = follower.succeeded(ctx, c)
			record()
		}()
	} else {
		record()
	}
	return response, err
}

func (g *Gateway) exchange(ctx context.Context, c *Call) (response *http.Response, err error) {
	if c.Before, err = g.account.api.replaced(ctx, c); err != nil {
		return nil, err
	}
	if response, err = g.account.api.send(ctx, c); err != nil {
		return nil, err
	}
	if c.Reply, err = readReply(response); err != nil {
		return nil, err
	}
	c.Status, c.Applied = response.StatusCode, response.StatusCode < http.StatusMultipleChoices
	response.Body = io.NopCloser(bytes.NewReader(c.Reply))
	return response, nil
}

// requestTo returns the call as a request to an origin, with no credentials.
func (c *Call) requestTo(ctx context.Context, origin string) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, c.Method, strings.TrimSuffix(origin, "/")+c.URL.RequestURI(), bytes.NewReader(c.Body))
	if err != nil {
		return nil, err
	}
	for _, name := range passedHeaders {
		if values := c.Header.Values(name); len(values) > 0 {
			r.Header[name] = values
		}
	}
	return r, nil
}

// refusal has a status on which no client tries again.
func refusal(err error) *http.Response {
	body, _ := json.Marshal(map[string]string{"message": err.Error()}) // text can always be encoded
	return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}
}
