package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// seeded is a target whose resources are live, with the files that declare them.
type seeded struct {
	target e2e.Map
	// files holds pairs of name and content.
	files []string
}

func (s *seeded) add(i int, content string) {
	s.files = append(s.files, fmt.Sprintf("%02d/%s.yaml", i/100, name(i)), content)
}

// never keeps the seeding out of the clouds' audit trails, as in an estate that has grown over years.
const never = 1000 * time.Hour

func seedCluster(w *e2e.World, size int) seeded {
	s := seeded{target: w.Kube}
	for i := range size {
		w.Create("hpa", manifest(i, 10))
		s.add(i, manifest(i, 10))
	}
	return s
}

func seedAccount(w *e2e.World, size int) seeded {
	const policiesEach = 4
	s, client := seeded{target: w.AWS}, w.Scaling(e2e.Operator)
	w.Sim.SetTrailDelay(never)
	for i := range size / (1 + policiesEach) {
		w.Sim.AddGroup(awssim.Group{Name: name(i), MinSize: 2, MaxSize: 20})
		content := e2e.AWSDocument("AutoScalingGroup", name(i), "minSize: 2", "maxSize: 20")
		for n := range policiesEach {
			spec := fmt.Sprintf("autoScalingGroupName: %s\nadjustmentType: ChangeInCapacity\nscalingAdjustment: %d", name(i), n+1)
			e2e.Call(w, client.PutScalingPolicy, fmt.Sprint("policyName: policy-", n), spec)
			content += "---\n" + e2e.AWSDocument("ScalingPolicy", fmt.Sprint("policy-", n), spec)
		}
		s.add(i, content)
	}
	return s
}

func seedProject(w *e2e.World, size int) seeded {
	s := seeded{target: w.Google.Settings}
	w.Google.SetLogDelay(never)
	for i := range size {
		settings := []string{e2e.Replicas(2, 10), "cpuUtilization: {utilizationTarget: 0.7}"}
		w.Google.Put(e2e.Zone, name(i), settings...)
		s.add(i, e2e.Autoscaler(e2e.Zone, name(i), settings...))
	}
	return s
}

func seedSubscription(w *e2e.World, size int) seeded {
	s := seeded{target: w.Azure.Settings}
	w.Azure.SetLogDelay(never)
	for i := range size {
		properties := e2e.Properties(name(i), e2e.Profile("default", 2, 10, "rules: ["+e2e.CPURule(name(i), 70, "")+"]"))
		w.Azure.Put(e2e.Operator, name(i), properties)
		s.add(i, e2e.AutoscaleSetting(name(i), properties))
	}
	return s
}

// newEstate returns a world of ten targets with default intervals, each of which has size
// resources, live and in Git: two clusters, four accounts, two projects and two subscriptions.
// The first cluster is the world's own.
func newEstate(b *testing.B, cluster *testenv.Cluster, size int) (*e2e.World, string) {
	b.Helper()
	on := func(platform *e2e.Platform) *e2e.World {
		w := e2e.On(b, platform)
		w.Unaudited = true
		return w
	}
	w, second := e2e.NewOn(b, cluster), e2e.NewOn(b, cluster)
	w.Unaudited, second.Unaudited = true, true
	all := []seeded{seedCluster(w, size), seedCluster(second, size)}
	for range 2 {
		all = append(all, seedAccount(on(e2e.AWS), size), seedAccount(on(e2e.AWS), size), seedProject(on(e2e.GCP), size), seedSubscription(on(e2e.Azure), size))
	}
	var targets []e2e.Map
	var files []string
	for i, s := range all {
		label := fmt.Sprint(s.target["name"], "-", i)
		s.target["name"], s.target["path"] = label, label
		useDefaultIntervals(s.target)
		for file := range slices.Chunk(s.files, 2) {
			files = append(files, label+"/"+file[0], file[1])
		}
		targets = append(targets, s.target)
	}
	w.Only(targets...).Settings["source"].(e2e.Map)["interval"] = "30s"
	return w, w.Commit(files...)
}

func useDefaultIntervals(target e2e.Map) {
	for _, value := range target {
		if platform, ok := value.(e2e.Map); ok {
			for _, key := range []string{"interval", "cloudtrail_interval", "audit_log_interval"} {
				delete(platform, key)
			}
		}
	}
}

func BenchmarkEstate(b *testing.B) {
	// The edits span two polls of every cloud.
	const size, edits, pace = 10_000, 200, 150 * time.Millisecond
	small, smallRevision := ownFleet(b, 1000)
	w, revision := newEstate(b, small.Cluster, size)
	diff := measure(w, "diff")
	b.ReportMetric(milliseconds(diff.wall), "diff-ms")
	b.ReportMetric(diff.megabytes, "diff-MB")

	daemon, took := startTimed(w, revision)
	b.ReportMetric(milliseconds(took), "first-start-ms")
	firstPeak := peakMegabytes(w, daemon)
	daemon.Stop()
	daemon, took = startTimed(w, revision)
	b.ReportMetric(milliseconds(took), "restart-ms")

	startTimed(small, smallRevision)
	used, started := w.CPUTime(daemon.Process), time.Now()
	times := alternateRepairs(pace, edits, w, small)
	b.ReportMetric(100*float64(w.CPUTime(daemon.Process)-used)/float64(time.Since(started)), "%core")
	b.ReportMetric(milliseconds(median(times[0])), "repair-ms")
	b.ReportMetric(milliseconds(slices.Sorted(slices.Values(times[0]))[edits*99/100]), "repair-p99-ms")
	b.ReportMetric(milliseconds(median(times[1])), "repair-among-1000-ms")
	b.ReportMetric(milliseconds(oneFileCommits(w, "prod-0")), "one-file-commit-ms")
	b.ReportMetric(max(firstPeak, peakMegabytes(w, daemon)), "peak-MB")
}
