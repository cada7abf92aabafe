//go:build linux

package faults

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

const webhookFailure = `failed calling webhook "down.example.com"`

// breakAdmission puts the namespace's HPAs behind a fail-closed webhook that is down.
func (s *scene) breakAdmission() {
	s.T.Helper()
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		reply.WriteHeader(http.StatusServiceUnavailable)
	}))
	s.T.Cleanup(webhook.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	s.Create("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", fmt.Sprintf(`
metadata: {name: %[1]s}
webhooks:
- name: down.example.com
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [autoscaling], apiVersions: ["*"], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE]}]
  clientConfig: {url: %q, caBundle: %s}`, s.Namespace, webhook.URL, base64.StdEncoding.EncodeToString(authority)))
	s.Eventually("the webhook to be called", func() bool {
		code, _ := s.Call(http.MethodPost, "/apis/autoscaling/v2/namespaces/"+s.Namespace+"/horizontalpodautoscalers?dryRun=All", s.Declare("probe", 1))
		return code == http.StatusInternalServerError
	})
}

// requireBackoff requires that the first tries are at least these times apart.
func (s *scene) requireBackoff(tries *arrivals, gaps ...time.Duration) {
	s.T.Helper()
	s.Eventually("further tries", func() bool { return len(tries.all()) > len(gaps) })
	times := tries.all()
	for i, least := range gaps {
		if gap := times[i+1].Sub(times[i]); gap < least {
			s.T.Errorf("try %d came %s after the one before, want %s or more", i+2, gap, least)
		}
	}
}

// requireFailing requires that status shows an HPA as failing, with the webhook's error.
func (s *scene) requireFailing(name string) {
	s.T.Helper()
	standing := s.Standing(s.HPAID(name))
	require.Equal(s.T, standing.State, syncer.Failing)
	s.Contains(standing.Error, "the last write failed", webhookFailure)
	s.Contains(s.Run(2, "status").Stdout, webhookFailure)
}

func TestWriteThatAdmissionFailsBacksOff(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	patches := s.noteArrivals(func(r *http.Request) bool { return r.Method == http.MethodPatch })
	s.begin()
	s.breakAdmission()
	s.Commit("web.yaml", s.Declare("web", 12))
	// Each write also takes some seconds to settle, which could pass for the first two steps.
	s.requireBackoff(patches, 2*time.Second, 4*time.Second, 8*time.Second)
	s.requireFailing("web")
	s.requireWrites()
}

func TestRenameWhoseDryRunFailsBacksOff(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	dryRuns := s.noteArrivals(func(r *http.Request) bool { return r.URL.Query().Has("dryRun") })
	s.begin()
	s.breakAdmission()
	s.Commit("web.yaml", renamed(s.Declare("web", 10)))
	s.requireBackoff(dryRuns, 2*time.Second, 4*time.Second)
	s.requireFailing("web")
	require.Equal(t, s.Received(), nil)
}
