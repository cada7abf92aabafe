package syncer_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/memory"
	"github.com/scalesync/scalesync/syncer"
)

var errWebhook = fmt.Errorf("%w: the webhook is down", policy.ErrUnknown)

func TestWriteRateCoversRepairsCommitsAndSyncsTogether(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].WriteRate = 0.1
		r.startInSync(scalers(18, 10))
		declared := scalers(18, 10)
		maps.Copy(declared, scalers(12, 20))
		r.git.commit(declared)
		for i := 12; i < 18; i++ {
			r.cloud.Put(scaler(fmt.Sprint(i)), memory.Scaler{Workload: fmt.Sprint(i), Min: 1, Max: 15})
		}
		result := <-r.beginSync()
		r.wait(time.Minute)

		require.Equal(r, result.Errors, []string{})
		require.Equal(r, gaps(r.writes()), slices.Repeat([]time.Duration{10 * time.Second}, 17))
		require.Equal(r, r.status().Targets[0].Counts[syncer.InSync], 18)
	})
}

func TestRepairDoesNotWaitBehindALargeCommit(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].WriteRate = 1
		r.startInSync(scalers(100, 10))
		declared := scalers(100, 20)
		declared[scaler("7")] = scalers(8, 10)[scaler("7")]
		r.git.commit(declared)
		r.wait(2 * time.Second)
		r.cloud.Put(scaler("7"), memory.Scaler{Workload: "7", Min: 1, Max: 5})
		r.wait(pollInterval + time.Second)
		require.Equal(r, r.maxOf(scaler("7")), 10)
		if n := len(r.writes()); n > 10 {
			r.Errorf("%d writes in 8 seconds", n)
		}
	})
}

func TestGroupTakesOneWriteAtATime(t *testing.T) {
	for _, enforce := range []bool{true, false} {
		withRig(t, func(r *rig) {
			r.targets[0].Enforce = enforce
			declared := files{policy.NewRef(memory.GroupKind, "a"): memory.Group{Max: 5}, policy.NewRef(memory.GroupKind, "b"): memory.Group{Max: 5}}
			r.startInSync(declared)
			r.onWrite(memory.Fault{Latency: 300 * time.Millisecond})
			for i := range 8 {
				declared[policy.NewRef(memory.RuleKind, string("ab"[i%2]), fmt.Sprint(i))] = memory.Rule{Target: 50}
			}
			r.git.commit(declared)
			if !enforce {
				<-r.beginSync()
			}
			r.wait(time.Minute)

			writes := r.writes()
			require.Equal(r, len(writes), 8)
			for _, write := range writes {
				r.must(write.Err)
			}
			require.Equal(r, writes[7].Ended.Sub(writes[0].Received), 1200*time.Millisecond)
		})
	}
}

func TestWriteThatNeverSucceedsBacksOffAndSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		verb   memory.Verb
		err    error
		commit files
	}{
		"no answer":         {memory.Write, errWebhook, scalers(1, 20)},
		"a refusal":         {memory.Write, errors.New("the webhook is down"), scalers(1, 20)},
		"a refused dry run": {memory.DryRun, errors.New("the webhook is down"), renamed()},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.targets[0].Prune = true
				r.startInSync(scalers(1, 10))
				r.on(c.verb, memory.Fault{Err: c.err})
				r.git.commit(c.commit)
				r.wait(30 * time.Second)
				for range 400 {
					if standing := r.standing(scaler("0")); standing.State != syncer.Failing || !strings.Contains(standing.Error, "the webhook is down") {
						r.Fatalf("it stands as %+v", standing)
					}
					r.wait(9 * time.Second)
				}
				between := gaps(r.cloud.Requests(c.verb))
				if last := between[len(between)-1]; len(between) > 20 || last < 5*time.Minute || last > 6*time.Minute {
					r.Errorf("the times between tries are %v", between)
				}

				r.on(c.verb, memory.Fault{})
				r.wait(6 * time.Minute)
				require.Equal(r, r.status().Targets[0].Resources, []syncer.Standing{})
			})
		})
	}
}

func TestNewDeclarationDoesNotWaitForTheBackoff(t *testing.T) {
	withRig(t, func(r *rig) {
		r.startInSync(scalers(1, 10))
		r.onWrite(memory.Fault{Err: errors.New("over quota")})
		r.git.commit(scalers(1, 2000))
		r.wait(time.Hour)
		r.onWrite(memory.Fault{})
		r.git.commit(scalers(1, 20))
		r.wait(time.Second)
		require.Equal(r, r.maxOf(scaler("0")), 20)
	})
}

func TestUnknownWriteSettlesWhileAnotherServiceIsUnreadable(t *testing.T) {
	withRig(t, func(r *rig) {
		group := policy.NewRef(memory.GroupKind, "web")
		declared := scalers(1, 10)
		declared[group] = memory.Group{Max: 5}
		r.startInSync(declared)
		r.cloud.Intercept(func(call memory.Call) memory.Fault {
			if call.Service == memory.Groups {
				return memory.Fault{Err: errors.New("forbidden")}
			} else if call.Verb == memory.Write && len(r.writes()) == 0 {
				return memory.Fault{Err: errWebhook}
			}
			return memory.Fault{}
		})
		r.wait(time.Minute)
		maps.Copy(declared, scalers(1, 20))
		r.git.commit(declared)
		r.wait(30 * time.Second)
		require.Equal(r, r.maxOf(scaler("0")), 20)
		counts := r.status().Targets[0].Counts
		require.Equal(r, []int{counts[syncer.InSync], counts[syncer.Unknown]}, []int{1, 1})
	})
}

func TestLongOperationIsNotSentAgainWhileItRuns(t *testing.T) {
	withRig(t, func(r *rig) {
		pool := policy.NewRef(memory.PoolKind, "eu", "prod", "general")
		r.startInSync(files{pool: memory.Pool{CPU: memory.Bounds{Max: 10}}})
		r.onWrite(memory.Fault{Latency: 20 * time.Minute, LoseReply: true})
		r.git.commit(files{pool: memory.Pool{CPU: memory.Bounds{Max: 20}}})
		r.wait(19 * time.Minute)
		require.Equal(r, r.standing(pool).Held, "settling")
		r.wait(3 * time.Minute)
		require.Equal(r, r.standing(pool).State, syncer.InSync)
		require.Equal(r, len(r.writes()), 1)
		require.Equal(r, r.records(audit.Write)[0].Outcome, audit.Applied)
	})
}

func TestHoldIsNotShownOnceItsRevertIsUnderWay(t *testing.T) {
	withRig(t, func(r *rig) {
		r.startInSync(scalers(1, 10))
		r.onWrite(memory.Fault{Latency: 30 * time.Second})
		r.cloud.Put(scaler("0"), memory.Scaler{Workload: "0", Min: 5, Max: 10})
		r.wait(10 * time.Minute)
		require.Equal(r, r.standing(scaler("0")).Held, "grace")
		r.wait(pollInterval)
		standing := r.standing(scaler("0"))
		require.Equal(r, []string{string(standing.State), standing.Held, standing.Message}, []string{"differs", "", "a write is under way"})
		r.wait(30 * time.Second)
	})
}

func TestFailedDeletionIsNotRememberedAsOurs(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].Prune = true
		r.git.targets = []string{"prod", "other"}
		r.targets = append(r.targets, r.targets[0])
		r.targets[1].Name, r.targets[1].Provider = "other", memory.New(r.cloud, "other", pollInterval)
		declaredIn := func(target string) {
			r.git.commitDocuments(func(name string) (documents syncer.Documents) {
				if name == target {
					documents.Declarations = []*policy.Declaration{{Ref: scaler("0"), Spec: policy.SpecOf(scalers(1, 10)[scaler("0")])}}
				}
				return documents
			})
		}
		declaredIn("prod")
		r.start()
		r.onWrite(memory.Fault{Err: errors.New("forbidden")})
		declaredIn("neither")
		r.wait(time.Minute)
		declaredIn("other")
		r.wait(time.Minute)

		r.cloud.Delete(scaler("0"))
		r.wait(time.Minute)
		changes := r.records(audit.Change)
		if !slices.ContainsFunc(changes, func(c audit.Record) bool { return c.ID == scaler("0").In("prod") && c.Action == policy.Delete }) {
			r.Errorf("someone else's deletion is not among %+v", changes)
		}
	})
}

func TestResourceIsWrittenAfterThoseItFollows(t *testing.T) {
	for _, enforce := range []bool{true, false} {
		withRig(t, func(r *rig) {
			r.targets[0].Enforce = enforce
			declared := files{policy.NewRef(memory.GroupKind, "web"): memory.Group{Max: 5}}
			r.startInSync(declared)
			for name, follows := range map[string]string{"a": "b", "b": "c", "c": ""} {
				declared[policy.NewRef(memory.RuleKind, "web", name)] = memory.Rule{Target: 50, Follows: follows}
			}
			r.git.commit(declared)
			if !enforce {
				require.Equal(r, (<-r.beginSync()).Errors, []string{})
			}
			r.wait(3 * time.Second)
			order := ""
			for _, write := range r.writes() {
				order += write.Ref.Name
			}
			require.Equal(r, order, "cba")
		})
	}
}

func TestWriteRateOutlastsARestart(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].WriteRate = 0.1
		r.startInSync(scalers(4, 10))
		r.git.commit(scalers(4, 20))
		for range 20 {
			r.wait(2 * time.Second)
			r.restart()
		}
		require.Equal(r, len(r.writes()), 4)
		if shortest := slices.Min(gaps(r.writes())); shortest < 10*time.Second {
			r.Errorf("two writes were %s apart", shortest)
		}
	})
}

func TestUnknownWriteIsSettledWithoutWaitingForAPoll(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].Enforce, r.targets[0].Provider = false, memory.New(r.cloud, "prod", time.Hour)
		r.startInSync(scalers(1, 10))
		r.onWrite(memory.Fault{Err: errWebhook})
		r.git.commit(scalers(1, 20))
		require.Equal(r, (<-r.beginSync()).Changes[0].Outcome, audit.Unknown)
		r.wait(r.targets[0].Settle)
		require.Equal(r, r.records(audit.Write)[0].Outcome, audit.Failed)
	})
}

func TestSyncWaitsForAnEarlierWriteToSettle(t *testing.T) {
	withRig(t, func(r *rig) {
		r.startInSync(scalers(1, 10))
		r.onWrite(memory.Fault{Err: errWebhook})
		r.git.commit(scalers(1, 20))
		r.wait(2 * time.Second)
		r.onWrite(memory.Fault{})
		require.Equal(r, (<-r.beginSync()).Errors, nil)
		require.Equal(r, r.maxOf(scaler("0")), 20)
	})
}

func TestSyncDoesNotClaimAWriteThatSomeoneElseMade(t *testing.T) {
	withRig(t, func(r *rig) {
		r.targets[0].Settle = time.Second / 4
		r.startInSync(scalers(1, 10))
		r.cloud.Intercept(func(call memory.Call) (fault memory.Fault) {
			if call.Verb == memory.Write && len(r.writes()) == 0 {
				fault.Err = errWebhook
			}
			return fault
		})
		r.targets[0].Enforce = false
		r.restart()
		r.git.commit(scalers(1, 20))
		first := r.beginSync()
		r.wait(time.Second / 3)
		require.Equal(r, (<-r.beginSync()).Changes[0].Outcome, audit.Applied)
		require.Equal(r, (<-first).Changes[0].Outcome, audit.Unknown)
	})
}
