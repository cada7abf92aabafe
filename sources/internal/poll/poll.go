// Package poll is all that polled clouds share: the poll loop, the view, the
// handling of stale reads, and a write between a fresh read and a read back. A
// platform supplies a Service for each of its APIs.
package poll

import (
	"context"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Service is one API that can fail on its own, such as EC2 Auto Scaling. A
// resource and its Kind.Parent belong to one service.
type Service interface {
	// Name is for people.
	Name() string
	Kinds() []*policy.Kind
	// Related returns the kinds to read for some that are wanted: those, and any
	// that their facts come from. With none wanted, it returns the main ones.
	Related(kinds []string) []string
	// List returns every page of some kinds, or an error. With a Partial one, it returns
	// the rest too.
	List(ctx context.Context, kinds []string) (Listing, error)
	// Read returns one resource, or nil if it does not exist. family is what was last
	// known of its family, which may be nothing.
	Read(ctx context.Context, ref policy.Ref, family Listing) (*Item, error)
	// Live describes a resource, which may not exist, from what is known of its
	// family: its parent and that parent's children. It is pure.
	Live(ref policy.Ref, family Listing) (policy.Live, error)
	// Send makes one write, whose Live has just been read. For a creation or an
	// update, spec is what should result. An error that does not wrap
	// policy.ErrUnknown means that nothing changed.
	Send(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error)
}

// Selective is a service that is too large, or too costly, to list whole on each poll.
// It reads only the families that are wanted, unless everything is.
type Selective interface {
	Service
	// Holds reports whether a ref of its kinds is its own. Several may share a kind.
	Holds(ref policy.Ref) bool
	// ListOnly is List for the families of some parents, of which there is at least one.
	// It may return more.
	ListOnly(ctx context.Context, kinds []string, parents []policy.Ref) (Listing, error)
}

// Partial is the error of a listing that lacks some scopes.
type Partial []UnreadScope

// UnreadScope is a zone, a resource group or the like, whose resources are unknown.
type UnreadScope struct {
	Name   string
	Covers func(policy.Ref) bool
	Err    error
}

func (p Partial) Error() string { return p[0].Err.Error() }

// errFor returns why a resource is unknown, or nil.
func (p Partial) errFor(ref policy.Ref) error {
	for _, scope := range p {
		if scope.Covers(ref) {
			return scope.Err
		}
	}
	return nil
}

// Item is one resource as it was read. It is never changed.
type Item struct {
	Spec policy.Spec
	// Native is the service's own record. A change in it is a change of facts.
	Native any
	// Err is set if the resource exists, and could not be understood.
	Err error
}

// Listing holds the resources that exist.
type Listing map[policy.Ref]*Item

// Add puts a resource in the listing, with its spec interned. If convert panics, only that one is unknown.
func (l Listing) Add(ref policy.Ref, convert func() Item) {
	item := new(Item)
	if err := policy.Recover(func() error { *item = convert(); return nil }); err != nil {
		item.Err = unreadable{ref, err.Error()}
	}
	item.Spec = policy.Intern(item.Spec)
	l[ref] = item
}

// unreadable is equal from poll to poll, so that it does not read as a change.
type unreadable struct {
	ref   policy.Ref
	cause string
}

func (u unreadable) Error() string {
	return "the live " + u.ref.String() + " cannot be read: " + u.cause
}

// Options say how often to poll.
type Options struct {
	Interval time.Duration
	// Jitter is the share of the interval by which a wait may be shorter.
	Jitter float64
	// ConfirmAbsence has each wanted resource that a listing lacks read by itself.
	ConfirmAbsence bool
}
