// Package testenv runs real servers on loopback for tests, the demo and benchmarks.
// Programs are found on PATH; scripts/tools.sh provides them.
package testenv

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	pollInterval = 20 * time.Millisecond
	patience     = 60 * time.Second
)

// ErrNotInstalled reports that a server's program is not on PATH.
var ErrNotInstalled = errors.New("not installed")

// Env returns an environment for child processes that leads to none of the
// user's accounts, clusters or settings. Append to it to override a variable:
// os/exec uses the last value.
func Env() []string {
	return append(slices.DeleteFunc(os.Environ(), isUserSetting),
		"AWS_ACCESS_KEY_ID=scalesync",
		"AWS_SECRET_ACCESS_KEY=scalesync",
		"AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE="+os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE="+os.DevNull,
		// Nothing can listen on port 0, so a test that forgets its endpoint
		// fails instead of calling AWS.
		"AWS_ENDPOINT_URL=http://127.0.0.1:0",
		// Each of these ends its cloud's default chain before that reaches the metadata address.
		"GOOGLE_APPLICATION_CREDENTIALS="+os.DevNull,
		"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
		"KUBECONFIG="+os.DevNull,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL="+os.DevNull,
	)
}

func isUserSetting(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	for _, prefix := range []string{"AWS_", "GOOGLE_", "CLOUDSDK_", "AZURE_", "SCALESYNC_", "GIT_", "KUBECONFIG", "KUBERNETES_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return strings.HasSuffix(name, "_PROXY")
}

// Eventually polls cond every 20 ms, and fails the test if it is still false
// after a minute.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	if !poll(patience, cond) {
		t.Fatalf("timed out after %s waiting for %s", patience, what)
	}
}

// Require fails the test on any error, except that ErrNotInstalled only skips
// it unless CI=true.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skipf("skipped: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// poll reports whether cond came true within the limit.
func poll(limit time.Duration, cond func() bool) bool {
	deadline := time.Now().Add(limit)
	for !cond() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pollInterval)
	}
	return true
}
