package gcpsim

import (
	"fmt"
	"net/http"
)

// apiError is an immediate refusal, as opposed to an operation's [failure].
type apiError struct {
	status          int
	reason, message string
}

var statusNames = map[int]string{
	http.StatusBadRequest:          "INVALID_ARGUMENT",
	http.StatusUnauthorized:        "UNAUTHENTICATED",
	http.StatusForbidden:           "PERMISSION_DENIED",
	http.StatusNotFound:            "NOT_FOUND",
	http.StatusTooManyRequests:     "RESOURCE_EXHAUSTED",
	http.StatusInternalServerError: "INTERNAL",
	http.StatusServiceUnavailable:  "UNAVAILABLE",
}

// reply has a status name only outside Compute Engine, whose recorded errors have none.
func (e *apiError) reply(isCompute bool) object {
	domain := "global"
	if e.reason == "rateLimitExceeded" {
		domain = "usageLimits"
	}
	body := object{
		"code":    e.status,
		"message": e.message,
		"errors":  []object{{"domain": domain, "reason": e.reason, "message": e.message}},
	}
	if !isCompute {
		body["status"] = statusNames[e.status]
	}
	return object{"error": body}
}

func badRequest(reason, format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, reason, fmt.Sprintf(format, args...)}
}

func invalid(field string, value any, rule string) *apiError {
	return badRequest("invalid", "Invalid value for field '%s': '%v'. %s", field, value, rule)
}

func required(field string) *apiError {
	return badRequest("required", "Required field '%s' not specified", field)
}

func notFound(path string) *apiError {
	return &apiError{http.StatusNotFound, "notFound", fmt.Sprintf("The resource '%s' was not found", path)}
}

func unauthenticated(reason, message string) *apiError {
	return &apiError{http.StatusUnauthorized, reason, message}
}

func unavailable() *apiError {
	return &apiError{http.StatusServiceUnavailable, "backendError", "The service is currently unavailable."}
}
