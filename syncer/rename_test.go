package syncer_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/memory"
	"github.com/scalesync/scalesync/syncer"
)

// renamed declares the scaler "0" as "new".
func renamed() files { return files{scaler("new"): scalers(1, 10)[scaler("0")]} }

func TestRenameCreatesStraightAfterItsDeletion(t *testing.T) {
	for _, enforce := range []bool{true, false} {
		withRig(t, func(r *rig) {
			r.targets[0].Enforce, r.targets[0].Prune, r.targets[0].WriteRate = enforce, true, 1
			r.startInSync(scalers(4, 10))
			declared := files{}
			for ref, spec := range scalers(4, 10) {
				declared[scaler("new-"+ref.Name)] = spec
			}
			r.git.commit(declared)
			if !enforce {
				require.Equal(r, (<-r.beginSync()).Errors, []string{})
			}
			r.wait(time.Minute)
			writes := r.writes()
			require.Equal(r, len(writes), 8)
			for pair := range slices.Chunk(writes, 2) {
				require.Equal(r, pair[1].Ref.Name, "new-"+pair[0].Ref.Name)
			}
		})
	}
}

func TestCapacityHoldCarriesOverToTheNewName(t *testing.T) {
	for _, deletedFirst := range []bool{true, false} {
		withRig(t, func(r *rig) {
			r.targets[0].Prune = true
			r.startInSync(scalers(1, 10))
			r.raise(scaler("0"), 50, 40)
			if deletedFirst {
				r.cloud.Delete(scaler("0"))
				r.wait(time.Minute)
			}
			r.git.commit(renamed())
			r.wait(time.Minute)
			r.cloud.Delete(scaler("0"))
			r.restart()
			r.wait(time.Minute)
			require.Equal(r, r.writes(), nil)
			require.Equal(r, r.standing(scaler("new")).Held, "capacity")
		})
	}
}

func TestOrphanStaysUntilItsSuccessorCanFollow(t *testing.T) {
	for name, block := range map[string]func(*rig) (unblock func()){
		"held (paused)": func(r *rig) func() {
			r.cloud.Put(scaler("new"), memory.Scaler{Workload: "other", Min: 1, Max: 10})
			r.cloud.SetPause(scaler("new"), &policy.Pause{Until: time.Now().Add(time.Hour).Format(time.RFC3339)})
			return func() { r.wait(time.Hour) }
		},
		"held (conflict)": func(r *rig) func() {
			r.cloud.Put(scaler("third"), scalers(1, 10)[scaler("0")])
			return func() { r.cloud.Delete(scaler("third")) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.targets[0].Prune = true
				r.startInSync(scalers(1, 10))
				unblock := block(r)
				r.wait(pollInterval)
				r.git.commit(renamed())
				r.wait(time.Minute)
				require.Equal(r, r.writes(), nil)
				if standing := r.standing(scaler("0")); !strings.Contains(standing.Message, name) {
					r.Fatalf("it stands as %+v", standing)
				}
				unblock()
				r.wait(time.Minute)
				require.Equal(r, r.status().Targets[0].Resources, nil)
			})
		})
	}
}

func TestSyncOfHalfARenameDeletesNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].Enforce, r.targets[0].Prune = false, true
		r.startInSync(scalers(1, 10))
		r.git.commit(renamed())
		result := r.Do(r.Context(), syncer.Request{Write: true, Selection: syncer.Selection{IDs: policy.Filter{scaler("0").In("prod")}}})
		require.Equal(r, result.Changes[0].Held, "conflict")
		require.Equal(r, r.writes(), nil)
	})
}

func TestInterruptDoesNotPartARename(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].Enforce, r.targets[0].Prune, r.targets[0].WriteRate = false, true, 0.1
		r.startInSync(scalers(1, 10))
		r.git.commit(renamed())
		ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
		defer cancel()
		r.Do(ctx, syncer.Request{Write: true})
		require.Equal(r, []int{r.maxOf(scaler("0")), r.maxOf(scaler("new"))}, []int{0, 10})
	})
}

func TestRenameIsFinishedFirstAfterARestart(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].Prune, r.targets[0].WriteRate = true, 0.1
		declaring := func(maximum int) files {
			declared := scalers(30, maximum)
			delete(declared, scaler("0"))
			maps.Copy(declared, renamed())
			return declared
		}
		r.startInSync(scalers(30, 10))
		r.git.commit(declaring(10))
		r.wait(2 * time.Second)
		r.git.commit(declaring(20))
		r.restart()
		r.wait(10 * time.Second)
		require.Equal(r, []string{r.writes()[0].Ref.Name, r.writes()[1].Ref.Name}, []string{"0", "new"})
	})
}
