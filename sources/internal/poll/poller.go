package poll

import (
	"context"
	"errors"
	"math/rand/v2"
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
	// nudged holds a token if the next poll is to start at once.
	nudged chan struct{}
}

func newPoller(service Service, options Options) *poller {
	return &poller{
		service: service, options: options, view: newView(service),
		polling: make(chan struct{}, 1), looping: make(chan struct{}, 1), nudged: make(chan struct{}, 1),
	}
}

// holds reports whether a resource is the service's.
func (p *poller) holds(ref policy.Ref) bool {
	selective, ok := p.service.(Selective)
	return p.view.kinds[ref.Kind] != nil && (!ok || selective.Holds(ref))
}

// follow has later polls read what is wanted, at once if the last one lacks any of it.
func (p *poller) follow(wanted func() []policy.Ref) {
	if watched := p.view.follow(wanted); !watched {
		return
	}
	_, selective := p.service.(Selective)
	if last := p.view.extent(); last.unread != nil || selective && !p.extentOf(policy.Interest{}).within(last) {
		select {
		case p.nudged <- struct{}{}:
		default:
		}
	}
}

// poll reads what is watched, and some more, into the view.
func (p *poller) poll(ctx context.Context, more policy.Interest) error {
	select {
	case p.polling <- struct{}{}:
		defer func() { <-p.polling }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var missed Partial
	err := policy.Recover(func() error {
		started := time.Now()
		extent, found, err := p.list(ctx, more)
		if err == nil && p.view.mayBeStale(extent, found) {
			started = time.Now()
			extent, found, err = p.list(ctx, more)
		}
		if err == nil {
			p.view.applyPoll(extent, found, started)
			missed = extent.missed
		}
		return err
	})
	// A caller that gave up has learnt nothing about the service.
	if err != nil && ctx.Err() == nil {
		p.view.fail(err)
	}
	if len(missed) > 0 {
		return missed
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
	err := p.poll(ctx, policy.Interest{})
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
	for delay := p.options.Interval; ; err = p.poll(ctx, policy.Interest{}) {
		if _, isPartial := errors.AsType[Partial](err); err != nil && !isPartial {
			delay = backoff.After(delay)
		} else {
			delay = p.options.Interval
		}
		select {
		case <-ctx.Done():
			return
		case <-p.nudged:
		case <-time.After(delay - time.Duration(float64(delay)*p.options.Jitter*rand.Float64())):
		}
	}
}
