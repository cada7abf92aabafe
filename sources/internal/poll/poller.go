package poll

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// poller keeps the view of one service.
type poller struct {
	service Service
	options Options
	view    *view
	// polling holds a token during a poll, and looping while a Watch runs the loop.
	polling, looping chan struct{}
}

func newPoller(service Service, options Options) *poller {
	return &poller{service: service, options: options, view: newView(service), polling: make(chan struct{}, 1), looping: make(chan struct{}, 1)}
}

// poll reads the watched kinds, and some more, into the view.
func (p *poller) poll(ctx context.Context, more []string) error {
	select {
	case p.polling <- struct{}{}:
		defer func() { <-p.polling }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	kinds := p.service.Related(slices.Concat(p.view.watchedKinds(), more))
	err := policy.Recover(func() error {
		started := time.Now()
		found, err := p.service.List(ctx, kinds)
		if err == nil && p.view.mayBeStale(found) {
			started = time.Now()
			found, err = p.service.List(ctx, kinds)
		}
		if err == nil {
			p.view.applyPoll(kinds, found, started)
		}
		return err
	})
	// A caller that gave up has learnt nothing about the service.
	if err != nil && ctx.Err() == nil {
		p.view.fail(err)
	}
	return err
}

// watch adds kinds to every poll, and returns when ctx ends. Of several watches,
// one at a time runs the loop.
func (p *poller) watch(ctx context.Context, kinds []string, observer policy.Observer) {
	p.view.addWatch(kinds, observer)
	if len(kinds) == 0 {
		defer p.view.retire() // the next Watch may be for other services alone
	}
	err := p.poll(ctx, nil)
	observer.Refreshed()
	select {
	case p.looping <- struct{}{}:
		defer func() { <-p.looping }()
	case <-ctx.Done():
		return
	}

	// A cloud's rate limit is shared with cluster-autoscaler and the like, so polls
	// are spread out, and slow down while they fail.
	backoff := policy.Backoff{First: 2 * p.options.Interval, Longest: 8 * p.options.Interval}
	for delay := p.options.Interval; ; err = p.poll(ctx, nil) {
		if delay = backoff.After(delay); err == nil {
			delay = p.options.Interval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay - time.Duration(float64(delay)*p.options.Jitter*rand.Float64())):
		}
	}
}
