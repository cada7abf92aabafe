package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
)

type resourceList map[string]resource.Quantity

// containersSpec is the shape of a workload's Spec. Init containers come last.
type containersSpec struct {
	Containers []container `json:"containers"`
}

type container struct {
	Name     string       `json:"name"`
	Requests resourceList `json:"requests,omitempty"`
	Limits   resourceList `json:"limits,omitempty"`
}

// declaredContainers adds the field that goes into the ID.
type declaredContainers struct {
	WorkloadKind workloadKind `json:"workloadKind"`
	containersSpec
}

type workloadKind string

// Values lists the kinds of workload, for the schema.
func (workloadKind) Values() []string {
	return []string{"Deployment", "StatefulSet", "DaemonSet", "Rollout"}
}

var resourcesFormat = &policy.Format{
	APIVersion: "scalesync.io/v1", Kind: "ContainerResources", Telltale: "workloadKind",
	Schema:     policy.SchemaOf[document[declaredContainers]](leaves).WithFreeText("annotations"),
	SpecSchema: policy.SchemaOf[containersSpec](leaves),
	Declare: func(document policy.Spec, c policy.Checker) (*policy.Declaration, *policy.Kind) {
		kind := resourceOf(strings.ToLower(cmp.Or(policy.Dig[string](document, "spec", "workloadKind"), "Deployment"))).kind
		declared := declare(kind, document, c)
		declared.Spec = policy.Spec{"containers": policy.Dig[[]any](document, "spec", "containers")}
		return declared, kind
	},
}

func containersKind(name string) *policy.Kind {
	kind := &policy.Kind{
		Name: name, Fixed: true, Restarts: true, Unit: "pods",
		ItemKey: func(_ string, item any) string { return containerName(item) },
		Default: func(path policy.Path) any {
			if len(path) == 3 && path.Last() != "name" {
				return policy.Spec{}
			}
			return nil
		},
		// The server rounds a container's quantities up to thousandths.
		Same: func(path policy.Path, a, b string) bool {
			order, ok := compareQuantities(a, b, resource.Milli)
			return len(path) == 4 && ok && order == 0
		},
		Align:        alignContainers,
		Check:        checkContainers,
		FieldOwners:  fieldOwners,
		Disrupts:     applyConflicts,
		AddsHeadroom: raisesResource,
	}
	kind.Warnings = func(declared *policy.Declaration, live policy.Live) []string {
		return handbackWarnings(kind, declared, live)
	}
	return kind
}

func containerName(container any) string { return policy.Dig[string](container, "name") }

// containersIn returns the containers of a pod's JSON, and then its init containers.
func containersIn(pod policy.Spec) []any {
	return slices.Concat(policy.Dig[[]any](pod, "containers"), policy.Dig[[]any](pod, "initContainers"))
}

// containerSpecOf returns one of those in the shape that a Spec has, with nil for what it lacks.
func containerSpecOf(item any) policy.Spec {
	resources := policy.Dig[policy.Spec](item, "resources")
	return policy.Spec{"name": containerName(item), "requests": resources["requests"], "limits": resources["limits"]}
}

// alignContainers leaves the containers that are not declared as they are.
func alignContainers(declared policy.Spec, live policy.Live, _ time.Time) (have, want policy.Spec, err error) {
	containers := slices.Clone(policy.Dig[[]any](live.Spec, "containers"))
	names := make([]string, len(containers))
	for i, container := range containers {
		names[i] = containerName(container)
	}
	for _, container := range policy.Dig[[]any](declared, "containers") {
		i := slices.Index(names, containerName(container))
		if len(names) == 0 {
			return nil, nil, fmt.Errorf("the workload has no container %q, as it has no pod template of its own", containerName(container))
		} else if i < 0 {
			return nil, nil, fmt.Errorf("the workload has no container %q%s", containerName(container), policy.Suggest(containerName(container), names))
		}
		containers[i] = container
	}
	return live.Spec, policy.Spec{"containers": containers}, nil
}

// raisesResource counts a removed limit as raised, and an added request too.
func raisesResource(field policy.Field) bool {
	if order, ok := compareQuantities(field.From, field.To, resource.Milli); ok {
		return order > 0
	}
	return (field.Path.Parent().Last() == "limits") == (field.From == nil)
}

var standardResources = []string{"cpu", "memory", "ephemeral-storage"}

func checkResourceName(name string) error {
	switch {
	case len(validation.IsQualifiedName(name)) > 0, strings.HasPrefix(name, "requests."):
	case slices.Contains(standardResources, name), isHugePages(name), strings.Contains(name, "/"):
		return nil
	}
	return errors.New("is not a container resource" + policy.Suggest(name, standardResources))
}

func isHugePages(name string) bool { return strings.HasPrefix(name, "hugepages-") }

func fillsPages(name string, quantity resource.Quantity) bool {
	size, err := parseQuantity(strings.TrimPrefix(name, "hugepages-"))
	return err == nil && size.Value() > 0 && size.MilliValue()%1000 == 0 && quantity.Value()%size.Value() == 0
}

func isExtended(name string) bool {
	return strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/")
}

func checkContainers(spec policy.Spec, c policy.Checker) {
	containers := policy.Dig[[]any](spec, "containers")
	c = c.At("containers")
	if len(containers) == 0 {
		c.Fault("must list at least one container")
	}
	seen := map[string]bool{}
	for i, container := range containers {
		c, name := c.Item(i), containerName(container)
		if c.At("name").Require(name != "") {
			checkSyntax(c.At("name"), name, validation.IsDNS1123Label(name))
			if seen[name] {
				c.At("name").Fault("is %q a second time; merge the two entries", name)
			}
		}
		seen[name] = true
		checkResources(policy.Dig[policy.Spec](container, "requests"), policy.Dig[policy.Spec](container, "limits"), c)
	}
}

func checkResources(requests, limits policy.Spec, c policy.Checker) {
	hasCompute := cmp.Or(requests["cpu"], requests["memory"], limits["cpu"], limits["memory"]) != nil
	checkQuantities(requests, hasCompute, c.At("requests"))
	checkQuantities(limits, hasCompute, c.At("limits"))
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		order, limited := compareQuantities(requests[name], limits[name], resource.Milli)
		switch at := c.At("requests", name); {
		case (isExtended(name) || isHugePages(name)) && (!limited || order != 0):
			at.Fault("must equal its limit, as this resource cannot be overcommitted")
		case order > 0:
			at.Fault("is %v, above its limit %v; lower it, or raise or remove the limit", requests[name], limits[name])
		}
	}
}

func checkQuantities(quantities policy.Spec, hasCompute bool, c policy.Checker) {
	for _, name := range slices.Sorted(maps.Keys(quantities)) {
		quantity, err := parseQuantity(policy.Dig[string](quantities, name))
		switch at := c.At(name); {
		case err != nil: // a custom resource stores any
			at.Fault("cannot be %v: %v", quantities[name], err)
		case quantity.Sign() < 0:
			at.Fault("is %v; it must not be negative", quantities[name])
		case isExtended(name) && quantity.MilliValue()%1000 != 0:
			at.Fault("is %v; it must be a whole number", quantities[name])
		case isHugePages(name) && !fillsPages(name, quantity):
			at.Fault("is %v; it must be a whole number of pages, of the size in its name", quantities[name])
		case isHugePages(name) && !hasCompute:
			at.Fault("needs a cpu or memory request or limit beside it")
		case name == "memory" && strings.HasSuffix(policy.Dig[string](quantities, name), "m"):
			at.Warn("is %v, in thousandths of a byte; Mi is probably meant", quantities[name])
		}
	}
}
