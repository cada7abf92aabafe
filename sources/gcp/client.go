package gcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	userAgent      = "scalesync"
	requestTimeout = 20 * time.Second
	attempts       = 3
)

var retryBackoff = policy.Backoff{First: time.Second / 4, Longest: 2 * time.Second}

// client reaches one project as one principal.
type client struct {
	options Options
	project string
	*credentials
}

// httpClient follows no redirect, so that a token goes only where it was meant to.
var httpClient = &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// request is one API call.
type request struct {
	// name is the API's own for the method, and host the first label of its address.
	name, host   string
	method, path string
	query        url.Values
	body         policy.Spec
	// write is set where it must not be sent again after a failure that may have applied it.
	write bool
}

// compute returns a request of Compute Engine, for a path below the project.
func (c *client) compute(name, method string, segments ...string) request {
	path := "/compute/v1/projects/" + url.PathEscape(c.project)
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return request{name: name, host: "compute", method: method, path: path, query: url.Values{}}
}

// inScope is compute for a path below a zone or a region.
func (c *client) inScope(name, method, scope string, segments ...string) request {
	return c.compute(name, method, append([]string{scopeField(scope) + "s", scope}, segments...)...)
}

// call decodes the reply into result. It tries again after throttling, and for a read after
// a server's fault too.
func (c *client) call(ctx context.Context, r request, result any) error {
	for attempt, delay := 1, retryBackoff.First; ; attempt, delay = attempt+1, retryBackoff.After(delay) {
		err := c.callOnce(ctx, r, result)
		refusal, _ := errors.AsType[*apiError](err)
		if c.options.Observe != nil {
			c.options.Observe(r.name, refusal.isThrottle())
		}
		if err == nil {
			return nil
		}
		transient := refusal.isThrottle() || !r.write && refusal != nil && refusal.status >= http.StatusInternalServerError
		if !transient || attempt == attempts || !policy.Sleep(ctx, delay) {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
}

func (c *client) callOnce(ctx context.Context, r request, result any) error {
	token, err := c.token()
	if err != nil {
		return unsent{err}
	}
	var body []byte
	if r.body != nil {
		body, _ = json.Marshal(r.body) // a spec can always be encoded
	}
	origin := cmp.Or(strings.TrimSuffix(c.options.Endpoint, "/"), "https://"+r.host+".googleapis.com")
	sent, err := http.NewRequestWithContext(ctx, r.method, origin+r.path, bytes.NewReader(body))
	if err != nil {
		return unsent{err}
	}
	sent.URL.RawQuery = r.query.Encode()
	sent.Header = http.Header{"Authorization": {"Bearer " + token}, "User-Agent": {userAgent}, "Content-Type": {"application/json"}}
	if c.quotaProject != "" {
		sent.Header.Set("X-Goog-User-Project", c.quotaProject)
	}
	response, err := httpClient.Do(sent)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no answer from %s: %w", origin, failure.Err)
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	if response.StatusCode != http.StatusOK {
		return readError(response)
	}
	if err := json.NewDecoder(response.Body).Decode(result); err != nil {
		return fmt.Errorf("HTTP 200 with a reply that could not be read: %w", err)
	}
	return nil
}

// page is what every list's reply has.
type page struct {
	// Kind tells a reply of the API from that of something else at its address.
	Kind          string
	NextPageToken string
}

func (p page) header() page { return p }

// eachPage calls each for every page of a list of Compute Engine.
func eachPage[Page interface{ header() page }](ctx context.Context, c *client, r request, each func(Page)) error {
	for {
		var reply Page
		if err := c.call(ctx, r, &reply); err != nil {
			return err
		}
		header := reply.header()
		if !strings.HasSuffix(header.Kind, "List") {
			return fmt.Errorf("%s: the reply is not a Compute Engine list; check the endpoint and any proxy", r.name)
		}
		each(reply)
		if header.NextPageToken == "" {
			return nil
		} else if header.NextPageToken == r.query.Get("pageToken") {
			return fmt.Errorf("%s: the link to the next page leads back to the same page", r.name)
		}
		r.query.Set("pageToken", header.NextPageToken)
	}
}
