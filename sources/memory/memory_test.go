package memory_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/sources/memory"
)

var (
	web     = policy.NewRef(memory.ScalerKind, "shop", "web")
	driver  = policy.NewRef(memory.DriverKind, "shop", "web")
	fleet   = policy.NewRef(memory.GroupKind, "fleet")
	cpu     = policy.NewRef(memory.RuleKind, "fleet", "cpu")
	queue   = policy.NewRef(memory.RuleKind, "fleet", "queue")
	general = policy.NewRef(memory.PoolKind, "eu", "prod", "general")
)

func create(ctx context.Context, p *memory.Provider, ref policy.Ref, spec any) error {
	live, err := p.Read(ctx, ref)
	if err == nil {
		_, err = p.Write(ctx, policy.Write{Action: policy.Create, Live: live, Operation: ref.Name, Declared: &policy.Declaration{Ref: ref, Spec: policy.SpecOf(spec)}})
	}
	return err
}

func slowWrites(call memory.Call) (fault memory.Fault) {
	if call.Verb == memory.Write {
		fault.Latency = time.Minute
	}
	return fault
}

func TestExportedDocumentsReadBack(t *testing.T) {
	for ref, spec := range map[policy.Ref]any{
		web:     memory.Scaler{Workload: "web", Min: 2, Max: 10, Metrics: []memory.Metric{{Name: "cpu", Target: 60}}},
		driver:  memory.Driver{Scaler: memory.Scaler{Workload: "web", Max: 10}, Adopts: "web"},
		fleet:   memory.Group{Max: 3},
		queue:   memory.Rule{Target: 5, Follows: "cpu"},
		general: memory.Pool{CPU: memory.Bounds{Max: 8}, Zones: []string{"b", "a"}},
	} {
		format, document := memory.Platform.Export(policy.Live{Ref: ref, Spec: policy.SpecOf(spec)})
		content, err := manifest.Render(format.Schema.Node(document))
		if err != nil {
			t.Fatal(err)
		}
		set := manifest.NewReader(memory.Platform).Decode("file.yaml", content)
		if len(set.Documents) != 1 || set.Documents[0].Ref != ref {
			t.Fatalf("%s was read as %+v", ref, set)
		}
		if diff := cmp.Diff(policy.SpecOf(spec), set.Documents[0].Spec); diff != "" {
			t.Errorf("%s: %s", ref, diff)
		}
	}
}

func TestCreationShedsWhatRunsAboveItsMaximum(t *testing.T) {
	cloud := memory.NewCloud()
	p, spec := memory.New(cloud, "test", time.Second), memory.Scaler{Workload: "web", Max: 10}
	cloud.SetLoad(memory.WorkloadRef("shop", "web"), memory.Load{Running: map[string]int{memory.Replicas: 40}})
	if err := create(t.Context(), p, web, spec); err != nil {
		t.Fatal(err)
	}
	if running, err := p.Count(t.Context(), web, policy.SpecOf(spec)); running != 10 || err != nil {
		t.Errorf("Count = %d, %v; want 10", running, err)
	}
}

func TestGroupRefusesOverlappingWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := memory.NewCloud()
		cloud.Put(fleet, memory.Group{Max: 3})
		cloud.Intercept(slowWrites)
		p, first := memory.New(cloud, "test", time.Second), make(chan error)
		go func() { first <- create(t.Context(), p, cpu, memory.Rule{Target: 1}) }()
		synctest.Wait()
		if err := create(t.Context(), p, queue, memory.Rule{Target: 1}); !errors.Is(err, memory.ErrOverlap) {
			t.Errorf("the second write: %v; want an overlap", err)
		}
		if err := <-first; err != nil {
			t.Errorf("the first write: %v", err)
		}
	})
}

func TestOperationOutlastsItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := memory.NewCloud()
		cloud.Intercept(slowWrites)
		p := memory.New(cloud, "test", time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := create(ctx, p, general, memory.Pool{}); !errors.Is(err, policy.ErrUnknown) {
			t.Fatalf("the write: %v; want an unknown outcome", err)
		}
		for _, running := range []bool{true, false} {
			operation, err := p.Operation(t.Context(), general, general.Name)
			if _, exists := cloud.State().Objects[general]; err != nil || operation.Running != running || exists == running {
				t.Errorf("Operation = %+v, %v, and the pool exists: %t; want it running: %t", operation, err, exists, running)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestDriverTakesOverAScalerAndIsOutlastedByIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, spec := memory.NewCloud(), memory.Scaler{Workload: "web", Max: 10}
		p := memory.New(cloud, "test", time.Minute)
		cloud.Put(web, spec)
		if create(t.Context(), p, driver, memory.Driver{Scaler: spec}) == nil {
			t.Fatal("a driver was created beside a scaler")
		}
		if err := create(t.Context(), p, driver, memory.Driver{Scaler: spec, Adopts: web.Name}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		cloud.Delete(driver)
		for pass, want := range []int{2, 1, 0} {
			objects := cloud.State().Objects
			if len(objects) != want || objects[driver].Terminating != (want == 2) || (objects[web].Generator == driver) != (want > 0) {
				t.Fatalf("after %d passes, the cloud holds %v", pass, objects)
			}
			time.Sleep(time.Second)
			synctest.Wait()
		}
	})
}
