package input

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// The render would take minutes, which is longer than any wait here.
func TestASignalDoesNotWaitForARender(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	var hpas []string
	for i := range 5000 {
		hpas = append(hpas, fmt.Sprintf("{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h%d}}\n", i))
	}
	w.Commit("kustomization.yaml", "namespace: "+w.Namespace+"\nresources: [hpas.yaml]\n", "hpas.yaml", strings.Join(hpas, "---\n"))
	awaitRender := func(process *os.Process) {
		w.Eventually("the render to be under way", func() bool { return w.CPUTime(process) > 700*time.Millisecond })
	}
	for _, command := range [][]string{{"validate", w.Repo.Dir}, {"diff", w.Repo.Dir}, {"sync"}, {"doctor"}, {"get"}} {
		process, wait := w.Background(command...)
		awaitRender(process)
		w.Must(process.Signal(syscall.SIGINT))
		result := wait()
		w.Contains(fmt.Sprint("exit ", result.Code, ": ", result.All()), "exit 2: ", "interrupt")
		require.Equal(t, strings.Contains(result.All(), "context canceled"), false)
		if command[0] == "validate" {
			w.Contains(result.Stderr, "stopped reading the files")
		}
	}

	daemon := w.Start()
	awaitRender(daemon.Process)
	w.Must(daemon.Process.Signal(syscall.SIGHUP))
	w.Eventually("the reload", func() bool { return strings.Count(daemon.Log.String(), "state_dir") > 1 })
	daemon.Stop()
}

func TestASignalDoesNotWaitForStandardInput(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	cmd, output := w.Command("validate", "-"), &e2e.Output{}
	cmd.Stderr = output
	input, err := cmd.StdinPipe()
	w.Must(err)
	w.Must(cmd.Start())
	// This is more than a pipe holds, so it returns once the command is reading.
	_, err = input.Write(make([]byte, 1<<20))
	w.Must(err)
	w.Must(cmd.Process.Signal(syscall.SIGINT))
	w.Eventually("the command to stop", func() bool { return strings.Contains(output.String(), "interrupt") })
	w.Contains(fmt.Sprint(cmd.Wait()), "exit status 2")
}

func TestAnInterruptedSyncStillReportsWhatFailedBefore(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Kube["write_rate"] = 0.001 // the second write waits until the signal
	var refused atomic.Bool
	w.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/horizontalpodautoscalers") {
			server.ServeHTTP(reply, r)
			return
		}
		http.Error(reply, "the quota is used up", http.StatusForbidden)
		refused.Store(true)
	})
	w.Commit("a.yaml", e2e.HPA("a", 1, 2), "b.yaml", e2e.HPA("b", 1, 2))
	process, wait := w.Background("sync")
	w.Eventually("the first write", refused.Load)
	w.Must(process.Signal(syscall.SIGINT))
	result := wait()
	w.Contains(result.Stderr, "the quota is used up", "the sync was interrupted")
	require.Equal(t, []int{result.Code, strings.Count(result.Stderr, "interrupt")}, []int{2, 1})
}

func TestASignalDoesNotWaitForAServer(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	w.Commit("web.yaml", e2e.HPA("web", 1, 2))
	var asked, hangs atomic.Bool
	w.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if !hangs.Load() || !strings.HasSuffix(r.URL.Path, "/horizontalpodautoscalers") {
			server.ServeHTTP(reply, r)
			return
		}
		asked.Store(true)
		<-r.Context().Done()
	})
	w.Run(0, "sync") // status goes on to check the log that this leaves
	hangs.Store(true)
	process, wait := w.Background("status")
	w.Eventually("a request", asked.Load)
	w.Must(process.Signal(syscall.SIGINT))
	result := wait()
	require.Equal(t, fmt.Sprint(result.Code, " ", result.All()), "2 scalesync: interrupt signal received\n")
}
