package gcp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// Options say which project to use, and as whom. With neither file, Google's default
// credentials are used.
type Options struct {
	// Project is otherwise that of the environment, or of the credentials.
	Project                    string
	CredentialsFile, TokenFile string
	// Endpoint replaces the scheme and host of every API.
	Endpoint string
	// Interval is the time between polls.
	Interval time.Duration
	// Observe, if set, hears of every API call.
	Observe func(operation string, throttled bool)
}

type provider struct {
	*poll.Provider
	*session
}

var _ interface {
	policy.Counter
	policy.Inspector
	policy.OperationTracker
	policy.Trail
} = (*provider)(nil)

// session holds the client, which is nil until Connect.
type session struct {
	options Options
	client  atomic.Pointer[client]
}

// New returns the provider of one project. It does no I/O.
func New(options Options) policy.Provider {
	options.Interval = cmp.Or(options.Interval, 30*time.Second)
	s := &session{options: options}
	return &provider{poll.New(poll.Options{Interval: options.Interval, Jitter: 0.1}, compute{s}), s}
}

func (s *session) Connect(ctx context.Context) (policy.Place, error) {
	found, err := loadCredentials(ctx, s.options)
	if err != nil {
		return policy.Place{}, err
	}
	project := cmp.Or(s.options.Project, os.Getenv("GOOGLE_CLOUD_PROJECT"), os.Getenv("CLOUDSDK_CORE_PROJECT"), found.homeProject)
	if project == "" {
		return policy.Place{}, errors.New("no Google Cloud project is set; set gcp.project in the settings, or GOOGLE_CLOUD_PROJECT")
	}
	if _, err := found.token(); err != nil {
		return policy.Place{}, err
	}
	s.client.Store(&client{s.options, project, found})
	return policy.Place{ID: "gcp/" + project, Label: "project " + project}, nil
}
