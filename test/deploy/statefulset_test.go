package deploy

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/manual"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

const (
	statefulSet = "/apis/apps/v1/namespaces/scalesync/statefulsets/scalesync"
	pods        = "/api/v1/namespaces/scalesync/pods"
	claims      = "/api/v1/namespaces/scalesync/persistentvolumeclaims"
	thePod      = pods + "/scalesync-0"
)

// rollout is a copy of configs/kubernetes under the real controllers. The test is the
// scheduler and the kubelet, and no pod ever becomes ready.
type rollout struct{ *e2e.World }

func (r rollout) shell(command string) e2e.Result {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = r.Dir, append(testenv.Env(), "KUBECONFIG="+r.Cluster.Kubeconfig, "HOME="+r.Dir)
	return r.Finish(cmd)
}

// follow runs commands, and waits until the controller has acted on what they applied.
func (r rollout) follow(commands ...string) {
	r.T.Helper()
	for _, command := range commands {
		if result := r.shell(command); result.Code != 0 {
			r.T.Fatalf("%s exited %d:\n%s", command, result.Code, result.All())
		}
	}
	r.Eventually("the controller to see the StatefulSet and its pod", func() bool {
		set := r.Get(statefulSet)
		return policy.Dig[float64](set, "status", "observedGeneration") == policy.Dig[float64](set, "metadata", "generation") &&
			policy.Dig[float64](set, "status", "replicas") == 1
	})
}

func (r rollout) editSettings(comment string) {
	const file = "configs/kubernetes/observe/scalesync.yaml"
	r.WriteFile(file, read(r.T, filepath.Join(r.Dir, file))+"# "+comment+"\n")
}

// only returns the one item of a list.
func (r rollout) only(list string) e2e.Map {
	r.T.Helper()
	items := policy.Dig[[]any](r.Get(list), "items")
	require.Equal(r.T, len(items), 1)
	return items[0].(e2e.Map)
}

func uid(object e2e.Map) string { return policy.Dig[string](object, "metadata", "uid") }

func isStopping(pod e2e.Map) bool {
	return policy.Dig[string](pod, "metadata", "deletionTimestamp") != ""
}

// runPod puts the pod on a node, where it runs and is not ready. It returns the pod's UID.
func (r rollout) runPod() string {
	r.T.Helper()
	r.Create(thePod+"/binding", "{metadata: {name: scalesync-0}, target: {name: node}}")
	r.Edit(thePod+"/status", `status: {phase: Running, conditions: [{type: Ready, status: "False"}]}`)
	return uid(r.only(pods))
}

// requireReplaced requires that a pod is told to stop, that no other starts until it has,
// and that the next has the latest settings.
func (r rollout) requireReplaced(old string) {
	r.T.Helper()
	r.Eventually("the pod to be told to stop", func() bool { return isStopping(r.only(pods)) })
	// A change that leaves the pod's template alone makes the controller look again.
	r.follow(`kubectl -n scalesync patch statefulset scalesync -p '{"spec": {"minReadySeconds": 1}}'`)
	r.follow(`kubectl -n scalesync patch statefulset scalesync -p '{"spec": {"minReadySeconds": 0}}'`)
	require.Equal(r.T, uid(r.only(pods)), old)

	r.Delete(thePod + "?gracePeriodSeconds=0")
	r.Eventually("the next pod", func() bool {
		code, _ := r.Call(http.MethodGet, thePod, "")
		return code == http.StatusOK
	})
	settings := policy.Dig[[]any](r.Get(statefulSet), "spec", "template", "spec", "volumes")[0]
	r.Contains(policy.Show(policy.Dig[any](r.only(pods), "spec", "volumes")), policy.Dig[string](settings, "configMap", "name"), "state-scalesync-0")
}

func TestStatefulSetReplacesAPodThatNeverGetsReady(t *testing.T) {
	need(t, "kubectl", "version", "--client")
	t.Parallel()
	r := rollout{e2e.NewOn(t, e2e.OwnCluster(t, testenv.ClusterOptions{}))}
	_, err := r.Cluster.StartControllers("statefulset-controller", "garbage-collector-controller")
	testenv.Require(t, err)
	page := shipped(t, "docs/deployment-kubernetes.md")
	apply := manual.Recipe(t, page, "## Install")[0]
	r.Must(os.CopyFS(filepath.Join(r.Dir, "configs/kubernetes"), os.DirFS(shipped(t, "configs/kubernetes"))))

	// With the default policy, which the last release has, the pod stays.
	const file = "configs/kubernetes/base/statefulset.yaml"
	current := read(t, shipped(t, file))
	r.WriteFile(file, strings.Replace(current, "podManagementPolicy: Parallel", "", 1))
	r.follow(apply)
	stuck, volume := r.runPod(), uid(r.only(claims))
	r.editSettings("corrected")
	r.follow(apply)
	require.Equal(t, isStopping(r.only(pods)), false)

	r.WriteFile(file, current)
	r.Contains(r.shell(apply).Stderr, "updates to statefulset spec", "are forbidden")
	r.follow(manual.Recipe(t, page, "## Upgrade")...)
	r.requireReplaced(stuck)

	stuck = r.runPod()
	r.editSettings("corrected again")
	r.follow(apply)
	r.requireReplaced(stuck)
	require.Equal(t, uid(r.only(claims)), volume)
	require.Equal(t, isStopping(r.only(claims)), false)
}
