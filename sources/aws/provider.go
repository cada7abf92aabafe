package aws

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// Options say which account and region to use. What is left empty comes from the
// SDK's environment.
type Options struct {
	Region, Profile, Endpoint string
	// RoleARN is assumed, with ExternalID if that is set.
	RoleARN, ExternalID string
	// AccountID, if set, is the only account that the credentials may lead to.
	AccountID string
	// Interval is the time between polls.
	Interval time.Duration
	// Observe, if set, hears of every API call.
	Observe func(operation string, throttled bool)
}

type provider struct {
	*poll.Provider
	*session
}

// session holds the client, which is nil until Connect and changes with the
// credentials.
type session struct {
	options Options
	client  atomic.Pointer[client]
}

// New returns the provider of one account and region. It does no I/O.
func New(options Options) policy.Provider {
	s := &session{options: options}
	polling := poll.Options{Interval: cmp.Or(options.Interval, 30*time.Second), Jitter: 0.1}
	return &provider{poll.New(polling, autoScaling{s}), s}
}

func (s *session) Connect(ctx context.Context) (policy.Place, error) {
	c, err := newClient(ctx, s.options)
	if err != nil {
		return policy.Place{}, err
	}
	s.client.Store(c)
	return policy.Place{ID: c.account + "/" + c.region, Label: fmt.Sprintf("account %s, %s", c.account, c.region)}, nil
}

// renew reads the credentials again, as the SDK keeps those of a file for good.
// They must still lead to the same place.
func (s *session) renew(ctx context.Context) {
	options, old := s.options, s.client.Load()
	options.AccountID, options.Region = old.account, old.region
	if renewed, err := newClient(ctx, options); err == nil {
		s.client.Store(renewed)
	}
}
