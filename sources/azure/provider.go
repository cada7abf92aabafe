package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// Options say which subscription to use, and as whom.
type Options struct {
	// Subscription is otherwise that of the environment.
	Subscription string
	// ResourceGroups, if set, are the only ones that are read, in lower case.
	ResourceGroups []string
	// TokenFile takes the place of Azure's default credentials.
	TokenFile string
	// Endpoint replaces the scheme and host of Resource Manager.
	Endpoint string
	// Interval is the time between polls.
	Interval time.Duration
	// Observe, if set, hears of every API call.
	Observe func(operation string, throttled bool)
}

// Locate fails for a resource outside the resource groups.
func (o Options) Locate(ref policy.Ref) (policy.Ref, error) {
	if len(o.ResourceGroups) > 0 && !slices.Contains(o.ResourceGroups, ref.Scope) {
		return ref, fmt.Errorf("the resource group %s is %w; add it to azure.resource_groups", ref.Scope, policy.ErrOutOfReach)
	}
	return ref, nil
}

type provider struct {
	*poll.Provider
	*session
}

var _ interface {
	policy.Counter
	policy.Inspector
	policy.Trail
} = (*provider)(nil)

// session holds the client, which is nil until Connect.
type session struct {
	options Options
	client  atomic.Pointer[client]
}

// New returns the provider of one subscription. It does no I/O.
func New(options Options) policy.Provider {
	s := &session{options: options}
	// A list may lag, or pass over what the caller may not read.
	polling := poll.Options{Interval: cmp.Or(options.Interval, 30*time.Second), Jitter: 0.1, ConfirmAbsence: true}
	return &provider{poll.New(polling, monitor{s}), s}
}

func (s *session) Connect(ctx context.Context) (policy.Place, error) {
	subscription := strings.ToLower(cmp.Or(s.options.Subscription, os.Getenv("AZURE_SUBSCRIPTION_ID")))
	if subscription == "" {
		return policy.Place{}, errors.New("no Azure subscription is set; set azure.subscription in the settings, or AZURE_SUBSCRIPTION_ID")
	}
	c, err := newClient(ctx, s.options, subscription)
	if err != nil {
		return policy.Place{}, err
	}
	s.client.Store(c)
	return policy.Place{ID: "azure/" + subscription, Label: "subscription " + subscription}, nil
}

// groups returns the resource groups to read, or "" for the whole subscription.
func (s *session) groups() []string {
	if len(s.options.ResourceGroups) == 0 {
		return []string{""}
	}
	return s.options.ResourceGroups
}

// scope returns the path of a resource group, or for "" of the subscription.
func (c *client) scope(group string) string {
	if group == "" {
		return "/subscriptions/" + c.subscription
	}
	return "/subscriptions/" + c.subscription + "/resourceGroups/" + group
}
