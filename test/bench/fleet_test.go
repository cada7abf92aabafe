// Package bench measures the built program beside its baselines, on a real API
// server and the AWS simulator. Each benchmark is one experiment: run it with
// -benchtime 1x, as make bench does.
package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func name(i int) string { return fmt.Sprintf("web-%05d", i) }

func manifest(i, most int) string { return manifestAt(i, most, 70, 80) }

// manifestAt takes the HPA's targets for processor and memory.
func manifestAt(i, most, cpu, memory int) string {
	return e2e.HPA(name(i), 2, most,
		"metrics:",
		fmt.Sprint("- type: Resource\n  resource:\n    name: cpu\n    target:\n      type: Utilization\n      averageUtilization: ", cpu),
		fmt.Sprint("- type: Resource\n  resource:\n    name: memory\n    target:\n      type: Utilization\n      averageUtilization: ", memory))
}

// commitFleet commits a file for each of some HPAs.
func commitFleet(w *e2e.World, size int, declare func(i int) string) string {
	var files []string
	for i := range size {
		files = append(files, fmt.Sprintf("hpas/%02d/%s.yaml", i/100, name(i)), declare(i))
	}
	return w.Commit(files...)
}

// newFleet returns a world with default settings, whose HPAs are live and in Git,
// with no state yet.
func newFleet(b *testing.B, cluster *testenv.Cluster, size int) (*e2e.World, string) {
	b.Helper()
	w := e2e.NewOn(b, cluster, e2e.AWS)
	w.Only(w.Kube).Unaudited = true
	delete(w.Kube["kubernetes"].(e2e.Map), "interval")
	w.Settings["source"].(e2e.Map)["interval"] = "30s"
	revision := commitFleet(w, size, func(i int) string { return manifest(i, 10) })
	w.Run(0, "sync")
	w.Must(os.RemoveAll(w.StateDir))
	return w, revision
}

func ownFleet(b *testing.B, size int) (*e2e.World, string) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	return newFleet(b, e2e.OwnCluster(b, testenv.ClusterOptions{}), size)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func timed(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// peer runs another tool against the world's cluster, and requires it to succeed.
func peer(w *e2e.World, program string, args ...string) {
	w.T.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = w.Dir, append(testenv.Env(), "KUBECONFIG="+w.Cluster.Kubeconfig, "HOME="+w.Dir, "CHECKPOINT_DISABLE=1")
	if result := w.Finish(cmd); result.Code != 0 {
		w.T.Fatalf("%s %s exited %d:\n%.2000s", program, args[0], result.Code, result.Stderr+result.Stdout)
	}
}

// sighting is an HPA's maximum, as a watch gave it.
type sighting struct {
	name string
	most int
	at   time.Time
}

// watchBounds reports every later change of an HPA in the world's namespace.
func watchBounds(w *e2e.World) <-chan sighting {
	w.T.Helper()
	path := "/apis/autoscaling/v2/namespaces/" + w.Namespace + "/horizontalpodautoscalers"
	version := policy.Dig[string](w.Get(path+"?limit=1"), "metadata", "resourceVersion")
	client, err := rest.HTTPClientFor(w.Cluster.Config)
	w.Must(err)
	ctx, stop := context.WithCancel(context.Background())
	w.T.Cleanup(stop)
	url := strings.TrimSuffix(w.Cluster.Config.Host, "/") + path + "?watch=1&resourceVersion=" + version
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	w.Must(err)
	response, err := client.Do(request) //nolint:bodyclose // the goroutine closes it
	w.Must(err)
	sightings := make(chan sighting, 100_000)
	go func() {
		defer close(sightings)
		defer func() { _ = response.Body.Close() }()
		for decoder := json.NewDecoder(response.Body); ; {
			var event struct {
				Object struct {
					Metadata struct{ Name string }
					Spec     struct{ MaxReplicas int }
				}
			}
			if decoder.Decode(&event) != nil {
				return
			}
			sightings <- sighting{event.Object.Metadata.Name, event.Object.Spec.MaxReplicas, time.Now()}
		}
	}()
	return sightings
}

// await returns when the first sighting that matches was made.
func await(w *e2e.World, sightings <-chan sighting, matches func(sighting) bool) time.Time {
	w.T.Helper()
	for limit := time.After(2 * time.Minute); ; {
		select {
		case seen, open := <-sightings:
			if !open {
				w.T.Fatal("the watch ended")
			} else if matches(seen) {
				return seen.at
			}
		case <-limit:
			w.T.Fatal("the change did not come")
		}
	}
}

// repairTime edits an HPA, and returns the time from the start of that until a
// watch shows its maximum at 10 again.
func repairTime(w *e2e.World, sightings <-chan sighting, hpa string) time.Duration {
	started := time.Now()
	w.Edit("hpa/"+hpa, "spec: {maxReplicas: 15}")
	return await(w, sightings, func(s sighting) bool { return s.name == hpa && s.most == 10 }).Sub(started)
}
