package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Verb says what a call asks for.
type Verb string

// The verbs.
const (
	Connect Verb = "connect"
	List    Verb = "list"
	Read    Verb = "read"
	Count   Verb = "count"
	DryRun  Verb = "dry-run"
	Track   Verb = "track"
	Mark    Verb = "mark"
	Write   Verb = "write"
)

// Call is what a provider sends.
type Call struct {
	// Client is the provider's name.
	Client string
	Verb   Verb
	// Service is empty for Connect, and Ref for Connect and List.
	Service string
	Ref     policy.Ref
	// Action and Fields are a write's. Body is the whole spec that is to result, or
	// the one that Count or DryRun asks about.
	Action policy.Action
	Fields []policy.Field
	Body   policy.Spec
	// Operation is the ID in a write of a pool, or in Track.
	Operation string
}

// Fault is what befalls one call. The zero value is a true answer, at once.
type Fault struct {
	// Latency is how long the call takes. A read is answered from the state at its
	// start. A write takes effect at its end, even if the caller has stopped waiting.
	Latency time.Duration
	// Err fails the call after its latency, and nothing changes. To lose a write on
	// its way, wrap policy.ErrUnknown.
	Err error
	// LoseReply has a write return policy.ErrUnknown whatever becomes of it: at once
	// for a pool, whose operation goes on, and otherwise when it ends.
	LoseReply bool
	// Stale has a read answered from the state of so long ago.
	Stale time.Duration
	// Alter, if set, returns what a write stores in place of its body, which it must not change.
	Alter func(policy.Spec) policy.Spec
}

// Request is a call as the cloud received it.
type Request struct {
	Call
	Fault Fault
	// Ended is zero while the request is under way.
	Received, Ended time.Time
	// Before is the state that a read was answered from, or that a write met when
	// it ended. After is the state that a write left.
	Before, After State
	// Err is why it failed in the cloud, and Reply is the error that the caller got
	// at Replied.
	Err, Reply error
	Replied    time.Time
}

// ErrOverlap refuses a write while another is under way for the same parent.
var ErrOverlap = errors.New("another write is under way there")

var errReplyLost = fmt.Errorf("%w: the connection was reset", policy.ErrUnknown)

// Intercept sets the hook that decides the fault of each call. It runs on the
// caller's goroutine before the request is received, and may block.
func (c *Cloud) Intercept(hook func(Call) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hook = hook
}

// Requests returns the requests with any of the verbs, or with none given all of
// them, in the order received.
func (c *Cloud) Requests(verbs ...Verb) []Request {
	return slices.DeleteFunc(c.RequestsFrom(0), func(r Request) bool { return len(verbs) > 0 && !slices.Contains(verbs, r.Verb) })
}

// RequestsFrom returns all requests but the first n.
func (c *Cloud) RequestsFrom(n int) []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	requests := make([]Request, len(c.requests)-n)
	for i, request := range c.requests[n:] {
		requests[i] = *request
	}
	return requests
}

// receive logs a call with its fault. A call whose context has ended never leaves.
func (c *Cloud) receive(ctx context.Context, call Call) (*Request, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	c.mu.Lock()
	hook := c.hook
	c.mu.Unlock()
	request := &Request{Call: call, Fault: hook(call)}

	c.mu.Lock()
	defer c.mu.Unlock()
	request.Received = time.Now()
	request.Before = c.stateAt(request.Received.Add(-request.Fault.Stale))
	c.requests = append(c.requests, request)
	return request, nil
}

// ask serves any call but a write. Unless the call fails first, answer is given
// the state to answer from.
func (c *Cloud) ask(ctx context.Context, call Call, answer func(State) error) error {
	request, err := c.receive(ctx, call)
	if err != nil {
		return err
	}
	if latency := request.Fault.Latency; latency > 0 && !policy.Sleep(ctx, latency) {
		err = context.Cause(ctx)
	}
	if err = cmp.Or(err, request.Fault.Err, request.Before.unserved(call.Service)); err == nil {
		err = answer(request.Before)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	request.Ended, request.Replied, request.Err, request.Reply = time.Now(), time.Now(), err, err
	return err
}

// write serves a write, and waits for it until ctx ends.
func (c *Cloud) write(ctx context.Context, call Call) error {
	request, err := c.receive(ctx, call)
	if err != nil {
		return err
	}
	ended := c.begin(request)
	if !request.Fault.LoseReply || call.Ref.Kind != PoolKind {
		select {
		case err = <-ended:
		case <-ctx.Done():
			err = fmt.Errorf("%w: %w", policy.ErrUnknown, context.Cause(ctx))
		}
	}
	if request.Fault.LoseReply {
		err = errReplyLost
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	request.Replied, request.Reply = time.Now(), err
	return err
}

// begin starts a write, whose result comes on the channel.
func (c *Cloud) begin(request *Request) <-chan error {
	c.mu.Lock()
	defer c.mu.Unlock()
	ended, parent := make(chan error, 1), parentOf(request.Ref)
	if request.Operation != "" {
		c.operations[request.Operation] = request
	}
	if c.writing[parent] {
		ended <- c.end(request, fmt.Errorf("%s: %w", parent, ErrOverlap))
		return ended
	}
	c.writing[parent] = true
	time.AfterFunc(request.Fault.Latency, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.writing, parent)
		ended <- c.end(request, request.Fault.Err)
	})
	return ended
}

// end applies a write, unless it has failed or is refused. The lock is held.
func (c *Cloud) end(request *Request, failure error) error {
	request.Before = c.state()
	request.Err = cmp.Or(failure, request.Before.unserved(request.Service), request.Before.refusal(request.Action, request.Ref, request.Body))
	if request.Err == nil {
		c.advance(func(s *State) {
			switch {
			case request.Action == policy.Delete:
				s.remove(request.Ref)
			case request.Fault.Alter != nil:
				s.put(request.Ref, request.Fault.Alter(request.Body), c.nextUID())
			default:
				s.put(request.Ref, request.Body, c.nextUID())
			}
		})
	}
	request.Ended, request.After = time.Now(), c.state()
	return request.Err
}

// operation returns how a write stands now.
func (c *Cloud) operation(id string) policy.Operation {
	c.mu.Lock()
	defer c.mu.Unlock()
	request := c.operations[id]
	if request == nil || errors.Is(request.Err, policy.ErrUnknown) {
		return policy.Operation{}
	}
	return policy.Operation{Running: request.Ended.IsZero(), Failure: request.Err}
}
