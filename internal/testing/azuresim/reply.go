package azuresim

import (
	"fmt"
	"net/http"
)

type reply struct {
	status int
	body   []byte // JSON, or empty
}

func success(body object) reply { return reply{http.StatusOK, encode(body)} }

// errorShape is how an error is spelt, which depends on who refuses the call.
type errorShape int

const (
	wrapped     errorShape = iota // Resource Manager: {"error": {"code", "message"}}
	flat                          // the autoscale service: {"code", "message"}
	capitalized                   // the Activity Log: {"Code", "Message"}
)

type apiError struct {
	status        int
	shape         errorShape
	code, message string
}

func armError(status int, code, format string, args ...any) *apiError {
	return &apiError{status, wrapped, code, fmt.Sprintf(format, args...)}
}

func serviceError(status int, code, format string, args ...any) *apiError {
	return &apiError{status, flat, code, fmt.Sprintf(format, args...)}
}

func logError(format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, capitalized, "BadRequest", fmt.Sprintf(format, args...)}
}

// invalidContent refuses a body that has the wrong shape.
func invalidContent(format string, args ...any) *apiError {
	return armError(http.StatusBadRequest, "InvalidRequestContent", "The request content is invalid: "+format+".", args...)
}

// invalidSetting refuses a setting whose fields do not go together.
func invalidSetting(format string, args ...any) *apiError {
	return serviceError(http.StatusBadRequest, "BadRequest", format, args...)
}

func (c *call) notFound() *apiError {
	return armError(http.StatusNotFound, "ResourceNotFound",
		"There is no resource '%s/%s' in resource group '%s'.", c.resource.kind, c.Name, c.ResourceGroup)
}

func (e *apiError) reply() reply {
	body := object{"code": e.code, "message": e.message}
	switch e.shape {
	case wrapped:
		body = object{"error": body}
	case capitalized:
		body = object{"Code": e.code, "Message": e.message}
	}
	return reply{e.status, encode(body)}
}

func (c *call) send(w http.ResponseWriter, r reply) {
	header := w.Header()
	header.Set("x-ms-request-id", c.ID)
	header.Set("x-ms-correlation-request-id", c.CorrelationID)
	switch r.status {
	case http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	}
	if len(r.body) > 0 {
		header.Set("Content-Type", "application/json; charset=utf-8")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // the client may have gone
}
