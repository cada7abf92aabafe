package bench

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// longestStart ends a wait in which polls follow each other with no pause.
const longestStart = 5 * time.Minute

// startTimed returns the daemon once it has reconciled every HPA, and how long
// that took. Status would be as quick to say "in sync", but plans for itself; so
// the end is where the daemon stops using the processor.
func startTimed(w *e2e.World, revision string) (*e2e.Daemon, time.Duration) {
	started := time.Now()
	daemon := w.Start()
	busyUntil, used := time.Now(), w.CPUTime(daemon.Process)
	for range time.Tick(50 * time.Millisecond) {
		if now := w.CPUTime(daemon.Process); now-used > 10*time.Millisecond {
			busyUntil, used = time.Now(), now
		} else if time.Since(busyUntil) > 2*time.Second && w.Status().Source.LastRead.After(started) {
			break // before that, it only waits for git
		}
		if time.Since(started) > longestStart {
			w.T.Fatalf("the daemon is still busy after %s; run the benchmark on an idle machine", longestStart)
		}
	}
	w.AwaitSync(revision)
	return daemon, busyUntil.Sub(started)
}

func BenchmarkDaemon(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			w, revision := ownFleet(b, size)
			daemon, took := startTimed(w, revision)
			b.ReportMetric(milliseconds(took), "first-start-ms")
			firstPeak := peakMegabytes(w, daemon)
			daemon.Stop()
			daemon, took = startTimed(w, revision)
			b.ReportMetric(milliseconds(took), "restart-ms")
			statusStorm(b, w, daemon, size)
			b.ReportMetric(milliseconds(oneFileCommits(w, "hpas")), "one-file-commit-ms")
			b.ReportMetric(max(firstPeak, peakMegabytes(w, daemon)), "peak-MB")
			daemon.Stop()
			b.ReportMetric(peakWhenDistinct(w, size), "distinct-peak-MB")
		})
	}
}

// peakWhenDistinct gives each HPA metrics that no other has, so that no two specs share memory.
func peakWhenDistinct(w *e2e.World, size int) (peak float64) {
	revision := commitFleet(w, size, func(i int) string { return manifestAt(i, 10, 1+i, 2+i) })
	w.Run(0, "sync")
	w.Must(os.RemoveAll(w.StateDir))
	for range 2 {
		daemon, _ := startTimed(w, revision)
		peak = max(peak, peakMegabytes(w, daemon))
		daemon.Stop()
	}
	return peak
}

func statusStorm(b *testing.B, w *e2e.World, daemon *e2e.Daemon, size int) {
	b.Helper()
	const rate, updates = 200, 6000
	records, writes := len(w.Records()), len(w.KubeWrites())
	used, started := w.CPUTime(daemon.Process), time.Now()
	var updating sync.WaitGroup
	for i := range updates {
		time.Sleep(time.Until(started.Add(time.Duration(i) * time.Second / rate)))
		updating.Go(func() { w.SetRunning(name(i%size), 2+i%7) })
	}
	updating.Wait()
	elapsed := time.Since(started)
	b.ReportMetric(100*float64(w.CPUTime(daemon.Process)-used)/float64(elapsed), "storm-%core")
	b.ReportMetric(updates/elapsed.Seconds(), "storm-updates/s")
	b.ReportMetric(float64(len(w.Records())-records), "storm-records")
	b.ReportMetric(float64(len(w.KubeWrites())-writes), "storm-writes")
}

// oneFileCommits times from the start of the fetch until the watch shows the change.
func oneFileCommits(w *e2e.World, folder string) time.Duration {
	sightings := watchBounds(w)
	var times []time.Duration
	for i := 1; i <= 5; i++ {
		w.Commit(folder+"/00/"+name(i)+".yaml", manifest(i, 12))
		started := time.Now()
		fetchNow(w)
		times = append(times, await(w, sightings, func(seen sighting) bool { return seen.name == name(i) && seen.most == 12 }).Sub(started))
	}
	return median(times)
}

func BenchmarkAWSPoll(b *testing.B) {
	const groups, policiesEach, polls = 500, 4, 5
	b.ReportMetric(0, "ns/op")
	w := e2e.On(b, e2e.AWS)
	var files []string
	for i := range groups {
		// The world's own group is one of them.
		group := "web"
		if i > 0 {
			group = name(i)
			w.Sim.AddGroup(awssim.Group{Name: group, MinSize: 2, MaxSize: 20})
		}
		content := e2e.AWSDocument("AutoScalingGroup", group, "minSize: 2", "maxSize: 20")
		for n := range policiesEach {
			spec := fmt.Sprintf("autoScalingGroupName: %s\nadjustmentType: ChangeInCapacity\nscalingAdjustment: %d", group, n)
			w.PutPolicy(e2e.Operator, fmt.Sprint("policy-", n), spec)
			content += "---\n" + e2e.AWSDocument("ScalingPolicy", fmt.Sprint("policy-", n), spec)
		}
		files = append(files, group+".yaml", content)
	}
	w.Sim.SetTrailDelay(time.Hour)
	revision := w.Commit(files...)
	w.Start()
	w.AwaitSync(revision)
	w.AwaitPolls(1)
	before := len(w.Sim.Requests())
	w.AwaitPolls(polls + 1)

	// Count from the start of one poll to the start of another.
	calls := slices.DeleteFunc(w.Sim.Requests()[before:], func(r awssim.Request) bool { return r.Action == "LookupEvents" })
	var starts []int
	for i, call := range calls {
		if call.Action == "DescribeAutoScalingGroups" && !call.Params.Has("NextToken") {
			starts = append(starts, i)
		}
	}
	b.ReportMetric(float64(starts[polls]-starts[0])/polls, "calls/poll")
}
