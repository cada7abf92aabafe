// Package notify posts what the daemon did to webhooks, without ever delaying it.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

const (
	// batchDelay is how long a burst is collected into one post.
	batchDelay = time.Second
	// maxWaiting bounds the events that are kept for one post; more are only counted.
	maxWaiting = 1000
	// repeatAfter is how long a repeat of an event, such as the same failed write, is left out.
	repeatAfter = time.Hour

	attempts     = 8
	firstDelay   = time.Second
	longestDelay = time.Minute
	postTimeout  = 10 * time.Second
	// shutdownTimeout bounds the last post at shutdown.
	shutdownTimeout = 2 * time.Second
)

// Webhook is one receiver.
type Webhook struct {
	// Name stands for the URL in logs.
	Name, URL string
	Slack     bool
	// Events are those that it wants, or all if there are none.
	Events []string
}

// Notifier sends to one webhook.
type Notifier struct {
	webhook Webhook
	log     *slog.Logger
	client  *http.Client
	woken   chan struct{}

	mu      sync.Mutex
	waiting batch
	// lastQueued has when an event with each repeatKey was last queued.
	lastQueued map[string]time.Time
}

// New returns a notifier, which sends nothing until Run.
func New(webhook Webhook, log *slog.Logger) *Notifier {
	client := &http.Client{
		Timeout: postTimeout,
		// A redirect would turn the post into a get, and lose it without a word.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Notifier{webhook: webhook, log: log, client: client, woken: make(chan struct{}, 1), lastQueued: map[string]time.Time{}}
}

// Recorded queues a record if the webhook wants to hear of it. It does not block.
func (n *Notifier) Recorded(record audit.Record) {
	e, ok := eventOf(record)
	if !ok || !e.isAmong(n.webhook.Events) {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if key := e.repeatKey(); key != "" {
		if time.Since(n.lastQueued[key]) < repeatAfter {
			return
		}
		n.lastQueued[key] = time.Now()
	}
	if len(n.waiting.Events) < maxWaiting {
		n.waiting.Events = append(n.waiting.Events, e)
	} else {
		n.waiting.Omitted++
	}
	select {
	case n.woken <- struct{}{}:
	default:
	}
}

func (n *Notifier) take() batch {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.lastQueued, func(_ string, at time.Time) bool { return time.Since(at) >= repeatAfter })
	taken := n.waiting
	n.waiting = batch{}
	return taken
}

// Run sends until ctx ends, and then makes one brief try with what is left.
func (n *Notifier) Run(ctx context.Context) {
	var unsent batch
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-n.woken:
			if policy.Sleep(ctx, batchDelay) {
				unsent = n.deliver(ctx, n.take())
			}
		}
	}
	last := n.take()
	last.Events, last.Omitted = append(unsent.Events, last.Events...), unsent.Omitted+last.Omitted
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if _, err := n.post(ctx, last); err != nil {
		n.giveUp(last, err)
	}
}

// deliver returns the batch if ctx ended before it was sent or given up.
func (n *Notifier) deliver(ctx context.Context, b batch) batch {
	for attempt, delay := 1, firstDelay; ; attempt, delay = attempt+1, min(2*delay, longestDelay) {
		wait, err := n.post(ctx, b)
		switch {
		case err == nil:
			return batch{}
		case ctx.Err() == nil && (wait < 0 || attempt == attempts):
			n.giveUp(b, err)
			return batch{}
		case !policy.Sleep(ctx, min(max(wait, delay), longestDelay)):
			return b
		}
	}
}

func (n *Notifier) giveUp(b batch, err error) {
	n.log.Warn("a notification was not delivered", "webhook", n.webhook.Name, "events", len(b.Events)+b.Omitted, "error", err)
}

// post makes one attempt. On error it also returns the least time to wait, which
// is negative if another attempt is of no use. No error holds the URL.
func (n *Notifier) post(ctx context.Context, b batch) (time.Duration, error) {
	if len(b.Events) == 0 {
		return 0, nil
	}
	var payload any = b
	if n.webhook.Slack {
		payload = b.slack()
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return -1, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.webhook.URL, bytes.NewReader(body))
	if err != nil {
		return -1, errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := n.client.Do(request)
	if urlErr, failed := errors.AsType[*url.Error](err); failed {
		// With some receivers, the host's name is the secret.
		return 0, errors.New(strings.ReplaceAll(urlErr.Err.Error(), request.URL.Hostname(), "HOST"))
	}
	_ = response.Body.Close() // only the status counts
	if response.StatusCode < http.StatusMultipleChoices {
		return 0, nil
	}
	err = fmt.Errorf("it answered HTTP %d", response.StatusCode)
	transient := response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusRequestTimeout
	if response.StatusCode < http.StatusInternalServerError && !transient {
		return -1, err
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return time.Duration(max(seconds, 0)) * time.Second, err
}
