package syncer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/memory"
	"github.com/scalesync/scalesync/syncer"
)

// branch is a daemon under rules, with the revisions that it has worked on, newest first.
type branch struct {
	*rig
	merged []*syncer.Revision
}

func withBranch(t *testing.T, first files, test func(*branch)) {
	withRig(t, func(r *rig) {
		r.targets[0].Prune = true
		r.rules = map[string][]policy.Rule{"prod": {{MaxAtMost: new(200), MaxChangeFactor: new(3.0), MaxShedPercent: new(50.0)}}}
		r.startInSync(first)
		test(&branch{r, []*syncer.Revision{r.git.latest}})
	})
}

// maximums declares scalers, all for the workload "0".
func maximums(byName map[string]int) files {
	declared := files{}
	for name, maximum := range byName {
		declared[scaler(name)] = memory.Scaler{Workload: "0", Min: 1, Max: maximum}
	}
	return declared
}

func (b *branch) merge(declared files) {
	b.git.commit(declared)
	b.merged = slices.Insert(b.merged, 0, b.git.latest)
	b.wait(time.Minute)
}

// plan returns the plan of a pull request, which knows nothing of the daemon.
func (b *branch) plan(declared files) syncer.Preview {
	proposed, target := &source{targets: b.git.targets}, b.targets[0]
	proposed.commit(declared)
	target.Provider = memory.New(b.cloud, "prod", pollInterval)
	s, err := syncer.New(syncer.Options{Targets: []syncer.Target{target}, Source: proposed, Rules: b.rules})
	b.must(err)
	preview := s.Preview(b.Context(), syncer.PreviewRequest{Past: syncer.Past{Base: b.merged[0], Earlier: slices.Values(b.merged[1:])}})
	require.Equal(b, preview.Errors, []string{})
	return preview
}

// holdsIn returns each change's name, action and hold.
func holdsIn(changes []syncer.Change) (lines []string) {
	for _, change := range changes {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", change.ID[strings.LastIndex(string(change.ID), "/")+1:], change.Action, change.Held)))
	}
	slices.Sort(lines)
	return lines
}

func TestRenameOverTwoCommitsIsJudgedAgainstItsPredecessor(t *testing.T) {
	for _, test := range []struct {
		from, to int
		planned  []string
		live     []int
	}{
		{60, 14, []string{"0 delete conflict", "new create rule"}, []int{60, 0}},
		{30, 150, []string{"0 delete conflict", "new create rule"}, []int{30, 0}},
		{30, 300, []string{"0 delete conflict", "new create rule"}, []int{30, 0}},
		{30, 40, []string{"0 delete", "new create"}, []int{0, 40}},
	} {
		t.Run(fmt.Sprint(test.from, " to ", test.to), func(t *testing.T) {
			withBranch(t, scalers(1, test.from), func(b *branch) {
				b.raise(scaler("0"), test.from, 25)
				b.merge(scalers(1, test.from))
				both, renamed := maximums(map[string]int{"0": test.from, "new": test.to}), maximums(map[string]int{"new": test.to})
				added := b.plan(both).Changes[0].Held
				b.merge(both)
				require.Equal(b, added, b.standing(scaler("new")).Held)

				planned := holdsIn(b.plan(renamed).Changes)
				b.merge(renamed)
				require.Equal(b, []int{b.maxOf(scaler("0")), b.maxOf(scaler("new"))}, test.live)
				require.Equal(b, planned, test.planned)

				// The hold outlasts the predecessor, a commit and a restart.
				b.cloud.Delete(scaler("0"))
				b.wait(time.Minute)
				b.merge(renamed)
				b.restart()
				b.wait(time.Minute)
				require.Equal(b, b.maxOf(scaler("new")), test.live[1])
			})
		})
	}
}

func TestPlanJudgesFromWhatWasLastApplied(t *testing.T) {
	for name, test := range map[string]struct {
		// commits follow a maximum of 30. A negative one is forced.
		commits                 []int
		live, running, proposed int
		held                    string
	}{
		"a typo was corrected":               {[]int{3, 15}, 40, 38, 42, ""},
		"a typo near the drift was too":      {[]int{100, 15}, 40, 38, 42, ""},
		"the correction is what counts":      {[]int{100, 15}, 40, 38, 60, "from 15 to 60"},
		"a value past a limit was corrected": {[]int{80, 220, 40}, 100, 95, 110, ""},
		"two typos are held":                 {[]int{3, 4}, 40, 38, 42, ""},
		"a typo is held over drift halfway":  {[]int{150}, 80, 5, 160, "from 30 to 160"},
		"a leap was forced":                  {[]int{-120, 60}, 150, 140, 170, ""},
		"a leap was forced and built upon":   {[]int{-100, 110}, 190, 185, 195, ""},
	} {
		t.Run(name, func(t *testing.T) {
			withBranch(t, scalers(1, 30), func(b *branch) {
				for _, maximum := range test.commits {
					b.merge(scalers(1, max(maximum, -maximum)))
					if maximum < 0 {
						b.Do(b.Context(), syncer.Request{Write: true, Force: true})
					}
				}
				b.raise(scaler("0"), test.live, test.running)
				planned := b.plan(scalers(1, test.proposed)).Changes[0]
				b.merge(scalers(1, test.proposed))
				require.Equal(b, b.maxOf(scaler("0")) == test.proposed, test.held == "")
				if planned.Message != b.standing(scaler("0")).Message || !strings.Contains(planned.Message, test.held) {
					b.Fatalf("planned %q, and the daemon says %q", planned.Message, b.standing(scaler("0")).Message)
				}
			})
		})
	}
}

func TestPlanJudgesAHeldRenameFromWhatWasLastApplied(t *testing.T) {
	withBranch(t, scalers(1, 30), func(b *branch) {
		b.merge(scalers(1, 150))
		b.merge(maximums(map[string]int{"new": 150}))
		corrected := maximums(map[string]int{"new": 15})
		planned := holdsIn(b.plan(corrected).Changes)
		b.merge(corrected)
		require.Equal(b, b.maxOf(scaler("new")), 15)
		require.Equal(b, planned, []string{"0 delete", "new create"})
	})
}

// withActions returns the platform with rules that count as scheduled actions, whose target is a
// maximum that they set alone.
func withActions() *policy.Platform {
	platform, action := *memory.Platform, *memory.Platform.Kind(memory.RuleKind)
	action.Schedules = []policy.Range{{Min: policy.PathOf("floor"), Max: policy.PathOf("target"), Unit: memory.Instances}}
	platform.Kinds = []*policy.Kind{memory.Platform.Kind(memory.GroupKind), &action}
	return &platform
}

func TestPlanHoldsAnActionsLoneBoundToBothLimits(t *testing.T) {
	action := policy.NewRef(memory.RuleKind, "web", "night")
	setting := func(maximum int) files {
		return files{policy.NewRef(memory.GroupKind, "web"): memory.Group{Min: 2, Max: 10}, action: memory.Rule{Target: maximum}}
	}
	// The daemon holds both commits after the 3. So the 1 was never applied, and 6 is no leap.
	for name, commits := range map[string][]int{"then a leap": {1, 20}, "then another": {1, 0}} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.targets[0].Platform = withActions()
				r.rules = map[string][]policy.Rule{"prod": {{MinAtLeast: new(2), MaxChangeFactor: new(3.0)}}}
				r.startInSync(setting(3))
				b := &branch{r, []*syncer.Revision{r.git.latest}}
				for _, maximum := range commits {
					b.merge(setting(maximum))
					require.Equal(b, b.standing(action).Held, syncer.BrokenRule)
				}
				planned := holdsIn(b.plan(setting(6)).Changes)
				b.merge(setting(6))
				require.Equal(b, policy.Dig[float64](b.cloud.State().Objects[action].Spec, "target"), 6)
				require.Equal(b, planned, []string{"night update"})
			})
		})
	}
}
