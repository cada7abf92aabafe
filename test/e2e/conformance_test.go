package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

// flatten lists a tree's scalars by position, with no knowledge of any kind.
func flatten(into map[string]any, at string, tree any) map[string]any {
	switch value := tree.(type) {
	case e2e.Map:
		for name, member := range value {
			flatten(into, at+"/"+name, member)
		}
	case []any:
		for i, item := range value {
			flatten(into, fmt.Sprint(at, "/", i), item)
		}
	case nil:
	default:
		into[at] = value
	}
	return into
}

func snapshotOf(w *e2e.World, s e2e.Subject) map[string]any {
	return flatten(map[string]any{}, "", policy.As[any](s.Read(w)))
}

// conform creates a subject, changes it in Git and repairs it. It leaves it in sync
// at 70, with no optional field. writes counts those that the server got.
func conform(t *testing.T, w *e2e.World, s e2e.Subject, writes func() int) {
	t.Helper()
	syncOnce := func() {
		t.Helper()
		before := writes()
		require.Equal(t, w.Plan(0, "sync").Changes[0].Outcome, audit.Applied)
		w.Run(0, "diff")
		w.Run(0, "sync")
		require.Equal(t, writes(), before+1)
	}
	changeOnly := func(path string, cause audit.Cause) (value any) {
		t.Helper()
		planned := w.Plan(1, "diff").Changes[0].Fields
		require.Equal(t, len(planned), 1)
		require.Equal(t, planned[0].Path.String(), path)
		require.Equal(t, planned[0].Cause, cause)
		before := snapshotOf(w, s)
		syncOnce()
		after := snapshotOf(w, s)
		var moved []string
		for _, side := range []map[string]any{before, after} {
			for at := range side {
				if before[at] != after[at] && !slices.Contains(moved, at) {
					moved = append(moved, at)
				}
			}
		}
		if len(moved) != 1 || !strings.HasSuffix(strings.ToLower(moved[0]), strings.ToLower(planned[0].Path.Last())) {
			t.Fatalf("the plan was for %s, and at the server these moved: %v", path, moved)
		}
		return after[moved[0]]
	}

	if s.Prepare != nil {
		s.Prepare(w)
	}
	w.Commit("subject.yaml", s.Declare(60, true))
	w.Run(1, "diff")
	syncOnce()
	w.Commit("subject.yaml", s.Declare(70, true))
	declared := changeOnly(s.Field, audit.CauseGit)
	if s.Optional != "" {
		w.Commit("subject.yaml", s.Declare(70, false))
		changeOnly(s.Optional, audit.CauseGit)
	}
	s.Edit(w, 55)
	require.Equal(t, changeOnly(s.Field, audit.CauseDrift), declared)
	require.Equal(t, last(t, w.Records(audit.DriftEnd)).Reason, audit.Reverted)
}

// trial is a subject that conform has left in sync, on a target that prunes.
type trial struct {
	*e2e.World
	e2e.Harness
	subject e2e.Subject
	id      policy.ID
}

// requireNoWrite requires that nothing is sent or intended while a step runs.
func (c trial) requireNoWrite(step func()) {
	c.T.Helper()
	count := func() []int { return []int{len(c.Received()), len(c.Records(audit.Write))} }
	before := count()
	step()
	require.Equal(c.T, count(), before)
}

// failedRead requires that what cannot be read is not in sync, whether or not Git
// has changed, and is neither written nor released.
func (c trial) failedRead(deny, allow func()) {
	deny()
	c.requireNoWrite(func() {
		for _, manifest := range []string{c.subject.Declare(70, false), c.subject.Declare(75, false)} {
			c.Commit("subject.yaml", manifest)
			for _, command := range []string{"diff", "sync"} {
				result := c.Plan(2, command, "--id", string(c.id))
				require.Equal(c.T, []int{len(result.Changes), result.Targets[0].InSync, result.Targets[0].Unknown}, []int{0, 0, 1})
			}
		}
		require.Equal(c.T, e2e.Decode[syncer.Status](c.World, c.Run(2, "status", "--id", string(c.id), "-o", "json")).Targets[0].Counts[syncer.InSync], 0)
		c.leaveGit()
		c.Run(2, "sync", "--force")
		require.Equal(c.T, c.Records(audit.Release), nil)
	})
	allow()
	c.Commit("subject.yaml", c.subject.Declare(70, false))
	c.Run(0, "diff")
}

// staleWrite requires that a write which an edit has overtaken is not applied, and
// is planned again from the edited value.
func (c trial) staleWrite() {
	c.Commit("subject.yaml", c.subject.Declare(80, false))
	applied, recorded := appliedWrites(c.World), len(c.Records(audit.Write))
	c.OnNextUpdate(e2e.BeforeRequest, func() { c.subject.Edit(c.World, 55) })
	c.Run(0, "sync")
	require.Equal(c.T, appliedWrites(c.World), applied+1)
	records := c.Records(audit.Write)[recorded:]
	require.Equal(c.T, len(records), 2)
	require.Equal(c.T, []audit.Outcome{records[0].Outcome, records[1].Outcome}, []audit.Outcome{audit.Failed, audit.Applied})
	require.Equal(c.T, []audit.Cause{records[0].Cause, records[1].Cause}, []audit.Cause{audit.CauseGit, audit.CauseDrift})
	c.Run(0, "diff")
}

// pause requires that even a forced sync neither changes nor deletes what is paused.
func (c trial) pause() {
	c.MarkPaused(c.id, "2999-01-01T00:00:00Z")
	c.requireNoWrite(func() {
		if !c.subject.NeverDeleted {
			c.leaveGit()
			require.Equal(c.T, c.Plan(1, "sync", "--force").Changes[0].Held, "paused")
		}
		c.Commit("subject.yaml", c.subject.Declare(90, false))
		require.Equal(c.T, c.Plan(1, "sync", "--force").Changes[0].Held, "paused")
	})
	c.Run(0, "resume", string(c.id))
	require.Equal(c.T, c.Plan(0, "sync").Changes[0].Outcome, audit.Applied)
}

// deletion requires that what leaves Git is pruned, or released and left as it is.
func (c trial) deletion() {
	c.leaveGit()
	before, sent := snapshotOf(c.World, c.subject), len(c.Received())
	if c.subject.NeverDeleted {
		c.requireNoWrite(func() { c.Run(0, "sync") })
		require.Equal(c.T, last(c.T, c.Records(audit.Release)).ID, c.id)
		require.Equal(c.T, snapshotOf(c.World, c.subject), before)
	} else {
		require.Equal(c.T, c.Plan(0, "sync").Changes[0].Action, policy.Delete)
		require.Equal(c.T, len(c.Received()), sent+1)
		require.Equal(c.T, snapshotOf(c.World, c.subject), nil)
	}
	c.requireNoWrite(func() { require.Equal(c.T, c.Plan(0, "sync").Changes, nil) })
}

func (c trial) leaveGit() { c.Commit("subject.yaml", "") }

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, platform := range e2e.Platforms {
		for _, s := range platform.Subjects {
			t.Run(platform.Model.Name+"/"+s.Name, func(t *testing.T) {
				w := pruning(t, platform)
				h := w.HarnessOf(platform)
				deny, allow := h.ReadOutage(s.Kind)
				conform(t, w, s, func() int { return len(h.Received()) })
				require.Equal(t, h.Received()[0].Ref.Kind, s.Kind)

				// A commit with no documents is refused, so another resource stays in Git.
				h.Put("other", 5)
				w.Commit("other.yaml", h.Declare("other", 5))
				c := trial{w, h, s, w.Records(audit.Write)[0].ID}
				c.failedRead(deny, allow)
				c.staleWrite()
				c.pause()
				c.deletion()
			})
		}
	}
}

func TestEveryKindHasAConformanceSubject(t *testing.T) {
	var harnessed []string
	for _, platform := range e2e.Platforms {
		harnessed = append(harnessed, platform.Model.Name)
		for _, kind := range platform.Model.Kinds {
			if !slices.ContainsFunc(platform.Subjects, func(s e2e.Subject) bool { return s.Kind == kind.Name }) {
				t.Errorf("the kind %s of %s has no subject", kind.Name, platform.Model.Name)
			}
		}
	}
	require.Equal(t, slices.Sorted(slices.Values(harnessed)), slices.Sorted(slices.Values(config.Platforms())))
}
