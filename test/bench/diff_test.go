package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func BenchmarkDiff(b *testing.B) {
	const size = 1000
	w, _ := ownFleet(b, size)
	w.Run(0, "sync") // so that there is history to read
	var documents []string
	for i := range size {
		documents = append(documents, manifest(i, 10))
	}
	for layout, path := range map[string]string{
		"files": filepath.Join(w.Repo.Dir, "hpas"), "one-file": w.WriteFile("hpas.yaml", strings.Join(documents, "---\n")),
	} {
		var ours, kubectl []time.Duration
		for range 5 {
			kubectl = append(kubectl, timed(func() { peer(w, "kubectl", "diff", "--server-side", "-n", w.Namespace, "-R", "-f", path) }))
			for range 3 {
				ours = append(ours, timed(func() { w.Run(0, "diff", path) }))
			}
		}
		b.ReportMetric(milliseconds(median(ours)), layout+"-scalesync-ms")
		b.ReportMetric(milliseconds(median(kubectl)), layout+"-kubectl-ms")
		b.ReportMetric(float64(median(kubectl))/float64(median(ours)), layout+"-times-as-fast")
	}
	if plan := terraformPlan(b, w, size); plan > 0 {
		b.ReportMetric(milliseconds(plan), "terraform-ms")
	}
}

const terraformFleet = `
provider "kubernetes" { config_path = %q }
resource "kubernetes_horizontal_pod_autoscaler_v2" "web" {
  count = %d
  metadata {
    name      = format("web-%%05d", count.index)
    namespace = %q
  }
  spec {
    min_replicas = 2
    max_replicas = 10
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = format("web-%%05d", count.index)
    }
    dynamic "metric" {
      for_each = { cpu = 70, memory = 80 }
      content {
        type = "Resource"
        resource {
          name = metric.key
          target {
            type                = "Utilization"
            average_utilization = metric.value
          }
        }
      }
    }
  }
}
`

// terraformPlan returns zero unless Terraform is installed as conda-forge lays it
// out, with its Kubernetes provider under plugins/.
func terraformPlan(b *testing.B, w *e2e.World, size int) time.Duration {
	b.Helper()
	program, err := exec.LookPath("terraform")
	plugins := filepath.Join(filepath.Dir(program), "..", "plugins")
	if found, _ := filepath.Glob(filepath.Join(plugins, "*", "hashicorp", "kubernetes")); err != nil || len(found) == 0 {
		b.Log("Terraform with its Kubernetes provider is not installed, so it is not measured")
		return 0
	}
	namespace, err := w.Cluster.Namespace()
	w.Must(err)
	w.WriteFile("main.tf", fmt.Sprintf(terraformFleet, w.Cluster.Kubeconfig, size, namespace))
	peer(w, program, "init", "-plugin-dir="+plugins)
	peer(w, program, "apply", "-auto-approve")
	return timed(func() { peer(w, program, "plan", "-detailed-exitcode") })
}
