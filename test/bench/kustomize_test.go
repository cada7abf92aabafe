package bench

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func workload(i, replicas int) string { return e2e.Deployment(name(i), replicas, "{}") }

// kustomized returns 2,000 resources, of which every fourth is an HPA, and the folders to build.
// With several bases, each has an overlay that patches one of its HPAs.
func kustomized(bases int, settings string) (files, folders []string) {
	const apps = 500
	for base := range bases {
		dir, list := fmt.Sprintf("apps/%d/base/", base), "resources:\n"
		for i := base; i < apps; i += bases {
			for _, file := range [][2]string{
				{"hpa", manifest(i, 10)},
				{"deployment", workload(i, 2)},
				{"service", fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: %s}\nspec: {ports: [{port: 80}]}\n", name(i))},
				{"settings", fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {level: info}\n", name(i))},
			} {
				files = append(files, fmt.Sprintf("%s%s-%d.yaml", dir, file[0], i), file[1])
				list += fmt.Sprintf("- %s-%d.yaml\n", file[0], i)
			}
		}
		if bases == 1 {
			return append(files, dir+"kustomization.yaml", settings+list), []string{dir}
		}
		overlay := fmt.Sprintf("apps/%d/prod/", base)
		patch := fmt.Sprintf("patches:\n- target: {kind: HorizontalPodAutoscaler, name: %s}\n  patch: '[{\"op\": \"replace\", \"path\": \"/spec/minReplicas\", \"value\": 3}]'\n", name(base))
		files = append(files, dir+"kustomization.yaml", list, overlay+"kustomization.yaml", settings+"resources: [../base]\n"+patch)
		folders = append(folders, overlay)
	}
	return files, folders
}

func ownCPUTime(w *e2e.World) time.Duration {
	var usage syscall.Rusage
	w.Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkKustomize(b *testing.B) {
	for _, layout := range []struct {
		name     string
		bases    int
		settings string
	}{{"one", 1, ""}, {"prefixed", 1, "namePrefix: prod-\n"}, {"overlays", 100, "namePrefix: prod-\n"}} {
		b.Run(layout.name, func(b *testing.B) {
			w, _ := ownFleet(b, 1)
			files, folders := kustomized(layout.bases, "namespace: "+w.Namespace+"\nlabels: [{pairs: {team: shop}}]\n"+layout.settings)
			w.Commit(append(files, "hpas/00/"+name(0)+".yaml", "{}")...)
			b.Run("build", func(b *testing.B) {
				before := ownCPUTime(w)
				for _, folder := range folders {
					_, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), filepath.Join(w.Repo.Dir, folder))
					w.Must(err)
				}
				b.ReportMetric((ownCPUTime(w) - before).Seconds(), "kustomize-cpu-s")
			})
			b.Run("validate", func(b *testing.B) {
				b.ReportMetric(measure(w, "validate", w.Repo.Dir).cpu.Seconds(), "cpu-s")
			})
			b.Run("daemon", func(b *testing.B) { commitsUnderKustomize(b, w) })
		})
	}
}

// commitsUnderKustomize reports the processor time for a commit of a Deployment and for one of an
// HPA, and how long a new daemon takes to stop during its first read.
func commitsUnderKustomize(b *testing.B, w *e2e.World) {
	b.Helper()
	daemon := w.Start()
	w.Run(0, "sync") // it takes longer than AwaitSync waits
	for _, commit := range [][3]string{{"deployment", "deployment-0.yaml", workload(0, 3)}, {"hpa", "hpa-0.yaml", manifest(0, 12)}} {
		w.Commit("apps/0/base/"+commit[1], commit[2])
		before := w.CPUTime(daemon.Process)
		w.Run(0, "sync")
		b.ReportMetric((w.CPUTime(daemon.Process) - before).Seconds(), commit[0]+"-commit-cpu-s")
	}
	daemon.Stop()
	daemon = w.Start()
	w.Eventually("the render to be under way", func() bool { return w.CPUTime(daemon.Process) > time.Second })
	b.ReportMetric(milliseconds(timed(daemon.Stop)), "stop-ms")
}
