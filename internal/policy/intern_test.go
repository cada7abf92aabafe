package policy_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
)

// randomTree draws from few names and values, so that trees are often nearly the same.
func randomTree(random *rand.Rand, depth int) any {
	switch shape := random.IntN(3); {
	case depth > 0 && shape == 0:
		items := make([]any, random.IntN(3))
		for i := range items {
			items[i] = randomTree(random, depth-1)
		}
		return items
	case depth > 0 && shape == 1:
		members := policy.Spec{}
		for range random.IntN(3) {
			members[[]string{"a", "b", "1"}[random.IntN(3)]] = randomTree(random, depth-1)
		}
		return members
	}
	return []any{"a", "1", "", 0.0, 1.0, true, false, nil, float64(random.IntN(1e6))}[random.IntN(9)]
}

func TestInternChangesNoSpec(t *testing.T) {
	var workers sync.WaitGroup
	for seed := range uint64(2) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			// These are enough for unlike trees to meet in one slot many times.
			for range 10_000 {
				spec := policy.Spec{"x": randomTree(random, 4), "y": randomTree(random, 2)}
				want := toJSON(spec)
				if interned := toJSON(policy.Intern(spec)); interned != want || toJSON(spec) != want {
					t.Errorf("seed %d: %s was interned as %s, and is now %s", seed, want, interned, toJSON(spec))
					return
				}
			}
		})
	}
	workers.Wait()
	if policy.Intern(nil) != nil || policy.Intern(policy.Spec{}) == nil {
		t.Error("an absent spec and an empty one are not kept apart")
	}
}

func TestInternSharesWhatSpecsRepeat(t *testing.T) {
	shared := 0
	// Another part may take the slot of the one that is looked for, but seldom.
	for i := range 100 {
		var pair [2]policy.Spec
		for side := range pair {
			text := toJSON(policy.Spec{"name": strings.Repeat("x", side), "target": policy.Spec{"value": i}})
			if err := json.Unmarshal([]byte(text), &pair[side]); err != nil {
				t.Fatal(err)
			}
			pair[side] = policy.Dig[policy.Spec](policy.Intern(pair[side]), "target")
		}
		if policy.IsSameMap(pair[0], pair[1]) {
			shared++
		}
	}
	if shared < 90 {
		t.Errorf("only %d of 100 pairs share their target", shared)
	}
}
