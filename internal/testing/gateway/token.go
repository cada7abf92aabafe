package gateway

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
)

// tokenSource gives the bearer token for one call.
type tokenSource func(context.Context) (string, error)

// tokenIn reads a file each time, so that another program can renew it.
func tokenIn(file string) tokenSource {
	return func(context.Context) (string, error) {
		content, err := os.ReadFile(file)
		return strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF")), err
	}
}

func (source tokenSource) send(r *http.Request) (*http.Response, error) {
	token, err := source(r.Context())
	if err != nil {
		return nil, fmt.Errorf("get a token: %w", err)
	}
	r.Header.Set("Authorization", "Bearer "+token)
	return upstream.Do(r)
}
