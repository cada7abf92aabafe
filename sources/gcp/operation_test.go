package gcp

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestOnlyARefusalSaysThatAWriteChangedNothing(t *testing.T) {
	for status, unknown := range map[int]bool{202: true, 303: true, 400: false, 403: false, 408: true, 503: true} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
			defer server.Close()
			c := &client{Options{Endpoint: server.URL}, "shop", &credentials{token: func() (string, error) { return "dummy", nil }}}
			ref := policy.NewRef(autoscalerKind.Name, "us-central1-a", "web")
			_, err := c.write(t.Context(), c.patch(ref, policy.Spec{}), ref.Scope, "intent", 0)
			require.Equal(t, []bool{err != nil, errors.Is(err, policy.ErrUnknown)}, []bool{true, unknown})
		})
	}
}
