package gcp

import (
	"errors"
	"testing"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/logging/v2"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

const requestID = "6f1c2a9e-0b7d-4c35-9a41-2d8e5f70b3c6"

// autoscaler has every kind of setting, and scales the group of its own name.
func autoscaler(scope, name string) *compute.Autoscaler {
	return &compute.Autoscaler{
		Name:        name,
		Description: "storefront",
		Target:      "https://compute.googleapis.com/compute/v1/projects/" + project + "/" + scope + "/instanceGroupManagers/" + name,
		AutoscalingPolicy: &compute.AutoscalingPolicy{
			MinNumReplicas: 1, MaxNumReplicas: 10, CoolDownPeriodSec: 90, StabilizationPeriodSec: 300, Mode: "ONLY_SCALE_OUT",
			CpuUtilization:           &compute.AutoscalingPolicyCpuUtilization{UtilizationTarget: 0.5, PredictiveMethod: "OPTIMIZE_AVAILABILITY"},
			LoadBalancingUtilization: &compute.AutoscalingPolicyLoadBalancingUtilization{UtilizationTarget: 0.7},
			CustomMetricUtilizations: []*compute.AutoscalingPolicyCustomMetricUtilization{
				{Metric: "custom.googleapis.com/busy", UtilizationTarget: 3, UtilizationTargetType: "GAUGE"},
				{Metric: "custom.googleapis.com/queue", SingleInstanceAssignment: 20, Filter: `resource.type = "global"`},
			},
			ScaleInControl: &compute.AutoscalingPolicyScaleInControl{TimeWindowSec: 600, MaxScaledInReplicas: &compute.FixedOrPercent{Fixed: 2}},
			ScalingSchedules: map[string]compute.AutoscalingPolicyScalingSchedule{
				"peak": {Schedule: "0 8 * * MON-FRI", DurationSec: 3600, MinRequiredReplicas: 4, TimeZone: "Europe/Paris"},
				"sale": {Schedule: "0 0 1 1 * 2099", DurationSec: 300, MinRequiredReplicas: 40, Description: "new year"},
			},
		},
	}
}

func TestZonalLifecycle(t *testing.T) {
	f := start(t)
	api, sent := f.compute.Autoscalers, autoscaler("zones/"+zone, "web")
	op := must(api.Insert(project, zone, sent).RequestId(requestID).Do())(t)
	equal(t, "status", must(f.compute.ZoneOperations.Wait(project, zone, op.Name).Do())(t).Status, "DONE")
	found := must(f.compute.ZoneOperations.List(project, zone).Filter(`clientOperationId = "` + requestID + `"`).Do())(t)
	equal(t, "operation by request", found.Items[0].Id, op.Id)

	got := must(api.Get(project, zone, "web").Do())(t)
	sent.AutoscalingPolicy.ScaleInControl.MaxScaledInReplicas.Calculated = 2
	equal(t, "policy", got.AutoscalingPolicy, sent.AutoscalingPolicy)
	equal(t, "id", got.Id, op.TargetId)

	must(api.Patch(project, zone, &compute.Autoscaler{Name: "web", AutoscalingPolicy: &compute.AutoscalingPolicy{
		MaxNumReplicas:   3,
		ScalingSchedules: map[string]compute.AutoscalingPolicyScalingSchedule{},
		ForceSendFields:  []string{"MinNumReplicas", "ScalingSchedules"},
		NullFields:       []string{"ScaleInControl", "ScalingSchedules.sale"},
	}}).Autoscaler("web").Do())(t)
	want := sent.AutoscalingPolicy
	want.MinNumReplicas, want.MaxNumReplicas, want.ScaleInControl = 0, 3, nil
	delete(want.ScalingSchedules, "sale")
	equal(t, "patched policy", must(api.List(project, zone).Do())(t).Items[0].AutoscalingPolicy, want)
	group := must(f.compute.InstanceGroupManagers.Get(project, zone, "web").Do())(t)
	equal(t, "group", []any{group.TargetSize, group.Status.Autoscaler}, []any{int64(3), got.SelfLink})

	must(api.Update(project, zone, got).Autoscaler("web").Do())(t)
	equal(t, "restored policy", must(api.Get(project, zone, "web").Do())(t).AutoscalingPolicy, got.AutoscalingPolicy)
	must(api.Delete(project, zone, "web").Do())(t)
	equal(t, "autoscalers left", len(must(api.List(project, zone).Do())(t).Items), 0)
	equal(t, "groups", len(must(f.compute.InstanceGroupManagers.List(project, zone).Do())(t).Items), 1)
}

func TestRegionalLifecycle(t *testing.T) {
	f := start(t)
	f.sim.SetUnverified(gcpsim.Unverified{EchoesDefaults: true, EchoesOnlyUp: true})
	api, sent := f.compute.RegionAutoscalers, autoscaler("regions/"+region, "web")
	op := must(api.Insert(project, region, sent).Do())(t)
	equal(t, "status", must(f.compute.RegionOperations.Wait(project, region, op.Name).Do())(t).Status, "DONE")
	equal(t, "mode", must(api.Get(project, region, "web").Do())(t).AutoscalingPolicy.Mode, "ONLY_UP")

	f.sim.FailNextOperation("QUOTA_EXCEEDED", "no room")
	op = must(api.Update(project, region, sent).Autoscaler("web").Do())(t)
	equal(t, "failure", must(f.compute.RegionOperations.Get(project, region, op.Name).Do())(t).Error.Errors[0].Code, "QUOTA_EXCEEDED")
	must(api.Patch(project, region, &compute.Autoscaler{Name: "web", Description: "paused"}).Autoscaler("web").Do())(t)
	equal(t, "description", must(api.List(project, region).Do())(t).Items[0].Description, "paused")
	must(api.Delete(project, region, "web").Do())(t)

	equal(t, "operations", len(must(f.compute.RegionOperations.List(project, region).Do())(t).Items), 4)
	equal(t, "size", must(f.compute.RegionInstanceGroupManagers.Get(project, region, "web").Do())(t).TargetSize, 5)
	equal(t, "groups", len(must(f.compute.RegionInstanceGroupManagers.List(project, region).Do())(t).Items), 1)
}

func TestAggregatedLists(t *testing.T) {
	f := start(t)
	for _, name := range []string{"api", "jobs", "web"} {
		must(f.compute.Autoscalers.Insert(project, zone, autoscaler("zones/"+zone, name)).Do())(t)
	}
	groups := must(f.compute.InstanceGroupManagers.AggregatedList(project).Do())(t)
	equal(t, "size", groups.Items["regions/"+region].InstanceGroupManagers[0].TargetSize, 5)

	f.sim.SetPageSize(2)
	f.sim.SetUnreachable("regions/" + region)
	var names []string
	err := f.compute.Autoscalers.AggregatedList(project).Pages(t.Context(), func(page *compute.AutoscalerAggregatedList) error {
		equal(t, "unreachables", page.Unreachables, []string{"regions/" + region})
		equal(t, "empty scope", page.Items["zones/us-central1-b"].Warning.Code, "NO_RESULTS_ON_PAGE")
		for _, a := range page.Items["zones/"+zone].Autoscalers {
			names = append(names, a.Name)
		}
		return nil
	})
	equal(t, "names", must(names, err)(t), []string{"api", "jobs", "web"})
}

func TestAuditLog(t *testing.T) {
	f := start(t)
	f.sim.FailNextOperation("INTERNAL_ERROR", "try again")
	op := must(f.compute.Autoscalers.Insert(project, zone, autoscaler("zones/"+zone, "web")).Do())(t)
	f.sim.SetEmptyLogPages(true)
	var got []logging.LogEntryOperation
	err := f.logging.Entries.List(&logging.ListLogEntriesRequest{
		ResourceNames: []string{"projects/" + project},
		Filter:        `resource.type="gce_autoscaler" AND timestamp>="2020-01-01T00:00:00Z"`,
		PageSize:      1,
	}).Pages(t.Context(), func(page *logging.ListLogEntriesResponse) error {
		for _, entry := range page.Entries {
			got = append(got, logging.LogEntryOperation{Id: entry.Operation.Id, First: entry.Operation.First, Last: entry.Operation.Last})
		}
		return nil
	})
	equal(t, "entries", must(got, err)(t), []logging.LogEntryOperation{{Id: op.Name, First: true}, {Id: op.Name, Last: true}})
}

func TestPermissionsAndErrors(t *testing.T) {
	f := start(t)
	f.sim.Deny(token, "compute.autoscalers.delete")
	asked := &cloudresourcemanager.TestIamPermissionsRequest{Permissions: []string{"compute.autoscalers.get", "compute.autoscalers.delete"}}
	equal(t, "granted", must(f.projects.TestIamPermissions(project, asked).Do())(t).Permissions, asked.Permissions[:1])

	refused := func(err error, code int, reason string) {
		t.Helper()
		if e, ok := errors.AsType[*googleapi.Error](err); !ok || e.Code != code || len(e.Errors) != 1 || e.Errors[0].Reason != reason {
			t.Errorf("got %v, want %d %s", err, code, reason)
		}
	}
	_, err := f.compute.Autoscalers.Delete(project, zone, "web").Do()
	refused(err, 403, "forbidden")
	_, err = f.compute.Autoscalers.Get(project, zone, "web").Do()
	refused(err, 404, "notFound")
	_, err = f.compute.Autoscalers.Patch(project, zone, &compute.Autoscaler{Name: "web"}).Do()
	refused(err, 400, "required")
	f.sim.Inject(gcpsim.Fault{Kind: gcpsim.Throttle})
	_, err = f.compute.Autoscalers.List(project, zone).Do()
	refused(err, 403, "rateLimitExceeded")
}
