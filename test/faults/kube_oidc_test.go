//go:build linux

package faults

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// issuer is an OpenID provider whose refresh tokens serve once.
type issuer struct {
	*httptest.Server
	key    *rsa.PrivateKey
	caFile string

	mu      sync.Mutex
	refresh string
	hangs   bool
}

var base64URL = base64.RawURLEncoding.EncodeToString

func newIssuer(t *testing.T) *issuer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testenv.Require(t, err)
	i := &issuer{key: key, caFile: filepath.Join(t.TempDir(), "ca.pem")}
	i.Server = httptest.NewTLSServer(i)
	t.Cleanup(i.Close)
	testenv.Require(t, os.WriteFile(i.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw}), 0o600))
	return i
}

func (i *issuer) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	reply.Header().Set("Content-Type", "application/json")
	answer := e2e.Map{"issuer": i.URL, "token_endpoint": i.URL + "/token", "jwks_uri": i.URL + "/keys"}
	switch {
	case r.URL.Path == "/keys":
		answer = e2e.Map{"keys": []e2e.Map{{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": base64URL(i.key.N.Bytes())}}}
	case r.URL.Path != "/token":
	case r.FormValue("refresh_token") != i.refresh:
		reply.WriteHeader(http.StatusBadRequest)
		answer = e2e.Map{"error": "invalid_grant"}
	case i.hangs:
		<-r.Context().Done()
	default:
		i.refresh = rand.Text()
		answer = e2e.Map{"access_token": "unused", "id_token": i.token(time.Hour), "refresh_token": i.refresh}
	}
	_ = json.NewEncoder(reply).Encode(answer) // the client may be gone
}

func (i *issuer) token(life time.Duration) string {
	claims := e2e.Map{"iss": i.URL, "aud": "kubectl", "sub": "daemon", "exp": time.Now().Add(life).Unix()}
	text := base64URL([]byte(`{"alg":"RS256"}`)) + "." + base64URL(policy.As[json.RawMessage](claims))
	digest := sha256.Sum256([]byte(text))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:]) // the key and the digest fit
	return text + "." + base64URL(signature)
}

// expect makes a refresh token the one that is valid.
func (i *issuer) expect(refresh string, hangs bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.refresh, i.hangs = refresh, hangs
}

func TestKubeconfigWithOIDC(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	s := sceneIn(e2e.NewOn(t, e2e.OwnCluster(t, testenv.ClusterOptions{APIServerArgs: []string{
		"--oidc-issuer-url=" + idp.URL, "--oidc-client-id=kubectl", "--oidc-ca-file=" + idp.caFile, "--oidc-username-prefix=-",
	}})))
	grant(s, "{kind: User, name: daemon}")
	kubeconfig := filepath.Join(s.Dir, "kubeconfig")
	s.UseKubeconfig(kubeconfig)
	// The ID token has expired, so the first request must refresh it.
	logIn := func(refresh string) {
		config, err := clientcmd.LoadFromFile(s.Cluster.Kubeconfig)
		s.Must(err)
		config.AuthInfos["lab"] = &api.AuthInfo{AuthProvider: &api.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			"idp-issuer-url": idp.URL, "idp-certificate-authority": idp.caFile, "client-id": "kubectl",
			"id-token": idp.token(-time.Hour), "refresh-token": refresh,
		}}}
		s.Must(clientcmd.WriteToFile(*config, kubeconfig+".new"))
		s.Must(os.Rename(kubeconfig+".new", kubeconfig))
	}
	idp.expect("first-secret", false)
	logIn("first-secret")
	revision := s.Commit("web.yaml", s.Declare("web", 10))

	// The second run works only with the tokens that the first has saved.
	s.Eventually("the server to know the issuer", func() bool { return s.Try("diff").Code == 1 })
	s.Run(0, "sync")
	require.Equal(t, s.KubeWrites()[0].User, "daemon")
	saved, err := clientcmd.LoadFromFile(kubeconfig)
	s.Must(err)
	idp.mu.Lock()
	valid := idp.refresh
	idp.mu.Unlock()
	require.Equal(t, saved.AuthInfos["lab"].AuthProvider.Config["refresh-token"], valid)

	// A daemon outlasts a refused refresh, and an issuer that hangs, and takes up a new login.
	logIn("revoked-secret")
	s.daemon = s.Start()
	s.awaitOpenGap(audit.GapTarget)
	s.requireTrouble("invalid_grant", "log in again")
	idp.expect("second-secret", true)
	logIn("second-secret")
	s.Eventually("the hang to show", func() bool { return strings.Contains(s.Try("status").Stdout, "the issuer did not answer") })
	idp.CloseClientConnections()
	idp.expect("third-secret", false)
	logIn("third-secret")
	s.Put("web", 15)
	s.awaitRepair("web")
	s.requireRecovered(revision, "web=10", "web=10")
	require.Equal(t, strings.Contains(s.daemon.Log.String()+s.Run(0, "audit", "log").All(), "-secret"), false)
}
