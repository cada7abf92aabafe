package e2e

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/conformance"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// withoutTags returns the address of a proxy that says a scalable target has no tags,
// since moto lacks that call.
func withoutTags(t *testing.T, moto string) string {
	t.Helper()
	address, err := url.Parse(moto)
	require.Equal(t, err, nil)
	proxy := httputil.NewSingleHostReverseProxy(address)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".ListTagsForResource") {
			_, _ = w.Write([]byte("{}")) // the client reports a failure
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func addECSService(w *e2e.World) {
	client := w.ECS()
	e2e.Call(w, client.CreateCluster, "clusterName: prod")
	e2e.Call(w, client.RegisterTaskDefinition, "{family: web, containerDefinitions: [{name: app, image: web, memory: 64}]}")
	e2e.Call(w, client.CreateService, "{cluster: prod, serviceName: web, taskDefinition: web, desiredCount: 3}")
}

// We wrote the simulator, so moto gives a second opinion. It invents a cooldown
// for simple policies, so those get a case of their own.
func TestConformanceOnMoto(t *testing.T) {
	t.Parallel()
	url, stop, err := testenv.StartMoto()
	testenv.Require(t, err)
	t.Cleanup(stop)
	url = withoutTags(t, url)
	inMoto := func(t *testing.T) *e2e.World {
		t.Helper()
		w := e2e.On(t, e2e.AWS)
		w.SimURL, w.Unaudited = url, true
		w.AWS["aws"].(e2e.Map)["endpoint"] = url
		response, err := http.Post(url+"/moto-api/reset", "", nil)
		w.Must(err)
		w.Must(response.Body.Close())
		scaling := w.Scaling(e2e.Operator)
		_, err = scaling.CreateLaunchConfiguration(t.Context(), e2e.Input[autoscaling.CreateLaunchConfigurationInput](w,
			"{launchConfigurationName: web, imageId: ami-12c6146b, instanceType: t3.micro}"))
		w.Must(err)
		_, err = scaling.CreateAutoScalingGroup(t.Context(), e2e.Input[autoscaling.CreateAutoScalingGroupInput](w,
			"{autoScalingGroupName: web, launchConfigurationName: web, minSize: 0, maxSize: 20, availabilityZones: [us-east-1a]}"))
		w.Must(err)
		return w
	}
	policies := slices.DeleteFunc(slices.Clone(e2e.AWS.Subjects), func(s e2e.Subject) bool { return s.Kind != "policy" })
	for _, s := range policies[1:] {
		t.Run(s.Name, func(t *testing.T) {
			w := inMoto(t)
			conformance.Sync(w, s, func() int { return len(w.Records(audit.Write)) })
		})
	}
	// moto does not speak CloudWatch's protocol, refuses predictive policies, and makes no group for a node group.
	for _, s := range e2e.AWS.Subjects {
		if !strings.HasPrefix(s.Kind, "app-") || strings.Contains(s.Name, "predictive") {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			w := inMoto(t)
			addECSService(w)
			s.Prepare = nil
			if s.Kind != "app-target" {
				w.Register(web, "minCapacity: 2", "maxCapacity: 20")
			}
			read := s.Read
			s.Read = func(w *e2e.World) any { // moto gives a policy a new ARN at each put
				live := policy.As[e2e.Map](read(w))
				maps.DeleteFunc(live, func(name string, _ any) bool { return name == "PolicyARN" || name == "CreationTime" })
				return live
			}
			conformance.Sync(w, s, func() int { return len(w.Records(audit.Write)) })
		})
	}
	t.Run("a revert that would cut tasks is held", func(t *testing.T) {
		w := inMoto(t)
		addECSService(w)
		w.Register(web, "minCapacity: 1", "maxCapacity: 50")
		w.Commit("subject.yaml", web.Target(1, 2))
		w.Contains(w.Plan(1, "sync").Changes[0].Message, "3 tasks are running")
	})
	t.Run("an invented cooldown is reported once", func(t *testing.T) {
		w := inMoto(t)
		revision := w.Commit("subject.yaml", policies[0].Declare(1, false))
		w.Start()
		w.Contains(w.AwaitRecord(audit.Hold, nil).Message, "the server kept 300")
		w.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapTrail })
		require.Equal(t, w.Plan(1, "sync").Revision, revision)
		require.Equal(t, len(w.Records(audit.Write)), 1)
	})
}
