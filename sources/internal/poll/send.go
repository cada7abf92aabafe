package poll

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// These are steps that a Service may need in its Send.

// IsRefusal reports whether an HTTP status says that a write changed nothing. A 408 does not:
// a proxy may send it after it has passed the request on.
func IsRefusal(status int) bool {
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusRequestTimeout
}

// IsDialError reports whether a request failed before there was a connection to send it on.
func IsDialError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// AwaitLimit returns how long a write waits for its operation: one poll interval, from 1 to 20
// seconds. After that its outcome is open, and the engine follows the operation.
func AwaitLimit(interval time.Duration) time.Duration {
	return min(max(interval, time.Second), 20*time.Second)
}

var awaitBackoff = policy.Backoff{First: time.Second / 10, Longest: 4 * time.Second}

// Await calls look until an operation has ended or the limit has passed. name is for messages,
// and operation is the state in which it started. Its error is as Send's.
func Await(ctx context.Context, limit time.Duration, name string, operation policy.Operation, look func() (policy.Operation, error)) (err error) {
	deadline := time.Now().Add(limit)
	for delay := awaitBackoff.First; operation.Running; delay = awaitBackoff.After(delay) {
		if time.Now().After(deadline) || !policy.Sleep(ctx, delay) {
			return fmt.Errorf("%w: %s is still running", policy.ErrUnknown, name)
		}
		if operation, err = look(); err != nil {
			return fmt.Errorf("%w: %w", policy.ErrUnknown, err)
		}
	}
	return operation.Failure
}

// Recount counts again if a write's plan rested on a count. It returns policy.ErrStale if what
// runs has since risen to a maximum of spec, which is the write's result.
func Recount(ctx context.Context, counter policy.Counter, kind *policy.Kind, write policy.Write, spec policy.Spec) error {
	if write.Counted == nil || spec == nil {
		return nil
	}
	running, err := counter.Count(ctx, write.Live.Ref, spec)
	if err != nil && !errors.Is(err, policy.ErrNoTarget) {
		return err
	}
	for _, r := range kind.RangesOf(spec) {
		if running > *write.Counted && float64(running) >= kind.Max(spec, r) {
			return policy.ErrStale
		}
	}
	return nil
}
