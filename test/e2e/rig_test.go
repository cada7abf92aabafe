package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/sources/aws"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

// rig is the daemon run inside the test, on the world's real servers, so that the
// test can move its clock. The program's commands reach it through its socket.
type rig struct {
	*e2e.World
	grace time.Duration
	ahead atomic.Int64
	stop  func()
}

func newRig(t *testing.T, grace time.Duration) *rig {
	t.Helper()
	r := &rig{World: newWorld(t), grace: grace, stop: func() {}}
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) now() time.Time           { return time.Now().Add(time.Duration(r.ahead.Load())) }
func (r *rig) advance(by time.Duration) { r.ahead.Add(int64(by)) }

// restart stops the daemon if it runs, and starts it on the same state.
func (r *rig) restart() {
	r.stop()
	r.Must(os.MkdirAll(r.StateDir, 0o750))
	store, err := audit.Open(filepath.Join(r.StateDir, "audit.db"), audit.Options{Now: r.now})
	r.Must(err)
	history, err := syncer.ReadHistory(store)
	r.Must(err)

	const quick = 100 * time.Millisecond
	cluster := kube.Options{Kubeconfig: r.Cluster.Kubeconfig, Namespaces: []string{r.Namespace}, DefaultNamespace: r.Namespace, Interval: 3 * time.Second}
	prod := syncer.Target{Name: "prod", Platform: kube.Platform, Provider: kube.New(cluster), Enforce: true, Grace: r.grace, Settle: quick, WriteRate: 100}
	account := prod
	account.Name, account.Platform, account.Provider = "aws", aws.Platform, aws.New(aws.Options{Endpoint: r.SimURL, Interval: quick})
	s, err := syncer.New(syncer.Options{
		Targets: []syncer.Target{prod, account}, Store: store, History: history, Now: r.now,
		Source: &source.Git{
			Repository: git.New(git.Options{URL: r.Repo.Dir, CacheDir: filepath.Join(r.StateDir, "git")}),
			Reader:     manifest.NewReader(kube.Platform, aws.Platform),
			Targets: []source.Target{
				{Name: "prod", Platform: kube.Platform, Path: ".", Locate: cluster.Locate},
				{Name: "aws", Platform: aws.Platform, Path: "."},
			},
		},
	})
	r.Must(err)

	ctx, cancel := context.WithCancel(context.Background())
	socket, err := control.Listen(ctx, r.StateDir)
	r.Must(err)
	server := control.NewServer(ctx, store, func() *syncer.Syncer { return s })
	ended := make(chan error)
	go func() {
		ended <- s.Run(ctx, syncer.Daemon{Interval: 3 * quick, Started: func() {
			go func() { _ = server.Serve(socket) }() // it ends when it is closed
		}})
	}()
	r.stop = func() {
		r.stop = func() {}
		cancel()
		r.Must(errors.Join(<-ended, server.Close(), store.Close()))
	}
}

// platform is what a timeline does to a resource that has bounds.
type platform struct {
	id      func(*e2e.World) policy.ID
	declare func(least, most int) string
	edit    func(w *e2e.World, least, most int)
	run     func(w *e2e.World, count int)
	bounds  func(*e2e.World) string
	// mark sets the pause by hand.
	mark func(w *e2e.World, until string)
}

var platforms = map[string]platform{
	"kubernetes": {
		id:      func(w *e2e.World) policy.ID { return w.HPAID("web") },
		declare: func(least, most int) string { return e2e.HPA("web", least, most) },
		edit: func(w *e2e.World, least, most int) {
			w.Edit("hpa/web", fmt.Sprintf("spec: {minReplicas: %d, maxReplicas: %d}", least, most))
		},
		run:    func(w *e2e.World, count int) { w.SetRunning("web", count) },
		bounds: func(w *e2e.World) string { return w.Bounds("web") },
		mark: func(w *e2e.World, until string) {
			w.Edit("hpa/web", fmt.Sprintf("metadata: {annotations: {%s: %q}}", policy.PauseUntilKey, until))
		},
	},
	"aws": {
		id: func(*e2e.World) policy.ID { return "aws/asg/web" },
		declare: func(least, most int) string {
			return e2e.AWSDocument("AutoScalingGroup", "web", fmt.Sprint("minSize: ", least), fmt.Sprint("maxSize: ", most))
		},
		edit: func(w *e2e.World, least, most int) {
			w.UpdateGroup(e2e.Operator, "web", fmt.Sprint("minSize: ", least), fmt.Sprint("maxSize: ", most))
		},
		run: func(w *e2e.World, count int) {
			w.UpdateGroup(e2e.Operator, "web", fmt.Sprint("desiredCapacity: ", count))
		},
		bounds: func(w *e2e.World) string {
			group := w.Group("web")
			return fmt.Sprintf("%d..%d", *group.MinSize, *group.MaxSize)
		},
		mark: func(w *e2e.World, until string) { tagGroup(w, policy.PauseUntilKey, until) },
	},
}

func tagGroup(w *e2e.World, key, value string) {
	_, err := w.Scaling(e2e.Operator).CreateOrUpdateTags(context.Background(), e2e.Input[autoscaling.CreateOrUpdateTagsInput](w,
		fmt.Sprintf("tags: [{resourceType: auto-scaling-group, resourceId: web, key: %q, value: %q, propagateAtLaunch: false}]", key, value)))
	w.Must(err)
}

// timeline is a rig whose resource is declared as 2..10, and is in sync.
type timeline struct {
	*rig
	platform
}

func onEachPlatform(t *testing.T, grace time.Duration, play func(*testing.T, timeline)) {
	t.Helper()
	t.Parallel()
	for name, p := range platforms {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, grace)
			r.UpdateGroup(e2e.Operator, "web", "maxSize: 10")
			revision := r.Commit("web.yaml", p.declare(2, 10))
			r.restart()
			r.AwaitSync(revision)
			play(t, timeline{r, p})
		})
	}
}

func (l timeline) awaitBounds(bounds string) {
	l.T.Helper()
	l.Eventually("the bounds to be "+bounds, func() bool { return l.bounds(l.World) == bounds })
}

// standing returns how a resource stands with the daemon, or zero if it is in sync.
func standing(w *e2e.World, id policy.ID) syncer.Standing {
	for _, target := range w.Status().Targets {
		if i := slices.IndexFunc(target.Resources, func(s syncer.Standing) bool { return s.ID == id }); i >= 0 {
			return target.Resources[i]
		}
	}
	return syncer.Standing{}
}

// awaitHold waits until a resource is held for the reason, and for no other.
func awaitHold(w *e2e.World, id policy.ID, reason string) (found syncer.Standing) {
	w.T.Helper()
	w.Eventually(fmt.Sprintf("%s to be held as %s", id, reason), func() bool {
		found = standing(w, id)
		return found.Held == reason && len(found.Holds()) == 1 && !found.Writes() && !found.Since.IsZero()
	})
	return found
}

// story returns the log's records of some events as "event reason".
func story(w *e2e.World, events ...audit.Event) (lines []string) {
	for _, record := range w.Records(events...) {
		lines = append(lines, strings.TrimSpace(string(record.Event)+" "+record.Reason))
	}
	return lines
}

func awaitStory(w *e2e.World, events []audit.Event, want ...string) {
	w.T.Helper()
	w.Eventually(fmt.Sprint("the log to have ", want), func() bool { return len(story(w, events...)) >= len(want) })
	if got := story(w, events...); !slices.Equal(got, want) {
		w.T.Fatalf("the log has %q, want %q", got, want)
	}
}

var (
	holdEvents  = []audit.Event{audit.Hold, audit.HoldEnd}
	driftEvents = []audit.Event{audit.Drift, audit.DriftEnd}
)
