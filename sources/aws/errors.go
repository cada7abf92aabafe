package aws

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/scalesync/scalesync/internal/policy"
)

func errorCode(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	return ""
}

func isBadCredential(err error) bool {
	code := errorCode(err)
	return strings.HasPrefix(code, "ExpiredToken") ||
		slices.Contains([]string{"InvalidClientTokenId", "SignatureDoesNotMatch", "UnrecognizedClientException", "InvalidSignatureException"}, code)
}

func isDenied(err error) bool { return strings.HasPrefix(errorCode(err), "AccessDenied") }

var throttles = retry.ThrottleErrorCode{Codes: retry.DefaultThrottleErrorCodes}

func isThrottle(err error) bool { return throttles.IsErrorThrottle(err) == aws.TrueTernary }

// lacksCredentials reports whether a call failed before it was sent, as no credentials could be
// obtained for it. The SDK has no type for that.
func lacksCredentials(err error) bool {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	return ok && strings.Contains(operation.Err.Error(), "get credentials")
}

// isNotFound knows each service's way to say so. A source of credentials, such as SSO, uses
// the same codes for a role that is gone, which says nothing of the resource.
func isNotFound(err error) bool {
	code := errorCode(err)
	return !lacksCredentials(err) && (strings.Contains(code, "NotFound") || code == "ValidationError" && strings.Contains(err.Error(), "not found"))
}

// explained is an SDK error in few words that stay the same from call to call.
type explained struct {
	text string
	err  error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.err }

func (e explained) Is(target error) bool { return target == policy.ErrForbidden && isDenied(e.err) }

func explain(err error) error {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	// The innermost operation is the one that failed: AssumeRole, say.
	for inner := operation; ok; inner, ok = errors.AsType[*smithy.OperationError](inner.Err) {
		operation = inner
	}
	text := operation.Err.Error()
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		text = apiErr.ErrorCode() + ": " + apiErr.ErrorMessage()
	} else if urlErr, ok := errors.AsType[*url.Error](err); ok {
		text = fmt.Sprintf("no answer from %s: %v", urlErr.URL, urlErr.Err)
	} else if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.HTTPStatusCode() == 0 {
		text = fmt.Sprint("no answer: ", response.Err)
	} else if ok {
		text = fmt.Sprintf("HTTP %d with a reply that could not be read", response.HTTPStatusCode())
	}
	switch {
	case isBadCredential(err):
		text = "the credentials have expired or are wrong: " + text
	case lacksCredentials(operation) && operation.OperationName == "GetCallerIdentity":
		text = "no AWS credentials could be obtained; set aws.profile, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: " + text
	}
	return explained{operation.OperationName + ": " + text, err}
}
