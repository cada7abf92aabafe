package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubectl's auth providers
	"k8s.io/client-go/rest"
)

// useAuthProvider sets up a kubeconfig's auth-provider, if it has one, in place of
// client-go. That keeps one oidc provider for each server, issuer and client for the
// life of the process, so it would miss a new login, and give two users one token.
func useAuthProvider(config *rest.Config) error {
	if config.AuthProvider == nil {
		return nil
	}
	// The address serves only as the key of that cache.
	key := fmt.Sprintf("%s %x", config.Host, sha256.Sum256(jsonBody(config.AuthProvider.Config)))
	provider, err := rest.GetAuthProvider(key, config.AuthProvider, config.AuthConfigPersister)
	if err != nil {
		return err
	}
	config.AuthProvider = nil
	signer := provider.WrapTransport(unsent{})
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return signedTransport{signer, next} })
	return nil
}

// unsent hands a request back in an empty response.
type unsent struct{}

func (unsent) RoundTrip(request *http.Request) (*http.Response, error) {
	return &http.Response{Request: request, Body: http.NoBody}, nil
}

// signedTransport gets a request's token apart from sending it, since a refresh
// heeds no deadline, and an issuer that hangs must not hang us.
type signedTransport struct{ signer, next http.RoundTripper }

func (t signedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	signed, err := t.sign(request)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // nothing was read from it
		}
		return nil, &tokenError{err}
	}
	return t.next.RoundTrip(signed)
}

func (t signedTransport) sign(request *http.Request) (*http.Request, error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	signed, failed := make(chan *http.Request, 1), make(chan error, 1)
	go func() {
		response, err := t.signer.RoundTrip(request)
		if err != nil {
			failed <- err
			return
		}
		_ = response.Body.Close() // it is empty
		signed <- response.Request
	}()
	select {
	case request := <-signed:
		return request, nil
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, fmt.Errorf("the issuer did not answer: %w", ctx.Err())
	}
}

// WrappedRoundTripper lets client-go reach the transport below.
func (t signedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// tokenError means that a request was not sent, for lack of a token.
type tokenError struct{ cause error }

func (e *tokenError) Error() string {
	return fmt.Sprintf("the kubeconfig's auth-provider gave no token (%v); check its issuer, or log in again", e.cause)
}
