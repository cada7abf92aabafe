//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// renamed returns the manifest of the HPA "web" under the name "renamed", for the
// same workload.
func renamed(manifest string) string {
	return strings.Replace(manifest, "name: web\n", "name: renamed\n", 1)
}

// requireHeld requires that an action on the HPA "web" comes to be held, with the
// parts in its message, and that nothing is sent.
func (s *scene) requireHeld(action policy.Action, reason string, parts ...string) {
	s.T.Helper()
	s.Eventually(fmt.Sprintf("a %s hold that says %q", reason, parts), func() bool {
		standing := s.Standing(s.HPAID("web"))
		unsaid := slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(standing.Message, part) })
		return standing.Action == action && standing.Held == reason && !unsaid || len(s.Received()) > 0
	})
	s.awaitReads()
	if writes := s.Received(); len(writes) > 0 {
		s.T.Fatalf("want a %s hold, and the server received %v", reason, writes)
	}
}

// With no controller, the HPA has no status, so the count must come from its target.
func TestRevertOfAMaximumNeedsTheRunningCount(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind      string
		exists    bool
		forbidden []string
		// says is empty where the revert goes ahead.
		says []string
	}{
		"only its scale may be read":   {"Deployment", true, []string{"/deployments/web"}, []string{"40 replicas"}},
		"nothing of it may be read":    {"Deployment", true, []string{"/deployments/web", "/deployments/web/scale"}, []string{"is unknown", "forbidden"}},
		"another kind":                 {"ReplicaSet", true, nil, []string{"40 replicas"}},
		"a kind with no scale":         {"DaemonSet", true, nil, []string{"is unknown", "no Scale subresource"}},
		"a target that does not exist": {"ReplicaSet", false, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, e2e.Kubernetes)
			for _, path := range c.forbidden {
				s.forbid(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, path) })
			}
			ofKind := func(manifest string) string { return strings.Replace(manifest, "Deployment", c.kind, 1) }
			if c.exists {
				s.Create(strings.ToLower(c.kind)+"s", ofKind(e2e.Deployment("web", 40, "{}")))
			}
			s.Create("hpa", ofKind(s.Declare("web", 10)))
			revision := s.Commit("web.yaml", ofKind(s.Declare("web", 10)))
			s.Start()
			s.AwaitSync(revision)

			s.Put("web", 50)
			if c.says == nil {
				s.awaitRepair("web")
				s.requireWrites("web=10")
				return
			}
			s.requireHeld(policy.Update, "capacity", c.says...)
		})
	}
}

func TestRenameWaitsForTheGraceOfARaisedMinimum(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.Target()["grace"] = "1h"
	s.begin()
	s.PutBounds(5, 10)
	s.requireHeld(policy.Update, "grace")

	revision := s.Commit("web.yaml", renamed(s.Declare("web", 10)))
	s.requireHeld(policy.Delete, "grace")

	s.Run(0, "sync")
	s.requireRecovered(revision, "web deleted", "renamed=10")
}
