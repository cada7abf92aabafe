package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

const (
	unannounced = "no earlier intent"
	unbacked    = "no server applied"
)

// violations returns the invariant's verdicts on a log, each as one of the two above.
func violations(w *e2e.World, records []audit.Record) (verdicts []string) {
	for _, violation := range w.Violations(records) {
		for _, verdict := range []string{unannounced, unbacked} {
			if strings.Contains(violation, verdict) {
				verdicts = append(verdicts, verdict)
			}
		}
	}
	return verdicts
}

// falsified returns the log's writes, with one of them changed.
func falsified(w *e2e.World, i int, change func(*audit.Record)) []audit.Record {
	records := w.Records(audit.Write)
	change(&records[i])
	return records
}

// The writes are real, and the log is then made to disagree with them.
func TestInvariantFindsEachDisagreement(t *testing.T) {
	e2e.OnEachPlatform(t, func(t *testing.T, w *e2e.World, h e2e.Harness) {
		h.Target()["prune"] = true
		h.PutBounds(2, 10)
		for _, files := range [][]string{
			{"item.yaml", h.Declare("item", 5)}, {"item.yaml", h.Declare("item", 6)}, {"web.yaml", h.DeclareBounds(3, 12)}, {"item.yaml", ""},
		} {
			w.Commit(files...)
			w.Run(0, "sync")
		}
		const creation, update, twoFields, deletion = 0, 1, 2, 3
		records := w.Records(audit.Write)
		require.Equal(t, len(records), 4)
		require.Equal(t, violations(w, records), nil)

		for name, c := range map[string]struct {
			records []int
			change  func(*audit.Record)
		}{
			"another value":               {[]int{creation, update, twoFields}, func(r *audit.Record) { r.Fields[0].To = 99.0 }},
			"a write with an extra field": {[]int{creation, update, twoFields}, func(r *audit.Record) { r.Fields = r.Fields[1:] }},
			"an intent with an extra field": {[]int{creation, update, twoFields}, func(r *audit.Record) {
				r.Fields = append(r.Fields, policy.Field{Path: policy.Path{{Name: "cooldown"}}, To: 7.0})
			}},
			"a later intent": {[]int{creation, update, twoFields, deletion}, func(r *audit.Record) {
				r.Time = h.Received()[slices.IndexFunc(records, func(other audit.Record) bool { return other.Seq == r.Seq })].Time.Add(time.Microsecond)
			}},
			"another resource": {[]int{creation, update, twoFields, deletion}, func(r *audit.Record) { r.ID += "2" }},
			"another action":   {[]int{creation, deletion}, func(r *audit.Record) { r.Action = policy.Update }},
		} {
			for _, i := range c.records {
				if got := violations(w, falsified(w, i, c.change)); !slices.Equal(got, []string{unannounced, unbacked}) {
					t.Errorf("%s in record %d gives %q", name, i, got)
				}
			}
		}
		require.Equal(t, violations(w, records[1:]), []string{unannounced})
		require.Equal(t, violations(w, append(records, records[update])), []string{unbacked})
	})
}

func TestInvariantWantsAnIntentForEachRefusedWriteButNotForEachRetry(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	w.Sim.Inject(awssim.Fault{Action: "PutScalingPolicy", Kind: awssim.AccessDenied, Times: 2})
	w.Sim.Inject(awssim.Fault{Action: "PutScalingPolicy", Kind: awssim.Throttle, Times: 1})
	for _, code := range []int{2, 2, 0} {
		w.Run(code, "sync")
	}
	records := w.Records(audit.Write)
	require.Equal(t, []int{len(w.Writes()), len(records)}, []int{4, 3})
	require.Equal(t, violations(w, records), nil)

	require.Equal(t, violations(w, slices.Delete(records, 1, 2)), []string{unannounced})
	require.Equal(t, violations(w, falsified(w, 0, func(r *audit.Record) { r.Fields = r.Fields[1:] })), []string{unannounced})
	require.Equal(t, violations(w, falsified(w, 0, func(r *audit.Record) { r.Outcome = audit.Applied })), []string{unannounced, unbacked})
}
