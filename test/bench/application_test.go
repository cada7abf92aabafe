package bench

import (
	"slices"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// BenchmarkApplicationPoll counts the calls of one poll in a namespace of 500 ECS services,
// each with a target, two policies and a schedule.
func BenchmarkApplicationPoll(b *testing.B) {
	for _, fleet := range []struct {
		name     string
		declared int
		alarms   bool
	}{{"all", 500, false}, {"all with alarms", 500, true}, {"five", 5, false}} {
		b.Run(fleet.name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			w := e2e.On(b, e2e.AWS)
			w.AWS["aws"].(e2e.Map)["interval"] = "1h"
			revision := w.Commit(ecsFleet(w, fleet.declared, fleet.alarms)...)
			w.Start()
			w.AwaitSync(revision)
			polled := func() int {
				return len(slices.DeleteFunc(w.Sim.Requests(), func(r awssim.Request) bool {
					return r.AccessKey != e2e.ProgramKey || r.Service == "sts" || r.Service == "cloudtrail"
				}))
			}
			first := polled()
			w.Run(0, "sync") // has the daemon poll once more
			b.ReportMetric(float64(first), "calls/first-poll")
			b.ReportMetric(float64(polled()-first), "calls/poll")
		})
	}
}

// ecsFleet makes 500 services, and returns the files that declare some of them.
func ecsFleet(w *e2e.World, declared int, alarms bool) (files []string) {
	const action = "schedule: rate(1 day)\nscalableTargetAction: {minCapacity: 3}"
	for i := range 500 {
		s := e2e.ECSService(name(i))
		w.AddTarget(s, 2, 20, 3)
		w.PutAppPolicy(s, "cpu", e2e.AppTracking(60))
		w.PutAlarm(name(i), []string{w.PutAppPolicy(s, "out", e2e.AppStep(1))}, e2e.QueueMetric(100))
		w.PutAction(s, "daily", action)
		content := s.Target(2, 20) + "---\n" + s.Policy("cpu", e2e.AppTracking(60)) + "---\n" + s.Policy("out", e2e.AppStep(1)) + "---\n" + s.Action("daily", action)
		if alarms {
			content += "---\n" + e2e.AWSDocument("Alarm", name(i), "policies: ['"+s.Below("app-policy", "out")+"']", e2e.QueueMetric(100))
		}
		if i < declared {
			files = append(files, name(i)+".yaml", content)
		}
	}
	return files
}
