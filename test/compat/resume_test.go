package compat

import (
	"os"
	"sync"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestGraceHoldResumes(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, u *upgrade) {
		h := u.harness
		h.Target()["grace"] = "1h"
		u.startRelease("web.yaml", h.DeclareBounds(2, 10))
		h.PutBounds(5, 10)
		u.requireHoldResumes(h.ScalerID(), "grace")
	})
}

func TestPauseResumes(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, u *upgrade) {
		h := u.harness
		u.startRelease("web.yaml", h.DeclareBounds(2, 10))
		u.Run(0, "pause", string(h.ScalerID()), "--reason", "incident")
		u.AwaitRecord(audit.Pause, nil)
		h.PutBounds(2, 15)
		u.requireHoldResumes(h.ScalerID(), "paused")
	})
}

func TestFightResumes(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, u *upgrade) {
		h := u.harness
		u.startRelease("web.yaml", h.DeclareBounds(2, 10))
		for reverts := range 5 {
			h.PutBounds(2, 15)
			u.Eventually("a revert", func() bool { return len(u.Records(audit.DriftEnd)) > reverts })
		}
		h.PutBounds(2, 15)
		u.requireHoldResumes(h.ScalerID(), "contested")
	})
}

func TestPruneLimitHoldResumes(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, u *upgrade) {
		h := u.harness
		h.Target()["prune"], h.Target()["prune_limit"] = true, 1
		u.startRelease("kept.yaml", h.Declare("kept", 5), "a.yaml", h.Declare("a", 5), "b.yaml", h.Declare("b", 5))
		u.Commit("a.yaml", "", "b.yaml", "")
		u.Eventually("both deletions to be held", func() bool { return len(u.Records(audit.Hold)) == 2 })
		// The one deletion that is left is within the limit, so only the state holds it.
		holds := u.Records(audit.Hold)
		u.Run(0, "sync", "--force", "--id", string(holds[0].ID))
		u.AwaitRecord(audit.HoldEnd, nil)
		u.requireHoldResumes(holds[1].ID, "prune-limit")
	})
}

func TestOpenIntentIsSettled(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, u *upgrade) {
		h := u.harness
		h.Put("item", 5)
		sent, killed := make(chan struct{}), make(chan struct{})
		release := sync.OnceFunc(func() { close(killed) })
		defer release()
		h.OnNextUpdate(e2e.BeforeReply, func() {
			close(sent)
			<-killed
		})
		revision := u.startRelease("item.yaml", h.Declare("item", 5))
		awaitFreshReads(u.World)
		h.Put("item", 7)
		u.Eventually("the revert to be sent", func() bool {
			select {
			case <-sent:
				return true
			default:
				return false
			}
		})
		u.daemon.Kill()
		release()
		u.Eventually("the revert to be applied", func() bool { return h.Value("item") == 5 && len(h.Received()) == 1 })
		require.Equal(t, u.Records(audit.Write)[0].Outcome, audit.Unknown)

		u.startCurrent()
		u.AwaitSync(revision)
		u.requireOnly(0, "drift-end reverted")
		require.Equal(t, u.Records(audit.Write)[0].Outcome, audit.Applied)
	})
}

func TestLastGoodRevisionIsEnforcedWithGitDown(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, u *upgrade) {
		h := u.harness
		revision := u.startRelease("item.yaml", h.Declare("item", 5))
		u.stopRelease()
		u.Must(os.RemoveAll(u.Repo.Dir))

		u.startCurrent()
		u.AwaitSync(revision)
		u.Eventually("Git to fail", func() bool { return u.Status().Source.Error != "" })
		h.Put("item", 7)
		u.AwaitRecord(audit.DriftEnd, nil)
		u.requireOnly(1, "drift", "write", "drift-end reverted")
		require.Equal(t, h.Value("item"), 5)
	})
}

func TestRejectedCommitStaysRejected(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, u *upgrade) {
		h := u.harness
		good := u.startRelease("item.yaml", h.Declare("item", 5))
		bad := u.Commit("item.yaml", h.Declare("item", 7), "broken.yaml", "spec: [")
		u.AwaitRecord(audit.Rejected, nil)
		u.stopRelease()

		u.startCurrent()
		u.Eventually("the commit to be refused again", func() bool { return u.Status().Targets[0].Rejected != nil })
		require.Equal(t, u.Status().Targets[0].Rejected.Revision, bad)
		u.AwaitSync(good)
		u.requireOnly(0)
	})
}
