// Package helm runs the recipes of docs/helm.md with the real Helm, on a real API server.
package helm

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/manual"
)

var interop = flag.Bool("interop", false, "run the recipes with the real Helm")

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	root = "../../.."

	resourcesRecipe = "## Hand over container resources"
	hpaRecipe       = "## Hand over an HPA"
	helm3Recipe     = "## Releases from Helm 3"

	clientSide = "--server-side=false"
	dropHPA    = "--post-renderer scalesync-drop --post-renderer-args HorizontalPodAutoscaler/web"
	helmWarns  = "Helm also manages this object"
	nextStep   = "Next, take"

	chartResources = `{"limits":{"memory":"256Mi"},"requests":{"cpu":"250m","memory":"64Mi"}}`
	// asInChart is the same in a document.
	asInChart = "requests: {cpu: 250m, memory: 64Mi}, limits: {memory: 256Mi}"
)

// release is the Helm release "web", in a folder laid out as the manual's commands expect.
type release struct{ *e2e.World }

func install(t *testing.T, chart, flags string) release {
	t.Helper()
	r := prepare(t, chart)
	r.helm("install web ./chart " + flags)
	return r
}

func prepare(t *testing.T, chart string) release {
	t.Helper()
	if !*interop {
		t.Skip("it needs Helm; run make interop")
	}
	t.Parallel()
	r := release{e2e.On(t, e2e.Kubernetes)}
	r.Must(os.Mkdir(filepath.Join(r.Dir, "bin"), 0o750))
	for link, target := range map[string]string{"chart": "testdata/" + chart, "configs": root + "/configs", "bin/scalesync": r.Binary} {
		path, err := filepath.Abs(target)
		r.Must(err)
		r.Must(os.Symlink(path, filepath.Join(r.Dir, link)))
	}
	r.WriteFile("values.yaml", "")
	return r
}

// shell runs a line as the manual has it, with the test's namespace for "shop".
func (r release) shell(line string) e2e.Result {
	r.T.Helper()
	cmd := exec.Command("sh", "-c", strings.ReplaceAll(line, "shop", r.Namespace))
	cmd.Dir, cmd.Env = r.Dir, r.Command().Env
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "HELM_") })
	cmd.Env = append(cmd.Env, "KUBECONFIG="+r.Cluster.Kubeconfig, "PATH="+filepath.Join(r.Dir, "bin")+":"+os.Getenv("PATH"))
	for _, name := range []string{"HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"} {
		cmd.Env = append(cmd.Env, name+"="+filepath.Join(r.Dir, "home", name))
	}
	return r.Finish(cmd)
}

func (r release) succeeds(line string) string {
	r.T.Helper()
	result := r.shell(line)
	if result.Code != 0 {
		r.T.Fatalf("%s exited %d:\n%s", line, result.Code, result.All())
	}
	return result.All()
}

func (r release) fails(line string, saying ...string) {
	r.T.Helper()
	result := r.shell(line)
	if result.Code == 0 {
		r.T.Fatalf("%s succeeded:\n%s", line, result.All())
	}
	r.Contains(result.All(), saying...)
}

func (r release) helm(args string) {
	r.T.Helper()
	r.succeeds("helm -n shop " + args)
}

func (r release) upgrade(flags string) {
	r.T.Helper()
	r.helm("upgrade web ./chart -f values.yaml " + flags)
}

// recipe returns the lines of the first shell block under a heading of the manual.
func (r release) recipe(heading string) []string {
	r.T.Helper()
	return manual.Recipe(r.T, root+"/docs/helm.md", heading)
}

// follow runs a recipe, and requires that the workload's spec is never written otherwise.
func (r release) follow(heading string) {
	r.T.Helper()
	before := r.generation()
	for _, line := range r.recipe(heading) {
		r.succeeds(line)
		if now := r.generation(); now != before {
			r.T.Fatalf("%s moved the workload's generation from %d to %d", line, before, now)
		}
	}
}

func (r release) deployment() e2e.Map { return r.Get("deployments/web") }

func (r release) generation() int {
	return int(policy.Dig[float64](r.deployment(), "metadata", "generation"))
}

func (r release) replicas() int { return int(policy.Dig[float64](r.deployment(), "spec", "replicas")) }

// resources returns those of the first container, as JSON.
func (r release) resources() string {
	containers := policy.Dig[[]any](r.deployment(), "spec", "template", "spec", "containers")
	return string(policy.As[json.RawMessage](policy.Dig[any](containers[0], "resources")))
}

// scale sets the count through the subresource, as the HPA controller does.
func (r release) scale(replicas int) {
	r.T.Helper()
	r.Edit("deployments/web/scale", fmt.Sprintf("spec: {replicas: %d}", replicas))
}

func (r release) declareResources(resources string) {
	r.Commit("resources.yaml", "{apiVersion: scalesync.io/v1, kind: ContainerResources, metadata: {name: web}, spec: {containers: [{name: app, "+resources+"}]}}")
}

func (r release) declareMaximum(most int) { r.Commit("hpa.yaml", e2e.HPA("web", 2, most)) }

// warnsOfHelm reports whether a plan has the general warning.
func (r release) warnsOfHelm() bool { return strings.Contains(r.Try("diff").All(), helmWarns) }
