//go:build linux

package faults

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

var fixture = flag.String("fixture", "", "have TestWriteFixture write a gzipped audit.db to this `file`")

// fixtureURL is a repository that cannot exist, as nothing listens on port 0.
const fixtureURL = "http://127.0.0.1:0/scaling.git"

func TestDaemonResumesFromFormat1(t *testing.T) {
	s := newScene(t, e2e.AWS)
	s.Unaudited = true // the log's writes went to other servers
	s.source()["url"] = fixtureURL
	packed, err := gzip.NewReader(bytes.NewReader(s.read("../../audit/testdata/format-1.db.gz")))
	s.Must(err)
	content, err := io.ReadAll(packed)
	s.Must(err)
	s.WriteFile("state/audit.db", string(content))
	drifts, holds, revisions := s.Records(audit.Drift), s.Records(audit.Hold), s.Records(audit.Revision)
	drift, hold, head := drifts[len(drifts)-1], holds[len(holds)-1], s.verify(0).Head
	s.UpdateGroup(e2e.Operator, "web", "maxSize: 30", "desiredCapacity: 25")

	s.Start()
	s.AwaitCPUTarget(60) // only the file's last good documents declare it
	s.awaitTarget("the hold to show", func(t syncer.TargetStatus) bool { return len(t.Resources) == 1 && t.Resources[0].Held == "capacity" })
	require.Equal(t, s.Status().Targets[0].Revision, revisions[len(revisions)-1].Revision)

	s.UpdateGroup(e2e.Operator, "web", "desiredCapacity: 3")
	s.AwaitRecord(audit.HoldEnd, func(r audit.Record) bool { return r.Of == hold.Seq })
	require.Equal(t, s.AwaitRecord(audit.DriftEnd, func(r audit.Record) bool { return r.Of == drift.Seq }).Reason, audit.Reverted)
	require.Equal(t, *s.Group("web").MaxSize, 20)
	s.verify(0, "--head", head.Hash)
}

// TestWriteFixture is for a new format. The fixture of a released one never changes.
func TestWriteFixture(t *testing.T) {
	if *fixture == "" {
		t.Skip("it runs only with -fixture")
	}
	s := &scene{World: newWorld(t, e2e.Kubernetes, e2e.AWS)}
	s.Unaudited, s.Namespace = true, "shop"
	s.Create("/api/v1/namespaces", "metadata: {name: shop}")
	s.Kube["kubernetes"] = e2e.Map{"kubeconfig": s.Cluster.Kubeconfig, "default_namespace": "shop", "namespaces": []string{"shop"}}
	// The rewrite keeps this machine's paths out of the file.
	s.source()["url"] = fixtureURL
	s.Env = append(s.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+s.Repo.Dir+".insteadOf", "GIT_CONFIG_VALUE_0="+fixtureURL)

	s.Settings["audit"] = e2e.Map{"retention": "1s"}
	s.Commit("group.yaml", e2e.AWSDocument("AutoScalingGroup", "web", "maxSize: 20"))
	s.daemon = s.Start()
	s.AwaitRecord(audit.Checkpoint, nil)
	delete(s.Settings, "audit")
	s.restart()
	liveADay(s.World)
	s.daemon.Stop()

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(s.read(s.backUp("fixture.db")))
	s.Must(errors.Join(err, packer.Close(), os.WriteFile(*fixture, packed.Bytes(), 0o644)))
	s.verify(0)
}

// liveADay causes every kind of record, and leaves a drift open and held.
func liveADay(w *e2e.World) {
	w.AwaitSync(w.Commit("web.yaml", e2e.HPA("web", 2, 10), "old.yaml", e2e.HPA("old", 1, 3), "cpu.yaml", e2e.CPUPolicy(60)))
	w.Commit("torn.yaml", "a: [")
	w.AwaitRecord(audit.Rejected, nil)
	revision := w.Commit("torn.yaml", "", "old.yaml", "", "web.yaml", e2e.HPA("web", 2, 12))
	w.AwaitSync(revision)
	w.Edit("hpa/old", "spec: {maxReplicas: 4}")
	w.AwaitRecord(audit.Change, nil)

	w.Run(0, "pause", string(w.HPAID("web")), "--for", "1h", "--reason", "load test")
	w.Edit("hpa/web", "spec: {maxReplicas: 40}")
	w.AwaitRecord(audit.Hold, nil)
	w.Run(0, "resume", string(w.HPAID("web")))
	w.AwaitBounds("web", "2..12")

	w.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Action: "DescribePolicies", AccessKey: e2e.ProgramKey, Times: 1})
	w.AwaitRecord(audit.GapEnd, func(r audit.Record) bool { return r.Reason == audit.GapTarget })
	w.UpdateGroup(e2e.Operator, "web", "maxSize: 30", "desiredCapacity: 25")
	w.AwaitRecord(audit.Drift, func(r audit.Record) bool { return r.ID == "aws/asg/web" && r.Actor != nil })
}
