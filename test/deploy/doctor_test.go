package deploy

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

type check struct{ Subject, Check, Result, Problem, Mend string }

// doctor requires an exit code, and returns the checks with a result.
func doctor(w *e2e.World, code int, result string) []check {
	w.T.Helper()
	checks := e2e.Decode[struct{ Checks []check }](w, w.Run(code, "doctor", "-o", "json")).Checks
	for _, c := range checks {
		if c.Result != "ok" && (c.Problem == "" || c.Mend == "") {
			w.T.Errorf("a check lacks its problem or its mend: %+v", c)
		}
	}
	return slices.DeleteFunc(checks, func(c check) bool { return c.Result != result })
}

func names(checks []check) (names []string) {
	for _, c := range checks {
		names = append(names, c.Check)
	}
	return set(names)
}

// declareAWS commits one resource of each AWS kind, none of them as it is live.
func declareAWS(w *e2e.World) {
	w.Commit("cpu.yaml", e2e.CPUPolicy(60), "group.yaml", e2e.AWSDocument("AutoScalingGroup", "web", "maxSize: 30"),
		"morning.yaml", e2e.AWSDocument("ScheduledAction", "morning", "autoScalingGroupName: web", `recurrence: "0 7 * * *"`, "minSize: 10"))
}

func TestDoctorChangesNothing(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	w.Kube["prune"], w.AWS["prune"] = true, true
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	declareAWS(w)
	w.Contains(w.Run(0, "doctor").Stdout, "ok      aws: autoscaling:DeletePolicy", "ok      prod: delete horizontalpodautoscalers in "+w.Namespace)

	require.Equal(t, len(w.KubeWrites()), 0)
	require.Equal(t, slices.ContainsFunc(w.Sim.Requests(), func(r awssim.Request) bool { return r.Applied }), false)
	_, err := os.Stat(w.StateDir)
	require.Equal(t, os.IsNotExist(err), true)
}

func TestDoctorNamesMissingPermissions(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	declareAWS(w)
	kubeconfig, err := w.Cluster.KubeconfigFor("unprivileged")
	w.Must(err)
	w.Kube["kubernetes"].(e2e.Map)["kubeconfig"] = kubeconfig
	for _, action := range []string{"DescribeScheduledActions", "PutScalingPolicy", "UpdateAutoScalingGroup", "DeletePolicy", "LookupEvents"} {
		w.Sim.Inject(awssim.Fault{Action: action, Kind: awssim.AccessDenied})
	}
	hpas := " horizontalpodautoscalers in " + w.Namespace
	reads := []string{"autoscaling:DescribeScheduledActions", "list" + hpas, "watch" + hpas}
	writes := []string{"autoscaling:PutScalingPolicy", "autoscaling:UpdateAutoScalingGroup", "create" + hpas, "get" + hpas, "patch" + hpas}

	require.Equal(t, names(doctor(w, 1, "failed")), set(reads, writes))
	require.Equal(t, names(doctor(w, 1, "warning")), []string{
		"cloudtrail:LookupEvents", "create events in " + w.Namespace, "get */scale in " + w.Namespace, "get namespaces in kube-system",
	})
	w.Contains(w.Run(1, "doctor").Stdout, "allow autoscaling:PutScalingPolicy in the principal's IAM policy",
		`grant the verb patch on horizontalpodautoscalers (API group "autoscaling")`)

	w.Kube["prune"], w.AWS["prune"] = true, true
	require.Equal(t, names(doctor(w, 1, "failed")), set(reads, writes, []string{"autoscaling:DeletePolicy", "delete" + hpas}))
	w.Kube["mode"], w.AWS["mode"] = "observe", "observe"
	require.Equal(t, names(doctor(w, 1, "failed")), reads)
}

func TestDoctorNamesWrongSettings(t *testing.T) {
	const role = "arn:aws:iam::111122223333:role/scalesync"
	for name, c := range map[string]struct {
		spoil          func(*e2e.World)
		code           int
		problem, names string
	}{
		"ref":        {func(w *e2e.World) { w.Settings["source"].(e2e.Map)["ref"] = "nowhere" }, 2, "nowhere", "source.ref"},
		"kubeconfig": {func(w *e2e.World) { w.Kube["kubernetes"] = e2e.Map{"kubeconfig": "absent"} }, 2, "absent", "kubernetes.kubeconfig"},
		"account":    {func(w *e2e.World) { w.AWS["aws"].(e2e.Map)["account_id"] = "444455556666" }, 2, "444455556666", "aws.account_id"},
		"role": {func(w *e2e.World) {
			w.Sim.RequireExternalID(role, "scaling")
			w.AWS["aws"].(e2e.Map)["role_arn"] = role
		}, 2, "AssumeRole", "aws.external_id"},
		"webhook": {func(w *e2e.World) { w.Settings["notify"] = []e2e.Map{{"url_env": "UNSET"}} }, 1, "UNSET", "environment"},
		"files":   {func(w *e2e.World) { w.Only(w.Kube).Commit("web.yaml", e2e.HPA("web", 20, 10)) }, 1, "web.yaml:", "diff"},
		"state":   {func(w *e2e.World) { w.Settings["state_dir"] = filepath.Join(w.WriteFile("file", ""), "state") }, 1, "file", "state_dir"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, e2e.Kubernetes, e2e.AWS)
			w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60))
			c.spoil(w)
			found := doctor(w, c.code, map[int]string{1: "failed", 2: "blocked"}[c.code])
			require.Equal(t, len(found), 1)
			w.Contains(found[0].Problem, c.problem)
			w.Contains(found[0].Mend, c.names)
		})
	}
}
