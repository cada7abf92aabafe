package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// largeDeployment has 100 variables in its container "app".
func largeDeployment(name string) string {
	var variables []string
	for i := range 100 {
		variables = append(variables, fmt.Sprintf("{name: SETTING_%03d, value: %s}", i, strings.Repeat("x", 60)))
	}
	return e2e.Deployment(name, 3, "{requests: {cpu: 200m}}, env: ["+strings.Join(variables, ", ")+"]")
}

func BenchmarkBesideDeployments(b *testing.B) {
	const size = 5000
	b.ReportMetric(0, "ns/op")
	w := e2e.NewOn(b, e2e.OwnCluster(b, testenv.ClusterOptions{}))
	useDefaultIntervals(w.Kube)
	w.Settings["source"].(e2e.Map)["interval"] = "30s"
	revision := w.Commit("web.yaml", fmt.Sprintf(
		"apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: %s}\nspec:\n  containers: [{name: app, requests: {cpu: 200m}}]\n", name(0)))
	w.Create("deployments", largeDeployment(name(0)))
	b.ReportMetric(measure(w, "diff").megabytes, "diff-alone-MB")
	for i := 1; i < size; i++ {
		w.Create("deployments", largeDeployment(name(i)))
	}
	beside := measure(w, "diff")
	b.ReportMetric(beside.megabytes, "diff-MB")
	b.ReportMetric(milliseconds(beside.wall), "diff-ms")
	daemon, _ := startTimed(w, revision)
	b.ReportMetric(peakMegabytes(w, daemon), "daemon-MB")
}
