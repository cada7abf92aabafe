package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/testenv"
	"github.com/scalesync/scalesync/syncer"
)

// pace leaves the server idle between two edits, so that each is timed alone.
const pace = 20 * time.Millisecond

// alternateRepairs edits an HPA in each world in turn, so that all meet the same noise. It
// returns the times of each world's repairs.
func alternateRepairs(pace time.Duration, edits int, worlds ...*e2e.World) [][]time.Duration {
	var sightings []<-chan sighting
	for _, w := range worlds {
		sightings = append(sightings, watchBounds(w))
	}
	times, ticks := make([][]time.Duration, len(worlds)), time.Tick(pace)
	for i := range edits {
		for side, w := range worlds {
			<-ticks
			times[side] = append(times[side], repairTime(w, sightings[side], name(i)))
		}
	}
	<-ticks
	return times
}

func BenchmarkRepair(b *testing.B) {
	const size, edits = 1000, 200
	w, revision := ownFleet(b, size)
	bare, _ := newFleet(b, w.Cluster, size)
	full, _ := newFleet(b, w.Cluster, size)
	fullRevision := useEveryFeature(full)
	w.Start()
	w.AwaitSync(revision)
	full.Start()
	full.AwaitSync(fullRevision)
	go func(edited <-chan sighting) {
		for seen := range edited {
			if seen.most != 10 {
				bare.Edit("hpa/"+seen.name, "spec: {maxReplicas: 10}")
			}
		}
	}(watchBounds(bare))

	times := alternateRepairs(pace, edits, bare, w, full)
	b.ReportMetric(milliseconds(median(times[0])), "bare-watcher-ms")
	for i, label := range []string{"defaults", "every-feature"} {
		b.ReportMetric(milliseconds(median(times[1+i])), label+"-ms")
		b.ReportMetric(float64(median(times[1+i]))/float64(median(times[0])), label+"-times-as-long")
	}
}

// useEveryFeature turns on all that a repair of an HPA passes through, and returns its commit.
func useEveryFeature(w *e2e.World) string {
	w.UseAddOns()
	w.Listen("repair", "hold", "actor")
	w.Settings["listen"] = "127.0.0.1:0"
	w.Settings["rules"] = []e2e.Map{{"min_at_least": 1, "max_at_most": 500, "max_change_factor": 3, "max_shed_percent": 50}}
	w.Kube["prune"] = true
	w.Kube["kubernetes"].(e2e.Map)["audit_log"] = e2e.Map{"file": w.Cluster.AuditLogPath()}
	occasion := func(kind string, from time.Time, more string) string {
		return fmt.Sprintf("apiVersion: scalesync.io/v1\nkind: %s\nmetadata: {name: %s}\nspec: {ids: [prod], from: %s, until: %s, %s}\n",
			kind, strings.ToLower(kind), policy.ShowTime(from), policy.ShowTime(from.Add(2*time.Hour)), more)
	}
	// The window is open on every HPA, and asks for the maximum that each has.
	return w.Commit(
		"hpas/window.yaml", occasion("CapacityWindow", time.Now().Add(-time.Hour), "max: 10"),
		"hpas/freeze.yaml", occasion("Freeze", time.Now().Add(24*time.Hour), "reason: sale"))
}

// fetchNow has the daemon read Git at once, by asking for one resource's plan.
func fetchNow(w *e2e.World) {
	daemon, err := control.Dial(w.T.Context(), w.StateDir)
	w.Must(err)
	go func() {
		_, _ = daemon.Do(w.T.Context(), syncer.Request{Selection: syncer.Selection{IDs: policy.Filter{w.HPAID(name(0))}}}) // only the fetch counts
	}()
}

func BenchmarkLargeCommit(b *testing.B) {
	const size, spare = 1000, 5
	w, revision := ownFleet(b, size+spare)
	applied, _ := newFleet(b, w.Cluster, size)
	w.Start()
	w.AwaitSync(revision)
	converged := func(w *e2e.World, start func()) time.Duration {
		sightings, left, started := watchBounds(w), size, time.Now()
		start()
		return await(w, sightings, func(seen sighting) bool {
			if seen.most == 12 {
				left--
			}
			return left == 0
		}).Sub(started)
	}

	raised := func(i int) string { return manifest(i, 12) }
	commitFleet(applied, size, raised)
	kubectl := converged(applied, func() {
		peer(applied, "kubectl", "apply", "--server-side", "--force-conflicts", "-n", applied.Namespace, "-R", "-f", filepath.Join(applied.Repo.Dir, "hpas"))
	})
	commitFleet(w, size, raised)
	var repairs []time.Duration
	ours := converged(w, func() {
		sightings := watchBounds(w)
		fetchNow(w)
		await(w, sightings, func(seen sighting) bool { return seen.most == 12 })
		for i := range spare {
			repairs = append(repairs, repairTime(w, sightings, name(size+i)))
		}
	})
	b.ReportMetric(milliseconds(ours), "scalesync-ms")
	b.ReportMetric(milliseconds(kubectl), "kubectl-ms")
	b.ReportMetric(milliseconds(median(repairs)), "repair-meanwhile-ms")
}

// The clusters are namespaces of one API server, each with a client of its own.
func BenchmarkHangingTargets(b *testing.B) {
	const clusters, accounts, hpas = 30, 12, 100
	w, _ := ownFleet(b, hpas)
	proxy, err := w.Cluster.Proxy()
	w.Must(err)
	targets, credentials := []e2e.Map{w.Kube}, ""
	for i := 1; i < clusters; i++ {
		namespace, err := w.Cluster.Namespace()
		w.Must(err)
		cluster := e2e.Map{"kubeconfig": w.Cluster.Kubeconfig, "namespaces": []string{namespace}, "default_namespace": namespace}
		if i == 1 {
			cluster["kubeconfig"] = proxy.Kubeconfig
		}
		targets = append(targets, e2e.Map{"name": fmt.Sprint("cluster-", i), "mode": "enforce", "kubernetes": cluster})
	}
	for i := range accounts {
		key, account := fmt.Sprint("key", i), fmt.Sprintf("%012d", i+1)
		w.Sim.AddIdentity(key, awssim.Identity{ARN: "arn:aws:iam::" + account + ":user/scalesync"})
		w.Sim.AddIdentity("operator"+key, awssim.Identity{ARN: "arn:aws:iam::" + account + ":user/operator"})
		w.Sim.AddGroup(awssim.Group{Account: account, Name: "web", MaxSize: 5})
		credentials += fmt.Sprintf("[%s]\naws_access_key_id=%[1]s\naws_secret_access_key=dummy\n", key)
		polled := e2e.Map{"profile": key, "endpoint": w.SimURL, "interval": "1s"}
		targets = append(targets, e2e.Map{"name": fmt.Sprint("account-", i), "mode": "enforce", "aws": polled})
	}
	w.Only(targets...).Env = []string{"AWS_SHARED_CREDENTIALS_FILE=" + w.WriteFile("credentials", credentials)}
	revision := w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	w.Start()
	w.AwaitSync(revision)

	sightings := watchBounds(w)
	measure := func(label string, first int) {
		var kube, aws []time.Duration
		for i := range hpas / 2 {
			time.Sleep(pace)
			kube = append(kube, repairTime(w, sightings, name(first+i)))
		}
		// A repair on AWS waits for a poll, so it is timed from the poll that finds it.
		for i := 1; i < accounts; i++ {
			aws = append(aws, awsRepairTime(w, fmt.Sprint("key", i)))
		}
		b.ReportMetric(milliseconds(median(kube)), label+"-kube-ms")
		b.ReportMetric(milliseconds(median(aws)), label+"-aws-ms")
	}
	measure("healthy", 0)
	proxy.BlackHole()
	w.Sim.Inject(awssim.Fault{AccessKey: "key0", Kind: awssim.Hang})
	// A commit gives both of them writes to hang on.
	w.Commit("cpu.yaml", e2e.CPUPolicy(60, "estimatedInstanceWarmup: 30"), "new.yaml", e2e.HPA("new", 1, 2))
	fetchNow(w)
	w.Eventually("the other targets to take the commit", func() bool {
		behind := 0
		for _, target := range w.Status().Targets {
			if target.Revision == revision || len(target.Resources) > 0 || !target.Reachable {
				behind++
			}
		}
		return behind <= 2
	})
	measure("hanging", hpas/2)
	proxy.Restore()
	w.Sim.ClearFaults()
}

func awsRepairTime(w *e2e.World, key string) (took time.Duration) {
	before := len(w.Sim.Requests())
	w.PutPolicy("operator"+key, "cpu", e2e.Tracking(85))
	testenv.Eventually(w.T, "the repair", func() bool {
		var polled time.Time
		for _, request := range w.Sim.Requests()[before:] {
			switch {
			case request.AccessKey != key:
			case request.Action == "DescribePolicies" && !request.Params.Has("AutoScalingGroupName"):
				polled = request.Time
			case request.Write && !polled.IsZero():
				took = request.Time.Sub(polled)
				return true
			}
		}
		return false
	})
	return took
}
