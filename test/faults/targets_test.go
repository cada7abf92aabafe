//go:build linux

package faults

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

func TestWriteSettlesWhileAnotherNamespaceIsForbidden(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.Kube["kubernetes"].(e2e.Map)["namespaces"] = []string{s.Namespace, "closed"}
	s.forbid(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/namespaces/closed/") })
	s.failFirstPatch()
	s.Put("web", 10)
	s.Commit("web.yaml", s.Declare("web", 10), "closed.yaml", strings.Replace(s.Declare("closed", 10), "metadata:", "metadata:\n  namespace: closed", 1))
	s.Start()
	oneOfEach := func(t syncer.TargetStatus) bool { return t.Counts[syncer.InSync] == 1 && t.Counts[syncer.Unknown] == 1 }
	s.awaitTarget("the open namespace to be read", oneOfEach)

	s.Put("web", 15)
	s.awaitRepair("web")
	s.awaitTarget("the repair to be recorded", oneOfEach)
	require.Equal(t, s.outcomes(), []audit.Outcome{audit.Failed, audit.Applied})
	s.requireWrites("web=10")
	s.Contains(s.Run(2, "status").Stdout, "forbidden")
}

func TestRevisionIsAcceptedByAllTargetsOrNone(t *testing.T) {
	w := newWorld(t, e2e.AWS, e2e.Kubernetes)
	s := &scene{World: w, Harness: w.HarnessOf(e2e.Kubernetes)}
	s.begin()
	lift := s.limitFiles(uint64(len(s.read(s.auditFile()))))
	// The first target's part of the commit would fit in the file, and the second's outgrows it.
	large, _ := s.declareLarge()
	revision := s.Commit("cpu.yaml", e2e.CPUPolicy(60), "large.yaml", large)
	acceptedBy := func() (targets []policy.ID) {
		for _, record := range s.Records(audit.Revision) {
			if record.Revision == revision {
				targets = append(targets, record.ID)
			}
		}
		return slices.Sorted(slices.Values(targets))
	}
	s.Eventually("the commit to fail", func() bool {
		source := s.Status().Source
		return source.Revision == revision && source.Error != ""
	})
	require.Equal(t, acceptedBy(), nil)
	require.Equal(t, s.Writes(), nil)

	lift()
	s.AwaitSync(revision)
	require.Equal(t, acceptedBy(), []policy.ID{"aws", "prod"})
}

func TestDeletionByAnotherIsRecordedAfterOursFailed(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.forbid(func(r *http.Request) bool { return r.Method == http.MethodDelete })
	// A move to another target is how an HPA that was to be pruned stays, undeclared.
	s.Kube["path"] = "prod"
	s.Only(s.Kube, e2e.Map{"name": "other", "path": "other", "mode": "observe", "kubernetes": s.Kube["kubernetes"]})
	for _, name := range []string{"web", "a", "b"} {
		s.Put(name, 10)
	}
	revision := s.Commit("prod/web.yaml", s.Declare("web", 10), "prod/a.yaml", s.Declare("a", 10), "other/b.yaml", s.Declare("b", 10))
	s.Start()
	s.AwaitSync(revision)
	s.Commit("prod/web.yaml", "")
	s.AwaitRecord(audit.Write, func(r audit.Record) bool { return r.Action == policy.Delete && r.Outcome == audit.Failed })
	s.AwaitSync(s.Commit("other/web.yaml", s.Declare("web", 10)))
	s.AwaitRecord(audit.Release, nil)

	s.Delete("hpa/web")
	change := s.AwaitRecord(audit.Change, func(r audit.Record) bool { return r.ID == s.HPAID("web") })
	require.Equal(t, change.Action, policy.Delete)
	s.requireWrites()
}
