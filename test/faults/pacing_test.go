//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

func TestWriteRateCoversEveryWrite(t *testing.T) {
	t.Parallel()
	commitBoth := func(s *scene) { s.Commit("web.yaml", s.Declare("web", 12), "old.yaml", s.Declare("old", 12)) }
	for name, c := range map[string]struct {
		mode           string
		causeTwoWrites func(*scene)
	}{
		"two repairs": {"enforce", func(s *scene) {
			s.Put("web", 15)
			s.Put("old", 15)
		}},
		"a commit": {"enforce", commitBoth},
		"a repair and a commit": {"enforce", func(s *scene) {
			s.Put("web", 15)
			s.Commit("old.yaml", s.Declare("old", 12))
		}},
		"two syncs": {"observe", func(s *scene) {
			commitBoth(s)
			s.Run(0, "sync", "--id", string(s.HPAID("web")))
			s.Run(0, "sync", "--id", string(s.HPAID("old")))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, e2e.Kubernetes)
			s.Target()["write_rate"], s.Target()["mode"] = 0.1, c.mode
			s.begin()
			// Timed from before the first write, as a delay on its way would shorten the gap.
			began := time.Now()
			c.causeTwoWrites(s)
			s.Eventually("two writes", func() bool { return len(s.Received()) >= 2 })
			if after := s.Received()[1].Time.Sub(began); after < 10*time.Second {
				t.Errorf("the second write came after %s, want 10s or more", after)
			}
		})
	}
}

func TestOneWriteAtATimeForAGroup(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"run", "sync"} {
		t.Run(command, func(t *testing.T) {
			s := newScene(t, e2e.AWS)
			const latency = 300 * time.Millisecond
			var inFlight, overlaps atomic.Int32
			s.Sim.OnRequest(func(r awssim.Request) {
				if r.Write {
					if inFlight.Add(1) > 1 {
						overlaps.Add(1)
					}
					time.Sleep(latency)
					inFlight.Add(-1)
				}
			})
			var schedules []string
			for hour := range 4 {
				schedules = append(schedules, e2e.AWSDocument("ScheduledAction", fmt.Sprint("at-", hour),
					"autoScalingGroupName: web", fmt.Sprintf("recurrence: 0 %d * * *", hour), "maxSize: 9"))
			}
			revision := s.Commit("schedules.yaml", strings.Join(schedules, "---\n"))
			if command == "sync" {
				s.Run(0, "sync")
			} else {
				s.Start()
				s.AwaitSync(revision)
			}
			require.Equal(t, len(s.Received()), 4)
			if n := overlaps.Load(); n > 0 {
				t.Errorf("%d writes came while another was in flight", n)
			}
		})
	}
}

func TestObservingMissingHPAsComesToRest(t *testing.T) {
	s := newScene(t, e2e.Kubernetes)
	s.Target()["mode"] = "observe"
	requests := s.noteArrivals(func(*http.Request) bool { return true })
	const missing, window, perSecond = 300, 5 * time.Second, 10
	var manifests []string
	for i := range missing {
		manifests = append(manifests, s.Declare(fmt.Sprint("missing-", i), 5))
	}
	s.Commit("all.yaml", strings.Join(manifests, "---\n"))
	s.Start()
	s.awaitTarget("every HPA to be found missing", func(t syncer.TargetStatus) bool { return t.Counts[syncer.Differs] == missing })

	idle := time.Now()
	s.Eventually("under 10 requests a second", func() bool {
		from := time.Now().Add(-window)
		recent := slices.DeleteFunc(requests.all(), from.After)
		return from.After(idle) && len(recent) < perSecond*int(window.Seconds())
	})
	s.requireWrites()
}
