package aws

import (
	"context"
	"errors"
	"fmt"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

type requestIDKey struct{}

// keepRequestID hands a reply's request ID to send. The outputs share no interface to
// get it from.
func keepRequestID(stack *middleware.Stack) error {
	handle := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		if id, wanted := ctx.Value(requestIDKey{}).(*string); wanted {
			*id, _ = awsmiddleware.GetRequestIDMetadata(metadata)
		}
		return out, metadata, err
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("KeepRequestID", handle), middleware.Before)
}

// send makes one write with an operation of client.once. Its error is as poll.Service
// asks of Send.
func send[In, Out, Option any](ctx context.Context, operation func(context.Context, In, ...Option) (Out, error), input In) (requestID string, err error) {
	_, requestID, err = sendFor(ctx, operation, input)
	return requestID, err
}

// sendFor is send where the reply matters.
func sendFor[In, Out, Option any](ctx context.Context, operation func(context.Context, In, ...Option) (Out, error), input In) (reply Out, requestID string, err error) {
	switch reply, err = operation(context.WithValue(ctx, requestIDKey{}, &requestID), input); {
	case err == nil:
		return reply, requestID, nil
	case mayHaveApplied(err):
		return reply, "", fmt.Errorf("%w: %w", policy.ErrUnknown, explain(err))
	}
	return reply, "", explain(err)
}

func mayHaveApplied(err error) bool {
	if _, unsent := errors.AsType[smithy.InvalidParamsError](err); unsent || poll.IsDialError(err) {
		return false
	}
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	return !answered || !poll.IsRefusal(response.HTTPStatusCode())
}
