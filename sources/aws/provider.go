package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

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
	// GroupNameTag, if set, is a tag whose value a group is known by, beside its name.
	GroupNameTag string
	// Interval is the time between polls.
	Interval time.Duration
	// Observe, if set, hears of every API call.
	Observe func(operation string, throttled bool)
}

// service is what each AWS service adds to a poll.Service.
type service interface {
	poll.Service
	setPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error)
	// probe tries the permissions that the prober's refs need of the service.
	probe(ctx context.Context, p *prober)
}

type provider struct {
	*poll.Provider
	*session
	services   []service
	nodeGroups *nodeGroups
	// wanted is nil unless a daemon runs.
	wanted atomic.Pointer[func() []policy.Ref]
}

// session holds the client, which is nil until Connect and changes with the
// credentials.
type session struct {
	options Options
	client  atomic.Pointer[client]
	// applicationPace is shared by the polls of all namespaces, and of the alarms' policies.
	applicationPace *rate.Limiter
}

// New returns the provider of one account and region. It does no I/O.
func New(options Options) policy.Provider {
	options.Interval = cmp.Or(options.Interval, 30*time.Second)
	// AWS does not publish the rate at which Application Auto Scaling throttles.
	s := &session{options: options, applicationPace: rate.NewLimiter(20, 100)}
	eks := newNodeGroups(s)
	services := slices.Concat([]service{autoScaling{s}}, applicationServices(s), []service{newCloudWatch(s), eks})
	polled := make([]poll.Service, len(services))
	for i, service := range services {
		polled[i] = service
	}
	return &provider{Provider: poll.New(poll.Options{Interval: options.Interval, Jitter: 0.1}, polled...), session: s, services: services, nodeGroups: eks}
}

func (s *session) Connect(ctx context.Context) (policy.Place, error) {
	c, err := newClient(ctx, s.options)
	if err != nil {
		return policy.Place{}, err
	}
	s.client.Store(c)
	return policy.Place{ID: c.account + "/" + c.region, Label: fmt.Sprintf("account %s, %s", c.account, c.region)}, nil
}

// list runs one poll. If the credentials are refused, it reads them again for the next, as
// the SDK keeps those of a file for good. They must still lead to the same place.
func (s *session) list(ctx context.Context, describe func(*client, poll.Listing) error) (poll.Listing, error) {
	c, found := s.client.Load(), poll.Listing{}
	err := describe(c, found)
	if err == nil {
		return found, nil
	}
	if options := s.options; isBadCredential(err) {
		options.AccountID, options.Region = c.account, c.region
		if renewed, err := newClient(ctx, options); err == nil {
			s.client.Store(renewed)
		}
	}
	return nil, explain(err)
}

// holds reports whether a resource is a service's.
func holds(s service, ref policy.Ref) bool {
	selective, ok := s.(poll.Selective)
	return slices.Contains(s.Kinds(), kindOf(ref)) && (!ok || selective.Holds(ref))
}

// Follow implements policy.Follower. The trail follows the same resources as the polls.
func (p *provider) Follow(wanted func() []policy.Ref) {
	p.wanted.Store(&wanted)
	p.Provider.Follow(wanted)
}

// Write implements policy.Provider. A new policy has a new ARN, so the alarms that
// pointed at an earlier one of its name are read again, and not left to their next poll.
func (p *provider) Write(ctx context.Context, write policy.Write) (policy.Receipt, error) {
	receipt, err := p.Provider.Write(ctx, write)
	if err != nil || write.Action != policy.Create || !isPolicy(write.Live.Ref) {
		return receipt, err
	}
	for _, ref := range p.List(alarmKindName) {
		alarm, _ := p.Get(ref) // one that cannot be read has no policies
		if policies := policiesOf(alarm.Spec); slices.Contains(policies, write.Live.Ref) || slices.Contains(policies, write.Live.Alias) {
			_, _ = p.Read(ctx, ref) // if this fails, the next poll tells
		}
	}
	return receipt, nil
}
