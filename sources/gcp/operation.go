package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// operation is what every write returns.
type operation struct {
	Name, Status, HTTPErrorMessage string
	Error                          struct {
		Errors []struct{ Code, Message string }
	}
}

// state takes an operation that is done, and has an error, for a failure.
func (o operation) state() policy.Operation {
	var causes []string
	for _, cause := range o.Error.Errors {
		causes = append(causes, cause.Code+": "+cause.Message)
	}
	if len(causes) == 0 && o.HTTPErrorMessage != "" {
		causes = []string{o.HTTPErrorMessage}
	}
	if o.Status != "DONE" || len(causes) == 0 {
		return policy.Operation{Running: o.Status != "DONE"}
	}
	return policy.Operation{Failure: fmt.Errorf("the operation %s failed: %s", o.Name, strings.Join(causes, "; "))}
}

// requestIDOf returns the UUID that Google knows an intent by.
func requestIDOf(intent string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(intent)).String()
}

// write sends a request, and waits up to a limit for the operation that it starts in a zone or
// region. It returns the operation's name. Its error is as poll.Service asks of Send.
func (c *client) write(ctx context.Context, r request, scope, intent string, limit time.Duration) (name string, err error) {
	r.write = true
	r.query.Set("requestId", requestIDOf(intent))
	var started operation
	if err = c.call(ctx, r, &started); err == nil && started.Name == "" {
		err = errors.New(r.name + ": the reply is not an operation")
	}
	if err != nil {
		return "", outcomeOf(err)
	}
	return started.Name, poll.Await(ctx, limit, "the operation "+started.Name, started.state(), func() (policy.Operation, error) {
		var read operation
		err := c.call(ctx, c.inScope("operations.get", http.MethodGet, scope, "operations", started.Name), &read)
		return read.state(), err
	})
}

// Operation implements policy.OperationTracker. It goes by the request ID, which is on disk
// also where the reply, and so the operation's name, was lost.
func (s *session) Operation(ctx context.Context, ref policy.Ref, id string) (state policy.Operation, err error) {
	type operations struct {
		page
		Items []operation
	}
	c := s.client.Load()
	r := c.inScope("operations.list", http.MethodGet, ref.Scope, "operations")
	r.query.Set("filter", fmt.Sprintf("clientOperationId = %q", requestIDOf(id)))
	err = eachPage(ctx, c, r, func(page operations) {
		for _, found := range page.Items {
			state = found.state()
		}
	})
	return state, err
}
