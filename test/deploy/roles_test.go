package deploy

import (
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// cloud is one whose roles are in configs/roles.
type cloud struct {
	platform  *e2e.Platform
	extension string
	// declare returns the target, and commits resources of every sort. None is as it is live,
	// and one is missing. ids are those that exist.
	declare func(w *e2e.World) (target e2e.Map, ids []string)
	// needed holds, for each request so far, the permissions that the simulator asked of scalesync.
	needed func(w *e2e.World) [][]string
	deny   func(w *e2e.World, permission string)
	// rare are needed only after a fault, and have tests of their own.
	rare []string
	// optional are those that doctor only warns of.
	optional []string
}

var clouds = []cloud{{
	platform: e2e.GCP, extension: ".yaml",
	declare: func(w *e2e.World) (e2e.Map, []string) {
		w.Google.Put(e2e.Zone, "web", e2e.Replicas(1, 10))
		w.Google.Put(e2e.Region, "api", e2e.Replicas(1, 10))
		w.Google.NeedGroup(e2e.Zone, "new")
		bounds := e2e.Replicas(2, 10)
		w.Commit("web.yaml", e2e.Autoscaler(e2e.Zone, "web", bounds)+"---\n"+e2e.Autoscaler(e2e.Region, "api", bounds), "new.yaml", e2e.Autoscaler(e2e.Zone, "new", bounds))
		return w.Google.Settings, []string{"gcp/autoscaler/us-central1-a/web", "gcp/autoscaler/us-central1/api"}
	},
	needed: func(w *e2e.World) (needed [][]string) {
		for _, request := range w.Google.Requests() {
			if request.Token == e2e.ProgramKey {
				needed = append(needed, request.Permissions)
			}
		}
		return needed
	},
	deny: func(w *e2e.World, permission string) {
		w.Google.AllowAll()
		w.Google.Deny(e2e.ProgramKey, permission)
	},
	rare:     []string{"compute.regionOperations.list", "compute.zoneOperations.list"},
	optional: []string{"logging.logEntries.list"},
}, {
	platform: e2e.Azure, extension: ".json",
	declare: func(w *e2e.World) (e2e.Map, []string) {
		w.Azure.Put(e2e.Operator, "web", e2e.Properties("web", e2e.Profile("default", 1, 10, "")))
		w.Azure.AddTarget(azuresim.Target{ID: azuresim.PlanID("shop", "new"), Capacity: 3})
		properties := e2e.Properties("web", e2e.Profile("default", 2, 10, ""))
		w.Commit("web.yaml", e2e.AutoscaleSetting("web", properties),
			"new.yaml", e2e.AutoscaleSetting("new", strings.Replace(properties, e2e.ScaleSet("web"), azuresim.PlanID("shop", "new"), 1)))
		return w.Azure.Settings, []string{"azure/autoscale/shop/web"}
	},
	needed: func(w *e2e.World) (needed [][]string) {
		for _, request := range w.Azure.Requests() {
			if request.Token == e2e.ProgramKey {
				needed = append(needed, request.Actions)
			}
		}
		return needed
	},
	deny: func(w *e2e.World, permission string) {
		w.Azure.AllowAll()
		w.Azure.Deny(e2e.ProgramKey, permission)
	},
	optional: []string{"Microsoft.Insights/eventtypes/values/read", "Microsoft.Compute/virtualMachineScaleSets/write", "Microsoft.Web/serverfarms/write"},
}}

func (c cloud) granted(t *testing.T, roles ...string) (permissions []string) {
	type role struct {
		Permissions []string `yaml:"includedPermissions"`
		Actions     []string `yaml:"Actions"`
	}
	for _, name := range roles {
		r := parse[role](t, read(t, shipped(t, "configs/roles/"+c.platform.Model.Name+"/"+name+c.extension)))
		permissions = set(permissions, r.Permissions, r.Actions)
	}
	return permissions
}

func onEachCloud(t *testing.T, test func(t *testing.T, c cloud, w *e2e.World)) {
	t.Parallel()
	for _, c := range clouds {
		t.Run(c.platform.Model.Name, func(t *testing.T) { test(t, c, newWorld(t, c.platform)) })
	}
}

func TestCloudRolesAreExact(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c cloud, w *e2e.World) {
		target, ids := c.declare(w)
		for _, id := range ids {
			w.Run(0, "pause", id, "--reason", "x")
			w.Run(0, "resume", id)
		}
		// A pause does without the group's size, if it may not read that.
		needed := slices.DeleteFunc(set(c.needed(w)...), func(name string) bool { return name == "compute.instanceGroupManagers.get" })
		require.Equal(t, needed, c.granted(t, "pause"))

		// check requires that a step needs all of some roles, and no more.
		check := func(step func(), roles ...string) {
			t.Helper()
			before := len(c.needed(w))
			step()
			w.Run(0, "doctor")
			require.Equal(t, set(c.needed(w)[before:]...), slices.DeleteFunc(c.granted(t, roles...), func(name string) bool { return slices.Contains(c.rare, name) }))
		}
		target["mode"] = "observe"
		// A resume with nothing to clear makes the direct read that also settles a write.
		check(func() { w.Run(1, "diff"); w.Run(0, "resume", ids[0]) }, "observe")
		target["mode"], target["prune"] = "enforce", true
		check(func() {
			w.Run(0, "sync")
			w.Commit("new.yaml", "")
			w.Run(0, "sync")
		}, "enforce", "prune")
	})
}

func TestDoctorNamesEachPermissionOfTheCloudRoles(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c cloud, w *e2e.World) {
		target, _ := c.declare(w)
		target["prune"] = true
		for _, permission := range set(c.granted(t, "enforce", "prune"), c.optional) {
			code, result := 1, "failed"
			if slices.Contains(c.optional, permission) {
				code, result = 0, "warning"
			}
			c.deny(w, permission)
			found := doctor(w, code, result)
			require.Equal(t, len(found), 1)
			w.Contains(found[0].Mend, permission)
		}
		require.Equal(t, len(w.Writes()), 0)
	})
}

func TestCloudCallsAreCounted(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c cloud, w *e2e.World) {
		_, ids := c.declare(w)
		_, port := startListening(w)
		name := c.platform.Model.Name
		port.await(`scalesync_resources{state="in_sync",target="`+name+`"}`, float64(len(ids)+1))
		w.Eventually("a read of the audit log, and a count of every call", func() bool {
			calls, series := 0.0, port.scrape()
			for labels, value := range series {
				if strings.HasPrefix(labels, "scalesync_api_calls_total{") {
					calls += value
				}
			}
			return series[`scalesync_cloudtrail_last_read_timestamp_seconds{target="`+name+`"}`] > 0 && int(calls) == len(c.needed(w))
		})
		require.Equal(t, port.code("/readyz"), 200)
	})
}
