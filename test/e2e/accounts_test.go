package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func actions(w *e2e.World) (names []string) {
	for _, request := range w.Sim.Requests() {
		if request.AccessKey != e2e.Operator {
			names = append(names, request.Action)
		}
	}
	return names
}

func TestWrongAccountIsRefusedBeforeAnythingIsRead(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	w.AWS["aws"].(e2e.Map)["account_id"] = "000011112222"
	w.Commit("cpu.yaml", e2e.CPUPolicy(60), "web.yaml", e2e.HPA("web", 2, 10))
	w.Contains(w.Run(2, "sync").Stderr, "the credentials are for account 111122223333, but account_id is 000011112222")
	require.Equal(t, actions(w), []string{"GetCallerIdentity"})
	require.Equal(t, w.Bounds("web"), "2..10") // the other target is still done
}

func TestTargetsSpanAccountsThroughProfilesAndRoles(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	const role = "arn:aws:iam::444455556666:role/scalesync"
	w.Sim.RequireExternalID(role, "shared-secret")
	// Credentials this short are always within the margin in which they are renewed.
	w.Sim.SetSessionDuration(2 * time.Minute)
	w.Sim.AddGroup(awssim.Group{Account: "444455556666", Region: "eu-west-1", Name: "web", MaxSize: 5})
	w.Env = []string{"AWS_SHARED_CREDENTIALS_FILE=" + w.WriteFile("credentials", "[ops]\naws_access_key_id=ops\naws_secret_access_key=dummy\n")}
	w.AWS["aws"].(e2e.Map)["profile"] = "ops"
	far := e2e.Map{"region": "eu-west-1", "endpoint": w.SimURL, "role_arn": role, "account_id": "444455556666"}
	w.Only(w.AWS, e2e.Map{"name": "far", "aws": far})
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	w.Contains(w.Run(2, "diff").Stderr, "far: AssumeRole: AccessDenied")

	far["external_id"] = "shared-secret"
	before := len(actions(w))
	w.Contains(w.Run(0, "sync").Stdout, "aws: account 111122223333, us-east-1", "far: account 444455556666, eu-west-1")
	var writers []string
	for _, request := range w.Sim.Requests() {
		if request.Write {
			writers = append(writers, fmt.Sprint(request.Account, " ", request.Region, " ", request.AccessKey == "ops"))
		}
	}
	slices.Sort(writers)
	require.Equal(t, writers, []string{"111122223333 us-east-1 true", "444455556666 eu-west-1 false"})
	if renewals := slices.DeleteFunc(actions(w)[before:], func(action string) bool { return action != "AssumeRole" }); len(renewals) < 2 {
		t.Fatalf("the role was assumed %d times; it must be renewed before it expires", len(renewals))
	}
}

func TestPollCostsOneCallAPageAndNoneAGroup(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	for i := range 120 {
		w.Sim.AddGroup(awssim.Group{Name: fmt.Sprint("group-", i), MaxSize: 5})
	}
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(60))
	w.Commit("cpu.yaml", e2e.CPUPolicy(60))
	w.Run(0, "diff")
	require.Equal(t, actions(w), []string{"GetCallerIdentity", "DescribeAutoScalingGroups", "DescribeAutoScalingGroups", "DescribePolicies"})
}
