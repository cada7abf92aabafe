package gcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// apiError is a reply other than 200.
type apiError struct {
	status          int
	reason, message string
}

func readError(response *http.Response) *apiError {
	var body struct {
		Error struct {
			Message, Status string
			Errors          []struct{ Reason string }
		}
	}
	_ = json.NewDecoder(response.Body).Decode(&body) // the status is enough
	e := &apiError{response.StatusCode, body.Error.Status, body.Error.Message}
	if len(body.Error.Errors) > 0 {
		e.reason = body.Error.Errors[0].Reason
	}
	return e
}

func (e *apiError) Error() string {
	switch {
	case e.message == "":
		return fmt.Sprintf("HTTP %d with a reply that could not be read", e.status)
	case e.status == http.StatusUnauthorized:
		return "the credentials have expired or are wrong: " + e.message
	case e.isThrottle():
		return "Google is throttling the project's calls: " + e.message
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, e.reason)) + ": " + e.message
}

func (e *apiError) Is(target error) bool {
	return target == policy.ErrForbidden && e.status == http.StatusForbidden && !e.isThrottle()
}

// isThrottle knows that Compute Engine throttles with a 403. e may be nil.
func (e *apiError) isThrottle() bool {
	return e != nil && (e.status == http.StatusTooManyRequests || slices.Contains([]string{"rateLimitExceeded", "userRateLimitExceeded", "RESOURCE_EXHAUSTED"}, e.reason))
}

// isNotFound takes only the API's own word for it, and not a bare 404 from a proxy.
func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && refusal.status == http.StatusNotFound && refusal.reason == "notFound"
}

// unsent is the failure of a request that never left.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// outcomeOf returns the error of a write as poll.Service asks of Send.
func outcomeOf(err error) error {
	refusal, refused := errors.AsType[*apiError](err)
	if _, never := errors.AsType[unsent](err); never || poll.IsDialError(err) || refused && poll.IsRefusal(refusal.status) {
		return err
	}
	return fmt.Errorf("%w: %w", policy.ErrUnknown, err)
}
