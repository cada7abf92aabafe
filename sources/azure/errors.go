package azure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// apiError is a reply that is no success.
type apiError struct {
	status        int
	code, message string
}

// readError knows Azure's shapes: with or without a wrapper, and with keys in either case.
func readError(status int, content []byte) *apiError {
	type detail struct{ Code, Message string }
	var body struct {
		detail
		Error detail
	}
	_ = json.Unmarshal(content, &body) // the status is enough
	return &apiError{status, cmp.Or(body.Error.Code, body.Code), cmp.Or(body.Error.Message, body.Message)}
}

func (e *apiError) Error() string {
	switch {
	case e.code+e.message == "":
		return fmt.Sprintf("HTTP %d with a reply that could not be read", e.status)
	case e.status == http.StatusUnauthorized:
		return fmt.Sprintf("the credentials have expired or are wrong: %s: %s", e.code, e.message)
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, e.code)) + ": " + e.message
}

func (e *apiError) Is(target error) bool {
	return target == policy.ErrForbidden && e.status == http.StatusForbidden
}

const (
	noResource = "ResourceNotFound"
	noGroup    = "ResourceGroupNotFound"
)

// notFoundAs returns the code of a 404, or "". Only the two above say that a resource is absent.
func notFoundAs(err error) string {
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.status == http.StatusNotFound {
		return refusal.code
	}
	return ""
}

// noToken is the failure of a credential.
type noToken struct{ err error }

func (n noToken) Error() string {
	return "no Azure credentials could be obtained; set azure.token_file, or AZURE_CLIENT_ID, AZURE_TENANT_ID and AZURE_CLIENT_SECRET, or run az login: " + n.err.Error()
}

// outcomeOf returns the error of a write as poll.Service asks of Send.
func outcomeOf(err error) error {
	refusal, refused := errors.AsType[*apiError](err)
	if err == nil || errors.As(err, new(noToken)) || poll.IsDialError(err) || refused && poll.IsRefusal(refusal.status) {
		return err
	}
	return fmt.Errorf("%w: %w", policy.ErrUnknown, err)
}

var urlPath = regexp.MustCompile(`(?i)(https?(?:://|%3A%2F%2F)[-\w.:]*)\S+`)

// redact takes some secrets out of an error, which may be nil. Azure may respell a webhook's
// URL, so where there are any, each URL loses all but its host.
func redact(err error, secrets map[string]string) error {
	if err == nil || len(secrets) == 0 {
		return err
	}
	return policy.Redact(err, urlPath.ReplaceAllString(err.Error(), "${1}/"+policy.Masked), maps.Values(secrets))
}
