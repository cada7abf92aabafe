package azure

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// serving returns a provider whose server answers each read with the setting shop/web, and
// each write with a conflict.
func serving(t *testing.T, properties, conflict string) *provider {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := fmt.Sprintf(`{"id": "/subscriptions/s/resourceGroups/shop/providers/%s/web", "properties": %s}`, settingType, properties)
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusConflict)
			reply = fmt.Sprintf(`{"code": "Conflict", "message": %q}`, conflict)
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "token")
	require.Equal(t, os.WriteFile(file, []byte("dummy"), 0o600), nil)
	p := New(Options{Subscription: "s", TokenFile: file, Endpoint: server.URL}).(*provider)
	_, err := p.Connect(t.Context())
	require.Equal(t, err, nil)
	return p
}

func TestRefusedPauseShowsNoWebhookSecret(t *testing.T) {
	const hook = "https://hooks.example.com/hush"
	p := serving(t, `{"notifications": [{"webhooks": [{"serviceUri": "`+hook+`"}]}]}`, "cannot save "+hook)
	_, _, err := p.SetPause(t.Context(), refOf("shop", "web"), &policy.Pause{Until: "2030-01-01T00:00:00Z"})
	text := fmt.Sprint(err)
	require.Equal(t, []bool{strings.Contains(text, "cannot save"), strings.Contains(text, "hush")}, []bool{true, false})
}

func TestUnreadableSettingThatAppearsAfterAPollIsAnError(t *testing.T) {
	_, err := serving(t, `"text"`, "").Inspect(t.Context(), policy.Live{Ref: refOf("shop", "web")}, nil)
	require.Equal(t, fmt.Sprint(err), "the live setting has a shape that cannot be read")
}
