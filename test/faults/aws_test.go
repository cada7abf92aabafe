//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

func TestAWSPollsFail(t *testing.T) {
	t.Parallel()
	// Only one call of the poll fails, so that a careless write would go through.
	for name, c := range map[string]struct {
		fault awssim.Fault
		says  string
	}{
		"throttled":   {awssim.Fault{Kind: awssim.Throttle, Action: "DescribePolicies"}, "Throttling"},
		"500":         {awssim.Fault{Kind: awssim.ServerError, Action: "DescribePolicies"}, "InternalFailure"},
		"denied":      {awssim.Fault{Kind: awssim.AccessDenied, Action: "DescribePolicies"}, "AccessDenied"},
		"hanging":     {awssim.Fault{Kind: awssim.Hang, Action: "DescribePolicies"}, "no answer"},
		"second page": {awssim.Fault{Kind: awssim.ServerError, LaterPages: true}, "InternalFailure"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, e2e.AWS)
			if c.fault.LaterPages {
				fillFirstPage(s)
			}
			s.begin()
			c.fault.AccessKey = e2e.ProgramKey
			s.endure(outage{begin: func() { s.Sim.Inject(c.fault) }, end: s.Sim.ClearFaults, says: c.says})
			require.Equal(t, slices.DeleteFunc(s.Records(audit.Change), func(r audit.Record) bool { return r.Action != policy.Delete }), nil)
		})
	}
}

// fillFirstPage adds policies that are listed ahead of the scene's.
func fillFirstPage(s *scene) {
	for _, group := range []string{"ahead-1", "ahead-2"} {
		s.Sim.AddGroup(awssim.Group{Name: group, MinSize: 1, MaxSize: 2, DesiredCapacity: 1})
		for i := range 50 {
			s.PutPolicy(e2e.Operator, fmt.Sprint("filler-", i), strings.Replace(e2e.Simple(1), "web", group, 1))
		}
	}
}

func TestAWSWritesRefused(t *testing.T) {
	t.Parallel()
	for says, kind := range map[string]awssim.FaultKind{"Throttling": awssim.Throttle, "AccessDenied": awssim.AccessDenied} {
		t.Run(says, func(t *testing.T) {
			s := newScene(t, e2e.AWS)
			revision := s.begin()
			s.Sim.Inject(awssim.Fault{Kind: kind, Action: "PutScalingPolicy", AccessKey: e2e.ProgramKey})
			s.endureRefusal(revision, says, s.Sim.ClearFaults)
		})
	}
}

func TestAWSServerErrorOnAWriteIsUnknownThenRetried(t *testing.T) {
	s := newScene(t, e2e.AWS)
	revision := s.begin()
	s.Sim.Inject(awssim.Fault{Kind: awssim.ServerError, Action: "PutScalingPolicy", AccessKey: e2e.ProgramKey, Times: 1})
	s.Put("web", 15)
	s.awaitRepair("web")
	s.requireRecovered(revision, "web=10")
	require.Equal(t, s.outcomes(), []audit.Outcome{audit.Failed, audit.Applied})
	require.Equal(t, len(s.AWSWrites()), 2)
}

func TestAWSCredentialsFileIsRotated(t *testing.T) {
	s := newScene(t, e2e.AWS)
	issue := func(key string) string {
		return s.WriteFile("credentials", "[default]\naws_access_key_id = "+key+"\naws_secret_access_key = dummy\n")
	}
	s.Env = append(s.Env, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SHARED_CREDENTIALS_FILE="+issue("expiring"))
	s.begin()
	s.endure(outage{
		begin: func() { s.Sim.Inject(awssim.Fault{Kind: awssim.ExpiredToken, AccessKey: "expiring"}) },
		end:   func() { issue(e2e.ProgramKey) }, says: "credentials have expired",
	})
}

func TestStaleReadsCauseNoSecondWrite(t *testing.T) {
	s := newScene(t, e2e.AWS)
	s.Target()["settle"] = "10m"
	held := s.trap(e2e.BeforeReply)
	s.begin()
	revision := s.Commit("web.yaml", s.Declare("web", 12))
	held.await()
	s.Sim.Inject(awssim.Fault{Kind: awssim.StaleRead, AccessKey: e2e.ProgramKey})
	held.release()

	s.awaitTarget("the write to be settling", func(t syncer.TargetStatus) bool { return len(t.Resources) == 1 && t.Resources[0].Held == "settling" })
	s.AwaitPolls(2)
	s.Contains(s.Run(1, "status").Stdout, "outcome of the last write is unknown")
	require.Equal(t, s.outcomes(), []audit.Outcome{audit.Unknown})
	s.Sim.ClearFaults()
	s.requireRecovered(revision, "web=12")
	require.Equal(t, s.outcomes(), []audit.Outcome{audit.Applied})

	// Now that the write is confirmed, one poll goes back to the state before it.
	s.Sim.Inject(awssim.Fault{Kind: awssim.StaleRead, Action: "DescribePolicies", AccessKey: e2e.ProgramKey, Times: 1})
	s.AwaitPolls(2)
	s.requireRecovered(revision, "web=12")
	require.Equal(t, s.Records(audit.Drift), nil)
}

func TestLostReplyIsSettledFromLiveState(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, s *scene) {
		s.trap(e2e.InsteadOfReply).release()
		revision := s.begin()
		s.Put("web", 15)
		s.awaitRepair("web")
		s.requireRecovered(revision, "web=10")
		require.Equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
		s.Contains(s.Records(audit.Write)[0].Message, "judged from live state")
		require.Equal(t, len(s.Received()), 1)
	})
}

func TestMissingGroupIsNamedUntilItExists(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	revision := w.Commit("api.yaml", e2e.AWSDocument("AutoScalingGroup", "api", "maxSize: 9"))
	w.Start()
	w.Eventually("the group to be missed", func() bool { return w.Status().Targets[0].Counts[syncer.Failing] == 1 })
	w.Contains(w.Run(2, "status").Stdout, `group "api" does not exist`)
	require.Equal(t, len(w.AWSWrites()), 0)

	w.Sim.AddGroup(awssim.Group{Name: "api", MinSize: 1, MaxSize: 5, DesiredCapacity: 1})
	w.AwaitSync(revision)
	require.Equal(t, len(w.AWSWrites()), 1)
	require.Equal(t, e2e.Parameters(w.AWSWrites()[0]), []string{"AutoScalingGroupName=api", "MaxSize=9"})
}

func TestHangingTargetsStallNoOther(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	proxy, err := w.Cluster.Proxy()
	w.Must(err)
	t.Cleanup(proxy.Close)
	const region = "eu-west-1"
	w.Only(
		e2e.Map{"name": "silent-cluster", "kubernetes": e2e.Map{"kubeconfig": proxy.Kubeconfig, "default_namespace": w.Namespace, "interval": "1h"}},
		e2e.Map{"name": "silent-region", "aws": e2e.Map{"region": region, "endpoint": w.SimURL, "interval": "1s"}},
		w.Kube, w.AWS,
	)
	proxy.BlackHole()
	answer := newTrap(w)
	w.Sim.OnRequest(func(r awssim.Request) {
		if r.Region == region {
			<-answer.open
		}
	})
	harnesses := w.Harnesses()
	commit := func(value int) {
		w.Commit("web.yaml", harnesses[0].Declare("web", value)+"---\n"+harnesses[1].Declare("web", value))
	}
	await := func(value int) {
		w.Eventually(fmt.Sprint("both to be ", value), func() bool { return harnesses[0].Value("web") == value && harnesses[1].Value("web") == value })
	}
	commit(10)
	d := w.Start()
	await(10)
	commit(12)
	await(12)
	for _, s := range harnesses {
		s.Put("web", 15)
	}
	await(12)

	w.Run(2, "status")
	w.Eventually("the others to be in sync", func() bool { return w.Try("status", "--target", "prod", "--target", "aws").Code == 0 })
	require.Equal(t, slices.ContainsFunc(w.Status().Targets[:2], func(t syncer.TargetStatus) bool { return t.Reachable || t.Counts[syncer.Unknown] != 1 }), false)
	d.Stop()
}
