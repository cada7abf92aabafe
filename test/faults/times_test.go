//go:build linux

package faults

import (
	"os/exec"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// pastYear9999 is valid RFC 3339, but in UTC it is in the year 10000, which Go
// cannot encode as JSON.
const pastYear9999 = "9999-12-31T23:59:59-05:00"

// requireLogReadable requires that the log takes records, and that its readers work.
func (s *scene) requireLogReadable() {
	s.T.Helper()
	require.Equal(s.T, s.Status().AuditError, "")
	s.Run(0, "audit", "log", "-o", "json")
	s.Run(0, "audit", "report", "-o", "json")
}

func TestScheduleThatEndsPastTheYear9999IsRefused(t *testing.T) {
	s := newScene(t, e2e.AWS)
	good := s.begin()
	s.Commit("morning.yaml", e2e.AWSDocument("ScheduledAction", "morning", `endTime: "`+pastYear9999+`"`, e2e.Weekdays(9, false)))
	s.Eventually("the commit to be judged", func() bool {
		target := s.Status().Targets[0]
		return target.Rejected != nil || target.Revision != good
	})
	s.requireLastGoodEnforced(good)
	s.Contains(s.AwaitRecord(audit.Rejected, nil).Faults[0], "morning.yaml:5:", "year 10000")
	s.Contains(s.Run(1, "validate", s.Repo.Dir).Stdout, "morning.yaml:5:", "year 10000")
	s.requireWrites("web=10")
}

func TestPauseThatEndsPastTheYear9999Holds(t *testing.T) {
	t.Parallel()
	for _, platform := range e2e.Platforms {
		t.Run(platform.Model.Name, func(t *testing.T) {
			// An AWS pause covers the whole group, so the bystanders are on another platform.
			bystanders := e2e.Kubernetes
			if platform == bystanders {
				bystanders = e2e.AWS
			}
			w := newWorld(t, platform, bystanders)
			s, paused := &scene{World: w, Harness: w.HarnessOf(bystanders)}, w.HarnessOf(platform)
			paused.PutBounds(2, 10)
			s.Commit("paused.yaml", paused.DeclareBounds(2, 10))
			s.begin()

			paused.MarkPaused(paused.ScalerID(), pastYear9999)
			paused.PutBounds(2, 15)
			s.Eventually("the pause to hold the edit", func() bool { return s.Standing(paused.ScalerID()).Held == "paused" })
			s.Put("web", 15)
			s.awaitRepair("web")
			s.AwaitRecord(audit.Write, func(r audit.Record) bool { return r.Outcome == audit.Applied })
			require.Equal(t, s.AwaitRecord(audit.Hold, nil).ID, paused.ScalerID())
			s.requireLogReadable()
			require.Equal(t, paused.Received(), nil)
		})
	}
}

func TestCommitDatedPastTheYear9999IsApplied(t *testing.T) {
	s := newScene(t, e2e.AWS)
	s.begin()
	s.WriteFile("repo/old.yaml", s.Declare("old", 12))
	commit := exec.Command("git", "commit", "--all", "--message", "Commit with a wrong clock")
	commit.Dir, commit.Env = s.Repo.Dir, append(testenv.Env(), "GIT_COMMITTER_DATE=@253402300800 +0000")
	s.Must(commit.Run())
	revision, err := s.Repo.Git("rev-parse", "HEAD")
	s.Must(err)
	s.Eventually("the commit to be judged", func() bool { return s.Status().Source.Revision == revision })
	require.Equal(t, s.Status().Source.Error, "")

	s.Put("web", 15)
	s.awaitRepair("web")
	s.requireRecovered(revision, "old=12", "web=10")
	record := s.AwaitRecord(audit.Write, func(r audit.Record) bool { return r.Cause == audit.CauseGit })
	require.Equal(t, record.Commits[0].ID, revision)
	require.Equal(t, record.Commits[0].Time.Year(), 9999)
	s.requireLogReadable()
}
