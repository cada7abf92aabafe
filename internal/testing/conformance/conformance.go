// Package conformance has the cases that every kind of every platform must pass, on a simulator
// or on a real account.
package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

// Case is one step in a subject's life.
type Case struct {
	Name string
	// NotLive, if set, says why it cannot run on a real account.
	NotLive string
	run     func(*trial)
}

// Cases are in the order in which they run.
var Cases = []Case{
	{Name: "sync", run: (*trial).sync},
	{Name: "failed read", run: (*trial).failedRead, NotLive: "it needs an injected fault"},
	{Name: "stale write", run: (*trial).staleWrite},
	{Name: "pause", run: (*trial).pause},
	{Name: "deletion", run: (*trial).deletion},
}

// Run takes a subject through the cases, and ends the test at the first that fails. It returns
// nothing then, so it names each case to passed as it goes.
func Run(w *e2e.World, platform *e2e.Platform, s e2e.Subject, passed func(Case)) {
	c := &trial{World: w, Harness: w.HarnessOf(platform), subject: s}
	c.Target()["prune"] = true
	if !w.Site.Live() {
		c.deny, c.allow = c.ReadOutage(s.Kind)
	}
	for _, next := range Cases {
		if next.NotLive != "" && w.Site.Live() {
			continue
		}
		next.run(c)
		if w.T.Failed() {
			w.T.FailNow()
		}
		passed(next)
	}
}

func last[T any](t testing.TB, items []T) T {
	t.Helper()
	if len(items) == 0 {
		t.Fatal("there is none")
	}
	return items[len(items)-1]
}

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

// Sync creates a subject, changes it in Git and repairs it. It leaves it in sync
// at 70, with no optional field. writes counts those that the server got.
func Sync(w *e2e.World, s e2e.Subject, writes func() int) {
	t := w.T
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

// trial is a subject on a target that prunes. Each case leaves it in sync for the next.
type trial struct {
	*e2e.World
	e2e.Harness
	subject e2e.Subject
	id      policy.ID
	// deny and allow begin and end an outage of the subject's reads.
	deny, allow func()
}

// sync also keeps another resource in Git, as a commit with no documents is refused.
func (c *trial) sync() {
	Sync(c.World, c.subject, func() int { return len(c.Received()) })
	require.Equal(c.T, c.Received()[0].Ref.Kind, c.subject.Kind)
	c.id = c.Records(audit.Write)[0].ID
	c.Put("other", 65)
	c.Commit("other.yaml", c.Declare("other", 65))
}

// requireNoWrite requires that nothing is sent or intended while a step runs.
func (c *trial) requireNoWrite(step func()) {
	c.T.Helper()
	count := func() []int { return []int{len(c.Received()), len(c.Records(audit.Write))} }
	before := count()
	step()
	require.Equal(c.T, count(), before)
}

// failedRead requires that what cannot be read is not in sync, whether or not Git
// has changed, and is neither written nor released.
func (c *trial) failedRead() {
	c.deny()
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
	c.allow()
	c.Commit("subject.yaml", c.subject.Declare(70, false))
	c.Run(0, "diff")
}

// staleWrite requires that a write which an edit has overtaken is not applied, and
// is planned again from the edited value.
func (c *trial) staleWrite() {
	c.Commit("subject.yaml", c.subject.Declare(80, false))
	applied, recorded := c.AppliedWrites(), len(c.Records(audit.Write))
	c.OnNextUpdate(e2e.BeforeRequest, func() { c.subject.Edit(c.World, 55) })
	c.Run(0, "sync")
	require.Equal(c.T, c.AppliedWrites(), applied+1)
	records := c.Records(audit.Write)[recorded:]
	require.Equal(c.T, len(records), 2)
	require.Equal(c.T, []audit.Outcome{records[0].Outcome, records[1].Outcome}, []audit.Outcome{audit.Failed, audit.Applied})
	require.Equal(c.T, []audit.Cause{records[0].Cause, records[1].Cause}, []audit.Cause{audit.CauseGit, audit.CauseDrift})
	c.Run(0, "diff")
}

// pause requires that even a forced sync neither changes nor deletes what is paused.
func (c *trial) pause() {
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
func (c *trial) deletion() {
	c.leaveGit()
	before, sent := snapshotOf(c.World, c.subject), len(c.Received())
	if c.subject.NeverDeleted {
		c.requireNoWrite(func() { c.Run(0, "sync") })
		require.Equal(c.T, last(c.T, c.Records(audit.Release)).ID, c.id)
		require.Equal(c.T, snapshotOf(c.World, c.subject), before)
	} else {
		require.Equal(c.T, c.Plan(0, "sync").Changes[0].Action, policy.Delete)
		require.Equal(c.T, len(c.Received()), sent+1)
		if c.Site.Live() { // an operator's finalizer takes a moment
			c.Eventually("it to be gone", func() bool { return len(snapshotOf(c.World, c.subject)) == 0 })
		}
		require.Equal(c.T, snapshotOf(c.World, c.subject), nil)
	}
	c.requireNoWrite(func() { require.Equal(c.T, c.Plan(0, "sync").Changes, nil) })
}

func (c *trial) leaveGit() { c.Commit("subject.yaml", "") }
