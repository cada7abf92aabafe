package syncer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// Target is one cluster, or one account and region, with its settings.
type Target struct {
	Name     string
	Platform *policy.Platform
	Provider policy.Provider
	// Origin is a fingerprint of the settings that decide which documents it reads, such
	// as the URL and the path. If it changes, the stored revision is not enforced.
	Origin string
	// Implicit targets are contacted only when a document or a request names them.
	Implicit bool
	// Enforce lets the daemon write. A sync writes either way.
	Enforce    bool
	Prune      bool
	PruneLimit int
	Grace      time.Duration
	// Settle is how long a resource rests after a write whose outcome is unknown.
	Settle time.Duration
	// WriteRate is the most writes a second, of all kinds together. Zero is no limit.
	WriteRate float64
	// Trail says who changed what. The default is the Provider, if that is one. It
	// is read every TrailInterval, or never if that is zero.
	Trail         policy.Trail
	TrailInterval time.Duration
	// WriteLog, if set, is read in place of a Trail.
	WriteLog policy.WriteLog
	// CountInterval is how often the daemon asks, for the sake of health, what runs under
	// a resource whose own object does not say. If it is zero, nothing asks.
	CountInterval time.Duration
}

// Source is where declarations come from.
type Source interface {
	// Read returns the latest revision, and the same pointer while that stands.
	Read(ctx context.Context) (*Revision, error)
	// Commits returns, by file, the commits between two revisions, newest first.
	Commits(ctx context.Context, from, to string) (map[string][]policy.Commit, error)
}

// Ancestry is a Source whose history can be rewritten.
type Ancestry interface {
	// IsAncestor reports whether a commit is to, or in its history.
	IsAncestor(ctx context.Context, commit, to string) (bool, error)
}

// MoveTracker is a Source that knows where files, and parts of them, went.
type MoveTracker interface {
	// Moves returns the new name of each file that moved between two revisions.
	Moves(ctx context.Context, from, to string) (map[string]string, error)
	// Edits returns, by file, the lines that were added and removed between two revisions,
	// where one of them holds word.
	Edits(ctx context.Context, from, to, word string) (added, removed map[string]string, err error)
}

// Pinner is a Source that may stand still on purpose.
type Pinner interface {
	// Pinned names the tag or commit that it is held to, or is "".
	Pinned() string
}

// Revision is what a source holds at one time.
type Revision struct {
	ID string
	// Local is set on files that did not come from Git, and so are unreviewed.
	Local bool
	// Partial is set on a lone local file, which does not stand for the whole repository.
	Partial bool
	Targets map[string]Documents
}

// Documents are one target's part of a revision. With any fault, none is used.
type Documents struct {
	Declarations     []*policy.Declaration
	Faults, Warnings []policy.Problem
	PassedOver       int
	// Calendar has the windows and freezes that it reads, and Notes what is no mistake in them.
	Calendar []*policy.Declaration
	Notes    []policy.Problem
	// SkippedKinds names the autoscalers among those that were passed over, and says
	// how to manage them. It is "" if there are none.
	SkippedKinds string
	// Skipped lists the autoscalers of kinds that are opt-in or unknown, asked for or not.
	Skipped []policy.Skipped
	// Unread lists the files and folders that may hold declarations which could not
	// be seen, each with why. What they last declared is not pruned.
	Unread []policy.Problem
	// Matches, for a target with globs, lists the files and folders that they matched.
	// What moves away from all of them is released.
	Matches []string
}

// Options are the parts of a Syncer.
type Options struct {
	Targets []Target
	// Rules has, by target, those that may select any of its resources.
	Rules  map[string][]policy.Rule
	Source Source
	// Store is nil for a syncer that only plans.
	Store *audit.Store
	// History is the working state to start from.
	History History
	Log     *slog.Logger
	// Now is the clock of the guards. The default is time.Now.
	Now func() time.Time
	// At, if set, is the time that plans are for. It is for a syncer with no Store.
	At time.Time
	// Recorded, if set, hears of drift, holds, rejections and late actors once they
	// are on disk, and of each write when it has an outcome. It must not block.
	// A pause that ends early is told once for all that its mark covered, with the
	// pause's reason as its Message. That, and the actor of a pause or a resume, has the
	// ID of the resource that carries the mark.
	Recorded func(audit.Record)
}

// Syncer serves some targets from one source.
type Syncer struct {
	options Options
	targets []*target
	// latest is replaced as a whole, so that a resource which moves between two
	// targets is never seen in neither.
	latest atomic.Pointer[snapshot]
	source atomic.Pointer[SourceStatus]
	// reading holds a token during a read of the source.
	reading chan struct{}
	storing sync.Mutex

	// running is nil unless the syncer is a daemon's, and ends when that is to stop.
	running  context.Context
	requests requests
	tasks    tasks
	// clockStep tells of the clock's latest jump, if there has been one.
	clockStep atomic.Pointer[string]
}

// New returns a syncer that has read nothing yet.
func New(options Options) (*Syncer, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	if options.Recorded == nil {
		options.Recorded = func(audit.Record) {}
	}
	history := options.History
	options.History = History{}
	s := &Syncer{options: options, reading: make(chan struct{}, 1)}
	s.source.Store(&SourceStatus{})
	for _, settings := range options.Targets {
		s.targets = append(s.targets, newTarget(s, settings))
	}
	return s, errors.Join(s.restore(history), s.resumeWriteRates())
}

func (s *Syncer) isDaemon() bool { return s.running != nil }

func (s *Syncer) now() time.Time { return s.options.Now() }

func (s *Syncer) planTime() time.Time {
	if s.options.At.IsZero() {
		return s.now()
	}
	return s.options.At
}

func (s *Syncer) target(name string) *target {
	for _, t := range s.targets {
		if t.Name == name {
			return t
		}
	}
	return nil
}
